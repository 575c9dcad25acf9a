//! Holds a checkout's index for as long as its branch is being advanced, and replaces it in one step.
//!
//! Autobots takes `index.lock` itself and signs it, so a stale one can be told from the user's. Git works on a
//! draft. That draft is there for exactly as long as the files may lag behind the branch.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Repo;
use super::clone::copy_index;
use super::git::Git;
use super::locks::PATIENCE;
use autobots_core::error::{Error, ErrorContext, Result};

const SIGNATURE: &[u8] =
    b"Autobots is updating this checkout. If it was killed, run `autobots team resume`.\n";
const DRAFT: &str = "autobots-index";
/// The draft index of a dry run. No file lags behind the branch in a dry run, so this draft goes when the lock does.
const TRIAL: &str = "autobots-index-trial";

/// The lock on a checkout's index, under which git works on a draft of the index.
pub struct HeldIndex<'a> {
    repo: &'a Repo,
    draft: &'static str,
}

impl Repo {
    pub(super) async fn hold_index(&self) -> Result<HeldIndex<'_>> {
        let lock = self.git_dir.join("index.lock");
        let began = Instant::now();
        let signed = || -> io::Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.git_dir.join("autobots"))?;
            file.write_all(SIGNATURE)?;
            file.as_file().sync_data()?;
            file.persist_noclobber(&lock)
                .map(drop)
                .map_err(|refusal| refusal.error)
        };
        loop {
            match signed() {
                Ok(()) => {
                    return Ok(HeldIndex {
                        repo: self,
                        draft: DRAFT,
                    });
                }
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(error).or_could_not(format!("create {}", lock.display()));
                }
                Err(_) if began.elapsed() < PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(50)).await
                }
                Err(_) => {
                    return Err(Error::busy(format!(
                        "another git command is using this checkout, and holds {}",
                        lock.display()
                    ))
                    .hint("Let it end. If no git is running, delete that file."));
                }
            }
        }
    }

    /// Whether an advance of the branch began in this checkout, and has not ended.
    pub(super) fn has_draft(&self) -> bool {
        self.git_dir.join(DRAFT).exists()
    }

    pub(super) fn drop_draft(&self) {
        let _ = fs::remove_file(self.git_dir.join(DRAFT));
    }
}

impl HeldIndex<'_> {
    /// The same lock, for a dry run, which a kill must not leave looking like an interrupted advance.
    pub fn for_trial(mut self) -> Self {
        self.draft = TRIAL;
        self
    }

    fn paths(&self) -> (PathBuf, PathBuf) {
        (
            self.repo.git_dir.join("index"),
            self.repo.git_dir.join(self.draft),
        )
    }

    /// Starts the draft from the index as it is now.
    pub async fn draft(&self) -> Result<()> {
        let (index, draft) = self.paths();
        if !index.exists() {
            self.git()
                .await
                .args(["read-tree", "--empty"])
                .run()
                .await?;
        } else {
            copy_index(&index, &draft).or_could_not(format!("write {}", draft.display()))?;
        }
        self.git()
            .await
            .args(["update-index", "-q", "--ignore-submodules", "--refresh"])
            .run()
            .await
    }

    pub async fn git(&self) -> Git {
        self.repo
            .git_unfiltered()
            .await
            .env("GIT_INDEX_FILE", self.paths().1)
    }

    pub fn publish(self) -> Result<()> {
        let (index, draft) = self.paths();
        fs::File::open(&draft)
            .and_then(|file| file.sync_data())
            .and_then(|()| fs::rename(&draft, &index))
            .or_could_not(format!("replace {}", index.display()))
    }
}

impl Drop for HeldIndex<'_> {
    fn drop(&mut self) {
        for lock in own_locks(&self.repo.git_dir) {
            let _ = fs::remove_file(lock);
        }
    }
}

pub(super) fn own_locks(git_dir: &Path) -> Vec<PathBuf> {
    let signed = |lock: &PathBuf| fs::read(lock).is_ok_and(|bytes| bytes == SIGNATURE);
    [
        format!("{DRAFT}.lock"),
        format!("{TRIAL}.lock"),
        TRIAL.into(),
    ]
    .into_iter()
    .map(|name| git_dir.join(name))
    .filter(|path| path.exists())
    .chain(Some(git_dir.join("index.lock")).filter(signed))
    .collect()
}
