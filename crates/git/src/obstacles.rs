//! Finds the user's own files that stand where a commit's files must go.
//!
//! Git deletes an ignored file, or a whole ignored folder, to make room, and says nothing.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Repo;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;

const ABSENT: &str = "000000";
const SUBMODULE: &str = "160000";

/// A device and an inode. Names cannot be compared, since a disk may ignore their case and Unicode form.
type FileId = (u64, u64);

impl Repo {
    /// What git does not track, and would delete or overwrite to move this checkout between two commits.
    pub(super) async fn obstacles(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        let list = ["diff-tree", "-r", "-z", from.as_str(), to.as_str()];
        let fields = self.git().args(list).fields().await?;
        let mut tracked = BTreeSet::new();
        let mut written = Vec::new();
        for [about, path] in fields.as_chunks().0 {
            let about = String::from_utf8_lossy(about);
            let mut modes = about.trim_start_matches(':').split(' ');
            let path = Path::new(OsStr::from_bytes(path));
            if !matches!(modes.next(), Some(ABSENT | SUBMODULE))
                && let Some((found, file)) = occupant(&self.root, path)
                && found == path
            {
                tracked.insert(id(&file));
            }
            if let Some(mode) = modes.next().filter(|mode| *mode != ABSENT) {
                written.push((path, mode == SUBMODULE));
            }
        }
        let mut obstacles = BTreeSet::new();
        for (path, is_submodule) in written {
            let Some((found, file)) = occupant(&self.root, path) else {
                continue;
            };
            let stays = is_submodule && file.is_dir();
            if !stays && holds_untracked(&self.root.join(&found), &tracked) {
                let slash = if file.is_dir() { "/" } else { "" };
                obstacles.insert(format!("{}{slash}", found.display()));
            }
        }
        Ok(obstacles.into_iter().collect())
    }
}

/// What is at `path`, or the file or link that stands where one of its folders should.
pub(super) fn occupant(root: &Path, path: &Path) -> Option<(PathBuf, Metadata)> {
    let mut found = PathBuf::new();
    for part in path {
        found.push(part);
        let file = root.join(&found).symlink_metadata().ok()?;
        if !file.is_dir() || found == path {
            return Some((found, file));
        }
    }
    None
}

/// What cannot be read counts as the user's.
fn holds_untracked(path: &Path, tracked: &BTreeSet<FileId>) -> bool {
    match path.symlink_metadata() {
        Ok(file) if file.is_dir() => !fs::read_dir(path).is_ok_and(|mut entries| {
            entries.all(|entry| entry.is_ok_and(|entry| !holds_untracked(&entry.path(), tracked)))
        }),
        Ok(file) => !tracked.contains(&id(&file)),
        Err(_) => true,
    }
}

fn id(file: &Metadata) -> FileId {
    (file.dev(), file.ino())
}
