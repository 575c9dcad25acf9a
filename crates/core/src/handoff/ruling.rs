//! What the Lead hands off. Doc comments on the schema types are written for the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FindingId, MutantId};

/// Hand off one ruling for each disputed finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rulings {
    pub rulings: Vec<Ruling>,
}

// The Lead's decision on one disputed finding.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ruling {
    pub finding: FindingId,
    /// author: the finding is wrong. reviewer: it is right. tie: you cannot tell, so it stands. human: only the human can decide.
    pub side: RulingSide,
    /// The fact that decided it. For human, the question to ask, in plain words.
    #[schemars(length(min = 1))]
    pub reason: String,
    /// Only on the Verifier's finding: the ids of breaks, such as M3f9a1c, that change nothing a user could notice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub meaningless: Vec<MutantId>,
}

// Whom a ruling favours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RulingSide {
    Author,
    Reviewer,
    Tie,
    Human,
}
