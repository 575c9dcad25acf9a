//! What an audit found.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::handoff::{Check, CommitId, TreeId};
use crate::repo::LoggedCommit;
use crate::trail::reading::{Accepted, Written};

#[derive(Serialize)]
pub struct Audit {
    pub head: CommitId,
    pub runs: Vec<RunAudit>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Intact,
    /// Nothing contradicts the trail, but this history cannot show all of it.
    Partial,
    Broken,
    /// There is no trail to audit.
    None,
}

#[derive(Default, Serialize)]
pub struct RunAudit {
    pub run: String,
    /// The latest readable version of each, by its path.
    #[serde(skip)]
    pub trails: BTreeMap<String, Written>,
    /// Those that wrote to its trails.
    pub commits: usize,
    pub signed: usize,
    pub acceptances: Vec<Acceptance>,
    /// Other people's commits, which its trails list.
    pub listed: Vec<CommitId>,
    /// What the history gained after, or beside, its last commit.
    pub after: Vec<LoggedCommit>,
}

#[derive(Serialize)]
pub struct Acceptance {
    /// The task, then those that it covers.
    pub tasks: Vec<String>,
    pub outcome: String,
    pub commit: CommitId,
    pub tree: TreeId,
    pub code: Code,
    pub replayed: Vec<Check>,
    #[serde(skip)]
    pub record: Accepted,
    /// `None` if the commit is not the task's alone.
    #[serde(skip)]
    pub parent: Option<CommitId>,
}

/// How a commit's code stands to the tree that its acceptance names.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Exact,
    /// It adds and removes the same lines, on another base.
    SameChange,
    NotShown,
    Different,
}

#[derive(Serialize)]
pub struct Finding {
    pub level: Level,
    pub run: Option<String>,
    pub commit: CommitId,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Broken,
    NotShown,
    Note,
}

impl Audit {
    pub fn verdict(&self) -> Verdict {
        let any = |level| self.findings.iter().any(|finding| finding.level == level);
        match () {
            () if any(Level::Broken) => Verdict::Broken,
            () if any(Level::NotShown) => Verdict::Partial,
            () if self.runs.is_empty() => Verdict::None,
            () => Verdict::Intact,
        }
    }
}
