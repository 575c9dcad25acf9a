//! The inbox watcher: it reads the journal's file, and reports all that is meant for the human.

use std::path::PathBuf;

use chrono::Utc;

use super::Watcher;
use crate::watch::notice::{Notice, NoticeTopic, Outbox};
use autobots_core::error::Result;
use autobots_journal::JournalReader;
use autobots_journal::inbox;
use autobots_journal::inbox::InboxItemKind;

/// The watcher that posts a notice for each question or message that the journal gains.
pub struct InboxWatcher {
    journal: PathBuf,
    outbox: Outbox,
    reader: Option<JournalReader>,
    /// How many of the journal's lines have been looked at.
    seen: usize,
}

impl InboxWatcher {
    pub fn new(journal: PathBuf, outbox: Outbox) -> Self {
        Self {
            journal,
            outbox,
            reader: None,
            seen: 0,
        }
    }
}

impl Watcher for InboxWatcher {
    fn look(&mut self) -> Result<()> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            none => none.insert(JournalReader::open(&self.journal)?),
        };
        reader.catch_up()?;
        let history = &reader.history;
        for line in &history.lines()[self.seen..] {
            let Some(item) = inbox::item_of(history, line) else {
                continue;
            };
            self.outbox.post(Notice {
                // The key has the time too, since a line that was torn off leaves its number to another.
                key: format!(
                    "inbox:{}:{}",
                    line.record.seq,
                    line.record.at.timestamp_millis()
                ),
                at: Utc::now(),
                topic: if item.kind == InboxItemKind::Message {
                    NoticeTopic::Message
                } else {
                    NoticeTopic::Question
                },
                task: item.task,
                title: item.title,
                text: item.text,
            });
        }
        self.seen = history.lines().len();
        Ok(())
    }
}
