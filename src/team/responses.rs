//! Checks an author's answers to its open findings.

use crate::handoff::{Response, said};
use crate::review::{Standing, TaskState};
use crate::text::listed;

/// Refuses what the schema cannot, and drops answers to findings that are not open.
pub fn vet(responses: &mut Vec<Response>, state: &TaskState) -> Result<(), String> {
    let findings = &state.review.findings;
    let open: Vec<_> = findings
        .that_are(Standing::Open)
        .map(|finding| &finding.id)
        .collect();
    for response in responses.iter() {
        said("reason", &response.reason)?;
        if findings
            .all()
            .iter()
            .all(|finding| finding.id != response.finding)
        {
            return Err(format!(
                "There is no finding `{}`. Open findings: {}.",
                response.finding,
                listed(&open)
            ));
        }
    }
    responses.retain(|response| open.contains(&&response.finding));
    let answers = |id| {
        responses
            .iter()
            .filter(|response| response.finding == id)
            .count()
    };
    let amiss: Vec<_> = open
        .iter()
        .filter(|id| answers((**id).clone()) != 1)
        .collect();
    if !amiss.is_empty() {
        return Err(format!(
            "`responses` needs exactly one answer, fixed or pushback, for each of: {}.",
            listed(amiss)
        ));
    }

    Ok(())
}
