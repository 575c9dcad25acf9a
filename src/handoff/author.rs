//! What the Generator hands off. Doc comments on the schema types are written for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, FindingId, Transcript, TreeId};
use crate::plan::TaskId;

/// Hand off the finished task. The files in your clone are verified in a fresh clone, then reviewed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    /// What now works and how your tests show it, for a reader who does not read code.
    #[schemars(length(min = 1))]
    pub summary: String,
    /// A shell command, run from the repo's root, that exits 0 only if this task works.
    #[schemars(length(min = 1))]
    pub check_command: String,
    /// True only if you ran that command after your last edit and it exited 0.
    pub check_passed: bool,
    /// One answer for each open finding. Empty when there are none.
    #[serde(default)]
    pub responses: Vec<Response>,
    /// Ids of other pending tasks that this change also completes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Vec<String>")]
    pub covers: Option<Vec<TaskId>>,
    /// The commit's subject line, if the repo wants something other than the task's title.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub commit_subject: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Response {
    pub finding: FindingId,
    pub stance: Stance,
    /// What you changed, or the evidence that the finding is wrong.
    #[schemars(length(min = 1))]
    pub reason: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Fixed,
    Pushback,
}

/// Propose to skip this task, because it has nothing to change or is the human's to do (push, merge, release, deploy). The Evaluator must agree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkipProposal {
    /// Why, and what the human should do about it, if anything.
    #[schemars(length(min = 1))]
    pub reason: String,
}

/// Stop and ask the human, because the task is ambiguous or the environment is broken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// What you saw, for a reader who does not read code.
    #[schemars(length(min = 1))]
    pub reason: String,
    /// The one question whose answer lets the work go on.
    #[schemars(length(min = 1))]
    pub question: String,
    /// The answer that you would give, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub recommendation: Option<String>,
}

impl Block {
    pub fn new(reason: impl Into<String>, question: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            question: question.into(),
            recommendation: None,
        }
    }

    pub fn recommending(self, recommendation: &str) -> Self {
        Self {
            recommendation: Some(recommendation.into()),
            ..self
        }
    }
}

/// A completion, and the files that Autobots took with it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub completion: Completion,
    pub base: CommitId,
    /// The work, as one commit on `base`.
    pub commit: CommitId,
    /// That commit's tree, less the trails and the plan. Evidence and verdicts name it.
    pub tree: TreeId,
    /// The commit message, as the repo's hooks left it.
    pub message: String,
    /// The Generator's own last run of the check.
    pub own_run: Option<Transcript>,
}

impl Candidate {
    pub fn check(&self) -> &str {
        self.completion.check_command.trim()
    }

    /// Whether evidence on one is evidence on the other.
    pub fn is_same_claim(&self, other: &Self) -> bool {
        (&self.tree, &self.base, self.check()) == (&other.tree, &other.base, other.check())
    }

    pub fn covers(&self) -> &[TaskId] {
        self.completion.covers.as_deref().unwrap_or_default()
    }
}
