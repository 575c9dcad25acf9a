//! Reads the whole lines that another writer has added to a file.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::de::DeserializeOwned;

use crate::bounded::{self, MB};

/// The longest line that is read, which is enough for the largest plan, or the largest reply of a model.
pub const LONGEST_LINE: u64 = 128 * MB;

/// A reader's place in a file that another writer appends lines to.
#[derive(Debug, Clone)]
pub struct FileFollower {
    pub path: PathBuf,
    /// How many bytes have been read. It is always the start of a line.
    pub offset: u64,
}

impl FileFollower {
    pub fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    pub fn from_end(path: PathBuf) -> Self {
        let offset = path.metadata().map_or(0, |file| file.len());
        Self { path, offset }
    }

    /// The whole lines that were added since the last call. A file that does not exist yet has none,
    /// and half a line is left for the next call.
    pub fn lines(&mut self) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        let mut reader = match bounded::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            file => Some(BufReader::new(file?)),
        };
        if let Some(reader) = &mut reader {
            reader.seek(SeekFrom::Start(self.offset))?;
        }
        Ok(std::iter::from_fn(move || {
            let mut line = Vec::new();
            let read = match reader
                .as_mut()?
                .take(LONGEST_LINE + 1)
                .read_until(b'\n', &mut line)
            {
                Ok(length) if length as u64 > LONGEST_LINE => {
                    Err(io::Error::other("it is over 128 MB"))
                }
                read => read,
            };
            if let Err(error) = read {
                reader = None;
                return Some(Err(error));
            }
            line.ends_with(b"\n").then(|| {
                self.offset += line.len() as u64;
                Ok(line)
            })
        }))
    }

    /// Passes over any line that is not a `T`, as after a crash or from a newer version.
    pub fn values<T: DeserializeOwned>(&mut self) -> impl Iterator<Item = T> {
        let lines = self.lines().into_iter().flatten().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_slice(&line).ok())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_whole_line_is_read_once_and_half_a_line_waits() {
        let dir = tempfile::tempdir().expect("a folder");
        let mut follower = FileFollower::from_start(dir.path().join("lines"));
        let mut after = |text: Option<&str>| {
            text.inspect(|text| std::fs::write(&follower.path, text).expect("written"));
            follower.values::<u32>().collect::<Vec<_>>()
        };
        assert_eq!(after(None), [0; 0]);
        assert_eq!(after(Some("1\n2")), [1]);
        assert_eq!(after(Some("1\n23\ntorn\n4\n")), [23, 4]);
        assert_eq!(after(None), [0; 0]);
    }
}
