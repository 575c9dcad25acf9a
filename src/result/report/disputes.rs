//! Each dispute, as claim, counter, evidence and ruling.

use super::Sources;
use super::concern::{Concern, ConcernKind};
use super::tasks::TaskStanding;
use super::tasks::is_disclosed;
use super::words::{Piece, Quote, words};
use autobots_core::handoff::TrialSubject;
use autobots_core::handoff::{FindingId, FindingResponse, Proof, Role, RulingSide, Stance};
use autobots_core::review::{
    Finding, FindingOrigin, FindingStanding, ReviewStep, StepEffect, TaskState, TaskStatus,
};

/// A finding that went to the Lead for a ruling, with what each side said and how it ended.
pub struct Dispute {
    pub task: Piece,
    pub finding: FindingId,
    pub claim: Quote,
    /// The author's pushback. There is none when a probe went to the Lead because it kept failing.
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

/// The disputes of one task. A finding keeps only its latest answer and ruling, so all are read from the journal.
fn of_task(sources: Sources<'_>, state: &TaskState) -> Vec<Dispute> {
    let mut disputes = Vec::new();
    let mut raised = Vec::<Finding>::new();
    for line in sources.history.lines_of(&state.task.id) {
        let step = line.record.entry.step();
        let (responses, rulings): (&[FindingResponse], _) = match step {
            Some(ReviewStep::HandedOff { work }) => (&work.completion.responses, None),
            Some(ReviewStep::Proposed { proposal }) => (&proposal.submission.responses, None),
            Some(ReviewStep::Ruled { rulings }) => (&[], Some(rulings.as_slice())),
            Some(ReviewStep::NoRuling { .. }) => (&[], Some(&[][..])),
            _ => (&[], None),
        };
        for response in responses {
            if let Some(finding) = raised.iter_mut().rfind(|each| each.id == response.finding) {
                finding.response = Some(response.clone());
            }
        }
        for effect in &line.effects {
            let (id, set_aside) = match effect {
                StepEffect::Raised(finding) => {
                    raised.push(finding.clone());
                    continue;
                }
                StepEffect::Stands(id) => (id, None),
                StepEffect::Overruled(id) => (id, Some("The Lead overruled the finding.")),
                StepEffect::Withdrawn(id) => (
                    id,
                    Some("The Lead withdrew the probe or demonstration as wrong."),
                ),
                StepEffect::Retired(id) => (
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
                Some(RulingSide::Reviewer) => "The Lead upheld the finding.",
                Some(RulingSide::Tie) => "The Lead could not tell, so the finding stood.",
                Some(RulingSide::Human) => "The Lead left it to you.",
                Some(RulingSide::Author) => {
                    "The finding stood, because no ruling outweighs a failed check."
                }
                None => "No ruling could be had, so the finding stood.",
            };
            let is_told = is_disclosed(sources.history, line);
            let is_of_proof = finding.origin == FindingOrigin::Evidence(Proof::Unproven)
                && TaskStanding::of(&sources.history.run, state) == TaskStanding::Unproven;
            disputes.push(Dispute {
                ruling: ruling
                    .filter(|_| is_told)
                    .map(|ruling| sources.pen.prose("The Lead says", &ruling.reason)),
                is_withheld: !is_told,
                // Work that was let go without proof is a concern of its own, and so is an example that was not shown.
                ships_overruled: set_aside.is_some()
                    && !is_of_proof
                    && !matches!(finding.origin, FindingOrigin::Trial(TrialSubject::Demo(_)))
                    && state.status() == TaskStatus::Accepted,
                ..dispute(sources, state, finding, set_aside.unwrap_or(stands))
            });
        }
    }
    let open = state.review.findings.that_are(FindingStanding::Disputed);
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
    let kind = state.review.kind;
    let objection = &finding.objection;
    let raiser = match finding.origin {
        FindingOrigin::Reviewer => kind.reviewer(),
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
        Concern::new(ConcernKind::Overruled, headline, meaning).quoting([dispute.claim.clone()].into_iter().chain(dispute.ruling.clone()))
    })
}
