//! What an audit found.

use std::collections::BTreeMap;

use serde::Serialize;

use autobots_core::handoff::{Check, CommitId, TreeId};
use autobots_core::logged_commit::LoggedCommit;
use autobots_journal::trail::reading::{AcceptanceRecord, WrittenTrail};

/// The result of `trail verify`: each run that the history holds, and all that was found about them.
#[derive(Serialize)]
pub struct TrailAudit {
    pub head: CommitId,
    pub runs: Vec<RunAudit>,
    pub findings: Vec<AuditFinding>,
}

/// Whether the trails can be relied on, as the worst finding decides.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditVerdict {
    Intact,
    /// Nothing contradicts the trail, but this history cannot show all of it.
    Partial,
    Broken,
    /// There is no trail to audit.
    None,
}

/// What a history holds of one run: its trails, its acceptances and the other commits around them.
#[derive(Default, Serialize)]
pub struct RunAudit {
    pub run: String,
    /// The latest readable version of each trail, by its path.
    #[serde(skip)]
    pub trails: BTreeMap<String, WrittenTrail>,
    /// How many commits wrote to the run's trails.
    pub commits: usize,
    pub signed: usize,
    pub acceptances: Vec<AuditedAcceptance>,
    /// Other people's commits, which its trails list.
    pub listed: Vec<CommitId>,
    /// The commits that the history gained after, or beside, the run's last commit.
    pub after: Vec<LoggedCommit>,
}

/// One acceptance that a trail records, and how the committed code compares with the accepted tree.
#[derive(Serialize)]
pub struct AuditedAcceptance {
    /// The accepted task, then the tasks that it covers.
    pub tasks: Vec<String>,
    pub outcome: String,
    pub commit: CommitId,
    pub tree: TreeId,
    pub code: Code,
    pub replayed: Vec<Check>,
    #[serde(skip)]
    pub record: AcceptanceRecord,
    /// The commit's parent. `None` if the commit holds more than this task's work, as after a squash.
    #[serde(skip)]
    pub parent: Option<CommitId>,
}

/// How a commit's code stands to the tree that its acceptance names.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Exact,
    /// The commit adds and removes the lines that were accepted, but on another base.
    SameChange,
    NotShown,
    Different,
}

/// One thing that the audit found about a commit, in words for the user.
#[derive(Serialize)]
pub struct AuditFinding {
    pub level: Level,
    pub run: Option<String>,
    pub commit: CommitId,
    pub text: String,
}

/// How serious an audit's finding is: it contradicts the trail, leaves a part unconfirmed, or is only worth knowing.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Broken,
    NotShown,
    Note,
}

impl TrailAudit {
    pub fn verdict(&self) -> AuditVerdict {
        let any = |level| self.findings.iter().any(|finding| finding.level == level);
        match () {
            () if any(Level::Broken) => AuditVerdict::Broken,
            () if any(Level::NotShown) => AuditVerdict::Partial,
            () if self.runs.is_empty() => AuditVerdict::None,
            () => AuditVerdict::Intact,
        }
    }
}
