//! The Verifier's work: evidence for the candidate that was just handed off.

mod access;
pub mod final_check;
mod speculative;

use crate::failpoint;
use crate::result::pictures;
use crate::team::messages::VerifierQuery;
pub use access::VerifierAccess;
use tokio::sync::oneshot;

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{HandOff, Reply, VerifierHandOff, Verify};
use crate::team::role::{Query, RoleWork};
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::handoff::{Candidate, Evidence, Trial, TrialResult, TrialSubject};
use autobots_core::review::{FindingOrigin, ReviewStep, RunEvent, TaskState};
use autobots_journal::{History, JournalEntry};
use autobots_verify::EvidenceRequest;

/// The role that turns a candidate into evidence. It has no model: [`autobots_verify::Verifier`] does the work.
pub struct VerifierRole;

impl Query for VerifierQuery {
    async fn answer(self) {
        match self {
            Self::Baseline {
                verifier,
                commit,
                validation,
                answer,
            } => {
                deliver(answer, verifier.baseline(&commit, &validation)).await;
            }
            Self::FinalCheck { context, answer } => {
                failpoint::pass("final-check");
                deliver(answer, final_check::run(&context)).await;
            }
            Self::LookAhead { context, addresses } => {
                speculative::look_ahead(&context, &addresses).await;
            }
            Self::VerifyAhead {
                context,
                request,
                answer,
                withdrawn,
            } => tokio::select! {
                _ = withdrawn => {}
                // An error is dropped here, because it is met again, and reported, when the task's turn comes.
                found = Box::pin(context.verifier.inner.evidence(&request)) => if let Ok(found) = found {
                    let _ = answer.send(found);
                },
            },
        }
    }
}

/// Does `work` for as long as somebody awaits its result.
async fn deliver<T>(mut answer: oneshot::Sender<T>, work: impl Future<Output = T>) {
    tokio::select! {
        () = answer.closed() => {}
        result = Box::pin(work) => drop(answer.send(result)),
    }
}

impl RoleWork for VerifierRole {
    const ROLE: Role = Role::Verifier;
    const SIGN: fn(VerifierHandOff) -> HandOff = HandOff::Verifier;
    type Request = Verify;
    type HandOff = VerifierHandOff;
    type Query = VerifierQuery;

    async fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        _: Verify,
    ) -> Result<Reply<VerifierHandOff>> {
        let work = context.work_on(assignment)?;
        // Work can begin on a commit an instant before that commit and its checks are in the
        // journal, so this waits for them.
        let is_on_record = |history: &History| {
            history
                .run
                .committing()
                .is_none_or(|(_, commit)| *commit != work.base)
        };
        context
            .journal
            .until(|history| is_on_record(history).then_some(()))
            .await;
        let mut request = context.journal.read(|history| {
            let state = history.run.get(&assignment.task);
            request(history, state.expect("it has work"), work)
        });
        let ahead = context
            .verifier
            .speculations
            .take(context, &assignment.task, &request)
            .await?;
        let (evidence, measurement) = match ahead {
            None => context.verifier.inner.evidence(&request).await?,
            Some(ahead)
                if request
                    .earlier
                    .iter()
                    .all(|check| ahead.0.result_of(check.subject).is_some()) =>
            {
                ahead
            }
            Some(ahead) => {
                request.known = Some(ahead);
                let (evidence, measurement) = context.verifier.inner.evidence(&request).await?;
                (
                    Evidence {
                        reused: false,
                        ..evidence
                    },
                    measurement,
                )
            }
        };
        let mut evidence = context
            .verifier
            .inner
            .masked(&request.work.commit, evidence)?;
        pictures::store(context.journal.folder(), &mut evidence.trials)?;
        let measurement = Box::new(measurement);
        Ok(Reply::HandedOff {
            hand_off: VerifierHandOff {
                evidence,
                measurement,
            },
            model: None,
        })
    }
}

fn request(history: &History, state: &TaskState, work: Candidate) -> EvidenceRequest {
    let review = &state.review;
    let findings = &state.review.findings;
    // A set-up that failed leaves no measure, and is tried again: the registry may have been down.
    let measured = history
        .measured
        .get(&state.task.id)
        .filter(|measured| measured.own.is_some());
    let demos = Vec::from_iter(
        review
            .live_demos()
            .map(|(subject, demo)| (subject, demo.clone())),
    );
    let is_replaced = |trial: &Trial| {
        trial.is_of_a_demo() && demos.iter().all(|(live, _)| *live != trial.subject)
    };
    let mut known = review.reusable_evidence().cloned().zip(measured.cloned());
    if let Some((evidence, _)) = &mut known {
        evidence
            .trials
            .retain(|trial| !findings.set_aside(trial.subject) && !is_replaced(trial));
    }
    let live = findings.all().iter().filter(|finding| finding.is_live());
    let footing = history.footing(&work.base);
    let mut earlier = history.run.earlier_checks_for(state);
    earlier
        .retain(|check| matches!(check.subject, TrialSubject::Earlier(at) if at < footing.earlier));
    EvidenceRequest {
        kind: state.task.kind(),
        is_undo: state.undoes().is_some(),
        meaningless: history
            .run
            .tasks()
            .iter()
            .flat_map(|state| state.review.meaningless.clone())
            .collect(),
        before: footing.baseline,
        probes: review
            .live_probes()
            .map(|(subject, hidden)| (subject, hidden.probe.clone()))
            .collect(),
        demos,
        earlier,
        broken: live
            .filter_map(|finding| match finding.origin {
                FindingOrigin::Trial(subject) => Some(subject),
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

/// Each probe or earlier check that has failed in a round on the same base, and whether it fails on that base too. An
/// answer from the human clears the list.
fn failed_on_base(
    history: &History,
    state: &TaskState,
    work: &Candidate,
) -> Vec<(TrialSubject, bool)> {
    let mut known = Vec::new();
    let mut same_base = false;
    for line in history.lines_of(&state.task.id) {
        let JournalEntry::Decided {
            event: RunEvent::Stepped { step, .. },
            ..
        } = &line.record.entry
        else {
            continue;
        };
        match &**step {
            ReviewStep::HandedOff { work: then } | ReviewStep::Rebased { work: then, .. } => {
                same_base = then.base == work.base
            }
            ReviewStep::Answered { .. } => known.clear(),
            ReviewStep::Verified { evidence } if same_base => {
                known.extend(
                    evidence
                        .trials
                        .iter()
                        .filter_map(|trial| match trial.result {
                            TrialResult::Fails => Some((trial.subject, false)),
                            TrialResult::FailedBefore => Some((trial.subject, true)),
                            TrialResult::Holds
                            | TrialResult::NotReached
                            | TrialResult::ShowsNothing => None,
                        }),
                );
            }
            _ => {}
        }
    }
    known
}
