//! Finds out how a project is set up and checked, and makes a clone ready to run.

mod bench;
mod container;
mod env_file;
mod environment;
mod go;
mod healing;
mod in_place;
mod node;
mod package;
mod put;
mod python;
mod recipe;
mod registries;
mod rust;
mod services;
mod setup;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod unready;
mod workshop;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use bench::Bench;
pub use put::put;
pub use unready::{SetupFailure, Unready};
pub use workshop::{Site, Workshop};

use crate::config::Verify;
use package::{Package, Tool};
use tree::Tree;

/// The packages of a repo, and how each is checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    packages: Vec<Package>,
    /// Whether a check that was not detected runs pytest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pytest: bool,
}

/// A check of the project's own, run from the root of a clone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub command: String,
}

impl Project {
    /// Reads files, and runs nothing.
    pub fn detect(dir: &Path) -> Self {
        Self::of(&Tree::list(dir))
    }

    fn of(tree: &Tree) -> Self {
        let finders = [node::detect, python::detect, rust::detect, go::detect];
        let mut packages: Vec<_> = finders.iter().flat_map(|find| find(tree)).collect();
        packages.sort_by(|a, b| a.dir.cmp(&b.dir));
        Self {
            packages,
            pytest: false,
        }
    }

    /// Makes set-up supply the runner that this command calls, whatever the files suggest.
    pub fn expect_check(&mut self, command: &str) {
        self.pytest |= python::calls_pytest(command);
    }

    /// Adds what a task brought. No known check is changed or taken away.
    pub fn absorb(&mut self, other: Project) {
        for package in other.packages {
            match self.packages.iter_mut().find(|known| known.is(&package)) {
                Some(known) => known.check = known.check.take().or(package.check),
                None => self.packages.push(Package {
                    added: true,
                    ..package
                }),
            }
        }
    }

    pub fn gates(&self, verify: &Verify) -> Vec<Gate> {
        let chosen = verify.check.iter().filter(|check| !check.trim().is_empty());
        let chosen = chosen.map(|check| Gate {
            name: "project check".into(),
            command: check.clone(),
        });
        let detected = self.packages.iter();
        let detected = detected.filter(|package| verify.check.is_none() || package.added);
        // Only detected set-up supplies pytest, and no task could mend a gate that lacks it.
        let is_all_own = verify.check.is_some() && verify.setup.is_some();
        let detected = detected
            .filter_map(Package::gate)
            .filter(|gate| !(is_all_own && python::calls_pytest(&gate.command)));
        chosen.chain(detected).collect()
    }

    /// Gitignore patterns for what set-up and tests leave in a clone.
    pub fn artifacts(&self) -> Vec<String> {
        // A task can bring the first package of any kind, so these hold in every project.
        let anywhere = [
            "node_modules",
            ".venv",
            "__pycache__/",
            "*.py[co]",
            "*.egg-info/",
            ".eggs/",
            ".pytest_cache/",
            ".mypy_cache/",
            ".ruff_cache/",
            ".hypothesis/",
            ".tox/",
            ".coverage",
            ".coverage.*",
            ".nyc_output/",
            ".eslintcache",
            ".turbo/",
            "**/.husky/_/",
        ];
        let anywhere = anywhere.into_iter().chain(env_file::NEVER_COMMITTED);
        let own = self.packages.iter().flat_map(Package::artifacts);
        let patterns: BTreeSet<_> = anywhere.map(String::from).chain(own).collect();
        patterns.into_iter().collect()
    }

    /// One line for each package, for a person.
    pub fn describe(&self) -> Vec<String> {
        self.packages.iter().map(Package::describe).collect()
    }

    /// The programs that set-up cannot do without.
    pub fn programs(&self) -> BTreeSet<&'static str> {
        let needed = |package: &Package| match package.tool {
            Tool::Pip => "python3",
            Tool::YarnBerry => "node",
            tool => tool.program(),
        };
        self.roots().map(needed).collect()
    }

    /// The packages that are set up on their own, as a workspace's members are not.
    fn roots(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| !package.member)
    }

    fn uses(&self, tool: Tool) -> bool {
        self.packages.iter().any(|package| package.tool == tool)
    }
}
