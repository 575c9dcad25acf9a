//! The journal on disk: JSON lines, synced one by one.

use std::fs::File;
use std::path::Path;

use serde::Deserialize;

use super::entry::VERSION;
use super::{History, Record};
use autobots_core::error::{Cause, Error, ErrorContext, Result};
use autobots_host::files::JsonLines;
use autobots_host::follow::FileFollower;

/// The journal's file, open for appending.
pub struct JournalFile(JsonLines);

impl JournalFile {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(path);
        let lines = file.and_then(JsonLines::appending_to);
        lines
            .map(Self)
            .or_could_not(format!("create {}", path.display()))
    }

    /// Cuts off whatever follows the `whole` bytes, and says whether there was any.
    pub fn reopen(path: &Path, whole: u64) -> Result<(Self, bool)> {
        let opened = JsonLines::open(path, whole);
        let (lines, is_torn) = opened.or_could_not(format!("open {}", path.display()))?;
        Ok((Self(lines), is_torn))
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let written = self.0.append_synced(record);
        written
            .or_could_not("write the journal")
            .map_err(|error| match error.cause {
                Cause::DiskFull => {
                    error.resume_hint("Free some disk space, then run `autobots team resume`.")
                }
                _ => error.resume_hint("Nothing was written. Run `autobots team resume`."),
            })
    }
}

/// A journal that is read as it grows, by someone who does not write it.
pub struct JournalReader {
    follower: FileFollower,
    pub history: History,
}

impl JournalReader {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = Self::at_first_line(path)?;
        reader.catch_up()?;
        Ok(reader)
    }

    pub(super) fn at_first_line(path: &Path) -> Result<Self> {
        path.metadata()
            .or_could_not(format!("read {}", path.display()))?;
        let mut follower = FileFollower::from_start(path.to_owned());
        let first = records(&mut follower, 1)?.next();
        let first = first.ok_or_else(|| damaged(path, 1, "it is empty"))??;
        let history = History::begin(first).map_err(|refused| damaged(path, 1, refused.0))?;
        Ok(Self { follower, history })
    }

    /// Reads the lines that were added since the last call, and says whether there were any.
    pub fn catch_up(&mut self) -> Result<bool> {
        let path = self.follower.path.clone();
        let known = self.history.lines().len();
        for record in records(&mut self.follower, known + 1)? {
            let number = self.history.lines().len() + 1;
            self.history
                .apply(record?)
                .map_err(|refused| damaged(&path, number, refused.0))?;
        }
        Ok(self.history.lines().len() > known)
    }
}

/// The history, and how many bytes of the file are whole lines.
pub fn replay(path: &Path) -> Result<(History, u64)> {
    JournalReader::open(path).map(|reader| (reader.history, reader.follower.offset))
}

/// `first` is the number of the next line.
fn records(
    follower: &mut FileFollower,
    first: usize,
) -> Result<impl Iterator<Item = Result<Record>>> {
    let path = follower.path.clone();
    let lines = follower
        .lines()
        .map_err(|error| damaged(&path, first, &error.to_string()))?;
    Ok(lines.zip(first..).map(move |(line, number)| {
        let line = line.map_err(|error| error.to_string());
        line.and_then(|line| decode(&line))
            .map_err(|why| damaged(&path, number, &why))
    }))
}

fn decode(line: &[u8]) -> Result<Record, String> {
    #[derive(Deserialize)]
    struct Versioned {
        v: u32,
    }
    let record = serde_json::from_slice::<Record>(line);
    let version = match &record {
        Ok(record) => record.v,
        Err(_) => serde_json::from_slice::<Versioned>(line).map_or(VERSION, |line| line.v),
    };
    if version > VERSION {
        return Err(format!(
            "a newer Autobots wrote it (format {version}), so upgrade to open it"
        ));
    }
    record.map_err(|error| error.to_string())
}

fn damaged(path: &Path, line: usize, why: &str) -> Error {
    Error::environment(format!("line {line} of {} cannot be read: {why}", path.display()))
        .hint("Accepted work is safe on its branch. To start a new run instead, move that run's folder aside.")
}
