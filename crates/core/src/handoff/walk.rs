//! What the Evaluator hands off after the last task. Doc comments on the schema types are written for the model.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Objection, Severity, VerdictDecision};

/// Hand off your walk-through of the whole product. Nothing counts as shown until you have run something.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WalkVerdict {
    /// revise if anything is missing, else accept.
    pub decision: VerdictDecision,
    /// What you did and what you saw, for a reader who does not read code.
    #[schemars(length(min = 1))]
    pub summary: String,
    /// One for each numbered request. One that you leave out counts as not shown.
    #[serde(default)]
    pub requests: Vec<RequestReport>,
    /// What else the user's words or the spec promise, and the product lacks.
    #[serde(default)]
    pub findings: Vec<Objection>,
}

// What the Evaluator says of one of the user's requests.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestReport {
    /// The request's number.
    pub request: usize,
    pub result: RequestOutcome,
    /// What you did, and what happened.
    #[schemars(length(min = 1))]
    pub evidence: String,
}

/// shown: you saw it work. not_shown: you could not try it here. missing: it is absent or does not work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestOutcome {
    Shown,
    NotShown,
    Missing,
}

/// The record of the Evaluator's trial of the whole product: what it ran, and the result of each request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WalkThrough {
    pub summary: String,
    pub requests: Vec<WalkedRequest>,
    pub ran: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<super::ReviewerCommand>,
    pub screenshots: Vec<String>,
}

impl WalkThrough {
    /// Begins the evidence for a request that the Evaluator called shown, and that demonstrations do not back.
    pub const UNBACKED: &str = "The Evaluator's word, as not all of its examples were shown: ";
}

/// One thing that the user asked for, and whether the walk-through showed it working.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WalkedRequest {
    pub words: String,
    pub result: RequestOutcome,
    pub evidence: String,
}

impl WalkVerdict {
    /// A result for each of `asked`, and then each fault that is more than minor, as missing.
    pub fn results(&self, asked: &[String]) -> Result<Vec<WalkedRequest>, String> {
        if let Some(report) = self
            .requests
            .iter()
            .find(|report| !(1..=asked.len()).contains(&report.request))
        {
            return Err(format!(
                "There is no request {}. They are numbered from 1 to {}.",
                report.request,
                asked.len()
            ));
        }
        let own = asked.iter().zip(1..).map(|(words, number)| {
            // Of two reports on one request, the worse holds.
            let reports = self
                .requests
                .iter()
                .filter(|report| report.request == number);
            let (result, evidence) = reports.max_by_key(|report| report.result as u8).map_or(
                (
                    RequestOutcome::NotShown,
                    "The Evaluator did not report on it.",
                ),
                |report| (report.result, &report.evidence),
            );
            WalkedRequest {
                words: words.clone(),
                result,
                evidence: evidence.into(),
            }
        });
        let faults = self
            .findings
            .iter()
            .filter(|finding| finding.severity != Severity::Minor);
        let faults = faults.map(|finding| WalkedRequest {
            words: finding.text.clone(),
            result: RequestOutcome::Missing,
            evidence: finding.evidence.clone(),
        });
        let results: Vec<_> = own.chain(faults).collect();
        if self.decision == VerdictDecision::Revise
            && results
                .iter()
                .all(|shown| shown.result != RequestOutcome::Missing)
        {
            return Err("A `revise` needs a request that is missing, or a major finding.".into());
        }
        Ok(results)
    }
}

impl fmt::Display for RequestOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shown => "shown",
            Self::NotShown => "not shown",
            Self::Missing => "missing",
        })
    }
}
