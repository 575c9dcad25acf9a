//! What the Verifier found. No model writes any of it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{MutantId, TreeId, Trial, TrialResult, TrialSubject};

/// All that the Verifier found by running one tree: the task's check and its proof, the gate, and the trials.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub tree: TreeId,
    /// What `checks` show by themselves.
    pub own: Proof,
    /// The task's own check ran and did not pass.
    pub check_failed: bool,
    /// The task's own check, then its proof.
    pub checks: Vec<Check>,
    /// The project's gate and the plan's commands, which run only on work that could be accepted.
    pub gates: Option<Vec<Check>>,
    /// The hidden probes and, once the gates have passed, the earlier tasks' checks and the demonstrations.
    pub trials: Vec<Trial>,
    /// How many earlier checks have no trial, because nothing that they read has changed since they held.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub untouched: usize,
    /// The paths that the work changes.
    pub changed: Vec<String>,
    /// The work changes looks or wording, and nothing that needs a test.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_look: bool,
    /// The changed code belongs to a package with an entry point.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_application: bool,
    /// This evidence takes over the results of the evidence before it, on the same tree and check.
    pub reused: bool,
    /// `None` if it was gathered on the user's own machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worker: Option<WorkerIdentity>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Another machine that ran the checks, by its own account.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkerIdentity {
    pub name: String,
    pub platform: String,
    /// The workers that tried some of its mutants.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub helpers: Vec<String>,
}

impl fmt::Display for WorkerIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "The checks ran on the worker {} ({})",
            self.name, self.platform
        )?;
        if self.helpers.is_empty() {
            f.write_str(".")
        } else {
            write!(f, ", with mutants tried by {}.", self.helpers.join(", "))
        }
    }
}

impl Evidence {
    /// The verdict on the whole.
    pub fn proof(&self) -> Proof {
        let any = |result| self.trials.iter().any(|trial| trial.result == result);
        match self.own {
            _ if self.failed_gates().next().is_some() || any(TrialResult::Fails) => Proof::Failed,
            own if own.is_sound() && any(TrialResult::NotReached) => Proof::Incomplete,
            own => own,
        }
    }

    pub fn failed_checks(&self) -> impl Iterator<Item = &Check> {
        failed(self.checks.iter())
    }

    pub fn survivors(&self) -> impl Iterator<Item = &MutantId> {
        self.checks.iter().flat_map(|check| &check.survivors)
    }

    pub fn failed_gates(&self) -> impl Iterator<Item = &Check> {
        failed(self.gates.iter().flatten())
    }

    pub fn checks_and_gates(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(self.gates.iter().flatten())
    }

    pub fn result_of(&self, subject: TrialSubject) -> Option<TrialResult> {
        let trial = self.trials.iter().find(|trial| trial.subject == subject);
        trial.map(|trial| trial.result)
    }
}

fn failed<'a>(checks: impl Iterator<Item = &'a Check>) -> impl Iterator<Item = &'a Check> {
    checks.filter(|check| check.result == CheckResult::Fail)
}

/// The Verifier's verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Proven,
    Unchanged,
    Intact,
    Unproven,
    Incomplete,
    Failed,
}

impl Proof {
    /// Whether the verdict leaves nothing in doubt.
    pub fn is_sound(self) -> bool {
        matches!(self, Self::Proven | Self::Unchanged | Self::Intact)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Proven => {
                "the checks pass in a fresh clone, and notice when the change is missing or broken"
            }
            Self::Unchanged => "the checks pass in a fresh clone, and no new behaviour shows",
            Self::Intact => "the checks pass in a fresh clone, and what changed needs no test",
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

/// The Verifier's own checks. Each of the project's checks has a name of its own instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum CheckName {
    /// The task's check passes in a fresh clone.
    Green,
    /// It fails without the change.
    Red,
    /// The product uses the new code.
    Wired,
    /// The changed code really ran under the tests.
    Reached,
    /// It notices when the change is broken on purpose.
    Sensitive,
    /// No older test was weakened.
    OldTests,
    /// It is able to fail.
    CanFail,
    /// The code has no trick to pass its tests.
    NoGaming,
}

impl From<CheckName> for String {
    fn from(name: CheckName) -> Self {
        name.to_string()
    }
}

/// One thing that the Verifier tried, and how it came out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredCheck")]
pub struct Check {
    /// A [`CheckName`], or the name of one of the project's checks.
    pub name: String,
    pub result: CheckResult,
    /// What the result means, in plain words.
    pub detail: String,
    /// How many things in `detail` decide nothing, and are left to a reviewer.
    pub hints: usize,
    /// The ids of the mutants that fail this check. The Lead may rule any of them meaningless.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub survivors: Vec<MutantId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Transcript>,
}

/// A [`Check`] as a journal holds it. An older journal has no `hints`, so they are counted from `detail`.
#[derive(Deserialize)]
struct StoredCheck {
    name: String,
    result: CheckResult,
    detail: String,
    hints: Option<usize>,
    #[serde(default)]
    survivors: Vec<MutantId>,
    run: Option<Transcript>,
}

impl From<StoredCheck> for Check {
    fn from(stored: StoredCheck) -> Self {
        let signs = ["\nFor the reviewer: ", " that failed before this task"];
        let in_words = signs.map(|sign| stored.detail.matches(sign).count());
        Self {
            hints: stored.hints.unwrap_or(in_words.iter().sum()),
            survivors: stored.survivors,
            name: stored.name,
            result: stored.result,
            detail: stored.detail,
            run: stored.run,
        }
    }
}

impl Check {
    pub fn new(name: impl Into<String>, result: CheckResult, detail: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            result,
            detail: detail.into(),
            hints: 0,
            survivors: Vec::new(),
            run: None,
        }
    }

    pub fn with(mut self, run: Transcript) -> Self {
        self.run = Some(run);
        self
    }
}

/// How one [`Check`] came out.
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

/// A reviewer's command, whole, so that it can be run again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewerCommand {
    pub command: String,
    pub exit: String,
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
