//! Writes files so that a crash or a full disk leaves no half of anything.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::follow::LONGEST_LINE;

/// Replaces the file at `path` in one step. Only the user may read the new one.
pub fn write_atomically(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes.as_ref())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// The one writer of a file of JSON lines. [`crate::follow::FileFollower`] reads them.
pub struct JsonLines {
    file: Arc<File>,
    length: u64,
}

impl JsonLines {
    /// Opens or makes the file, and cuts off whatever follows its first `whole` bytes, which is half
    /// a line that a crash left. Also says whether there was any.
    pub fn open(path: &Path, whole: u64) -> io::Result<(Self, bool)> {
        let mut options = File::options();
        let file = options.append(true).create(true).mode(0o600).open(path)?;
        let is_torn = file.metadata()?.len() > whole;
        if is_torn {
            file.set_len(whole)?;
        }
        Ok((Self::appending_to(file)?, is_torn))
    }

    /// For a file that is empty, or ends in a whole line.
    pub fn appending_to(file: File) -> io::Result<Self> {
        Ok(Self {
            length: file.metadata()?.len(),
            file: Arc::new(file),
        })
    }

    /// Appends a line without syncing. The line outlives this process, though not a power cut.
    pub fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.write(value, |_| Ok(()))
    }

    /// The line is on the disk when this returns.
    pub fn append_synced(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.write(value, File::sync_data)
    }

    /// Returns a call that puts all lines so far on the disk, for another thread to make.
    pub fn sync_later(&self) -> impl FnOnce() -> io::Result<()> + use<> {
        let file = self.file.clone();
        move || file.sync_data()
    }

    fn write(
        &mut self,
        value: &impl Serialize,
        then: fn(&File) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut line = serde_json::to_vec(value)?;
        line.push(b'\n');
        if line.len() as u64 > LONGEST_LINE {
            let why = "an entry is over 128 MB, so it could not be read again";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        }
        let written = (&*self.file)
            .write_all(&line)
            .and_then(|()| then(&self.file));
        match written {
            Ok(()) => self.length += line.len() as u64,
            // Half a line would spoil the next one. If this fails too, the next `open` removes it.
            Err(_) => drop(self.file.set_len(self.length)),
        }
        written
    }
}
