//! The demo: the sample shop, and a script that plays the models' parts. All else is the real product.

mod script;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

pub use script::{PLANNING, play};

use autobots_core::error::{ErrorContext, Result};
use autobots_git::Repo;

pub const PLAN: &str = "plan.md";

const SHOP: [(&str, &str); 5] = [
    (PLAN, include_str!("../../examples/shop/plan.md")),
    ("shop.py", include_str!("../../examples/shop/shop.py")),
    ("web.py", include_str!("../../examples/shop/web.py")),
    ("tests/__init__.py", ""),
    (
        "tests/test_subtotal.py",
        include_str!("../../examples/shop/tests/test_subtotal.py"),
    ),
];

pub async fn lay_out(dir: &Path, with_plan: bool) -> Result<Repo> {
    std::fs::create_dir_all(dir.join("tests")).or_could_not("write the sample project")?;
    for (path, text) in SHOP
        .into_iter()
        .filter(|(path, _)| with_plan || *path != PLAN)
    {
        std::fs::write(dir.join(path), text).or_could_not("write the sample project")?;
    }
    Repo::create_sample(dir, "shipping", "Start the shop").await
}

/// Copies Playwright from the user's cache to the demo's own, if an earlier run fetched it and it can run here.
/// The demo fetches nothing.
pub fn borrow_playwright(from: &Path, to: &Path) -> bool {
    let run = |program: &str, arguments: &[&OsStr]| {
        Command::new(program)
            .args(arguments)
            .output()
            .is_ok_and(|ran| ran.status.success())
    };
    let [from, to] = [from, to].map(autobots_workspace::playwright_folder);
    from.is_dir()
        && autobots_sandbox::browser::find().is_ok()
        && which::which("npm").is_ok()
        && run(
            "node",
            &[
                "-e".as_ref(),
                "process.exit(+(parseInt(process.versions.node) < 20))".as_ref(),
            ],
        )
        && to
            .parent()
            .is_some_and(|folder| std::fs::create_dir_all(folder).is_ok())
        && run("cp", &["-R".as_ref(), from.as_ref(), to.as_ref()])
}
