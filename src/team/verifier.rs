//! The Verifier's duty: evidence for the candidate that was just handed off.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use crate::error::Result;
use crate::handoff::{Candidate, Evidence, Subject, TrialResult};
use crate::journal::{Entry, History};
use crate::review::{Event, Origin, Step, TaskState};
use crate::verify::Order;

pub struct Verifier;

impl Duty for Verifier {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let work = crew.work_on(ticket)?;
        // Work can begin on a commit an instant before its landing, and its checks, are on the record.
        let has_landed = |history: &History| {
            history
                .run
                .landing()
                .is_none_or(|(_, commit)| *commit != work.base)
        };
        crew.journal
            .until(|history| has_landed(history).then_some(()))
            .await;
        let mut order = crew.journal.read(|history| {
            let state = history.run.get(&ticket.task);
            order(history, state.expect("it has work"), work)
        });
        let ahead = crew.forecasts.take(crew, &ticket.task, &order).await?;
        let (evidence, measurement) = match ahead {
            None => crew.verifier.evidence(&order).await?,
            Some(ahead)
                if order
                    .earlier
                    .iter()
                    .all(|check| ahead.0.result_of(check.subject).is_some()) =>
            {
                ahead
            }
            Some(ahead) => {
                order.known = Some(ahead);
                let (evidence, measurement) = crew.verifier.evidence(&order).await?;
                (
                    Evidence {
                        reused: false,
                        ..evidence
                    },
                    measurement,
                )
            }
        };
        let evidence = crew.verifier.masked(&order.work.commit, evidence)?;
        let measured = Entry::Measured {
            task: ticket.task.clone(),
            measurement: Box::new(measurement),
        };
        Ok(Report::Record(vec![
            measured,
            ticket.entry(Step::Verified { evidence }),
        ]))
    }
}

pub fn order(history: &History, state: &TaskState, work: Candidate) -> Order {
    let (review, findings) = (&state.review, &state.review.findings);
    // A set-up that failed leaves no measure, and is tried again: the registry may have been down.
    let measured = history
        .measured
        .get(&state.task.id)
        .filter(|measured| measured.own.is_some());
    let mut known = review.reusable_evidence().cloned().zip(measured.cloned());
    if let Some((evidence, _)) = &mut known {
        evidence
            .trials
            .retain(|trial| !findings.set_aside(trial.subject));
    }
    let live = findings.all().iter().filter(|finding| finding.is_live());
    let (footing, mut earlier) = (
        history.footing(&work.base),
        history.run.earlier_checks_for(state),
    );
    earlier.retain(|check| matches!(check.subject, Subject::Earlier(at) if at < footing.earlier));
    Order {
        before: footing.baseline,
        probes: review
            .live_probes()
            .map(|(subject, hidden)| (subject, hidden.probe.clone()))
            .collect(),
        earlier,
        broken: live
            .filter_map(|finding| match finding.origin {
                Origin::Trial(subject) => Some(subject),
                _ => None,
            })
            .collect(),
        failed_on_base: failed_on_base(history, state, &work),
        may_go_unproven: review.may_go_unproven(),
        is_last_round: review.is_in_last_round(),
        known,
        work,
    }
}

/// What earlier rounds on the same base, since the human last answered, found out about it.
fn failed_on_base(history: &History, state: &TaskState, work: &Candidate) -> Vec<(Subject, bool)> {
    let (mut known, mut same_base) = (Vec::new(), false);
    for line in history.lines_of(&state.task.id) {
        let Entry::Decided {
            event: Event::Stepped { step, .. },
            ..
        } = &line.record.entry
        else {
            continue;
        };
        match &**step {
            Step::HandedOff { work: then } | Step::Rebased { work: then, .. } => {
                same_base = then.base == work.base
            }
            Step::Answered { .. } => known.clear(),
            Step::Verified { evidence } if same_base => {
                known.extend(
                    evidence
                        .trials
                        .iter()
                        .filter_map(|trial| match trial.result {
                            TrialResult::Fails => Some((trial.subject, false)),
                            TrialResult::FailedBefore => Some((trial.subject, true)),
                            TrialResult::Holds | TrialResult::NotReached => None,
                        }),
                );
            }
            _ => {}
        }
    }
    known
}
