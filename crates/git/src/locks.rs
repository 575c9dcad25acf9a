//! Cleans up after a killed run: waits for its git processes, and removes the lock files that are provably its own.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::folders::{commands_in, entries};
use super::git::Git;
use super::{Repo, index};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;

/// How long a git of the user's is waited for.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);
/// A lock file counts as Autobots' own only if git made it within this time of the `Note` that announced it.
const PROMPTLY: Duration = Duration::from_secs(10);
/// A live git lets go of a ref well within this.
const STILL: Duration = Duration::from_secs(1);
const NOTE: &str = "errand-";
/// Git commands that people and editors leave running, and that lock no ref.
const READERS: [&str; 7] = [
    "blame",
    "cat-file",
    "diff",
    "fsmonitor--daemon",
    "grep",
    "log",
    "show",
];

/// A file on which each of the team's git processes has a shared lock for as long as it lives.
/// It is not the run's own lock, which dies with Autobots.
#[derive(Debug, Clone)]
pub struct GitProcessLock {
    git_dir: PathBuf,
}

impl GitProcessLock {
    pub(super) fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    fn path(&self) -> PathBuf {
        self.git_dir.join("autobots/leash")
    }

    /// Takes a shared lock, which lasts as long as the file is open. `None` where no team has run.
    pub(super) fn hold(&self) -> Option<File> {
        File::open(self.path())
            .ok()
            .filter(|file| file.lock_shared().is_ok())
    }
}

/// Says which locks a git is about to take. It is there only while that git runs, or after a kill.
#[derive(Serialize, Deserialize)]
struct Note {
    v: u32,
    locks: Vec<PathBuf>,
    /// What git writes into the lock of the ref that it moves.
    value: Option<CommitId>,
}

impl Repo {
    pub(super) fn process_lock(&self) -> GitProcessLock {
        GitProcessLock {
            git_dir: self.git_dir.clone(),
        }
    }

    /// Autobots' folder in the git directory. In a worktree that the team made, it links to that of the first worktree.
    fn private(&self) -> PathBuf {
        self.git_dir.join("autobots")
    }

    /// Returns once no git that the team started here is running, and no branch is being advanced.
    pub async fn git_is_quiet(&self) {
        let Ok(file) = File::options()
            .append(true)
            .create(true)
            .open(self.process_lock().path())
        else {
            return;
        };
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let _ = file.unlock();
    }

    /// Runs a git that locks the ref `name`, to give it `value` or to delete it.
    pub(super) async fn update_ref(
        &self,
        git: Git,
        name: &str,
        value: Option<&CommitId>,
    ) -> Result<()> {
        if !self.private().is_dir() {
            return git.run().await;
        }
        let other = match value {
            // Git also locks HEAD, to write its log, if HEAD points to the ref.
            Some(_) => self.git_dir.join("HEAD.lock"),
            None => self.common_dir.join("packed-refs.lock"),
        };
        let locks = if self.has_reftable() {
            [&self.common_dir, &self.git_dir].map(|dir| dir.join("reftable/tables.list.lock"))
        } else {
            [self.common_dir.join(format!("{name}.lock")), other]
        };
        let note = Note {
            v: 1,
            locks: locks.into(),
            value: value.cloned(),
        };
        let write = || -> std::io::Result<_> {
            let mut file = tempfile::Builder::new()
                .prefix(NOTE)
                .tempfile_in(self.private())?;
            file.write_all(&serde_json::to_vec(&note)?)?;
            file.as_file().sync_data()?;
            Ok(file)
        };
        let _note = write().or_could_not(format!("write to {}", self.private().display()))?;
        git.run().await
    }

    /// A git command that waits its turn for a locked ref, which git by itself does for only an instant.
    pub(super) fn git_patiently(&self) -> Git {
        let millis = PATIENCE.as_millis();
        // Refs outlive a worktree that is deleted under a live run.
        let git = if self.root.is_dir() && self.git_dir.is_dir() {
            self.git()
        } else {
            Git::within(&self.common_dir).env("GIT_DIR", &self.common_dir)
        };
        git.setting(&format!("core.filesRefLockTimeout={millis}"))
            .setting(&format!("reftable.lockTimeout={millis}"))
            .setting(&format!("core.packedRefsTimeout={millis}"))
    }

    /// The lock files that a killed run left. Call it only when no team is running here.
    pub async fn stale_locks(&self) -> Result<Vec<PathBuf>> {
        tokio::time::timeout(Duration::from_secs(60), self.git_is_quiet())
            .await
            .map_err(|_| {
                Error::environment("a git process of the last run is still at work in this repo")
                    .hint("Wait for it to end, then try again.")
            })?;
        let look = || -> Vec<_> { self.notes().flat_map(|note| left_by(&note)).collect() };
        let mut locks = look();
        if !locks.is_empty() {
            let began = Instant::now();
            tokio::time::sleep(STILL).await;
            while self.has_live_git() && !look().is_empty() {
                if began.elapsed() > PATIENCE {
                    return Err(Error::environment(format!(
                        "a git command of yours is running, so {} may be its lock or the last run's",
                        locks[0].0.display()
                    ))
                    .hint("Let that command end, then try again."));
                }
                tokio::time::sleep(STILL / 10).await;
            }
            let still = look();
            locks.retain(|lock| still.contains(lock));
        }
        let private = self.private().canonicalize().ok();
        let indexes = self
            .git_dirs()
            .filter(|dir| dir.join("autobots").canonicalize().ok() == private)
            .flat_map(|dir| index::own_locks(&dir));
        Ok(locks
            .into_iter()
            .map(|(path, _)| path)
            .chain(indexes)
            .collect())
    }

    /// Removes the stale locks, and names them.
    pub async fn unlock(&self) -> Result<Vec<PathBuf>> {
        let mut locks = self.stale_locks().await?;
        locks.sort();
        locks.dedup();
        for path in locks.iter().cloned().chain(self.notes()) {
            fs::remove_file(&path).or_could_not(format!("remove {}", path.display()))?;
        }
        Ok(locks)
    }

    fn notes(&self) -> impl Iterator<Item = PathBuf> + use<> {
        entries(&self.private()).filter(|path| {
            path.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(NOTE.as_bytes()))
        })
    }

    fn has_live_git(&self) -> bool {
        let roots = self.git_dirs().map(|dir| super::worktrees::root_of(&dir));
        roots
            .chain([self.root.clone()])
            .flat_map(|root| commands_in(&root))
            .any(|words| {
                words
                    .first()
                    .is_some_and(|program| Path::new(program).ends_with("git"))
                    && !words.iter().any(|word| READERS.contains(&word.as_str()))
            })
    }
}

/// The lock files that the note at `path` accounts for, each with its time. If one holds a commit other than
/// the note's, they all belong to another git.
fn left_by(path: &Path) -> Vec<(PathBuf, SystemTime)> {
    let time = |path: &Path| path.metadata().and_then(|about| about.modified()).ok();
    let note = fs::read(path)
        .ok()
        .and_then(|bytes| serde_json::from_slice::<Note>(&bytes).ok());
    let (Some(note), Some(noted)) = (note, time(path)) else {
        return Vec::new();
    };
    let value = note.value.as_ref().map_or("", CommitId::as_str);
    let is_foreign =
        |lock| fs::read_to_string(lock).is_ok_and(|text| !value.starts_with(text.trim()));
    if note.locks.iter().any(is_foreign) {
        return Vec::new();
    }
    let timed = note
        .locks
        .into_iter()
        .filter_map(|lock| Some((lock.clone(), time(&lock)?)));
    timed
        .filter(|(_, made)| {
            made.duration_since(noted)
                .is_ok_and(|later| later < PROMPTLY)
        })
        .collect()
}
