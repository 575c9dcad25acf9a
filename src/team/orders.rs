//! What the human can tell a team, and the journal line that each order becomes.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::handoff::{Candidate, Role};
use crate::journal::{Entry, History, Journal, Settlement};
use crate::review::{Status, Step, TaskState};
use crate::text::listed;

const LONGEST_WORDS: usize = 32 * 1024;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Order {
    /// `id` is an inbox item's.
    Answer {
        id: String,
        answer: Answer,
    },
    Say {
        role: Role,
        text: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Answer {
    Reply(String),
    Waive,
    Skip,
    Approve,
    Deny,
}

impl Order {
    pub(super) fn record(self, journal: &Journal) -> Result<()> {
        let entry = journal.read(|history| match self {
            Self::Say { role, text } => steering(history, role, text),
            Self::Answer {
                id,
                answer: Answer::Approve,
            } => settling(history, &id, Settlement::Approved),
            Self::Answer {
                id,
                answer: Answer::Deny,
            } => settling(history, &id, Settlement::Denied),
            Self::Answer {
                id,
                answer: Answer::Reply(text),
            } => unblocking(
                history,
                &id,
                Step::Answered {
                    text: words(text, "reply")?,
                },
            ),
            Self::Answer {
                id,
                answer: Answer::Waive,
            } => unblocking(history, &id, Step::Waived),
            Self::Answer {
                id,
                answer: Answer::Skip,
            } => unblocking(history, &id, Step::SkippedByHuman),
        })?;
        journal.record(entry)
    }
}

fn words(text: String, what: &str) -> Result<String> {
    match text.trim().len() {
        0 => Err(Error::input(format!("the {what} is empty"))
            .hint("Put your words in quotes, at the end of the command.")),
        1..=LONGEST_WORDS => Ok(text),
        _ => Err(Error::input(format!("the {what} is over 32 KB"))
            .hint("Commit the long part as a file, and name that file.")),
    }
}

fn blocked<'a>(history: &'a History, id: &str) -> Option<&'a TaskState> {
    history
        .find(id)
        .filter(|state| state.status() == Status::Blocked)
}

fn unblocking(history: &History, id: &str, step: Step<Candidate>) -> Result<Entry> {
    let Some(state) = blocked(history, id) else {
        let all = history
            .run
            .tasks()
            .iter()
            .filter(|state| state.status() == Status::Blocked);
        let hint = match history.open_ask(id) {
            Some(ask) => format!(
                "It takes a yes or a no: `autobots team approve {0}` or `autobots team deny {0}`.",
                ask.id
            ),
            None => format!(
                "Blocked tasks: {}. `autobots team inbox` shows their questions.",
                listed(all.map(|state| &state.task.id))
            ),
        };
        return Err(Error::input(format!("`{id}` is not a blocked task")).hint(hint));
    };
    if step == Step::Waived && state.review.work.is_none() {
        return Err(Error::input(format!(
            "task {id} has handed off no work, so there is nothing to accept"
        ))
        .hint(
            "Answer it with `autobots team reply`, or go on without it with `autobots team skip`.",
        ));
    }
    Ok(Entry::stepped(
        &state.task.id,
        state.review.turn,
        None,
        step,
    ))
}

fn settling(history: &History, id: &str, settlement: Settlement) -> Result<Entry> {
    let Some(ask) = history.open_ask(id) else {
        let hint = match blocked(history, id) {
            Some(_) => "It is a blocked task: use `autobots team reply`, `waive` or `skip`.".into(),
            None => format!(
                "These do: {}. `autobots team inbox` shows them.",
                listed(history.open_asks().map(|ask| ask.id))
            ),
        };
        return Err(Error::input(format!("`{id}` does not wait for an approval")).hint(hint));
    };
    Ok(Entry::Settled {
        task: ask.task.clone(),
        ask: ask.id,
        settlement,
    })
}

/// The words go into a trail that has yet to be committed, whether or not the role is ever asked again.
fn steering(history: &History, role: Role, text: String) -> Result<Entry> {
    let open = history
        .run
        .tasks()
        .iter()
        .filter(|state| match state.status() {
            Status::Active => state.review.outcome().is_none(),
            status => matches!(status, Status::Pending | Status::Blocked),
        });
    let next = history.run.next().map(|(task, _)| task);
    let state = open.min_by_key(|state| {
        (
            Some(&state.task.id) != next.as_ref(),
            state.status() == Status::Blocked,
        )
    });
    let state = state.ok_or_else(|| {
        Error::input("every task is decided, so nobody is left to tell")
            .hint("Put it in a new plan, and start that.")
    })?;
    Ok(Entry::Steered {
        task: state.task.id.clone(),
        role,
        text: words(text, "message")?,
    })
}
