//! The file that says which notices were posted, and which sinks are still owed them.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Notice;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_host::files::JsonLines;
use autobots_host::follow::FileFollower;

const VERSION: u64 = 1;

/// One line of the ledger: a notice was posted, or one sink got it or was given up on.
#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum LedgerEntry {
    /// A notice, and the sinks that it is for. Naming them keeps old notices from a sink that is added later.
    Posted {
        notice: Notice,
        to: Vec<String>,
    },
    Delivered {
        key: String,
        sink: String,
    },
    GivenUp {
        key: String,
        sink: String,
    },
}

#[derive(Serialize)]
struct Line<'a> {
    v: u64,
    #[serde(flatten)]
    entry: &'a LedgerEntry,
}

/// A notice, and the sinks that have yet to get it.
pub type Owed = (Notice, Vec<String>);

/// A run's record of its notices, by which each is sent once, even across a kill and a resume.
pub struct Ledger {
    pub file: JsonLines,
    /// Lines that the disk had no room for. They go out with the next one.
    unwritten: VecDeque<Value>,
    keys: HashSet<String>,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<(Self, Vec<Owed>)> {
        let opening = format!("open {}", path.display());
        let mut follower = FileFollower::from_start(path.to_owned());
        let mut keys = HashSet::new();
        let mut owed = Vec::<Owed>::new();
        for line in follower.lines().or_could_not(&opening)? {
            let line = line.or_could_not(&opening)?;
            let line: Value = serde_json::from_slice(&line).unwrap_or_default();
            if line["v"].as_u64() > Some(VERSION) {
                return Err(Error::environment(format!(
                    "a newer Autobots wrote {}",
                    path.display()
                ))
                .hint("Upgrade to carry on with this run."));
            }
            match serde_json::from_value(line) {
                Ok(LedgerEntry::Posted { notice, to }) => {
                    if keys.insert(notice.key.clone()) {
                        owed.push((notice, to));
                    }
                }
                Ok(LedgerEntry::Delivered { key, sink } | LedgerEntry::GivenUp { key, sink }) => {
                    if let Some((_, to)) = owed.iter_mut().rfind(|(notice, _)| notice.key == key) {
                        to.retain(|other| *other != sink);
                    }
                }
                // At worst a notice comes twice, which is no reason to refuse the run.
                Err(error) => tracing::warn!(%error, "passed over a damaged line of the notices"),
            }
        }
        let (file, _) = JsonLines::open(path, follower.offset).or_could_not(&opening)?;
        Ok((
            Self {
                file,
                unwritten: VecDeque::new(),
                keys,
            },
            owed,
        ))
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains(key)
    }

    /// Writes `entry` without syncing it, which is enough for the line to outlive this process.
    pub fn append(&mut self, entry: &LedgerEntry) {
        if let LedgerEntry::Posted { notice, .. } = entry {
            self.keys.insert(notice.key.clone());
        }
        let line = Line { v: VERSION, entry };
        self.unwritten.push_back(serde_json::json!(line));
        self.catch_up();
    }

    pub fn catch_up(&mut self) {
        while let Some(line) = self.unwritten.front() {
            if let Err(error) = self.file.append(line) {
                return tracing::warn!(%error, "could not record a notice");
            }
            self.unwritten.pop_front();
        }
    }
}
