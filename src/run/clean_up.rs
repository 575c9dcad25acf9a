//! The one clean-up at the end of a run, and `team gc`, which removes what old runs left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::cache_bound;
use serde::Serialize;

use super::worktree::{NewWorktree, worktree_of};
use crate::failpoint;
use autobots_config::UserFolders;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::review::{TaskState, TaskStatus};
use autobots_git::{Clones, Repo, discard, is_gone};
use autobots_journal::{History, RunStore};
use autobots_verify::CloneCache;

const CLEAN_UP: Duration = Duration::from_secs(30);
/// The age at which a sandbox's folder must have been locked. A newer one may be unlocked only
/// because it was just made.
const SETTLED: Duration = Duration::from_secs(60);

/// Lets git finish any commit in progress, removes the clones, and trims what the run that `began` then leaves
/// on the disk. Gives a warning if that fails or takes too long.
pub async fn after_run(repo: &Repo, clones: &Clones, began: SystemTime) -> Option<String> {
    let work = async {
        repo.git_is_quiet().await;
        tokio::task::spawn_blocking(|| failpoint::pass("clean-up"))
            .await
            .or_could_not("clean up")?;
        clones.remove_all().await?;
        repo.pack_objects_since(began).await?;
        cache_bound::enforce(clones.dir().parent().unwrap_or(clones.dir()), began).await
    };
    let why = match tokio::time::timeout(CLEAN_UP, work).await {
        Ok(Ok(())) => return None,
        Ok(Err(error)) => error.message,
        Err(_) => format!("it took more than {} seconds", CLEAN_UP.as_secs()),
    };
    Some(format!(
        "The clean-up did not finish: {why}. The result stands, and `autobots team gc` removes what is left."
    ))
}

/// What `team gc` did with one leftover.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftoverFate {
    /// The leftover was removed or, in a dry run, would be.
    Removed,
    Kept,
    Failed,
}

/// One thing that an old run left, such as a clone, a lock or a worktree, with what `team gc` did and why.
#[derive(Debug, Serialize)]
pub struct Leftover {
    pub fate: LeftoverFate,
    pub kind: &'static str,
    /// A path or a ref.
    pub name: String,
    pub why: String,
}

struct Sweep<'a> {
    repo: &'a Repo,
    store: RunStore,
    dry_run: bool,
    found: Vec<Leftover>,
}

pub async fn collect(repo: &Repo, folders: &UserFolders, dry_run: bool) -> Result<Vec<Leftover>> {
    let store = RunStore::of(&repo.git_dir);
    // No team can start while this is held.
    let lock = if store.dir().exists() {
        Some(store.try_lock()?)
    } else {
        None
    };
    let mut sweep = Sweep {
        repo,
        store,
        dry_run,
        found: Vec::new(),
    };
    let folders = folders.with_each_cache();
    if let Some(None) = lock {
        let name = repo.root.display().to_string();
        sweep.keep(
            "run",
            name,
            "a team is running here, so nothing of this worktree's is touched",
        );
    } else {
        sweep.after_kills().await?;
        for folders in &folders {
            sweep.own_cache(&CloneCache::for_team(folders, repo)).await;
        }
        sweep.runs().await?;
    }
    drop(lock);
    for folders in &folders {
        sweep
            .other_caches(&folders.cache, &CloneCache::for_team(folders, repo).dir)
            .await;
        sweep.sandboxes(&folders.cache.join("sandboxes")).await;
    }
    Ok(sweep.found)
}

impl Sweep<'_> {
    fn keep(&mut self, kind: &'static str, name: String, why: &str) {
        self.found.push(Leftover {
            fate: LeftoverFate::Kept,
            kind,
            name,
            why: why.into(),
        });
    }

    async fn remove(
        &mut self,
        kind: &'static str,
        name: String,
        why: &str,
        how: impl Future<Output = Result<()>>,
    ) {
        let (fate, why) = match if self.dry_run { Ok(()) } else { how.await } {
            Ok(()) => (LeftoverFate::Removed, why.into()),
            Err(error) => (LeftoverFate::Failed, error.message),
        };
        self.found.push(Leftover {
            fate,
            kind,
            name,
            why,
        });
    }

    async fn remove_folder(&mut self, kind: &'static str, dir: PathBuf, why: &str) {
        self.remove(kind, shown(&dir), why, discard(dir)).await;
    }

    async fn after_kills(&mut self) -> Result<()> {
        let repo = self.repo;
        let store = self.store.clone();
        let locks = if self.dry_run {
            repo.stale_locks().await?
        } else {
            repo.unlock().await?
        };
        for lock in locks {
            self.remove("lock", shown(&lock), "a killed run left it", async {
                Ok(())
            })
            .await;
        }
        if let Some(worktree) = NewWorktree::abandoned(repo, &store).await? {
            let undo = worktree.undo(repo, &store);
            self.remove(
                "worktree",
                shown(&worktree.dir),
                "its run never began",
                undo,
            )
            .await;
        }
        Ok(())
    }

    async fn own_cache(&mut self, cache: &CloneCache) {
        let in_use = CloneCache::in_use(&cache.dir);
        for dir in folders_in(&cache.dir) {
            let (kind, is_used, why) = if dir == cache.built() {
                (
                    "build_cache",
                    !in_use.is_empty(),
                    "the next run makes it again",
                )
            } else {
                (
                    "clones",
                    in_use.contains(&dir),
                    "the run that made them has ended",
                )
            };
            if is_used {
                self.keep(kind, shown(&dir), "`autobots verify` is using it")
            } else {
                self.remove_folder(kind, dir, why).await
            }
        }
    }

    async fn other_caches(&mut self, all: &Path, own: &Path) {
        for dir in folders_in(all).into_iter().filter(|dir| dir != own) {
            let Some(owner) = CloneCache::owner_of(&dir) else {
                continue;
            };
            if is_gone(&owner) && cache_bound::is_idle(&dir, &owner) {
                let why = format!("its worktree, of {}, no longer exists", owner.display());
                self.remove_folder("cache", dir, &why).await;
            }
        }
    }

    async fn sandboxes(&mut self, parent: &Path) {
        for dir in folders_in(parent) {
            let age = dir
                .metadata()
                .and_then(|about| about.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            // A sandbox makes its `home` only after it has locked its folder.
            let was_locked = dir.join("home").exists() || age.is_some_and(|age| age > SETTLED);
            if was_locked && File::open(&dir).is_ok_and(|folder| folder.try_lock().is_ok()) {
                self.remove_folder("scratch", dir, "its sandbox has ended")
                    .await;
            }
        }
    }

    async fn runs(&mut self) -> Result<()> {
        let mut runs = Vec::new();
        for folder in self.store.runs() {
            match folder.history() {
                Ok(history) => runs.push(history),
                Err(_) if folder.is_half_made() => {
                    self.remove_folder("run", folder.path().into(), "it never began")
                        .await
                }
                Err(error) => self.keep("run", shown(folder.path()), &error.message),
            }
        }
        runs.sort_by_key(|run| run.lines().first().map(|line| line.record.at));
        for (at, run) in runs.iter().enumerate() {
            self.kept_work(run, &runs[at + 1..]).await?;
            self.worktree(run, &runs[at + 1..]).await?;
        }
        Ok(())
    }

    async fn kept_work(&mut self, run: &History, later: &[History]) -> Result<()> {
        let repo = self.repo;
        for state in run.run.everything() {
            let id = &state.task.id;
            let name = run.run_spec.work_ref(&state.task.id);
            if repo.kept(&name)?.is_none() {
                continue;
            }
            let is_built = |other: &TaskState| {
                other.task.title == state.task.title
                    && other.status() == TaskStatus::Accepted
                    && other.commit.is_some()
            };
            let mut same_plan = later
                .iter()
                .filter(|other| other.run_spec.place.source == run.run_spec.place.source);
            if is_built(state) || same_plan.any(|other| other.run.get(id).is_some_and(is_built)) {
                let why = format!("task {id} has since been accepted");
                self.remove("ref", name.clone(), &why, repo.keep(&name, None))
                    .await;
            } else {
                let why = format!(
                    "it holds the work on task {id}, which is {}",
                    state.status()
                );
                self.keep("ref", name, &why);
            }
        }
        Ok(())
    }

    async fn worktree(&mut self, run: &History, later: &[History]) -> Result<()> {
        let run_spec = &run.run_spec;
        let own = worktree_of(self.repo, &run.run_spec);
        if run_spec.worktree == run_spec.checkout || !own.root.exists() {
            return Ok(());
        }
        let reason = match () {
            () if !run.run.is_finished() => Some("its run is not finished"),
            () if later
                .iter()
                .any(|other| other.run_spec.checkout == own.root) =>
            {
                Some("a later run was started in it")
            }
            () => own.reason_to_keep(&run_spec.branch).await?,
        };
        match reason {
            Some(why) => self.keep("worktree", shown(&own.root), why),
            None => {
                let why = format!(
                    "its run is finished, and the work is on the branch {}",
                    run_spec.branch
                );
                self.remove("worktree", shown(&own.root), &why, own.remove_worktree())
                    .await;
            }
        }
        Ok(())
    }
}

fn shown(path: &Path) -> String {
    path.display().to_string()
}

/// The folders directly in `dir`, sorted. Symbolic links are passed over.
pub(super) fn folders_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders: Vec<_> = folders.map(|entry| entry.path()).collect();
    folders.sort();
    folders
}
