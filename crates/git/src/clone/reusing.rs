//! Moves the folders that nothing has touched from a clone that is done with into the next, so that a large repo is
//! not written out again for each role.
//!
//! A folder is untouched if it is still where git put it, and nothing in it has a later time of change. No command can
//! set that time back.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use autobots_core::handoff::CommitId;

/// A clone's folders as git wrote them.
#[derive(Debug)]
pub struct Checkout {
    pub commit: CommitId,
    inodes: BTreeMap<PathBuf, u64>,
    /// By the disk's own clock.
    ready: (i64, i64),
    clocks: (SystemTime, Instant),
}

impl Checkout {
    /// `index` was written after all of the clone. `None` for a Rust project, since Cargo goes by the times of sources,
    /// and would take an old build for theirs.
    pub fn of(dir: &Path, commit: &CommitId, index: &Path) -> Option<Self> {
        let mut inodes = BTreeMap::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(dir.join(&folder)).ok()? {
                let entry = entry.ok()?;
                if entry.file_name() == "Cargo.toml" {
                    return None;
                } else if entry.file_type().ok()?.is_dir() && entry.file_name() != ".git" {
                    let path = folder.join(entry.file_name());
                    inodes.insert(path.clone(), entry.metadata().ok()?.ino());
                    folders.push(path);
                }
            }
        }
        Some(Self {
            commit: commit.clone(),
            inodes,
            ready: changed(&index.metadata().ok()?),
            clocks: (SystemTime::now(), Instant::now()),
        })
    }

    /// Nothing may be running in `from`. What cannot be moved is left for git to write.
    pub fn move_untouched(&self, from: &Path, to: &Path) {
        let steady = self.clocks.1.elapsed();
        let was_set_back = self
            .clocks
            .0
            .elapsed()
            .map_or(true, |wall| wall + Duration::from_millis(2) < steady);
        let mut untouched = Vec::new();
        if !was_set_back {
            self.look(from, Path::new(""), &mut untouched);
        }
        for folder in untouched {
            let place = to.join(&folder);
            if place
                .parent()
                .is_some_and(|it| fs::create_dir_all(it).is_ok())
            {
                fs::rename(from.join(&folder), place).ok();
            }
        }
    }

    /// Says whether all that `folder` holds is untouched, and notes the largest untouched folders in it.
    fn look(&self, root: &Path, folder: &Path, untouched: &mut Vec<PathBuf>) -> bool {
        let Ok(entries) = fs::read_dir(root.join(folder)) else {
            return false;
        };
        let mut is_whole = true;
        for entry in entries {
            let Ok((name, about)) = entry.and_then(|it| Ok((it.file_name(), it.metadata()?)))
            else {
                return false;
            };
            let mut is_same = changed(&about) < self.ready;
            if about.is_dir() {
                let (path, noted) = (folder.join(name), untouched.len());
                is_same &= self.inodes.get(&path) == Some(&about.ino())
                    && self.look(root, &path, untouched);
                if is_same {
                    untouched.truncate(noted);
                    untouched.push(path);
                }
            }
            is_whole &= is_same;
        }
        is_whole
    }
}

fn changed(about: &Metadata) -> (i64, i64) {
    (about.ctime(), about.ctime_nsec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_folders_that_are_as_git_left_them_move_however_a_change_is_disguised() {
        let top = tempfile::tempdir().unwrap();
        let sh = |script: &str| {
            let ran = std::process::Command::new("sh")
                .args(["-ec", script])
                .current_dir(&top)
                .output()
                .unwrap();
            assert!(ran.status.success(), "{ran:?}");
            String::from_utf8(ran.stdout).unwrap()
        };
        sh("for d in same/deep edited edited/same added linked hidden a/sub b/sub; do mkdir -p old/$d; echo 1 >old/$d/f; done
            sleep 0.05; touch index");
        let at = |name| top.path().join(name);
        let checkout = || Checkout::of(&at("old"), &CommitId::new("a"), &at("index"));
        let taken = checkout().unwrap();
        sh("cd old; echo 2 >edited/f; touch -r same/deep/f edited/f; touch added/g; touch -r same added; ln linked/f other
            chmod 700 hidden; mv a c; mv b a; mv c b; touch Cargo.toml");
        taken.move_untouched(&at("old"), &at("new"));
        assert_eq!(
            sh("find new -type f | sort"),
            "new/edited/same/f\nnew/same/deep/f\n"
        );
        assert!(checkout().is_none());
    }
}
