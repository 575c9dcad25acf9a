//! The file that says which notices were posted, and which sinks are still owed them.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Notice;
use crate::error::{Context, Error, Result};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    /// Naming the sinks keeps old notices from one that is added later.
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
    entry: &'a Entry,
}

/// A notice, and the sinks that have yet to get it.
pub type Owed = (Notice, Vec<String>);

pub struct Ledger {
    pub file: Arc<File>,
    length: u64,
    /// Lines that the disk had no room for. They go out with the next one.
    unwritten: Vec<u8>,
    keys: HashSet<String>,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<(Self, Vec<Owed>)> {
        let opening = format!("open {}", path.display());
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path);
        let (mut file, mut bytes) = (file.or_could_not(&opening)?, Vec::new());
        file.read_to_end(&mut bytes).or_could_not(&opening)?;
        let whole = bytes
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1);
        let (mut keys, mut owed) = (HashSet::new(), Vec::<Owed>::new());
        for line in bytes[..whole].split_inclusive(|&byte| byte == b'\n') {
            let line: Value = serde_json::from_slice(line).unwrap_or_default();
            if line["v"].as_u64() > Some(VERSION) {
                return Err(Error::environment(format!(
                    "a newer Autobots wrote {}",
                    path.display()
                ))
                .hint("Upgrade to carry on with this run."));
            }
            match serde_json::from_value(line) {
                Ok(Entry::Posted { notice, to }) => {
                    if keys.insert(notice.key.clone()) {
                        owed.push((notice, to));
                    }
                }
                Ok(Entry::Delivered { key, sink } | Entry::GivenUp { key, sink }) => {
                    if let Some((_, to)) = owed.iter_mut().rfind(|(notice, _)| notice.key == key) {
                        to.retain(|other| *other != sink);
                    }
                }
                // At worst a notice comes twice, which is no reason to refuse the run.
                Err(error) => tracing::warn!(%error, "passed over a damaged line of the notices"),
            }
        }
        let length = whole as u64;
        file.set_len(length).or_could_not(&opening)?;
        Ok((
            Self {
                file: Arc::new(file),
                length,
                unwritten: Vec::new(),
                keys,
            },
            owed,
        ))
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.contains(key)
    }

    /// Not synced: once written, a line outlives this process.
    pub fn append(&mut self, entry: &Entry) {
        if let Entry::Posted { notice, .. } = entry {
            self.keys.insert(notice.key.clone());
        }
        if let Ok(line) = serde_json::to_vec(&Line { v: VERSION, entry }) {
            self.unwritten.extend(line.into_iter().chain([b'\n']));
        }
        self.catch_up();
    }

    pub fn catch_up(&mut self) {
        match (&*self.file).write_all(&self.unwritten) {
            Ok(()) => self.length += std::mem::take(&mut self.unwritten).len() as u64,
            Err(error) => {
                tracing::warn!(%error, "could not record a notice");
                // Half a line would spoil the next one.
                let _ = self.file.set_len(self.length);
            }
        }
    }
}
