//! Takes the human's answers at the terminal where the team runs. They go the same way as `team reply`.

use std::convert::Infallible;
use std::time::Duration;

use nix::libc;
use tokio::sync::oneshot;

use crate::inbox::{self, Item, Kind};
use crate::journal::{Reader, Store};
use crate::team::{self, Answer, Order};
use crate::text::headline;
use crate::ui::Console;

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
    let (mut open, mut asked, mut typed) = (first_open(&reader), None::<Item>, None);
    loop {
        // The watcher's notice comes first, and the prompt under it.
        let was_open = open.clone();
        tokio::time::sleep(POLL).await;
        if reader.catch_up().unwrap_or(false) {
            open = first_open(&reader);
        }
        if open == was_open && open != asked && is_in_foreground() {
            asked.clone_from(&open);
            forget_input();
            asked.iter().for_each(|item| console.aside(&prompt(item)));
        }
        if asked.is_some() && typed.is_none() {
            typed = Some(read_line());
        }
        let line = match typed.as_mut().map(oneshot::Receiver::try_recv) {
            Some(Ok(line)) => line,
            // The input has ended.
            Some(Err(oneshot::error::TryRecvError::Closed)) => return std::future::pending().await,
            _ => continue,
        };
        typed = None;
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
        Kind::Approval => "Type yes to go on, or no to stop",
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
        (Kind::Plan | Kind::Approval, "y" | "yes" | "approve") => Some(Answer::Approve),
        (Kind::Plan | Kind::Approval, "n" | "no" | "deny") => Some(Answer::Deny),
        (Kind::Approval, _) => None,
        _ => Some(Answer::Reply(line)),
    }
}

/// What was typed before the question was shown is no answer to it.
fn forget_input() {
    // SAFETY: this only drops the terminal's unread input.
    unsafe { libc::tcflush(0, libc::TCIFLUSH) };
}

fn read_line() -> oneshot::Receiver<String> {
    let (sender, line) = oneshot::channel();
    std::thread::spawn(move || {
        let mut text = String::new();
        if std::io::stdin()
            .read_line(&mut text)
            .is_ok_and(|count| count > 0)
        {
            let _ = sender.send(text.trim().to_owned());
        }
    });
    line
}

/// A job in the background that reads its terminal is stopped, and the team with it.
fn is_in_foreground() -> bool {
    // SAFETY: both only read the state of this process.
    unsafe { libc::tcgetpgrp(0) == libc::getpgrp() }
}
