//! The inbox watcher: it reads the journal's file, and reports all that is meant for the human.

use std::path::PathBuf;

use chrono::Utc;

use super::Watcher;
use crate::error::Result;
use crate::inbox::{self, Kind};
use crate::journal::Reader;
use crate::notice::{Notice, Outbox, Topic};

pub struct Inbox {
    journal: PathBuf,
    outbox: Outbox,
    reader: Option<Reader>,
    /// How many lines it has looked at.
    seen: usize,
}

impl Inbox {
    pub fn new(journal: PathBuf, outbox: Outbox) -> Self {
        Self {
            journal,
            outbox,
            reader: None,
            seen: 0,
        }
    }
}

impl Watcher for Inbox {
    fn look(&mut self) -> Result<()> {
        let reader = match &mut self.reader {
            Some(reader) => reader,
            none => none.insert(Reader::open(&self.journal)?),
        };
        reader.catch_up()?;
        let history = &reader.history;
        for line in &history.lines()[self.seen..] {
            let Some(item) = inbox::item_of(history, line) else {
                continue;
            };
            self.outbox.post(Notice {
                // With the time, since a line that was torn off leaves its number to another.
                key: format!(
                    "inbox:{}:{}",
                    line.record.seq,
                    line.record.at.timestamp_millis()
                ),
                at: Utc::now(),
                topic: if item.kind == Kind::Message {
                    Topic::Message
                } else {
                    Topic::Question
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
