//! The commands by which a project calls itself working.

use serde::{Deserialize, Serialize};

use super::Package;

/// A check of the project's own, run from the root of a clone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateCommand {
    pub name: String,
    pub command: String,
    pub source: GateSource,
}

/// Whose check it is, which decides what its failure means.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateSource {
    /// The project's tests.
    Project,
    /// Its build, or its type check.
    Build,
    /// A check that counts only once it has passed.
    Lint,
    Plan,
    Task,
}

/// What a command of the gate is for. The variants are in the order in which they run: tests may need
/// what was built, and a linter may rewrite files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GatePurpose {
    Build,
    Types,
    Tests,
    /// A type checker that the project has set up, and has no command for.
    ImpliedTypes,
    Lint,
}

/// A command that a folder has beside its package's `check`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateScript {
    pub dir: String,
    pub purpose: GatePurpose,
    /// The name stays the same when the package moves to another tool.
    pub name: String,
    /// Runs in `dir`.
    pub command: String,
    /// Whether it runs the tests of the packages in `dir`, so that their `check` is not run too.
    pub replaces_check: bool,
}

impl GatePurpose {
    pub fn words(self) -> &'static str {
        match self {
            Self::Build => "build",
            Self::Types | Self::ImpliedTypes => "type check",
            Self::Tests => "tests",
            Self::Lint => "lint",
        }
    }

    fn source(self) -> GateSource {
        match self {
            Self::Build | Self::Types => GateSource::Build,
            Self::Tests => GateSource::Project,
            Self::ImpliedTypes | Self::Lint => GateSource::Lint,
        }
    }
}

impl GateScript {
    pub fn of(package: &Package, purpose: GatePurpose, command: impl Into<String>) -> Self {
        Self {
            dir: package.dir.clone(),
            purpose,
            name: format!("{} {}", package.name(), purpose.words()),
            command: command.into(),
            replaces_check: false,
        }
    }

    pub fn gate(&self) -> GateCommand {
        GateCommand {
            name: self.name.clone(),
            command: match self.dir.as_str() {
                "" => self.command.clone(),
                dir => format!(
                    "cd {} && {}",
                    shlex::try_quote(&format!("./{dir}")).unwrap_or_default(),
                    self.command
                ),
            },
            source: self.purpose.source(),
        }
    }
}
