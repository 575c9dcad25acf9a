//! The demo: the sample shop, and a script that plays the models' parts. All else is the real product.

mod script;

use std::path::Path;

pub use script::{PLANNING, play};

use autobots_core::error::{ErrorContext, Result};
use autobots_git::Repo;

pub const PLAN: &str = "plan.md";

const SHOP: [(&str, &str); 4] = [
    (PLAN, include_str!("../../examples/shop/plan.md")),
    ("shop.py", include_str!("../../examples/shop/shop.py")),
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
