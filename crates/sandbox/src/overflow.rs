//! Keeps in a file the output that is too long for a result, in bounded memory and disk.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::capture::Capture;
use autobots_core::text::digest;

/// What goes straight to the file.
const HEAD: usize = 63 << 20;
/// What is kept of the rest: half from its start and half from its end.
const REST: usize = 1 << 20;
/// No file is longer. It has room for the line that says what was cut.
pub const LONGEST_KEPT: usize = HEAD + REST + 1024;
/// What a sandbox's files may fill together.
const TOTAL: u64 = 256 << 20;

/// Writes one command's output to a file, once it has grown too long for a result.
pub struct Overflow {
    folder: PathBuf,
    cap: usize,
    /// The output so far, while it may yet fit the cap.
    held: Vec<u8>,
    file: Option<io::Result<NamedTempFile>>,
    length: usize,
    rest: Capture,
}

impl Overflow {
    pub fn new(folder: PathBuf, cap: usize) -> Self {
        Self {
            folder,
            cap,
            held: Vec::new(),
            file: None,
            length: 0,
            rest: Capture::new(REST),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(HEAD.saturating_sub(self.length).min(bytes.len()));
        self.length += bytes.len();
        self.held.extend_from_slice(head);
        self.rest.push(rest);
        if self.length <= self.cap {
            return;
        }
        let file = self.file.get_or_insert_with(|| begin(&self.folder));
        if let Ok(open) = file
            && let Err(reason) = open.write_all(&self.held)
        {
            *file = Err(reason);
        }
        self.held.clear();
    }

    /// A line that says where the output is. The same `result` gets the same file name, so that
    /// a command that is run again and again still looks like a repeat.
    pub fn finish(self, result: &str) -> Option<String> {
        let path = self.folder.join(format!("{}.txt", &digest(result)[..8]));
        let kept = self.file?.and_then(|mut file| {
            file.write_all(self.rest.into_text().as_bytes())?;
            Ok(file.persist(&path)?)
        });
        let what = if self.length > HEAD + REST {
            "The first 63 MB of the output and its end are"
        } else {
            "The whole output is"
        };
        Some(match kept {
            Ok(_) => format!(
                "[{what} in `{}`. Page through it with read_file (offset, limit), or search it with grep (path).]",
                path.display()
            ),
            Err(reason) => format!("[The whole output could not be kept in a file: {reason}.]"),
        })
    }
}

/// A new file, for which the oldest make room.
fn begin(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let about = |entry: fs::DirEntry| {
        let about = entry.metadata().ok()?;
        Some((about.modified().ok()?, about.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(about).collect();
    files.sort();
    let mut filled = LONGEST_KEPT as u64;
    for (_, length, path) in files.into_iter().rev() {
        filled += length;
        if filled > TOTAL {
            let _ = fs::remove_file(path);
        }
    }
    NamedTempFile::new_in(folder)
}
