//! Runs the user's hooks at task boundaries and at the run's end. The journal says which are still owed.

use std::sync::Arc;

use serde_json::{Value, json};

use super::crew::{Crew, News};
use super::job::{Report, Ticket};
use crate::config::{HookEvent, Settings};
use crate::error::{Cause, Result};
use crate::handoff::{Block, Role};
use crate::journal::{Entry, History};
use crate::plan::TaskId;
use crate::review::{Effect, Event, Kind, Outcome, Step};

/// A boundary whose hooks have not yet run to their end.
pub struct Owed {
    pub ticket: Ticket,
    on: HookEvent,
    /// The journal's line that crossed it.
    line: u64,
    /// An acceptance may cover several.
    tasks: Vec<TaskId>,
    details: Value,
}

/// The Lead asks before it crosses another, so only the latest boundary can be owed.
pub fn owed(history: &History, settings: &Settings) -> Option<Owed> {
    if settings.hooks.is_empty() {
        return None;
    }
    let mut lines = history.lines().iter().rev();
    let (line, task, landed) = lines.find_map(|line| match &line.record.entry {
        Entry::Decided { task, event, .. } => match event {
            Event::Started { .. } => Some((line.record.seq, task, None)),
            Event::Landed { commit } => Some((line.record.seq, task, Some(commit))),
            _ => None,
        },
        _ => None,
    })?;
    let (run, mut tasks) = (&history.run, vec![task.clone()]);
    let review = &run.get(task)?.review;
    let (on, details) = if let Some(commit) = landed {
        // The human may have answered since, so the outcome is the one that landed.
        let mut lines = lines.filter(|line| line.record.entry.task() == Some(task));
        let (outcome, sealed) = lines.find_map(|line| {
            line.effects.iter().find_map(|effect| match effect {
                Effect::Closed(outcome) => Some((outcome, line.sealed)),
                _ => None,
            })
        })?;
        match outcome {
            Outcome::Accepted(acceptance) => {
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
            Outcome::Blocked(block) => {
                let block = Some(block).filter(|_| !sealed);
                let (reason, question) =
                    block.map(|block| (&block.reason, &block.question)).unzip();
                (
                    HookEvent::TaskBlocked,
                    json!({"commit": commit, "reason": reason, "question": question}),
                )
            }
            _ => return None,
        }
    } else if review.kind == Kind::Build && review.outcome().is_none() {
        (HookEvent::TaskStart, Value::Null)
    } else {
        return None;
    };
    is_owed(history, settings, on, line).then(|| Owed {
        ticket: Ticket {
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

pub async fn cross(crew: Arc<Crew>, owed: Owed) -> Report {
    let Owed {
        ticket,
        on,
        line,
        tasks,
        details,
    } = owed;
    let mut troubles = Vec::new();
    for task in &tasks {
        troubles.extend(
            crew.kit
                .hooks
                .fire(on, &crew.journal, Some(task), &details)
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
        entries.push(ticket.entry(Step::Blocked {
            role: Role::Lead,
            block,
        }));
    } else {
        warn(&crew, troubles);
    }
    entries.push(Entry::Hooked { on, line });
    Report::Record(entries)
}

/// Runs the `run_end` hooks, and hands back how the run ended.
pub async fn end(crew: &Crew, result: Result<()>) -> Result<()> {
    let (on, settings) = (HookEvent::RunEnd, &crew.kit.settings);
    let Some(line) = crew.journal.read(|history| owed_end(history, settings)) else {
        return result;
    };
    let details = crew.journal.read(|history| {
        let status = match &result {
            Err(error) if error.cause != Cause::Pause => "failed",
            Ok(()) if history.run.is_finished() => "finished",
            _ => "waiting",
        };
        let tasks = history.run.tasks().iter();
        let tasks = tasks.map(|state| json!({"task": state.task.id, "status": state.status()}));
        json!({"status": status, "tasks": tasks.collect::<Vec<_>>()})
    });
    let fire = crew.kit.hooks.fire(on, &crew.journal, None, &details);
    warn(crew, crew.stream.scope(Role::Lead, None, fire).await);
    // A run that failed or paused will end again, perhaps with nothing more decided.
    result?;
    crew.journal.record(Entry::Hooked { on, line })
}

/// A resume that decides nothing is not a new end.
fn owed_end(history: &History, settings: &Settings) -> Option<u64> {
    let last = history.lines().iter().rfind(|line| {
        matches!(
            line.record.entry,
            Entry::Begun { .. } | Entry::Decided { .. } | Entry::Concluded(_)
        )
    });
    let line = last?.record.seq;
    is_owed(history, settings, HookEvent::RunEnd, line).then_some(line)
}

fn is_owed(history: &History, settings: &Settings, on: HookEvent, line: u64) -> bool {
    let (done, mut since) = (
        Entry::Hooked { on, line },
        history.lines().iter().skip(line as usize),
    );
    settings.hooks.iter().any(|hook| hook.on == on) && !since.any(|line| line.record.entry == done)
}

fn warn(crew: &Crew, troubles: Vec<String>) {
    for trouble in troubles {
        crew.audience.tell(News::Warning(trouble));
    }
}
