//! What the Evaluator hands off after the last task. Doc comments on the schema types are written for the model.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Decision, Objection, Severity};

/// Hand off your walk-through of the whole product. Nothing counts as shown until you have run something.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WalkVerdict {
    /// revise if anything is missing, else accept.
    pub decision: Decision,
    /// What you did and what you saw, for a reader who does not read code.
    #[schemars(length(min = 1))]
    pub summary: String,
    /// One for each numbered request. One that you leave out counts as not shown.
    #[serde(default)]
    pub requests: Vec<Report>,
    /// What else the user's words or the spec promise, and the product lacks.
    #[serde(default)]
    pub findings: Vec<Objection>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Report {
    /// The request's number.
    pub request: usize,
    pub result: Showing,
    /// What you did, and what happened.
    #[schemars(length(min = 1))]
    pub evidence: String,
}

/// shown: you saw it work. not_shown: you could not try it here. missing: it is absent or does not work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Showing {
    Shown,
    NotShown,
    Missing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WalkThrough {
    pub summary: String,
    pub requests: Vec<Shown>,
    pub ran: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<super::Tried>,
    pub screenshots: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    pub words: String,
    pub result: Showing,
    pub evidence: String,
}

impl WalkVerdict {
    /// A result for each of `asked`, and then each fault that is more than minor, as missing.
    pub fn results(&self, asked: &[String]) -> Result<Vec<Shown>, String> {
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
                (Showing::NotShown, "The Evaluator did not report on it."),
                |report| (report.result, &report.evidence),
            );
            Shown {
                words: words.clone(),
                result,
                evidence: evidence.into(),
            }
        });
        let faults = self
            .findings
            .iter()
            .filter(|finding| finding.severity != Severity::Minor);
        let faults = faults.map(|finding| Shown {
            words: finding.text.clone(),
            result: Showing::Missing,
            evidence: finding.evidence.clone(),
        });
        let results: Vec<_> = own.chain(faults).collect();
        if self.decision == Decision::Revise
            && results.iter().all(|shown| shown.result != Showing::Missing)
        {
            return Err("A `revise` needs a request that is missing, or a major finding.".into());
        }
        Ok(results)
    }
}

impl fmt::Display for Showing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Shown => "shown",
            Self::NotShown => "not shown",
            Self::Missing => "missing",
        })
    }
}
