//! Finds the commands by which a project calls itself working.

use super::tree::Tree;
use autobots_config::VerifySettings;
use autobots_core::packages::Package;
use autobots_core::packages::Project;
use autobots_core::packages::{GateCommand, GatePurpose, GateScript, GateSource, calls_pytest};

pub fn find_scripts(tree: &Tree, packages: &[Package]) -> Vec<GateScript> {
    let mut scripts = super::node_scripts::find(tree, packages);
    scripts.extend(super::makefile::find(tree, packages, &scripts));
    for script in packages.iter().flat_map(|package| implied(tree, package)) {
        let is_named = |named: &GateScript| {
            named.dir == script.dir && named.purpose.words() == script.purpose.words()
        };
        if script.purpose == GatePurpose::Build || !scripts.iter().any(is_named) {
            scripts.push(script);
        }
    }
    scripts
}

/// The commands of languages whose manifests name none.
fn implied(tree: &Tree, package: &Package) -> Vec<GateScript> {
    let has = |name: &str| tree.has(&package.dir, name);
    let tools = &tree.toml(&package.dir, "pyproject.toml")["tool"];
    let candidates = match package.tool.language() {
        "Python" => vec![
            (
                tools["mypy"].is_object() || has("mypy.ini") || has(".mypy.ini"),
                GatePurpose::ImpliedTypes,
                "python3 -m mypy .",
            ),
            (
                tools["ruff"].is_object() || has("ruff.toml") || has(".ruff.toml"),
                GatePurpose::Lint,
                "python3 -m ruff check .",
            ),
            (has(".flake8"), GatePurpose::Lint, "python3 -m flake8"),
            (
                has("manage.py"),
                GatePurpose::Lint,
                "python3 manage.py check",
            ),
        ],
        // Tests compile a program only together with its dev-dependencies.
        "Rust" => vec![(
            has("src/main.rs"),
            GatePurpose::Build,
            "cargo build --workspace",
        )],
        _ => Vec::new(),
    };
    let found = candidates.into_iter().filter(|(applies, ..)| *applies);
    found
        .map(|(_, purpose, command)| {
            let script = GateScript::of(package, purpose, command);
            GateScript {
                name: format!("{} ({})", script.name, command.replace("python3 -m ", "")),
                ..script
            }
        })
        .collect()
}

/// The commands of the project's gate, in the order in which they run.
pub fn gate_commands(project: &Project, verify: &VerifySettings) -> Vec<GateCommand> {
    let is_added = |dir: &str| {
        let mut here = project.packages.iter().filter(|package| package.dir == dir);
        here.any(|package| package.added)
    };
    let is_replaced = |package: &Package| {
        let mut scripts = project.scripts.iter();
        !package.added && scripts.any(|each| each.replaces_check && each.dir == package.dir)
    };
    let checks = project.packages.iter().filter_map(|package| {
        let check = package.check.as_ref().filter(|_| !is_replaced(package))?;
        Some((
            GateScript::of(package, GatePurpose::Tests, check),
            package.added,
        ))
    });
    let others = project.scripts.iter();
    let others = others.map(|script| (script.clone(), is_added(&script.dir)));

    let mut found: Vec<(GateScript, bool)> = checks.chain(others).collect();
    found.retain(|(script, is_added)| {
        let has_other_tests = verify.tests.is_some() && script.purpose == GatePurpose::Tests;
        *is_added || verify.check.is_none() && !has_other_tests
    });
    // Only detected set-up supplies pytest, and no task could mend a gate that lacks it.
    if verify.check.is_some() && verify.setup.is_some() {
        found.retain(|(script, _)| !calls_pytest(&script.command));
    }
    let chosen = verify.check.as_ref().or(verify.tests.as_ref());
    let chosen = chosen.filter(|check| !check.trim().is_empty());
    let chosen = chosen.map(|check| GateScript {
        dir: String::new(),
        purpose: GatePurpose::Tests,
        name: "project check".into(),
        command: check.clone(),
        replaces_check: false,
    });
    let found = found.into_iter().map(|(script, _)| script);
    let mut scripts: Vec<GateScript> = chosen.into_iter().chain(found).collect();
    scripts.sort_by_key(|script| script.purpose);
    scripts.iter().map(GateScript::gate).collect()
}

/// The gates that run tests.
pub fn test_commands(project: &Project, verify: &VerifySettings) -> Vec<String> {
    let gates = gate_commands(project, verify).into_iter();
    let tests = gates.filter(|gate| gate.source == GateSource::Project);
    tests.map(|gate| gate.command).collect()
}
