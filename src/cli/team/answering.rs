//! Takes the human's answers at the terminal where the team runs. They go the same way as `team reply`.

use std::convert::Infallible;
use std::time::Duration;

use futures::FutureExt;
use nix::libc;

use crate::run::human_commands::{HumanAnswer, HumanCommand};
use crate::ui::{Console, Keyboard};
use autobots_core::text::headline;
use autobots_journal::inbox;
use autobots_journal::inbox::{InboxItem, InboxItemKind};
use autobots_journal::{JournalReader, RunStore};

const POLL: Duration = Duration::from_millis(200);

pub async fn at_terminal(store: &RunStore, console: &Console) -> Infallible {
    let mut reader = loop {
        tokio::time::sleep(POLL).await;
        if crate::run::control::is_under_way(store).await
            && let Some(Ok(reader)) = store
                .current()
                .map(|folder| JournalReader::open(&folder.journal()))
        {
            break reader;
        }
    };
    let mut open = first_open(&reader);
    let mut asked = None::<InboxItem>;
    let mut keyboard = Keyboard::default();
    loop {
        // The prompt is held back for one poll, so that it appears under the inbox watcher's notice of the question.
        let was_open = open.clone();
        tokio::time::sleep(POLL).await;
        if reader.catch_up().unwrap_or(false) {
            open = first_open(&reader);
        }
        if open == was_open && open != asked && is_in_foreground() {
            asked.clone_from(&open);
            keyboard.forget();
            for item in asked.iter() {
                console.aside(&prompt(item));
            }
        }
        let Some(Some(typed)) = asked.is_some().then(|| keyboard.line().now_or_never()) else {
            continue;
        };
        let Some(line) = typed else {
            return std::future::pending().await;
        };
        match asked.take().filter(|item| Some(item) == open.as_ref()) {
            _ if line.is_empty() => {}
            None => console
                .aside("That was answered elsewhere meanwhile, so what you typed was not used."),
            Some(item) => {
                let Some(answer) = answer(item.kind, line) else {
                    continue;
                };
                if let Err(error) = crate::run::control::deliver(
                    store,
                    HumanCommand::Answer {
                        id: item.id,
                        answer,
                    },
                )
                .await
                {
                    console.error(&error);
                }
            }
        }
    }
}

fn first_open(reader: &JournalReader) -> Option<InboxItem> {
    inbox::questions(&reader.history).find(|item| item.kind != InboxItemKind::Failure)
}

pub fn prompt(item: &InboxItem) -> String {
    let how = match item.kind {
        InboxItemKind::Question => "Type a number, your own words, or: you decide",
        InboxItemKind::Plan => "Type yes to build it, no to turn it down, or what is wrong with it",
        InboxItemKind::Permission => {
            "Type yes to allow it once, always to allow it for the run, or no"
        }
        InboxItemKind::Approval => "Type yes to go on, or no to stop",
        _ if item.text.contains("team secret") => {
            "Give a key or password with `autobots team secret`, in another terminal. Type any other answer here"
        }
        _ => "Type your answer",
    };
    format!(
        "\n? {}\n  {how}. Then press Enter.",
        headline(&item.title, 200)
    )
}

/// Reads a typed line as an answer to an item of this `kind`. Only a plain yes approves. `None` if the item takes a yes
/// or a no, and the line is neither.
pub fn answer(kind: InboxItemKind, line: String) -> Option<HumanAnswer> {
    match (kind, line.to_lowercase().trim_end_matches(['.', '!'])) {
        (
            InboxItemKind::Plan | InboxItemKind::Approval | InboxItemKind::Permission,
            "y" | "yes" | "approve",
        ) => Some(HumanAnswer::Approve),
        (
            InboxItemKind::Plan | InboxItemKind::Approval | InboxItemKind::Permission,
            "n" | "no" | "deny",
        ) => Some(HumanAnswer::Deny),
        (InboxItemKind::Permission, "always") => Some(HumanAnswer::ApproveForRun),
        (InboxItemKind::Approval | InboxItemKind::Permission, _) => None,
        _ => Some(HumanAnswer::Reply(line)),
    }
}

/// Whether this process may read its terminal. A background job that does so is stopped, and the team with it.
fn is_in_foreground() -> bool {
    // SAFETY: both only read the state of this process.
    unsafe { libc::tcgetpgrp(0) == libc::getpgrp() }
}
