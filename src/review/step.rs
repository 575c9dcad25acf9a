//! What can happen in a review, and what it can lead to.

use serde::{Deserialize, Serialize};

use super::Finding;
use crate::handoff::{
    Block, Candidate, Evidence, FindingId, Probe, Proof, Response, Role, Ruling, Side, TreeId,
    Verdict,
};

/// Something that one role writes and another reviews.
pub trait Work: Clone {
    const AUTHOR: Role;
    const REVIEWER: Role;
    /// Whether the reviewer writes hidden probes before it sees the work.
    const HAS_PROBES: bool;

    /// The content that evidence and a verdict must name.
    fn tree(&self) -> &TreeId;
    /// Whether evidence on one is evidence on the other.
    fn is_same_claim(&self, other: &Self) -> bool;
    fn claims_to_pass(&self) -> bool;
    fn responses(&self) -> &[Response];
}

impl Work for Candidate {
    const AUTHOR: Role = Role::Generator;
    const REVIEWER: Role = Role::Evaluator;
    const HAS_PROBES: bool = true;

    fn tree(&self) -> &TreeId {
        &self.tree
    }

    fn is_same_claim(&self, other: &Self) -> bool {
        (&self.tree, &self.base, self.check()) == (&other.tree, &other.base, other.check())
    }

    fn claims_to_pass(&self) -> bool {
        self.completion.check_passed
    }

    fn responses(&self) -> &[Response] {
        &self.completion.responses
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub rounds: u32,
    pub mismatches: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step<W> {
    HandedOff {
        work: W,
    },
    SkipProposed {
        reason: String,
    },
    Probed {
        probes: Vec<Probe>,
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
    /// `tree` is absent when the verdict is on a proposed skip. `ran` is what the reviewer ran.
    Reviewed {
        tree: Option<TreeId>,
        verdict: Verdict,
        ran: Vec<String>,
        /// The names of files in the task's folder of screenshots.
        screenshots: Vec<String>,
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
        work: W,
    },
    Answered {
        text: String,
    },
    Waived,
    SkippedByHuman,
}

impl<W> Step<W> {
    /// Whether a block that follows from this step quotes whoever took it.
    pub fn words_its_block(&self) -> bool {
        match self {
            Self::Blocked { .. } | Self::Interrupted { .. } => true,
            Self::Ruled { rulings } => rulings.iter().any(|ruling| ruling.side == Side::Human),
            _ => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Accepted(Acceptance),
    Skipped { reason: String },
    Blocked(Block),
}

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
            Self::OnEvidence(Proof::Proven | Proof::Unchanged) => "accepted",
            Self::OnEvidence(Proof::Incomplete) => "accepted, proof incomplete",
            Self::OnEvidence(Proof::Unproven | Proof::Failed) => "accepted without proof",
            Self::Waived => "accepted without proof, on the human's word",
        }
    }
}

/// What the rules made of a step, for the views to show.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Round(u32),
    Raised(Finding),
    Stands(FindingId),
    Resolved(FindingId),
    Overruled(FindingId),
    /// Its probe has failed twice, so the Lead is asked whether the probe is right.
    Referred(FindingId),
    /// Its probe is wrong, and never runs again.
    Withdrawn(FindingId),
    /// This task was asked to outdate its earlier check.
    Retired(FindingId),
    RoundsGivenBack(u32),
    /// A claimed pass failed in the fresh clone.
    Mismatch,
    Closed(Outcome),
}

/// An event that is out of date or out of turn. It changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Refused(pub &'static str);
