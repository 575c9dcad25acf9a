//! The one clean-up at the end of a run, and `team gc`, which removes what old runs left.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::failpoint;
use super::placing::{NewWorktree, worktree_of};
use crate::config::Folders;
use crate::error::{Context, Result};
use crate::journal::{History, Store};
use crate::repo::{Clones, Repo, discard, is_gone};
use crate::review::{Status, TaskState};
use crate::verify::Cache;

const CLEAN_UP: Duration = Duration::from_secs(30);
/// A sandbox's folder is unlocked for a moment after it is made.
const SETTLED: Duration = Duration::from_secs(60);

/// Lets a landing finish, then removes the clones. Gives a warning if that fails or takes too long.
pub async fn after_run(repo: &Repo, clones: &Clones) -> Option<String> {
    let work = async {
        repo.git_is_quiet().await;
        tokio::task::spawn_blocking(|| failpoint::pass("clean-up"))
            .await
            .or_could_not("clean up")?;
        clones.remove_all().await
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// In a dry run, it would be.
    Removed,
    Kept,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Leftover {
    pub fate: Fate,
    pub kind: &'static str,
    /// A path or a ref.
    pub name: String,
    pub why: String,
}

struct Sweep<'a> {
    repo: &'a Repo,
    store: Store,
    dry_run: bool,
    found: Vec<Leftover>,
}

pub async fn collect(repo: &Repo, folders: &Folders, dry_run: bool) -> Result<Vec<Leftover>> {
    let store = Store::of(&repo.git_dir);
    // No team can start while this is held.
    let lock = match store.dir().exists() {
        true => Some(store.try_lock()?),
        false => None,
    };
    let mut sweep = Sweep {
        repo,
        store,
        dry_run,
        found: Vec::new(),
    };
    let cache = Cache::for_team(folders, repo);
    if let Some(None) = lock {
        let name = repo.root.display().to_string();
        sweep.keep(
            "run",
            name,
            "a team is running here, so nothing of this worktree's is touched",
        );
    } else {
        sweep.after_kills().await?;
        sweep.own_cache(&cache).await;
        sweep.runs().await?;
    }
    drop(lock);
    sweep.other_caches(&folders.cache, &cache.dir).await;
    sweep.sandboxes(&folders.cache.join("sandboxes")).await;
    Ok(sweep.found)
}

impl Sweep<'_> {
    fn keep(&mut self, kind: &'static str, name: String, why: &str) {
        self.found.push(Leftover {
            fate: Fate::Kept,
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
            Ok(()) => (Fate::Removed, why.into()),
            Err(error) => (Fate::Failed, error.message),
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
        let (repo, store) = (self.repo, self.store.clone());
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

    async fn own_cache(&mut self, cache: &Cache) {
        let in_use = Cache::in_use(&cache.dir);
        for dir in folders_in(&cache.dir) {
            let (kind, is_used, why) = match dir == cache.built() {
                true => (
                    "build_cache",
                    !in_use.is_empty(),
                    "the next run makes it again",
                ),
                false => (
                    "clones",
                    in_use.contains(&dir),
                    "the run that made them has ended",
                ),
            };
            match is_used {
                true => self.keep(kind, shown(&dir), "`autobots verify` is using it"),
                false => self.remove_folder(kind, dir, why).await,
            }
        }
    }

    async fn other_caches(&mut self, all: &Path, own: &Path) {
        for dir in folders_in(all).into_iter().filter(|dir| dir != own) {
            let Some(owner) = Cache::owner_of(&dir) else {
                continue;
            };
            if is_gone(&owner) && !Store::of(&owner).is_live() && Cache::in_use(&dir).is_empty() {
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
            // Its home is made only once it is locked.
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
            let (id, name) = (&state.task.id, run.charter.work_ref(&state.task.id));
            if repo.kept(&name)?.is_none() {
                continue;
            }
            let is_built = |other: &TaskState| {
                other.task.title == state.task.title
                    && other.status() == Status::Accepted
                    && other.commit.is_some()
            };
            let mut same_plan = later
                .iter()
                .filter(|other| other.charter.place.source == run.charter.place.source);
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
        let (charter, own) = (&run.charter, worktree_of(self.repo, &run.charter));
        if charter.worktree == charter.checkout || !own.root.exists() {
            return Ok(());
        }
        let reason = match () {
            () if !run.run.is_finished() => Some("its run is not finished"),
            () if later.iter().any(|other| other.charter.checkout == own.root) => {
                Some("a later run was started in it")
            }
            () => own.reason_to_keep(&charter.branch).await?,
        };
        match reason {
            Some(why) => self.keep("worktree", shown(&own.root), why),
            None => {
                let why = format!(
                    "its run is finished, and the work is on the branch {}",
                    charter.branch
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

/// Links are passed over.
fn folders_in(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    let mut folders: Vec<_> = folders.map(|entry| entry.path()).collect();
    folders.sort();
    folders
}
