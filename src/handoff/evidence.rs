//! What the Verifier found. No model writes any of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TreeId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub tree: TreeId,
    #[serde(rename = "verdict")]
    pub proof: Proof,
    /// The task's own check ran and did not pass.
    pub check_failed: bool,
    pub checks: Vec<Check>,
}

impl Evidence {
    pub fn failures(&self) -> impl Iterator<Item = &Check> {
        self.checks
            .iter()
            .filter(|check| check.result == CheckResult::Fail)
    }
}

/// The Verifier's verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Proven,
    Unchanged,
    Unproven,
    Incomplete,
    Failed,
}

impl Proof {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Proven => {
                "the checks pass in a fresh clone, and notice when the change is missing or broken"
            }
            Self::Unchanged => "the checks pass in a fresh clone, and no new behaviour shows",
            Self::Unproven => "the checks pass, but do not show that the change works",
            Self::Incomplete => {
                "the checks pass in a fresh clone, but it was not shown that they would notice a fault"
            }
            Self::Failed => "the checks do not pass in a fresh clone",
        }
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub result: CheckResult,
    /// What the result means, in plain words.
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Transcript>,
}

impl Check {
    pub fn new(name: impl Into<String>, result: CheckResult, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            result,
            detail: detail.into(),
            run: None,
        }
    }

    pub fn with(mut self, run: Transcript) -> Self {
        self.run = Some(run);
        self
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Pass,
    Fail,
    Skipped,
}

impl fmt::Display for CheckResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A command that really ran, and what it printed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Transcript {
    pub command: String,
    pub exit: String,
    pub output: String,
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "$ {}", self.command)?;
        if !self.output.trim().is_empty() {
            writeln!(f, "{}", self.output.trim_end())?;
        }
        write!(f, "[{}]", self.exit)
    }
}
