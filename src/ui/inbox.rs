//! What the team has for the human: the questions of blocked tasks, then its messages.

use serde::Serialize;

use crate::handoff::Block;
use crate::journal::{Entry, History, Remark};
use crate::review::{Effect, Outcome, Status, TaskState};
use crate::text::{clip, headline, listed, plain, shell_word};

#[derive(Serialize)]
pub struct Item {
    /// A question's id is its task's.
    pub id: String,
    pub text: String,
}

pub fn items(history: &History) -> Vec<Item> {
    let messages = history.lines().iter().filter_map(|line| {
        let task = line.record.entry.task()?;
        let text = match (&line.record.entry, line.effects.last()) {
            (
                Entry::Remarked {
                    role,
                    remark: Remark::ToHuman(text),
                    ..
                },
                _,
            ) => format!("The {role}, on task {task}: {}", indented(text)),
            (
                Entry::Decided { model: Some(_), .. },
                Some(Effect::Closed(Outcome::Skipped { reason })),
            ) => {
                format!("Task {task} was skipped: {}", indented(reason))
            }
            _ => return None,
        };
        Some(Item {
            id: format!("M{}", line.record.seq),
            text,
        })
    });
    questions(history)
        .chain(final_failure(history))
        .chain(messages)
        .collect()
}

pub fn final_failure(history: &History) -> Option<Item> {
    let check = history.run.failed_final_check()?;
    let mut lines = vec![format!(
        "The final check failed: something that worked when its task was accepted does not work on commit {}.",
        check.commit.short()
    )];
    for (at, trial) in check.failures().enumerate() {
        lines.push(trial.to_string());
        let run = trial.public_run().filter(|_| at < 3);
        lines.extend(run.map(|run| format!("  | {}", indented(&clip(&run.to_string(), 1000)))));
    }
    lines.push(format!(
        "Do not ship {} as it is. Commit a fix there and run `autobots team resume`, or start a new plan that asks for the fix.",
        history.charter.branch
    ));
    Some(Item {
        id: "final-check".into(),
        text: lines.join("\n"),
    })
}

pub fn questions(history: &History) -> impl Iterator<Item = Item> {
    history
        .run
        .tasks()
        .iter()
        .filter_map(|state| match (state.status(), state.review.outcome()) {
            (Status::Blocked, Some(Outcome::Blocked(block))) => Some(Item {
                id: state.task.id.to_string(),
                text: question(history, state, block),
            }),
            _ => None,
        })
}

pub fn question(history: &History, state: &TaskState, block: &Block) -> String {
    let (task, held) = (&state.task, history.run.held_by(&state.task.id));
    let id = shell_word(task.id.as_str());
    let more = if held.len() > 10 {
        format!(" and {} more", held.len() - 10)
    } else {
        String::new()
    };
    let mut lines = vec![
        format!(
            "Task {} is blocked: {}",
            task.id,
            headline(&task.title, 120)
        ),
        format!("What happened: {}", indented(&block.reason)),
        format!("Question: {}", indented(&block.question)),
        format!(
            "Tasks that wait for it: {}{more}",
            listed(held.iter().take(10))
        ),
        format!("To answer:           autobots team reply {id} \"your answer\""),
        format!("To go on without it: autobots team skip {id}"),
    ];
    lines.extend(
        state
            .review
            .work
            .is_some()
            .then(|| format!("To take it as it is: autobots team waive {id}")),
    );
    lines.join("\n")
}

pub fn waiting(history: &History) -> String {
    format!(
        "Nothing more can be done until you answer (blocked: {}). Answer from another terminal, or press Ctrl-C and answer later.",
        listed(questions(history).map(|item| item.id))
    )
}

/// A model's later lines are set off, so that they cannot pass for the commands that we suggest.
fn indented(text: &str) -> String {
    plain(text).trim().replace('\n', "\n  | ")
}
