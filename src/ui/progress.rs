//! A journal line as progress lines: what happened, for someone who does not read code.

use crate::ui::EventKind;
use autobots_core::handoff::{Candidate, FindingResponse, Role, RulingSide, Stance, TrialResult};
use autobots_core::review::{
    FindingOrigin, PlanEdit, ReviewKind, ReviewStep, RunEvent, StepEffect, TaskOutcome, TaskState,
};
use autobots_core::text::{counted, headline, listed};
use autobots_journal::inbox;
use autobots_journal::{History, JournalEntry, JournalLine, Remark, Settlement};

/// One progress line: its `kind` for scripts, and its text.
type Said = (EventKind, String);

const WIDTH: usize = 200;

pub fn describe(history: &History, line: &JournalLine) -> Vec<Said> {
    if let JournalEntry::Concluded(check) = &line.record.entry {
        let text = inbox::final_failure(history).map_or_else(
            || {
                format!(
                    "Final check: {} of accepted tasks, and none fails.",
                    counted(check.trials.len(), "check")
                )
            },
            |item| item.text,
        );
        return vec![(EventKind::FinalCheck, text)];
    }
    if let JournalEntry::Adopted { commits, .. } = &line.record.entry {
        let subjects = listed(
            commits
                .iter()
                .map(|commit| format!("{} {}", commit.id.short(), commit.subject)),
        );
        let text = format!(
            "The branch has gained {}, which the team adopts and has not reviewed: {}",
            counted(commits.len(), "commit"),
            headline(&subjects, WIDTH)
        );
        return vec![(EventKind::Adopted, text)];
    }
    let Some(state) = line
        .record
        .entry
        .task()
        .and_then(|task| history.run.get(task))
    else {
        return Vec::new();
    };
    match &line.record.entry {
        JournalEntry::Decided {
            event: RunEvent::Started { .. },
            ..
        } => {
            let title = headline(&state.task.title, WIDTH);
            vec![match state.review.kind {
                ReviewKind::Build => (EventKind::TaskStarted, format!("Building: {title}")),
                ReviewKind::Plan => (EventKind::PlanningStarted, format!("Planning: {title}")),
                ReviewKind::Walk => (EventKind::WalkStarted, title),
            }]
        }
        JournalEntry::Decided {
            event: RunEvent::Stepped { step, .. },
            ..
        } => stepped(step, state, &line.effects)
            .into_iter()
            .chain(line.effects.iter().filter_map(effect))
            .collect(),
        JournalEntry::Decided {
            event: RunEvent::Committed { commit },
            ..
        } => match state.review.outcome() {
            Some(TaskOutcome::Accepted(acceptance)) => {
                let covered = state
                    .review
                    .work
                    .iter()
                    .flat_map(Candidate::covers)
                    .collect::<Vec<_>>();
                let with = if covered.is_empty() {
                    String::new()
                } else {
                    format!(", together with {}", listed(covered))
                };
                vec![(
                    EventKind::Accepted,
                    format!(
                        "Task {}: commit {}{with}.",
                        acceptance.label(),
                        commit.short()
                    ),
                )]
            }
            Some(TaskOutcome::Skipped { reason }) => {
                vec![(EventKind::Skipped, format!("Task skipped: {reason}"))]
            }
            Some(TaskOutcome::Blocked(block)) => {
                vec![(EventKind::Blocked, inbox::question(history, state, block))]
            }
            Some(TaskOutcome::Proposed { .. } | TaskOutcome::Approved | TaskOutcome::Walked)
            | None => Vec::new(),
        },
        JournalEntry::Remarked { role, remark, .. } => {
            remarked(*role, remark).into_iter().collect()
        }
        JournalEntry::PlanEdited { edit, .. } => {
            let what = match **edit {
                PlanEdit::Added { .. } | PlanEdit::Requested { .. } => "has gained this task",
                PlanEdit::Reworded { .. } => "has new words for this task, and they will be built",
                // These edits reach the human through the inbox.
                PlanEdit::Withdrawn { .. } | PlanEdit::RemovedLate { .. } => return Vec::new(),
            };
            let title = headline(&state.task.title, WIDTH);
            vec![(EventKind::PlanEdited, format!("The plan {what}: {title}"))]
        }
        JournalEntry::PlanRequested { .. } => vec![(
            EventKind::Replan,
            "The Planner will take up your feedback at the next task boundary.".into(),
        )],
        JournalEntry::Heard { steered, .. }
            if matches!(
                history.lines()[*steered as usize].record.entry,
                JournalEntry::Settled { .. }
            ) =>
        {
            Vec::new()
        }
        JournalEntry::Heard { role, .. } => {
            vec![(
                EventKind::Heard,
                format!("The {role} has been given your message."),
            )]
        }
        JournalEntry::Settled {
            ask, settlement, ..
        } => {
            let what = match settlement {
                Settlement::Replied(_) => "is answered",
                Settlement::Approved => "is approved",
                Settlement::ApprovedForRun => "is approved for the run",
                Settlement::Denied => "is denied",
                Settlement::Lapsed => "no longer needs your answer",
            };
            vec![(EventKind::Settled, format!("{ask} {what}."))]
        }
        _ => Vec::new(),
    }
}

fn stepped(step: &ReviewStep, state: &TaskState, effects: &[StepEffect]) -> Vec<Said> {
    let round = state.review.rounds;
    let kind = state.review.kind;
    let said = match step {
        ReviewStep::HandedOff { work } => {
            let own = (
                EventKind::HandOff,
                format!(
                    "Generator, round {round}: {}",
                    headline(&work.completion.summary, WIDTH)
                ),
            );
            return [own]
                .into_iter()
                .chain(disputes(&work.completion.responses))
                .collect();
        }
        ReviewStep::Proposed { proposal } => {
            let version = &proposal.version;
            let tasks = counted(proposal.submission.tasks.len(), "task");
            let own = (
                EventKind::PlanProposed,
                format!("Planner, round {round}: plan {version}, of {tasks}."),
            );
            return [own]
                .into_iter()
                .chain(disputes(&proposal.submission.responses))
                .collect();
        }
        ReviewStep::ReadBack { text } => (
            EventKind::ReadBack,
            format!("A fresh reader of the spec says: {}", headline(text, WIDTH)),
        ),
        ReviewStep::Approved { approval } => match (inbox::page(state), &approval.edited) {
            (_, Some(_)) => (
                EventKind::PlanApproved,
                "The plan is approved, with your edits.".into(),
            ),
            (Some(page), _) if approval.unseen => (
                EventKind::PlanApproved,
                format!("{page}\n\nIt is approved, because of --yes."),
            ),
            _ => (EventKind::PlanApproved, "The plan is approved.".into()),
        },
        ReviewStep::Walked { walk } => (
            EventKind::WalkThrough,
            format!("Evaluator: {}", headline(&walk.summary, WIDTH)),
        ),
        ReviewStep::Ruled { rulings } => {
            let said = rulings.iter().map(|ruling| {
                let side = match ruling.side {
                    RulingSide::Author => format!("for the {}", kind.author()),
                    RulingSide::Reviewer => format!("against the {}", kind.author()),
                    RulingSide::Tie => "a tie".into(),
                    RulingSide::Human => "for you to decide".into(),
                };
                (
                    EventKind::Ruling,
                    format!(
                        "Lead's ruling on {}, {side}: {}",
                        ruling.finding,
                        headline(&ruling.reason, WIDTH)
                    ),
                )
            });
            return said.collect();
        }
        ReviewStep::SkipProposed { reason } => (
            EventKind::SkipProposed,
            format!(
                "Generator, round {round}, proposes a skip: {}",
                headline(reason, WIDTH)
            ),
        ),
        ReviewStep::Probed { probes, .. } if probes.is_empty() => {
            (EventKind::Probes, "The task has no hidden probes.".into())
        }
        ReviewStep::Probed { probes, .. } => (
            EventKind::Probes,
            format!(
                "Evaluator: wrote {} from the task alone.",
                counted(probes.len(), "hidden probe")
            ),
        ),
        ReviewStep::NoProbes { reason } => (
            EventKind::Probes,
            format!(
                "The task goes on without hidden probes. {}",
                headline(reason, WIDTH)
            ),
        ),
        ReviewStep::Verified { evidence } if effects.contains(&StepEffect::Demonstrated) => {
            let demos = Vec::from_iter(evidence.trials.iter().filter(|trial| trial.is_of_a_demo()));
            let held = demos
                .iter()
                .filter(|it| it.result == TrialResult::Holds)
                .count();
            let text = format!(
                "Verifier: replayed {}, of which {held} counted.",
                counted(demos.len(), "demonstration")
            );
            (EventKind::Evidence, text)
        }
        ReviewStep::Verified { evidence } => {
            let mut text = format!("Verifier: {}.", evidence.proof().meaning());
            let left = evidence
                .trials
                .iter()
                .filter(|trial| trial.result == TrialResult::NotReached);
            let left: Vec<_> = left.map(|trial| &trial.name).collect();
            if !left.is_empty() {
                text += &format!(
                    " Not reached in time, and left for the end of the run: {}.",
                    headline(&listed(left), WIDTH)
                );
            }
            (EventKind::Evidence, text)
        }
        ReviewStep::NoRuling { reason } => (
            EventKind::Ruling,
            format!("No ruling could be had: {}", headline(reason, WIDTH)),
        ),
        ReviewStep::Reviewed { verdict, .. } => (
            EventKind::Verdict,
            format!(
                "{} says {}: {}",
                kind.reviewer(),
                verdict.decision,
                headline(&verdict.summary, WIDTH)
            ),
        ),
        ReviewStep::Interrupted { role, reason } => (
            EventKind::Interrupted,
            format!("The {role} was interrupted: {}", headline(reason, WIDTH)),
        ),
        ReviewStep::Rebased { .. } => (
            EventKind::Rebased,
            "The branch has moved, so the work was replayed on top of it.".into(),
        ),
        ReviewStep::Conflicted { .. } => (
            EventKind::Conflict,
            "Another task was committed first, and the work cannot be replayed on top of it."
                .into(),
        ),
        ReviewStep::Answered { .. } | ReviewStep::Waived | ReviewStep::SkippedByHuman => {
            (EventKind::Answered, "Your answer is on the record.".into())
        }
        ReviewStep::Blocked { .. } => return Vec::new(),
    };
    vec![said]
}

fn disputes(responses: &[FindingResponse]) -> impl Iterator<Item = Said> {
    let disputes = responses
        .iter()
        .filter(|response| response.stance == Stance::Pushback);
    disputes.map(|response| {
        (
            EventKind::Pushback,
            format!(
                "Pushback on {}: {}",
                response.finding,
                headline(&response.reason, WIDTH)
            ),
        )
    })
}

fn effect(effect: &StepEffect) -> Option<Said> {
    Some(match effect {
        StepEffect::Raised(finding) => {
            let weight = if finding.origin == FindingOrigin::Reviewer {
                finding.objection.severity.to_string()
            } else {
                "from evidence".into()
            };
            (
                EventKind::Finding,
                format!(
                    "Finding {} ({weight}): {}",
                    finding.id,
                    headline(&finding.objection.text, WIDTH)
                ),
            )
        }
        StepEffect::Stands(id) => (EventKind::FindingStands, format!("{id} stands.")),
        StepEffect::Referred(id) => (
            EventKind::Referred,
            format!("The probe of {id} has failed twice, so the Lead looks at it."),
        ),
        StepEffect::Withdrawn(id) => (
            EventKind::ProbeWithdrawn,
            format!("The probe or demonstration of {id} was wrong, and is withdrawn."),
        ),
        StepEffect::Retired(id) => (
            EventKind::CheckRetired,
            format!("The earlier check of {id} is retired, because this task outdates it."),
        ),
        StepEffect::RoundsGivenBack(rounds) => (
            EventKind::RoundsGivenBack,
            format!("Given back: {}.", counted(*rounds as usize, "round")),
        ),
        StepEffect::RoundSpared => (
            EventKind::RoundsGivenBack,
            "This is its first clash with another task's work, so it costs no round.".into(),
        ),
        StepEffect::Mismatch => (
            EventKind::Mismatch,
            "Mismatch: the Generator had said that its check passed.".into(),
        ),
        _ => return None,
    })
}

fn remarked(role: Role, remark: &Remark) -> Option<Said> {
    Some(match remark {
        Remark::ToHuman(text) => (EventKind::Message, format!("The {role} tells you: {text}")),
        Remark::Routed(why) => (EventKind::Routed, why.clone()),
        Remark::Denied(denied) => (
            EventKind::Denied,
            format!(
                "A call of the {role} was denied {}: {}. {}",
                denied.by,
                headline(&denied.call, WIDTH),
                headline(&denied.why, WIDTH)
            ),
        ),
        Remark::Dropped(paths) => (
            EventKind::Dropped,
            format!(
                "Dropped, as not the Generator's to change: {}",
                headline(&listed(paths), WIDTH)
            ),
        ),
        Remark::HookDenied { reason, .. } => (
            EventKind::Hooks,
            format!(
                "A call of the {role}'s was not run. {}",
                headline(reason, WIDTH)
            ),
        ),
        Remark::HookChanged { hook, .. } => (
            EventKind::Hooks,
            format!("The hook {hook} changed a call of the {role}'s."),
        ),
        Remark::HooksRejected(_) => (
            EventKind::Hooks,
            "The repo's commit hooks rejected the work. It goes back, at no cost in rounds.".into(),
        ),
        Remark::HooksChanged(paths) => (
            EventKind::Hooks,
            format!(
                "The repo's commit hooks changed: {}",
                headline(&listed(paths), WIDTH)
            ),
        ),
        Remark::Note(_) => return None,
    })
}
