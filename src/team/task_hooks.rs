//! Runs the user's hooks at task boundaries and at the run's end. The journal says which are still owed.

use std::sync::Arc;

use serde_json::{Value, json};

use super::assignment::AssignmentId;
use super::context::{RunContext, UiEvent};
use autobots_config::Settings;
use autobots_core::error::{Cause, Result};
use autobots_core::handoff::{Block, Role};
use autobots_core::hook_event::HookEvent;
use autobots_core::plan::TaskId;
use autobots_core::review::{ReviewKind, ReviewStep, RunEvent, StepEffect, TaskOutcome};
use autobots_journal::{History, JournalEntry};

/// A task boundary, such as a start or an acceptance, whose hooks have not yet run to their end.
pub struct Owed {
    pub assignment: AssignmentId,
    on: HookEvent,
    /// The number of the journal line that crossed the boundary.
    line: u64,
    /// The tasks to run the hooks for. An acceptance may cover several.
    tasks: Vec<TaskId>,
    details: Value,
}

/// The boundary whose hooks are still to run. Only the latest can be owed, since the Lead asks
/// before it crosses another.
pub fn owed(history: &History, settings: &Settings) -> Option<Owed> {
    if settings.hooks.is_empty() {
        return None;
    }
    let mut lines = history.lines().iter().rev();
    let (line, task, committed) = lines.find_map(|line| match &line.record.entry {
        JournalEntry::Decided { task, event, .. } => match event {
            RunEvent::Started { .. } => Some((line.record.seq, task, None)),
            RunEvent::Committed { commit } => Some((line.record.seq, task, Some(commit))),
            _ => None,
        },
        _ => None,
    })?;
    let run = &history.run;
    let mut tasks = vec![task.clone()];
    let review = &run.get(task)?.review;
    let (on, details) = if let Some(commit) = committed {
        // The human may have answered since, so the outcome is the one that was committed.
        let mut lines = lines.filter(|line| line.record.entry.task() == Some(task));
        let (outcome, sees_probes) = lines.find_map(|line| {
            line.effects.iter().find_map(|effect| match effect {
                StepEffect::Closed(outcome) => Some((outcome, line.sees_probes)),
                _ => None,
            })
        })?;
        match outcome {
            TaskOutcome::Accepted(acceptance) => {
                let covered = run
                    .tasks()
                    .iter()
                    .filter(|state| state.task.id != *task && run.decider(state).task.id == *task);
                tasks.extend(covered.map(|state| state.task.id.clone()));
                (
                    HookEvent::TaskAccepted,
                    json!({"commit": commit, "outcome": acceptance.label()}),
                )
            }
            TaskOutcome::Blocked(block) => {
                let block = Some(block).filter(|_| !sees_probes);
                let (reason, question) =
                    block.map(|block| (&block.reason, &block.question)).unzip();
                (
                    HookEvent::TaskBlocked,
                    json!({"commit": commit, "reason": reason, "question": question}),
                )
            }
            _ => return None,
        }
    } else if review.kind == ReviewKind::Build && review.outcome().is_none() {
        (HookEvent::TaskStart, Value::Null)
    } else {
        return None;
    };
    is_owed(history, settings, on, line).then(|| Owed {
        assignment: AssignmentId {
            task: task.clone(),
            turn: review.turn,
            role: Role::Lead,
        },
        on,
        line,
        tasks,
        details,
    })
}

/// Whether a kill came between the run's last decision and its hooks.
pub fn is_any_owed(history: &History, settings: &Settings) -> bool {
    owed(history, settings).is_some() || owed_end(history, settings).is_some()
}

pub async fn cross(context: Arc<RunContext>, owed: Owed) -> Vec<JournalEntry> {
    let Owed {
        assignment,
        on,
        line,
        tasks,
        details,
    } = owed;
    let mut troubles = Vec::new();
    for task in &tasks {
        troubles.extend(
            context
                .resources
                .hooks
                .fire(on, &context.journal, Some(task), &details)
                .await,
        );
    }
    let mut entries = Vec::new();
    if on == HookEvent::TaskStart && !troubles.is_empty() {
        let block = Block::new(
            troubles.join("\n"),
            "Should the team try to start this task again?",
        )
        .recommending("Mend what the hook names, then reply \"try again\".");
        entries.push(assignment.entry(ReviewStep::Blocked {
            role: Role::Lead,
            block,
        }));
    } else {
        warn(&context, troubles);
    }
    entries.push(JournalEntry::Hooked { on, line });
    entries
}

/// Runs the `run_end` hooks, and hands back how the run ended.
pub async fn end(context: &RunContext, result: Result<()>) -> Result<()> {
    let on = HookEvent::RunEnd;
    let settings = &context.resources.settings;
    let Some(line) = context.journal.read(|history| owed_end(history, settings)) else {
        return result;
    };
    let details = context.journal.read(|history| {
        let status = match &result {
            Err(error) if error.cause != Cause::Pause => "failed",
            Ok(()) if history.run.is_finished() => "finished",
            _ => "waiting",
        };
        let tasks = history.run.tasks().iter();
        let tasks = tasks.map(|state| json!({"task": state.task.id, "status": state.status()}));
        json!({"status": status, "tasks": tasks.collect::<Vec<_>>()})
    });
    let fire = context
        .resources
        .hooks
        .fire(on, &context.journal, None, &details);
    warn(context, fire.await);
    // The hooks stay owed after a failure or a pause, since that run will end again, perhaps with nothing more decided.
    result?;
    context.journal.record(JournalEntry::Hooked { on, line })
}

/// The journal line for which the `run_end` hooks are owed, if they are. A resume that decides
/// nothing is not a new end.
fn owed_end(history: &History, settings: &Settings) -> Option<u64> {
    let last = history.lines().iter().rfind(|line| {
        matches!(
            line.record.entry,
            JournalEntry::Begun { .. } | JournalEntry::Decided { .. } | JournalEntry::Concluded(_)
        )
    });
    let line = last?.record.seq;
    is_owed(history, settings, HookEvent::RunEnd, line).then_some(line)
}

fn is_owed(history: &History, settings: &Settings, on: HookEvent, line: u64) -> bool {
    let done = JournalEntry::Hooked { on, line };
    let mut since = history.lines().iter().skip(line as usize);
    settings.hooks.iter().any(|hook| hook.on == on) && !since.any(|line| line.record.entry == done)
}

fn warn(context: &RunContext, troubles: Vec<String>) {
    for trouble in troubles {
        context.reporter.tell(UiEvent::Warning(trouble));
    }
}
