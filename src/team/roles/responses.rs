//! Checks an author's answers to its open findings.

use autobots_core::handoff::{FindingResponse, said};
use autobots_core::review::{FindingStanding, TaskState};
use autobots_core::text::listed;

/// Requires exactly one answer to each open finding, which the schema cannot, and drops answers to the others.
pub fn vet(responses: &mut Vec<FindingResponse>, state: &TaskState) -> Result<(), String> {
    let findings = &state.review.findings;
    let open: Vec<_> = findings
        .that_are(FindingStanding::Open)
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
