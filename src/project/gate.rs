//! The commands by which a project calls itself working.

use serde::{Deserialize, Serialize};

use super::Project;
use super::package::Package;
use super::python;
use super::recipe::quote;
use super::tree::Tree;
use crate::config::Verify;

/// A check of the project's own, run from the root of a clone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub command: String,
    pub source: Source,
}

/// Whose check it is, which decides what its failure means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The project's tests.
    Project,
    /// Its build, or its type check.
    Build,
    /// A check that counts only once it has passed.
    Lint,
    Plan,
    Task,
}

/// In the order in which they run: tests may need what was built, and a linter may rewrite files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Build,
    Types,
    Tests,
    /// A type checker that the project has set up, and has no command for.
    ImpliedTypes,
    Lint,
}

/// A command that a folder has beside its package's `check`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub dir: String,
    pub purpose: Purpose,
    /// It stays the same when the package moves to another tool.
    pub name: String,
    /// Runs in `dir`.
    pub command: String,
    /// Whether it runs the tests of the packages in `dir`, so that their `check` is not run too.
    pub replaces_check: bool,
}

impl Purpose {
    pub fn words(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Types | Self::ImpliedTypes => "type check",
            Self::Tests => "tests",
            Self::Lint => "lint",
        }
    }

    fn source(self) -> Source {
        match self {
            Self::Build | Self::Types => Source::Build,
            Self::Tests => Source::Project,
            Self::ImpliedTypes | Self::Lint => Source::Lint,
        }
    }
}

impl Script {
    pub fn of(package: &Package, purpose: Purpose, command: impl Into<String>) -> Self {
        Self {
            dir: package.dir.clone(),
            purpose,
            name: format!("{} {}", package.name(), purpose.words()),
            command: command.into(),
            replaces_check: false,
        }
    }

    fn gate(&self) -> Gate {
        Gate {
            name: self.name.clone(),
            command: match self.dir.as_str() {
                "" => self.command.clone(),
                dir => format!("cd {} && {}", quote(&format!("./{dir}")), self.command),
            },
            source: self.purpose.source(),
        }
    }
}

pub fn find_scripts(tree: &Tree, packages: &[Package]) -> Vec<Script> {
    let mut scripts = super::node_scripts::find(tree, packages);
    scripts.extend(super::makefile::find(tree, packages, &scripts));
    for script in packages.iter().flat_map(|package| implied(tree, package)) {
        let is_named = |named: &Script| {
            named.dir == script.dir && named.purpose.words() == script.purpose.words()
        };
        if script.purpose == Purpose::Build || !scripts.iter().any(is_named) {
            scripts.push(script);
        }
    }
    scripts
}

/// The commands of languages whose manifests name none.
fn implied(tree: &Tree, package: &Package) -> Vec<Script> {
    let has = |name: &str| tree.has(&package.dir, name);
    let tools = &tree.toml(&package.dir, "pyproject.toml")["tool"];
    let candidates = match package.tool.language() {
        "Python" => vec![
            (
                tools["mypy"].is_object() || has("mypy.ini") || has(".mypy.ini"),
                Purpose::ImpliedTypes,
                "python3 -m mypy .",
            ),
            (
                tools["ruff"].is_object() || has("ruff.toml") || has(".ruff.toml"),
                Purpose::Lint,
                "python3 -m ruff check .",
            ),
            (has(".flake8"), Purpose::Lint, "python3 -m flake8"),
            (has("manage.py"), Purpose::Lint, "python3 manage.py check"),
        ],
        // Tests compile a program only together with its dev-dependencies.
        "Rust" => vec![(
            has("src/main.rs"),
            Purpose::Build,
            "cargo build --workspace",
        )],
        _ => Vec::new(),
    };
    let found = candidates.into_iter().filter(|(applies, ..)| *applies);
    found
        .map(|(_, purpose, command)| {
            let script = Script::of(package, purpose, command);
            Script {
                name: format!("{} ({})", script.name, command.replace("python3 -m ", "")),
                ..script
            }
        })
        .collect()
}

impl Project {
    pub fn gates(&self, verify: &Verify) -> Vec<Gate> {
        let is_added = |dir: &str| {
            let mut here = self.packages.iter().filter(|package| package.dir == dir);
            here.any(|package| package.added)
        };
        let is_replaced = |package: &Package| {
            let mut scripts = self.scripts.iter();
            !package.added && scripts.any(|each| each.replaces_check && each.dir == package.dir)
        };
        let checks = self.packages.iter().filter_map(|package| {
            let check = package.check.as_ref().filter(|_| !is_replaced(package))?;
            Some((Script::of(package, Purpose::Tests, check), package.added))
        });
        let others = self.scripts.iter();
        let others = others.map(|script| (script.clone(), is_added(&script.dir)));

        let mut found: Vec<(Script, bool)> = checks.chain(others).collect();
        found.retain(|(script, is_added)| {
            let has_other_tests = verify.tests.is_some() && script.purpose == Purpose::Tests;
            *is_added || verify.check.is_none() && !has_other_tests
        });
        // Only detected set-up supplies pytest, and no task could mend a gate that lacks it.
        if verify.check.is_some() && verify.setup.is_some() {
            found.retain(|(script, _)| !python::calls_pytest(&script.command));
        }
        let chosen = verify.check.as_ref().or(verify.tests.as_ref());
        let chosen = chosen.filter(|check| !check.trim().is_empty());
        let chosen = chosen.map(|check| Script {
            dir: String::new(),
            purpose: Purpose::Tests,
            name: "project check".into(),
            command: check.clone(),
            replaces_check: false,
        });
        let found = found.into_iter().map(|(script, _)| script);
        let mut scripts: Vec<Script> = chosen.into_iter().chain(found).collect();
        scripts.sort_by_key(|script| script.purpose);
        scripts.iter().map(Script::gate).collect()
    }

    /// The gates that run tests.
    pub fn test_commands(&self, verify: &Verify) -> Vec<String> {
        let gates = self.gates(verify).into_iter();
        let tests = gates.filter(|gate| gate.source == Source::Project);
        tests.map(|gate| gate.command).collect()
    }
}
