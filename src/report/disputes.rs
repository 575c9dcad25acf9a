//! Each dispute, as claim, counter, evidence and ruling.

use super::Sources;
use super::concern::{Concern, Kind};
use super::tasks::is_disclosed;
use super::words::{Piece, Quote, words};
use crate::handoff::{FindingId, Proof, Response, Role, Side, Stance};
use crate::review::{Effect, Finding, Origin, Standing, Status, Step, TaskState};

pub struct Dispute {
    pub task: Piece,
    pub finding: FindingId,
    pub claim: Quote,
    /// There is none when a probe went to the Lead because it kept failing.
    pub counter: Option<Quote>,
    pub evidence: Option<Quote>,
    pub outcome: &'static str,
    pub ruling: Option<Quote>,
    pub is_withheld: bool,
    /// The objection was set aside, and the work was accepted.
    pub ships_overruled: bool,
}

pub fn all(sources: Sources<'_>) -> Vec<Dispute> {
    let states = sources.history.run.everything().iter();
    states.flat_map(|state| of_task(sources, state)).collect()
}

/// A finding keeps only its latest answer and ruling, so the earlier ones come from the journal.
fn of_task(sources: Sources<'_>, state: &TaskState) -> Vec<Dispute> {
    let (mut disputes, mut raised) = (Vec::new(), Vec::<Finding>::new());
    for line in sources.history.lines_of(&state.task.id) {
        let step = line.record.entry.step();
        let (responses, rulings): (&[Response], _) = match step {
            Some(Step::HandedOff { work }) => (&work.completion.responses, None),
            Some(Step::Proposed { proposal }) => (&proposal.submission.responses, None),
            Some(Step::Ruled { rulings }) => (&[], Some(rulings.as_slice())),
            Some(Step::NoRuling { .. }) => (&[], Some(&[][..])),
            _ => (&[], None),
        };
        for response in responses {
            if let Some(finding) = raised.iter_mut().rfind(|each| each.id == response.finding) {
                finding.response = Some(response.clone());
            }
        }
        for effect in &line.effects {
            let (id, set_aside) = match effect {
                Effect::Raised(finding) => {
                    raised.push(finding.clone());
                    continue;
                }
                Effect::Stands(id) => (id, None),
                Effect::Overruled(id) => (id, Some("The Lead overruled the finding.")),
                Effect::Withdrawn(id) => (id, Some("The Lead withdrew the probe as wrong.")),
                Effect::Retired(id) => (
                    id,
                    Some("The Lead retired the earlier task's check as out of date."),
                ),
                _ => continue,
            };
            let (Some(rulings), Some(finding)) =
                (rulings, raised.iter().rfind(|each| each.id == *id))
            else {
                continue;
            };
            let ruling = rulings.iter().find(|ruling| ruling.finding == *id);
            let stands = match ruling.map(|ruling| ruling.side) {
                Some(Side::Reviewer) => "The Lead upheld the finding.",
                Some(Side::Tie) => "The Lead could not tell, so the finding stood.",
                Some(Side::Human) => "The Lead left it to you.",
                Some(Side::Author) => {
                    "The finding stood, because no ruling outweighs a failed check."
                }
                None => "No ruling could be had, so the finding stood.",
            };
            let is_told = is_disclosed(sources.history, line);
            let is_of_proof = finding.origin == Origin::Evidence(Proof::Unproven);
            disputes.push(Dispute {
                ruling: ruling
                    .filter(|_| is_told)
                    .map(|ruling| sources.pen.prose("The Lead says", &ruling.reason)),
                is_withheld: !is_told,
                // Work that was let go without proof is a concern of its own.
                ships_overruled: set_aside.is_some()
                    && !is_of_proof
                    && state.status() == Status::Accepted,
                ..dispute(sources, state, finding, set_aside.unwrap_or(stands))
            });
        }
    }
    let open = state.review.findings.that_are(Standing::Disputed);
    disputes
        .extend(open.map(|finding| dispute(sources, state, finding, "The Lead has not ruled.")));
    disputes
}

fn dispute(
    Sources { pen, .. }: Sources<'_>,
    state: &TaskState,
    finding: &Finding,
    outcome: &'static str,
) -> Dispute {
    let (kind, objection) = (state.review.kind, &finding.objection);
    let raiser = match finding.origin {
        Origin::Reviewer => kind.reviewer(),
        _ => Role::Verifier,
    };
    let pushback = finding
        .response
        .as_ref()
        .filter(|response| response.stance == Stance::Pushback);
    Dispute {
        task: pen.id(&state.task.id),
        finding: finding.id.clone(),
        claim: pen.prose(format!("The {raiser} says"), &objection.text),
        counter: pushback
            .map(|response| pen.prose(format!("The {} says", kind.author()), &response.reason)),
        evidence: (!objection.evidence.trim().is_empty())
            .then(|| pen.verbatim(format!("The {raiser} shows"), &objection.evidence)),
        outcome,
        ruling: None,
        is_withheld: false,
        ships_overruled: false,
    }
}

pub fn overruled(disputes: &[Dispute]) -> impl Iterator<Item = Concern> {
    disputes.iter().filter(|dispute| dispute.ships_overruled).map(|dispute| {
        let headline = words!["A finding on task ", dispute.task.clone(), " was overruled"];
        let meaning = "The work was accepted over this objection, on a model's ruling. Read both, and see whether you agree.";
        Concern::new(Kind::Overruled, headline, meaning).quoting([dispute.claim.clone()].into_iter().chain(dispute.ruling.clone()))
    })
}
