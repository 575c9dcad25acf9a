//! What the Generator hands off. Doc comments on the schema types are written for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CommitId, FindingId, Transcript, TreeId};
use crate::plan::TaskId;

/// Hand off the finished task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Completion {
    /// For a non-programmer: what now works, how that was shown, and what is not done.
    #[schemars(length(min = 1))]
    pub summary: String,
    /// Exits 0 only if this task works.
    #[schemars(length(min = 1))]
    pub check_command: String,
    /// True only if you saw it pass after your last edit.
    pub check_passed: bool,
    /// One for each open finding.
    #[serde(default)]
    pub responses: Vec<FindingResponse>,
    /// Ids of other tasks that this also completes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Vec<String>")]
    pub covers: Option<Vec<TaskId>>,
    /// If the task's title will not do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub commit_subject: Option<String>,
}

// The author's answer to one finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindingResponse {
    pub finding: FindingId,
    pub stance: Stance,
    /// What you changed, or why the finding is wrong.
    #[schemars(length(min = 1))]
    pub reason: String,
}

// Whether the author fixed a finding or disputes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    Fixed,
    Pushback,
}

/// Propose to skip this task. The Evaluator must agree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkipProposal {
    #[schemars(length(min = 1))]
    pub reason: String,
}

/// Stop and ask the human, in plain words, when the task is ambiguous or the environment is broken.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Block {
    /// What you saw.
    #[schemars(length(min = 1))]
    pub reason: String,
    #[schemars(length(min = 1))]
    pub question: String,
    /// Your own answer, and why.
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

    /// All the text that this block shows to the human.
    pub fn wording(&self) -> String {
        let advice = self.recommendation.as_deref().unwrap_or_default();
        format!("{}\n{}\n{advice}", self.reason, self.question)
    }

    pub fn recommending(self, recommendation: &str) -> Self {
        Self {
            recommendation: Some(recommendation.into()),
            ..self
        }
    }
}

/// A task's handed-off work: the Generator's [`Completion`], and the commit that Autobots made of its files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub completion: Completion,
    pub base: CommitId,
    /// The work, as one commit on `base`.
    pub commit: CommitId,
    /// That commit's tree, less the trails and the plan. Evidence and verdicts name it.
    pub tree: TreeId,
    /// The commit message, as the repo's git hooks left it.
    pub message: String,
    /// The Generator's own last run of the check.
    pub own_run: Option<Transcript>,
    /// What it changes that the task did not ask for, as sentences for the user.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unasked: Vec<String>,
    /// For an errand: what brings it on screen, should it be only a look.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub look: Option<super::Demo>,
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
