//! The turns that a run took, in order. It quotes nobody.

use chrono::{DateTime, Utc};

use super::Sources;
use super::words::{Piece, Words, count, words};
use autobots_core::handoff::{Proof, VerdictDecision};
use autobots_core::review::{ReviewStep, RunEvent, StepEffect, TaskOutcome};
use autobots_journal::{JournalEntry, JournalLine};

/// One line of the report's timeline: when something happened, and what.
pub struct Moment {
    pub at: DateTime<Utc>,
    pub words: Words,
}

pub fn of(Sources { history, pen, .. }: Sources<'_>) -> Vec<Moment> {
    let mut moments = Vec::new();
    for line in history.lines() {
        let mut add = |words| {
            moments.push(Moment {
                at: line.record.at,
                words,
            })
        };
        match &line.record.entry {
            JournalEntry::Begun { run_spec, .. } => {
                add(words!["The run began on commit ", &run_spec.start, "."])
            }
            JournalEntry::Concluded(check) if check.failures().next().is_some() => {
                add(words!["The final check failed."])
            }
            JournalEntry::Concluded(_) => add(words!["The final check passed."]),
            JournalEntry::Adopted { commits, .. } => add(words![
                "The team found ",
                count(commits.len(), "commit"),
                " of someone else's on the branch."
            ]),
            JournalEntry::PlanRequested { .. } => add(words!["You asked for a new plan."]),
            JournalEntry::Asked { .. } => add(words!["The team asked you something."]),
            JournalEntry::Steered { role, .. } => {
                add(words![Piece::Ours(format!("You steered the {role}."))])
            }
            JournalEntry::Decided { task, event, .. } => {
                for what in turn(event).into_iter().chain(closing(line)) {
                    add(words!["Task ", pen.id(task), ": ", what, "."]);
                }
            }
            _ => {}
        }
    }
    moments
}

fn turn(event: &RunEvent) -> Option<&'static str> {
    let step = match event {
        RunEvent::Started { .. } => return Some("started"),
        RunEvent::Stepped { step, .. } => step,
        _ => return None,
    };
    Some(match &**step {
        ReviewStep::Verified { evidence } => match evidence.proof() {
            Proof::Failed => "its checks failed",
            Proof::Unproven => "its checks passed, but proved nothing",
            _ => "its checks passed",
        },
        ReviewStep::Reviewed { verdict, .. } if verdict.decision == VerdictDecision::Revise => {
            "the review asked for changes"
        }
        ReviewStep::Ruled { .. } => "the Lead ruled on a dispute",
        ReviewStep::Interrupted { .. } => "interrupted",
        ReviewStep::Rebased { .. } => "replayed on the branch, which had moved",
        ReviewStep::Conflicted { .. } => "in conflict with a task that was committed first",
        ReviewStep::Answered { .. } => "you answered",
        _ => return None,
    })
}

fn closing(line: &JournalLine) -> Option<&'static str> {
    line.effects.iter().find_map(|effect| match effect {
        StepEffect::Closed(outcome) => Some(match outcome {
            TaskOutcome::Accepted(acceptance) => acceptance.label(),
            TaskOutcome::Skipped { .. } => "skipped",
            TaskOutcome::Blocked(_) => "blocked",
            TaskOutcome::Proposed { .. } => "the plan was ready",
            TaskOutcome::Approved => "the plan was approved",
            TaskOutcome::Walked => "the Evaluator used the whole product",
        }),
        _ => None,
    })
}
