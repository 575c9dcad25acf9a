//! A journal line as progress lines: what happened, for someone who does not read code.

use crate::handoff::{Candidate, Response, Role, Side, Stance, TrialResult};
use crate::inbox;
use crate::journal::{Entry, History, Line, Remark, Settlement};
use crate::review::{Effect, Event, Kind, Origin, Outcome, PlanEdit, Step, TaskState};
use crate::text::{counted, headline, listed};

/// Each has a `kind` for scripts, and its text.
type Said = (&'static str, String);

const WIDTH: usize = 200;

pub fn describe(history: &History, line: &Line) -> Vec<Said> {
    if let Entry::Concluded(check) = &line.record.entry {
        let text = inbox::final_failure(history).map_or_else(
            || {
                format!(
                    "Final check: {} of accepted tasks, and none fails.",
                    counted(check.trials.len(), "check")
                )
            },
            |item| item.text,
        );
        return vec![("final_check", text)];
    }
    if let Entry::Adopted { commits, .. } = &line.record.entry {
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
        return vec![("adopted", text)];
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
        Entry::Decided {
            event: Event::Started { .. },
            ..
        } => {
            let title = headline(&state.task.title, WIDTH);
            vec![match state.review.kind {
                Kind::Build => ("task_started", format!("Building: {title}")),
                Kind::Plan => ("planning_started", format!("Planning: {title}")),
                Kind::Walk => ("walk_started", title),
            }]
        }
        Entry::Decided {
            event: Event::Stepped { step, .. },
            ..
        } => stepped(step, state)
            .into_iter()
            .chain(line.effects.iter().filter_map(effect))
            .collect(),
        Entry::Decided {
            event: Event::Landed { commit },
            ..
        } => match state.review.outcome() {
            Some(Outcome::Accepted(acceptance)) => {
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
                    "accepted",
                    format!(
                        "Task {}: commit {}{with}.",
                        acceptance.label(),
                        commit.short()
                    ),
                )]
            }
            Some(Outcome::Skipped { reason }) => {
                vec![("skipped", format!("Task skipped: {reason}"))]
            }
            Some(Outcome::Blocked(block)) => {
                vec![("blocked", inbox::question(history, state, block))]
            }
            Some(Outcome::Proposed { .. } | Outcome::Approved | Outcome::Walked) | None => {
                Vec::new()
            }
        },
        Entry::Remarked { role, remark, .. } => remarked(*role, remark).into_iter().collect(),
        Entry::PlanEdited { edit, .. } => {
            let what = match edit {
                PlanEdit::Added { .. } => "has gained this task",
                PlanEdit::Reworded { .. } => "has new words for this task, and they will be built",
                // The inbox has these.
                PlanEdit::Withdrawn { .. } | PlanEdit::RemovedLate { .. } => return Vec::new(),
            };
            let title = headline(&state.task.title, WIDTH);
            vec![("plan_edited", format!("The plan {what}: {title}"))]
        }
        Entry::Wished { .. } => vec![(
            "replan",
            "The Planner will take up your feedback at the next task boundary.".into(),
        )],
        Entry::Heard { steered, .. }
            if matches!(
                history.lines()[*steered as usize].record.entry,
                Entry::Settled { .. }
            ) =>
        {
            Vec::new()
        }
        Entry::Heard { role, .. } => {
            vec![("heard", format!("The {role} has been given your message."))]
        }
        Entry::Settled {
            ask, settlement, ..
        } => {
            let what = match settlement {
                Settlement::Replied(_) => "is answered",
                Settlement::Approved => "is approved",
                Settlement::ApprovedForRun => "is approved for the run",
                Settlement::Denied => "is denied",
                Settlement::Lapsed => "no longer needs your answer",
            };
            vec![("settled", format!("{ask} {what}."))]
        }
        _ => Vec::new(),
    }
}

fn stepped(step: &Step, state: &TaskState) -> Vec<Said> {
    let (round, kind) = (state.review.rounds, state.review.kind);
    let said = match step {
        Step::HandedOff { work } => {
            let own = (
                "hand_off",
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
        Step::Proposed { proposal } => {
            let (version, tasks) = (
                &proposal.version,
                counted(proposal.submission.tasks.len(), "task"),
            );
            let own = (
                "plan_proposed",
                format!("Planner, round {round}: plan {version}, of {tasks}."),
            );
            return [own]
                .into_iter()
                .chain(disputes(&proposal.submission.responses))
                .collect();
        }
        Step::ReadBack { text } => (
            "read_back",
            format!("A fresh reader of the spec says: {}", headline(text, WIDTH)),
        ),
        Step::Approved { approval } => match (inbox::page(state), &approval.edited) {
            (_, Some(_)) => (
                "plan_approved",
                "The plan is approved, with your edits.".into(),
            ),
            (Some(page), _) if approval.unseen => (
                "plan_approved",
                format!("{page}\n\nIt is approved, because of --yes."),
            ),
            _ => ("plan_approved", "The plan is approved.".into()),
        },
        Step::Walked { walk } => (
            "walk_through",
            format!("Evaluator: {}", headline(&walk.summary, WIDTH)),
        ),
        Step::Ruled { rulings } => {
            let said = rulings.iter().map(|ruling| {
                let side = match ruling.side {
                    Side::Author => format!("for the {}", kind.author()),
                    Side::Reviewer => format!("against the {}", kind.author()),
                    Side::Tie => "a tie".into(),
                    Side::Human => "for you to decide".into(),
                };
                (
                    "ruling",
                    format!(
                        "Lead's ruling on {}, {side}: {}",
                        ruling.finding,
                        headline(&ruling.reason, WIDTH)
                    ),
                )
            });
            return said.collect();
        }
        Step::SkipProposed { reason } => (
            "skip_proposed",
            format!(
                "Generator, round {round}, proposes a skip: {}",
                headline(reason, WIDTH)
            ),
        ),
        Step::Probed { probes } => (
            "probes",
            format!(
                "Evaluator: wrote {} from the task alone.",
                counted(probes.len(), "hidden probe")
            ),
        ),
        Step::NoProbes { reason } => (
            "probes",
            format!(
                "The task goes on without hidden probes. {}",
                headline(reason, WIDTH)
            ),
        ),
        Step::Verified { evidence } => {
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
            ("evidence", text)
        }
        Step::NoRuling { reason } => (
            "ruling",
            format!("No ruling could be had: {}", headline(reason, WIDTH)),
        ),
        Step::Reviewed { verdict, .. } => (
            "verdict",
            format!(
                "{} says {}: {}",
                kind.reviewer(),
                verdict.decision,
                headline(&verdict.summary, WIDTH)
            ),
        ),
        Step::Interrupted { role, reason } => (
            "interrupted",
            format!("The {role} was interrupted: {}", headline(reason, WIDTH)),
        ),
        Step::Rebased { .. } => (
            "rebased",
            "The branch has moved, so the work was replayed on top of it.".into(),
        ),
        Step::Conflicted { .. } => (
            "conflict",
            "Another task landed first, and the work cannot be replayed on top of it.".into(),
        ),
        Step::Answered { .. } | Step::Waived | Step::SkippedByHuman => {
            ("answered", "Your answer is on the record.".into())
        }
        Step::Blocked { .. } => return Vec::new(),
    };
    vec![said]
}

fn disputes(responses: &[Response]) -> impl Iterator<Item = Said> {
    let disputes = responses
        .iter()
        .filter(|response| response.stance == Stance::Pushback);
    disputes.map(|response| {
        (
            "pushback",
            format!(
                "Pushback on {}: {}",
                response.finding,
                headline(&response.reason, WIDTH)
            ),
        )
    })
}

fn effect(effect: &Effect) -> Option<Said> {
    Some(match effect {
        Effect::Raised(finding) => {
            let weight = if finding.origin == Origin::Reviewer {
                finding.objection.severity.to_string()
            } else {
                "from evidence".into()
            };
            (
                "finding",
                format!(
                    "Finding {} ({weight}): {}",
                    finding.id,
                    headline(&finding.objection.text, WIDTH)
                ),
            )
        }
        Effect::Stands(id) => ("finding_stands", format!("{id} stands.")),
        Effect::Referred(id) => (
            "referred",
            format!("The probe of {id} has failed twice, so the Lead looks at it."),
        ),
        Effect::Withdrawn(id) => (
            "probe_withdrawn",
            format!("The probe of {id} was wrong, and is withdrawn."),
        ),
        Effect::Retired(id) => (
            "check_retired",
            format!("The earlier check of {id} is retired, because this task outdates it."),
        ),
        Effect::RoundsGivenBack(rounds) => (
            "rounds_given_back",
            format!("Given back: {}.", counted(*rounds as usize, "round")),
        ),
        Effect::RoundSpared => (
            "rounds_given_back",
            "This is its first clash with another task's work, so it costs no round.".into(),
        ),
        Effect::Mismatch => (
            "mismatch",
            "Mismatch: the Generator had said that its check passed.".into(),
        ),
        _ => return None,
    })
}

fn remarked(role: Role, remark: &Remark) -> Option<Said> {
    Some(match remark {
        Remark::ToHuman(text) => ("message", format!("The {role} tells you: {text}")),
        Remark::Routed(why) => ("routed", why.clone()),
        Remark::Denied(denied) => (
            "denied",
            format!(
                "A call of the {role} was denied {}: {}. {}",
                denied.by,
                headline(&denied.call, WIDTH),
                headline(&denied.why, WIDTH)
            ),
        ),
        Remark::Dropped(paths) => (
            "dropped",
            format!(
                "Dropped, as not the Generator's to change: {}",
                headline(&listed(paths), WIDTH)
            ),
        ),
        Remark::HookDenied { reason, .. } => (
            "hooks",
            format!(
                "A call of the {role}'s was not run. {}",
                headline(reason, WIDTH)
            ),
        ),
        Remark::HookChanged { hook, .. } => (
            "hooks",
            format!("The hook {hook} changed a call of the {role}'s."),
        ),
        Remark::HooksRejected(_) => (
            "hooks",
            "The repo's commit hooks rejected the work. It goes back, at no cost in rounds.".into(),
        ),
        Remark::HooksChanged(paths) => (
            "hooks",
            format!(
                "The repo's commit hooks changed: {}",
                headline(&listed(paths), WIDTH)
            ),
        ),
        Remark::Note(_) => return None,
    })
}
