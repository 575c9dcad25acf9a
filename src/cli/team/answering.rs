//! Takes the human's answers at the terminal where the team runs. They go the same way as `team reply`.

use std::convert::Infallible;
use std::time::Duration;

use futures::FutureExt;
use nix::libc;

use crate::inbox::{self, Item, Kind};
use crate::journal::{Reader, Store};
use crate::team::{self, Answer, Order};
use crate::text::headline;
use crate::ui::{Console, Keyboard};

const POLL: Duration = Duration::from_millis(200);

pub async fn at_terminal(store: &Store, console: &Console) -> Infallible {
    let mut reader = loop {
        tokio::time::sleep(POLL).await;
        if team::is_under_way(store).await
            && let Some(Ok(reader)) = store
                .current()
                .map(|folder| Reader::open(&folder.journal()))
        {
            break reader;
        }
    };
    let (mut open, mut asked, mut keyboard) =
        (first_open(&reader), None::<Item>, Keyboard::default());
    loop {
        // The watcher's notice comes first, and the prompt under it.
        let was_open = open.clone();
        tokio::time::sleep(POLL).await;
        if reader.catch_up().unwrap_or(false) {
            open = first_open(&reader);
        }
        if open == was_open && open != asked && is_in_foreground() {
            asked.clone_from(&open);
            keyboard.forget();
            asked.iter().for_each(|item| console.aside(&prompt(item)));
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
                if let Err(error) = team::deliver(
                    store,
                    Order::Answer {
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

fn first_open(reader: &Reader) -> Option<Item> {
    inbox::questions(&reader.history).find(|item| item.kind != Kind::Failure)
}

pub fn prompt(item: &Item) -> String {
    let how = match item.kind {
        Kind::Question => "Type a number, your own words, or: you decide",
        Kind::Plan => "Type yes to build it, no to turn it down, or what is wrong with it",
        Kind::Permission => "Type yes to allow it once, always to allow it for the run, or no",
        Kind::Approval => "Type yes to go on, or no to stop",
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

/// Only a plain yes approves.
pub fn answer(kind: Kind, line: String) -> Option<Answer> {
    match (kind, line.to_lowercase().trim_end_matches(['.', '!'])) {
        (Kind::Plan | Kind::Approval | Kind::Permission, "y" | "yes" | "approve") => {
            Some(Answer::Approve)
        }
        (Kind::Plan | Kind::Approval | Kind::Permission, "n" | "no" | "deny") => Some(Answer::Deny),
        (Kind::Permission, "always") => Some(Answer::ApproveForRun),
        (Kind::Approval | Kind::Permission, _) => None,
        _ => Some(Answer::Reply(line)),
    }
}

/// A job in the background that reads its terminal is stopped, and the team with it.
fn is_in_foreground() -> bool {
    // SAFETY: both only read the state of this process.
    unsafe { libc::tcgetpgrp(0) == libc::getpgrp() }
}
