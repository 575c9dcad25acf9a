//! The journal on disk: JSON lines, synced one by one.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use serde::Deserialize;

use super::entry::VERSION;
use super::{History, Record};
use crate::error::{Context, Error, Result};

pub struct JournalFile {
    file: File,
    length: u64,
}

impl JournalFile {
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create_new(true).open(path);
        Ok(Self {
            file: file.or_could_not(format!("create {}", path.display()))?,
            length: 0,
        })
    }

    /// Cuts off whatever follows the `whole` bytes, and says whether there was any.
    pub fn reopen(path: &Path, whole: u64) -> Result<(Self, bool)> {
        let open = || -> std::io::Result<(Self, bool)> {
            let file = File::options().append(true).open(path)?;
            let torn = file.metadata()?.len() > whole;
            file.set_len(whole)?;
            Ok((
                Self {
                    file,
                    length: whole,
                },
                torn,
            ))
        };
        open().or_could_not(format!("open {}", path.display()))
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record).or_could_not("encode a journal entry")?;
        line.push(b'\n');
        if let Err(error) = self
            .file
            .write_all(&line)
            .and_then(|()| self.file.sync_data())
        {
            // Half a line would spoil the next one. If this fails too, the next open removes it.
            let _ = self.file.set_len(self.length);
            return Err(
                Error::environment(format!("could not write the journal: {error}"))
                    .hint("Free some disk space, then run `autobots team resume`."),
            );
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

/// The history, and how many bytes of the file are whole lines.
pub fn replay(path: &Path) -> Result<(History, u64)> {
    let reading = || format!("read {}", path.display());
    let mut reader = BufReader::new(File::open(path).or_could_not(reading())?);
    let (mut history, mut whole, mut line) = (None::<History>, 0, Vec::new());
    for number in 1.. {
        line.clear();
        reader
            .read_until(b'\n', &mut line)
            .or_could_not(reading())?;
        if line.last() != Some(&b'\n') {
            break;
        }
        let record = decode(&line).map_err(|error| damaged(path, number, &error))?;
        match &mut history {
            Some(history) => history.apply(record),
            None => History::begin(record).map(|begun| history = Some(begun)),
        }
        .map_err(|refused| damaged(path, number, refused.0))?;
        whole += line.len() as u64;
    }
    Ok((
        history.ok_or_else(|| damaged(path, 1, "it is empty"))?,
        whole,
    ))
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
