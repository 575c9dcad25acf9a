//! Finds out how a project is set up and checked, and makes a clone ready to run.

mod bench;
mod command_env;
mod container;
mod env_file;
mod environment;
mod gate;
mod go;
mod healing;
mod held_secrets;
mod hook_environments;
mod in_place;
mod java;
mod leftovers;
mod makefile;
mod node;
mod node_scripts;
mod own_downloads;
mod package;
mod preparing;
mod proxying;
mod put;
mod python;
mod recipe;
mod registries;
mod rust;
mod services;
mod setup;
mod snapshot;
mod store;
#[cfg(test)]
mod tests;
mod toolchain;
mod tree;
mod unready;
mod workshop;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use bench::Bench;
pub use gate::{Gate, Source};
pub use held_secrets::{HeldSecrets, learn_env_files};
pub use hook_environments::{HookEnvironments, HookSetup};
pub use leftovers::Area;
pub use put::put;
pub use snapshot::FolderSnapshot;
pub use unready::{SetupFailure, Unready};
pub use workshop::{Site, Workshop};

use gate::Script;
use package::{Package, Tool};
use recipe::{Lockfiles, Recipe};
use tree::Tree;

/// The packages of a repo, and how each is checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    packages: Vec<Package>,
    /// Whether a check that was not detected runs pytest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pytest: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    scripts: Vec<Script>,
    /// The fingerprint of each locked package as the user left it. No task is to blame if that is out of step.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    locked_at_start: BTreeSet<String>,
    /// Gitignore patterns for what set-up and the build were seen to leave.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    generated: BTreeSet<String>,
    /// A line for each database that its files name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    databases: Vec<String>,
}

impl Project {
    /// Reads files, and runs nothing.
    pub fn detect(dir: &Path) -> Self {
        let tree = Tree::list(dir);
        let mut project = Self::of(&tree);
        let locked = project.roots().filter(|package| package.locked);
        let recipes = locked.map(|package| Recipe::of(&tree, package, &project, Lockfiles::Keep));
        project.locked_at_start = recipes.map(|recipe| recipe.fingerprint()).collect();
        project.databases = services::describe(&tree, &project);
        project
    }

    fn of(tree: &Tree) -> Self {
        let finders = [
            node::detect,
            python::detect,
            rust::detect,
            go::detect,
            java::detect,
        ];
        let mut packages: Vec<_> = finders.iter().flat_map(|find| find(tree)).collect();
        packages.sort_by(|a, b| a.dir.cmp(&b.dir));
        Self {
            scripts: gate::find_scripts(tree, &packages),
            packages,
            ..Self::default()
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
        for script in other.scripts {
            if !self.scripts.iter().any(|known| known.name == script.name) {
                self.scripts.push(Script {
                    replaces_check: false,
                    ..script
                });
            }
        }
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
            "*.tsbuildinfo",
            "**/.husky/_/",
        ];
        let anywhere = anywhere.into_iter().chain(env_file::NEVER_COMMITTED);
        let own = self.packages.iter().flat_map(Package::artifacts);
        let own = own.chain(self.generated.iter().cloned());
        let patterns: BTreeSet<_> = anywhere.map(String::from).chain(own).collect();
        patterns.into_iter().collect()
    }

    /// One line for each package and each database, for a person.
    pub fn describe(&self) -> Vec<String> {
        let packages = self.packages.iter().map(Package::describe);
        packages.chain(self.databases.clone()).collect()
    }

    /// The programs that set-up cannot do without.
    pub fn programs(&self) -> BTreeSet<&'static str> {
        let needed = |package: &Package| match package.tool {
            Tool::Pip => vec!["python3"],
            Tool::YarnBerry => vec!["node"],
            Tool::Maven | Tool::Gradle => java::programs(package),
            tool => vec![tool.program()],
        };
        let runners = makefile::RUNNERS.into_iter().map(|(program, _)| program);
        let runners = runners.filter(|program| {
            let mut commands = self.scripts.iter().map(|script| &script.command);
            commands.any(|command| command.split(' ').next() == Some(program))
        });
        self.roots().flat_map(needed).chain(runners).collect()
    }

    /// The packages that are set up on their own, as a workspace's members are not.
    fn roots(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| !package.member)
    }

    fn uses(&self, tool: Tool) -> bool {
        self.packages.iter().any(|package| package.tool == tool)
    }
}
