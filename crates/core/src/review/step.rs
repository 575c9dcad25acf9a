//! What can happen in a review, and what it can lead to.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::handoff::{
    Block, Candidate, Demo, Evidence, FindingId, PlanProposal, Probe, Proof, Role, Ruling,
    RulingSide, TreeId, Verdict, WalkThrough,
};
use crate::plan::Plan;

/// What a review is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReviewKind {
    /// A task's code.
    Build,
    /// A spec and its plan, which the human then approves.
    Plan,
    /// The whole product, after the last task. It has a reviewer and no author.
    Walk,
}

impl ReviewKind {
    pub fn author(self) -> Role {
        if self == Self::Plan {
            Role::Planner
        } else {
            Role::Generator
        }
    }

    pub fn reviewer(self) -> Role {
        if self == Self::Plan {
            Role::Critic
        } else {
            Role::Evaluator
        }
    }
}

/// The plan that is to be built, as the human left it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub plan: Plan,
    /// The file's text, if the human changed it.
    pub edited: Option<String>,
    /// It was given in advance, with `--yes`.
    pub unseen: bool,
}

/// The limits on a review: how many rounds, and how many claimed passes that fail, before its task is blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunRules {
    pub rounds: u32,
    pub mismatches: u32,
}

/// One move in a review: a role's hand-off, the Verifier's evidence, a rebase or the human's word.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum ReviewStep {
    HandedOff {
        work: Candidate,
    },
    SkipProposed {
        reason: String,
    },
    Probed {
        probes: Vec<Probe>,
        /// Drawn from a task that has none.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        examples: Vec<String>,
    },
    NoProbes {
        reason: String,
    },
    Verified {
        evidence: Evidence,
    },
    Ruled {
        rulings: Vec<Ruling>,
    },
    NoRuling {
        reason: String,
    },
    /// `tree` is absent when the verdict is on a plan or a proposed skip. `ran` is what the reviewer ran.
    Reviewed {
        tree: Option<TreeId>,
        verdict: Verdict,
        ran: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        commands: Vec<crate::handoff::ReviewerCommand>,
        /// The names of files in the task's folder of screenshots.
        screenshots: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        demos: Vec<Demo>,
    },
    Blocked {
        role: Role,
        block: Block,
    },
    /// A role's work ended through no decision of its own, and is handed out again.
    Interrupted {
        role: Role,
        reason: String,
    },
    /// Accepted work was replayed, without conflict, on a base that had moved.
    Rebased {
        work: Candidate,
        /// Another task moved it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        overtaken: bool,
    },
    /// Accepted work cannot be replayed on what other tasks have committed, because of `paths`.
    Conflicted {
        paths: Vec<String>,
    },
    Answered {
        text: String,
    },
    Waived,
    SkippedByHuman,
    Proposed {
        proposal: Box<PlanProposal>,
    },
    /// What a reader who saw only the spec says will be built.
    ReadBack {
        text: String,
    },
    Approved {
        approval: Approval,
    },
    Walked {
        walk: WalkThrough,
    },
}

impl ReviewStep {
    /// Whether a block that follows from this step quotes whoever took it.
    pub fn words_its_block(&self) -> bool {
        match self {
            Self::Blocked { .. } | Self::Interrupted { .. } => true,
            Self::Ruled { rulings } => rulings
                .iter()
                .any(|ruling| ruling.side == RulingSide::Human),
            _ => false,
        }
    }
}

/// How a review ended.
#[derive(Debug, Clone, PartialEq)]
pub enum TaskOutcome {
    Accepted(Acceptance),
    Skipped {
        reason: String,
    },
    Blocked(Block),
    /// The plan awaits the human's approval. It is `waived` if the Plan-Critic never accepted it.
    Proposed {
        waived: bool,
    },
    Approved,
    Walked,
}

/// The ground on which a task was accepted: evidence, or the human's waiver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Acceptance {
    /// Never `failed`. `unproven` only when the Lead let it go.
    OnEvidence(Proof),
    Waived,
}

impl Acceptance {
    /// The same words everywhere that the task is shown.
    pub fn label(self) -> &'static str {
        match self {
            Self::OnEvidence(Proof::Proven | Proof::Unchanged | Proof::Intact) => "accepted",
            Self::OnEvidence(Proof::Incomplete) => "accepted, proof incomplete",
            Self::OnEvidence(Proof::Unproven | Proof::Failed) => "accepted without proof",
            Self::Waived => "accepted without proof, on the human's word",
        }
    }
}

/// What the rules made of a step, for the views to show.
#[derive(Debug, Clone, PartialEq)]
pub enum StepEffect {
    Round(u32),
    Raised(Finding),
    Stands(FindingId),
    Resolved(FindingId),
    Overruled(FindingId),
    /// The finding's probe has failed twice, so the Lead is asked whether the probe is right.
    Referred(FindingId),
    /// The finding's probe or demonstration is wrong, and never runs again.
    Withdrawn(FindingId),
    /// The finding's earlier check no longer applies, because this task was asked to change that behaviour.
    Retired(FindingId),
    RoundsGivenBack(u32),
    /// The work clashes with another task's for the first time, so its round is not counted.
    RoundSpared,
    /// The evidence adds only the demonstrations that came with the reviewer's accept.
    Demonstrated,
    /// One of them shows nothing, so the reviewer is asked again.
    DemosSentBack,
    /// An errand is accepted on evidence alone: it is an undo, or a look that the user is to judge.
    NotReviewed,
    /// A claimed pass failed in the fresh clone.
    Mismatch,
    Closed(TaskOutcome),
}

/// An event that is out of date or out of turn. It changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RuleViolation(pub &'static str);
