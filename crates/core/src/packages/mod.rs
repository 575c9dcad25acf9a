//! What is known of a project: its packages, and the commands that check them. The journal stores it.

mod gate;
mod package;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use gate::{GateCommand, GatePurpose, GateScript, GateSource};
pub use package::{BERRY_FILES, Package, PackageTool, join};

/// The env files that stay out of every commit.
pub const NEVER_COMMITTED: [&str; 3] = [".env", ".env.local", ".env.*.local"];

/// The packages of a repo, and how each is checked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub packages: Vec<Package>,
    /// Whether a check that was not detected runs pytest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pytest: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scripts: Vec<GateScript>,
    /// The fingerprint of each locked package as the user left it. No task is to blame if that is out of step.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub locked_at_start: BTreeSet<String>,
    /// Gitignore patterns for what set-up and the build were seen to leave.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub generated: BTreeSet<String>,
    /// A line for each database that its files name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub databases: Vec<String>,
    /// The manifests and settings files that do not parse, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub malformed: BTreeMap<String, String>,
}

impl Project {
    /// Makes set-up supply the runner that this command calls, whatever the files suggest.
    pub fn expect_check(&mut self, command: &str) {
        self.pytest |= calls_pytest(command);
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
                self.scripts.push(GateScript {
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
        let anywhere = anywhere.into_iter().chain(NEVER_COMMITTED);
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

    /// The packages that are set up on their own, as a workspace's members are not.
    pub fn roots(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| !package.member)
    }

    pub fn uses(&self, tool: PackageTool) -> bool {
        self.packages.iter().any(|package| package.tool == tool)
    }

    /// Adds what set-up or a build leaves in a clone to the artifacts.
    pub fn never_commit(&mut self, paths: &[String]) {
        let is_plain = |path: &&String| !path.contains(['*', '?', '[', '\\', '\n', '"']);
        let plain = paths.iter().filter(is_plain).take(200);
        self.generated.extend(plain.map(|path| format!("/{path}")));
    }
}

/// Whether it names the program or the module, as against a file such as `pytest.ini`.
pub fn calls_pytest(command: &str) -> bool {
    let mut words = command.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c));
    words.any(|word| matches!(word, "pytest" | "-mpytest"))
}
