//! What the human can tell a team, and the journal line that each order becomes.

use serde::{Deserialize, Serialize};

use super::approval;
use crate::error::{Error, Result};
use crate::handoff::Role;
use crate::journal::{Ask, Entry, History, Journal, Memory, Remedy, Settlement, Wish};
use crate::project::HeldSecrets;
use crate::review::{Kind, Outcome, Status, Step, TaskState};
use crate::text::{is_plain_yes, listed};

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
    Replan(Wish),
    /// Its value is in `held`, and in no order.
    SecretSet {
        name: String,
        held: HeldSecrets,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Answer {
    Reply(String),
    Waive,
    Skip,
    Approve,
    ApproveForRun,
    Deny,
}

impl Order {
    pub fn record(self, journal: &Journal) -> Result<()> {
        let entry = match self {
            Self::Say { role, text } => journal.read(|history| steering(history, role, text)),
            Self::Answer { id, answer } => journal.read(|history| answering(history, &id, answer)),
            Self::Replan(wish) => journal.read(|history| wishing(history, wish)),
            Self::SecretSet { name, held } => {
                return super::secrets::announce(journal, &name, &held);
            }
        }?;
        super::skills::keep_if_approved(journal, &entry)?;
        keep_env_files_if_chosen(journal, &entry)?;
        let seq = journal.record_numbered(approval::with_edit(journal, entry)?)?;
        let (correction, git_dir) = journal.read(|history| {
            (
                correction(history, &history.lines()[seq as usize].record.entry),
                journal.folder().store().dir().join(".."),
            )
        });
        if let Some(Err(error)) = correction.map(|text| Memory::of(&git_dir).add(&text)) {
            tracing::warn!(%error, "the answer is recorded, but later runs will not know of it");
        }
        Ok(())
    }
}

/// At once, because a team reads its env files only as it starts.
fn keep_env_files_if_chosen(journal: &Journal, entry: &Entry) -> Result<()> {
    let Entry::Settled {
        ask, settlement, ..
    } = entry
    else {
        return Ok(());
    };
    match journal.read(|history| Some(history.ask(*ask)?.trouble()?.remedy(settlement))) {
        Some(Remedy::UseEnvFiles(files)) => {
            let git_dir = journal.folder().store().dir().join("..");
            super::setting_up::keep_env_files(&git_dir, &files)
        }
        _ => Ok(()),
    }
}

fn answering(history: &History, id: &str, answer: Answer) -> Result<Entry> {
    let is_question = history
        .open_ask(id)
        .is_some_and(|state| state.question().is_some() || state.trouble().is_some())
        && blocked(history, id).is_none();
    let proposed = blocked(history, id)
        .filter(|state| matches!(state.review.outcome(), Some(Outcome::Proposed { .. })));
    match (answer, proposed) {
        (Answer::ApproveForRun, _) => match history.open_ask(id).map(|state| &state.ask) {
            Some(Ask::Permission(_)) => settling(history, id, Settlement::ApprovedForRun),
            _ => Err(Error::input(format!(
                "`{id}` is not a call that waits for your permission"
            ))
            .hint("Only such a call takes --for-run. `autobots team inbox` shows what waits.")),
        },
        (Answer::Approve, Some(cycle)) => approval::approving(history, cycle, true, false),
        (Answer::Reply(text), Some(cycle)) if is_plain_yes(&text) => {
            approval::approving(history, cycle, true, false)
        }
        (Answer::Deny, Some(_)) => unblocking(history, id, Step::SkippedByHuman),
        (Answer::Waive, Some(_)) => Err(Error::input(format!(
            "{id} is a plan, and has nothing to waive"
        ))
        .hint(format!("To build it, run `autobots team approve {id}`."))),
        (Answer::Reply(text), _) if is_question => {
            settling(history, id, Settlement::Replied(words(text, "reply")?))
        }
        (Answer::Approve | Answer::Skip, _) if is_question => {
            settling(history, id, Settlement::Approved)
        }
        (Answer::Deny, _) if is_question => Err(Error::input(format!(
            "{id} is a question, and takes no yes or no"
        ))
        .hint(format!(
            "Answer with `autobots team reply {id} \"your answer\"`."
        ))),
        (Answer::Approve, _) => settling(history, id, Settlement::Approved),
        (Answer::Deny, _) => settling(history, id, Settlement::Denied),
        (Answer::Reply(text), _) => unblocking(
            history,
            id,
            Step::Answered {
                text: words(text, "reply")?,
            },
        ),
        (Answer::Waive, _) => unblocking(history, id, Step::Waived),
        (Answer::Skip, _) => unblocking(history, id, Step::SkippedByHuman),
    }
}

/// Feedback on a plan that waits for the human asks for its revision, and not for another cycle.
fn wishing(history: &History, wish: Wish) -> Result<Entry> {
    let wish = Wish {
        words: words(wish.words, "feedback")?,
        ..wish
    };
    match (history.run.open_cycle(), history.run.cycle_for_wish()) {
        (_, Ok(task)) => Ok(Entry::Wished { task, wish }),
        (Some(cycle), _) if cycle.status() == Status::Blocked => answering(history, cycle.task.id.as_str(), Answer::Reply(wish.words)),
        _ => Err(Error::input("the team has not finished its last plan yet")
            .hint("Tell the Planner now with `autobots team say planner \"…\"`, or wait for the plan and reply to it. If the team is stopped, run `autobots team resume`.")),
    }
}

/// What later plans should know of an entry, if it corrects the Planner.
fn correction(history: &History, entry: &Entry) -> Option<String> {
    let cycle = history
        .run
        .get(entry.task()?)
        .filter(|state| state.review.kind == Kind::Plan)?;
    match (entry, entry.step()) {
        (Entry::Wished { wish, .. }, _) => Some(format!(
            "After seeing the work, the user said: {}",
            wish.words
        )),
        (Entry::Settled { ask, .. }, _) => {
            let state = history.ask(*ask)?;
            Some(format!(
                "Asked \"{}\", the user said: {}",
                state.ask,
                state.choice()?
            ))
        }
        (_, Some(Step::Answered { text })) if !is_plain_yes(text) => {
            Some(format!("Of a plan, the user said: {text}"))
        }
        (_, Some(Step::Approved { approval })) => approval::edit_in_brief(cycle, approval),
        _ => None,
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

fn unblocking(history: &History, id: &str, step: Step) -> Result<Entry> {
    let Some(state) = blocked(history, id) else {
        let all = history
            .run
            .everything()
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
    if step == Step::Waived && !state.review.has_work() {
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
        .everything()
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
            .hint("For more work, run `autobots team replan \"what you want\"`.")
    })?;
    Ok(Entry::Steered {
        task: state.task.id.clone(),
        role,
        text: words(text, "message")?,
    })
}
