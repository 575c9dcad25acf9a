//! How a proposal differs from what the human saw last: an earlier page of this cycle, or else the plan in force.

use autobots_core::handoff::PlanSubmission;
use autobots_core::plan::Task;
use autobots_core::review::{ReviewStep, StepEffect, TaskOutcome, TaskState};
use autobots_core::text::{headline, listed};
use autobots_journal::History;

pub fn since_last_shown(new: &PlanSubmission, history: &History, cycle: &TaskState) -> Vec<String> {
    let (finished, unfinished): (Vec<_>, Vec<_>) = history
        .run
        .tasks()
        .iter()
        .partition(|state| state.is_finished());
    let (old, old_tasks): (_, Vec<Task>) = match last_shown(history, cycle) {
        Some(shown) => (Some(shown), shown.tasks.iter().map(Task::from).collect()),
        None if history.run.tasks().is_empty() => return Vec::new(),
        None => (
            history.in_force().map(|(_, proposal)| &proposal.submission),
            unfinished.iter().map(|state| state.task.clone()).collect(),
        ),
    };
    let mut changes = Vec::new();
    if !finished.is_empty() {
        changes.push(format!(
            "Finished, and not built again: {}.",
            headline(&listed(finished.iter().map(|state| &state.task.id)), 200)
        ));
    }
    let name = |task: &Task| format!("task {}, {}", task.id, headline(&task.title, 120));
    let words = |task: &Task| {
        [&task.title, &task.description]
            .into_iter()
            .chain(&task.examples)
            .flat_map(|text| text.split_whitespace())
            .collect::<String>()
    };
    for task in new.tasks.iter().map(Task::from) {
        match old_tasks.iter().find(|old| old.id == task.id) {
            None => changes.push(format!("New: {}", name(&task))),
            Some(old) if words(old) != words(&task) => {
                changes.push(format!("Changed: {}", name(&task)));
                changes.extend(
                    gone(&old.examples, &task.examples)
                        .map(|example| format!("Task {} no longer promises: {example}", task.id)),
                );
            }
            Some(_) => {}
        }
    }
    let dropped = old_tasks
        .iter()
        .filter(|old| new.tasks.iter().all(|task| task.id != old.id));
    changes.extend(dropped.map(|task| format!("Dropped: {}", name(task))));
    if let Some(old) = old {
        let assumed = |submission: &PlanSubmission| {
            submission
                .assumed()
                .into_iter()
                .map(|(_, text)| text)
                .collect::<Vec<_>>()
        };
        for (what, old, new) in [
            ("assumed", assumed(old), assumed(new)),
            ("left out", old.non_goals(), new.non_goals()),
        ] {
            changes.extend(gone(&old, &new).map(|text| format!("Was {what}: {text}")));
            changes.extend(gone(&new, &old).map(|text| format!("Now {what}: {text}")));
        }
    }
    if changes.is_empty() {
        changes.push("No task, example, assumption or non-goal has changed.".into());
    }
    changes
}

fn gone<'a>(from: &'a [String], to: &'a [String]) -> impl Iterator<Item = &'a String> {
    from.iter()
        .filter(|text| !to.iter().any(|other| other.trim() == text.trim()))
}

fn last_shown<'a>(history: &'a History, cycle: &'a TaskState) -> Option<&'a PlanSubmission> {
    let was_shown =
        |effect: &StepEffect| matches!(effect, StepEffect::Closed(TaskOutcome::Proposed { .. }));
    let mut earlier = history
        .lines_of(&cycle.task.id)
        .rev()
        .skip_while(|line| !line.effects.iter().any(was_shown));
    earlier.find_map(|line| match line.record.entry.step()? {
        ReviewStep::Proposed { proposal } => Some(&proposal.submission),
        _ => None,
    })
}
