//! What a reviewer hands off. Doc comments on the schema types are written for the model.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Hand off your review. You may accept only after you have run something yourself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Verdict {
    /// revise if there is a blocker or a major finding, else accept.
    pub decision: VerdictDecision,
    /// What you tried and what you saw, for a reader who does not read code.
    #[schemars(length(min = 1))]
    pub summary: String,
    #[serde(default)]
    pub findings: Vec<Objection>,
    /// The rubric adds these to the schema, one property each.
    #[serde(default)]
    #[schemars(skip)]
    pub criteria: BTreeMap<String, bool>,
}

// Whether a reviewer accepts the work or sends it back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum VerdictDecision {
    Accept,
    Revise,
}

// A finding as its reviewer states it, before it has an id.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Objection {
    pub severity: Severity,
    /// What is wrong, and what would be right.
    #[schemars(length(min = 1))]
    pub text: String,
    /// The command that you ran and what it printed, or the file and line.
    #[schemars(length(min = 1))]
    pub evidence: String,
}

// How much a finding matters. Only a minor one holds nothing back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Blocker,
    Major,
    Minor,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for VerdictDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
