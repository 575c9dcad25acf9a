//! Tells which of a clone's files and folders a command has read, by their times of last access.
//!
//! That needs no tracing, so it works alike in every sandbox and language. On a disk that keeps no such times,
//! nothing seems to be read.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;

use autobots_core::packages::join;

/// In a larger clone, to look would cost more than most checks.
const MOST_ENTRIES: usize = 20_000;
const UNWATCHED: [&str; 4] = [".git", "node_modules", ".venv", ".pytest_cache"];

/// What a folder holds, less its dependencies, and how much of it was read since the last look.
#[derive(Debug, Default)]
pub struct FolderReads {
    pub files: BTreeSet<String>,
    /// A file that was made since counts as read.
    pub read: BTreeSet<String>,
    /// The folders whose names were listed.
    pub listed: BTreeSet<String>,
}

impl FolderReads {
    /// Also marks everything as unread. `None` if the folder cannot be watched.
    pub fn take(root: &Path) -> Option<Self> {
        let mut reads = Self::default();
        let mut folders = vec![String::new()];
        let mut room = MOST_ENTRIES;
        while let Some(folder) = folders.pop() {
            let place = root.join(&folder);
            let was_listed = place.symlink_metadata().ok()?.atime() != 0;
            for entry in fs::read_dir(&place).ok()? {
                room = room.checked_sub(1)?;
                let entry = entry.ok()?;
                let name = entry.file_name().into_string().ok()?;
                let about = entry.metadata().ok()?;
                let path = join(&folder, &name);
                if !about.is_dir() {
                    if about.atime() != 0 {
                        mark_unread(&entry.path())?;
                        reads.read.insert(path.clone());
                    }
                    reads.files.insert(path);
                } else if !UNWATCHED.contains(&name.as_str()) {
                    folders.push(path);
                }
            }
            mark_unread(&place)?;
            reads.listed.extend(was_listed.then_some(folder));
        }
        Some(reads)
    }
}

/// Linux and macOS note an access only while the last one is older than the last change.
fn mark_unread(path: &Path) -> Option<()> {
    let (never, kept) = (TimeSpec::new(0, 0), TimeSpec::UTIME_OMIT);
    utimensat(
        AT_FDCWD,
        path,
        &never,
        &kept,
        UtimensatFlags::NoFollowSymlink,
    )
    .ok()
}
