//! The private folder, inside a worktree's git directory, that holds its runs and their lock.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{History, RunId, RunSpec, file};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::plan::TaskId;
use autobots_host::follow::FileFollower;

/// The folder that holds a worktree's runs, the name of the current one, and the lock on them.
#[derive(Debug, Clone)]
pub struct RunStore {
    dir: PathBuf,
}

/// The right to write a worktree's journal. It dies with its process.
#[derive(Clone)]
pub struct RunLock {
    _file: Arc<File>,
}

/// The folder of one run, which holds its journal and its other private files.
#[derive(Debug, Clone)]
pub struct RunFolder {
    dir: PathBuf,
}

impl RunStore {
    /// A worktree that the team made shares the store of the one where it was started.
    pub fn of(git_dir: &Path) -> Self {
        Self {
            dir: autobots_git::store_dir(git_dir),
        }
    }

    /// The conversations of `autobots agent` are apart from the team's runs, and have a lock of their own.
    pub fn of_agent(git_dir: &Path) -> Self {
        Self {
            dir: Self::of(git_dir).dir.join("agent"),
        }
    }

    /// A store in a folder of the caller's, for work that leaves no run behind.
    pub fn scratch(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
        }
    }

    /// The runs of every worktree of a repo, the newest first.
    pub fn all_runs(common_dir: &Path) -> Vec<RunFolder> {
        let linked = fs::read_dir(common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        let git_dirs = linked
            .map(|entry| entry.path())
            .chain([common_dir.to_owned()]);
        let mut runs = Vec::from_iter(git_dirs.flat_map(|git_dir| Self::of(&git_dir).runs()));
        runs.retain(|run| !run.is_half_made());
        // Ids tell the time only to the second.
        runs.sort_by_cached_key(|run| std::cmp::Reverse((run.began(), run.id())));
        runs.dedup_by_key(|run| run.id());
        runs
    }

    pub fn share_with(&self, git_dir: &Path) -> Result<()> {
        std::os::unix::fs::symlink(&self.dir, git_dir.join("autobots"))
            .or_could_not("link the new worktree to its run")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn open_log(&self) -> Result<File> {
        make_private(&self.dir)?;
        File::options()
            .create(true)
            .append(true)
            .open(self.dir.join("log"))
            .or_could_not("open the log")
    }

    /// Takes the lock, or gives `None` if a live team holds it.
    pub fn try_lock(&self) -> Result<Option<RunLock>> {
        make_private(&self.dir)?;
        let file = File::create(self.dir.join("lock")).or_could_not("open the run's lock")?;
        // `is_live` holds the lock for an instant, so one refusal proves nothing.
        for _ in 0..10 {
            match file.try_lock() {
                Ok(()) => {
                    return Ok(Some(RunLock {
                        _file: Arc::new(file),
                    }));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(error).or_could_not("lock the run"),
            }
        }
        Ok(None)
    }

    pub fn lock(&self) -> Result<RunLock> {
        // A child that a killed run had only just forked shares the lock until it starts its program.
        let taken = (0..5).find_map(|_| self.try_lock().transpose());
        taken.transpose()?.ok_or_else(|| {
            Error::input("a team is already running in this worktree")
                .hint("See what it is doing with `autobots team status`.")
        })
    }

    pub fn is_live(&self) -> bool {
        File::open(self.dir.join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn folder(&self, run: &RunId) -> RunFolder {
        RunFolder {
            dir: self.dir.join("runs").join(&run.0),
        }
    }

    /// Every run's folder, whole or not, the oldest first.
    pub fn runs(&self) -> Vec<RunFolder> {
        let entries = fs::read_dir(self.dir.join("runs"))
            .into_iter()
            .flatten()
            .flatten();
        let mut dirs: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|dir| dir.is_dir())
            .collect();
        dirs.sort();
        dirs.into_iter().map(|dir| RunFolder { dir }).collect()
    }

    pub fn current(&self) -> Option<RunFolder> {
        let run = fs::read_to_string(self.dir.join("current")).ok()?;
        Some(self.folder(&RunId(run.trim().to_owned()))).filter(|folder| folder.journal().exists())
    }

    pub fn require_current(&self) -> Result<RunFolder> {
        self.current().ok_or_else(|| {
            Error::input("no team has run in this worktree")
                .hint("Start one with `autobots team start \"GOAL\"`, or `autobots team start --plan FILE`.")
        })
    }

    pub(super) fn set_current(&self, _: &RunLock, run: &RunId) -> Result<()> {
        let draft = self.dir.join("current.new");
        fs::write(&draft, &run.0)
            .and_then(|()| File::open(&draft)?.sync_all())
            .and_then(|()| File::open(&self.folder(run).dir)?.sync_all())
            .and_then(|()| fs::rename(&draft, self.dir.join("current")))
            .and_then(|()| File::open(&self.dir)?.sync_all())
            .or_could_not("record the current run")
    }
}

impl RunFolder {
    /// Makes the folder, with the plan's bytes as they were when the run began.
    pub fn create(&self, plan: &[u8]) -> Result<()> {
        make_private(&self.conversations())?;
        fs::write(self.plan(), plan)
            .and_then(|()| File::open(self.plan())?.sync_all())
            .or_could_not("keep a copy of the plan")
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    pub fn id(&self) -> String {
        self.dir
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    }

    pub fn began(&self) -> Option<chrono::DateTime<chrono::Utc>> {
        let reader = file::JournalReader::at_first_line(&self.journal()).ok()?;
        Some(reader.history.lines()[0].record.at)
    }

    pub fn store(&self) -> RunStore {
        let dir = self.dir.ancestors().nth(2).unwrap_or(&self.dir).to_owned();
        RunStore { dir }
    }

    /// Whether its run was killed before the journal had one whole line.
    pub fn is_half_made(&self) -> bool {
        let mut follower = FileFollower::from_start(self.journal());
        follower
            .lines()
            .is_ok_and(|mut lines| lines.next().is_none())
    }

    /// Removes the folder of a run that never began, so that a failed start leaves nothing behind.
    pub fn remove_if_unbegun(&self) {
        if !self.journal().exists() {
            let _ = fs::remove_dir_all(&self.dir);
        }
    }

    /// What the run was asked to do, read from the journal's first line alone.
    pub fn run_spec(&self) -> Result<RunSpec> {
        Ok(file::JournalReader::at_first_line(&self.journal())?
            .history
            .run_spec)
    }

    pub fn history(&self) -> Result<History> {
        Ok(file::replay(&self.journal())?.0)
    }

    pub fn journal(&self) -> PathBuf {
        self.dir.join("journal.jsonl")
    }

    pub fn stream(&self) -> PathBuf {
        self.dir.join("stream.jsonl")
    }

    pub fn notices(&self) -> PathBuf {
        self.dir.join("notices.jsonl")
    }

    pub fn plan(&self) -> PathBuf {
        self.dir.join("plan")
    }

    pub fn screenshots(&self, task: &TaskId) -> PathBuf {
        self.dir.join("screenshots").join(task.file_name())
    }

    pub fn pictures(&self) -> PathBuf {
        self.path().join("pictures")
    }

    /// The files that the user attached.
    pub fn attachments(&self) -> PathBuf {
        self.dir.join("attachments")
    }

    pub fn conversations(&self) -> PathBuf {
        self.dir.join("conversations")
    }
}

fn make_private(dir: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .or_could_not(format!("create {}", dir.display()))
}
