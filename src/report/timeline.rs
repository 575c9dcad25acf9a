//! The turns that a run took, in order. It quotes nobody.

use chrono::{DateTime, Utc};

use super::Sources;
use super::words::{Piece, Words, count, words};
use crate::handoff::{Decision, Proof};
use crate::journal::{Entry, Line};
use crate::review::{Effect, Event, Outcome, Step};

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
            Entry::Begun { charter, .. } => {
                add(words!["The run began on commit ", &charter.start, "."])
            }
            Entry::Concluded(check) if check.failures().next().is_some() => {
                add(words!["The final check failed."])
            }
            Entry::Concluded(_) => add(words!["The final check passed."]),
            Entry::Adopted { commits, .. } => add(words![
                "The team found ",
                count(commits.len(), "commit"),
                " of someone else's on the branch."
            ]),
            Entry::Wished { .. } => add(words!["You asked for a new plan."]),
            Entry::Asked { .. } => add(words!["The team asked you something."]),
            Entry::Steered { role, .. } => {
                add(words![Piece::Ours(format!("You steered the {role}."))])
            }
            Entry::Decided { task, event, .. } => {
                for what in turn(event).into_iter().chain(closing(line)) {
                    add(words!["Task ", pen.id(task), ": ", what, "."]);
                }
            }
            _ => {}
        }
    }
    moments
}

fn turn(event: &Event) -> Option<&'static str> {
    let step = match event {
        Event::Started { .. } => return Some("started"),
        Event::Stepped { step, .. } => step,
        _ => return None,
    };
    Some(match &**step {
        Step::Verified { evidence } => match evidence.proof() {
            Proof::Failed => "its checks failed",
            Proof::Unproven => "its checks passed, but proved nothing",
            _ => "its checks passed",
        },
        Step::Reviewed { verdict, .. } if verdict.decision == Decision::Revise => {
            "the review asked for changes"
        }
        Step::Ruled { .. } => "the Lead ruled on a dispute",
        Step::Interrupted { .. } => "interrupted",
        Step::Rebased { .. } => "replayed on the branch, which had moved",
        Step::Conflicted { .. } => "in conflict with a task that landed first",
        Step::Answered { .. } => "you answered",
        _ => return None,
    })
}

fn closing(line: &Line) -> Option<&'static str> {
    line.effects.iter().find_map(|effect| match effect {
        Effect::Closed(outcome) => Some(match outcome {
            Outcome::Accepted(acceptance) => acceptance.label(),
            Outcome::Skipped { .. } => "skipped",
            Outcome::Blocked(_) => "blocked",
            Outcome::Proposed { .. } => "the plan was ready",
            Outcome::Approved => "the plan was approved",
            Outcome::Walked => "the Evaluator used the whole product",
        }),
        _ => None,
    })
}
