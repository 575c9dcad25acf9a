//! Decides where a new run works: which commit it starts from, which branch it moves, where its plan lives.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::first_commit;
use crate::failpoint;

use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_core::places::DOCS;
use autobots_core::places::PlanPlace;
use autobots_core::text::{counted, listed};
use autobots_git::Repo;
use autobots_host::disk_space;
use autobots_journal::{RunId, RunSpec, RunStore};
use autobots_verify::Verifier;

/// The facts about the user's checkout that decide where a new run works, gathered before anything is changed.
pub struct WorktreeChoice {
    pub start: CommitId,
    pub plan: PlanPlace,
    /// The user's uncommitted work, other than the plan and the settings, which the team will not see.
    unseen: Vec<String>,
    unborn: bool,
}

impl WorktreeChoice {
    /// Looks at the checkout, and changes nothing that the user can see. `source` and `config` are canonical paths.
    pub async fn survey(
        verifier: &Verifier,
        run: &RunId,
        source: &Path,
        config: Option<&Path>,
    ) -> Result<Self> {
        let repo = &verifier.repo;
        let head = repo.head().await;
        let start = match head.clone() {
            Some(head) => head,
            None => {
                let empty = verifier.trees.empty().await?;
                first_commit::root(verifier, &empty, &[format!("Autobots-Run: {run}")]).await?
            }
        };
        let relative = |path: &Path| Some(path.strip_prefix(&repo.root).ok()?.to_str()?.to_owned());
        let in_repo = relative(source);
        let config = config.and_then(relative);
        let mut unseen = repo.uncommitted().await?;
        let is_private = match &in_repo {
            // A plan that git neither tracks nor lists as untracked is one that it ignores.
            Some(path) => !unseen.contains(path) && repo.file(&start, path)?.is_none(),
            None => source != Path::new(""),
        };
        let on_branch = match &in_repo {
            _ if is_private => DOCS.into(),
            Some(path) if !unseen.contains(path) => path.clone(),
            _ => format!(
                "{DOCS}/plans/{run}-{}",
                source.file_name().unwrap_or_default().to_string_lossy()
            ),
        };
        let is_setting = |path: &str| {
            [
                autobots_core::places::SHARED_FILE,
                autobots_core::places::LOCAL_FILE,
            ]
            .contains(&path)
                || path.starts_with(".autobots/")
        };
        unseen.retain(|path| {
            Some(path) != in_repo.as_ref() && Some(path) != config.as_ref() && !is_setting(path)
        });
        Ok(Self {
            start,
            plan: PlanPlace {
                source: source.to_owned(),
                in_repo,
                on_branch,
                is_private,
            },
            unseen,
            unborn: head.is_none(),
        })
    }

    pub fn unseen_warning(&self) -> Option<String> {
        let more = self.unseen.len().saturating_sub(20);
        let more = if more > 0 {
            format!(", and {}", counted(more, "more file"))
        } else {
            String::new()
        };
        (!self.unseen.is_empty()).then(|| {
            format!(
                "The team will not see your uncommitted work, and will leave it alone: {}{more}.",
                listed(self.unseen.iter().take(20))
            )
        })
    }

    /// The team's worktree and branch, and why it made its own, if it did.
    pub async fn settle(
        &self,
        repo: &Repo,
        store: &RunStore,
        folders: &UserFolders,
        run: &RunId,
        asked: bool,
    ) -> Result<(Repo, String, Option<&'static str>)> {
        let why = match repo.branch().await {
            _ if asked => "You asked for a separate worktree",
            None => "You are not on a branch",
            Some(branch) if repo.is_default_branch(&branch).await => {
                "You are on the default branch"
            }
            Some(_) if !self.unseen.is_empty() || repo.is_busy() => "You have uncommitted work",
            Some(branch) => {
                if self.unborn {
                    repo.found_branch(&branch, &self.start).await?;
                }
                return Ok((repo.clone(), branch, None));
            }
        };
        let name = repo.root.file_name().unwrap_or_default().to_string_lossy();
        let dir: PathBuf = folders.data.join("worktrees").join(format!("{name}-{run}"));
        // Git cannot have a branch `autobots` and a branch `autobots/x` at once.
        let branch = format!(
            "autobots{}{run}",
            if repo.tip("autobots")?.is_some() {
                "-"
            } else {
                "/"
            }
        );
        let note = NewWorktree {
            v: 1,
            run: run.clone(),
            dir: dir.clone(),
            branch: branch.clone(),
            start: self.start.clone(),
        };
        note.write(store)?;
        let own = repo.add_worktree(&dir, &branch, &self.start).await?;
        store.share_with(&own.git_dir)?;
        failpoint::pass("worktree-made");
        Ok((own, branch, Some(why)))
    }
}

/// A note of the worktree that is about to be made, in case its run never begins.
#[derive(Serialize, Deserialize)]
pub struct NewWorktree {
    v: u32,
    run: RunId,
    pub dir: PathBuf,
    branch: String,
    start: CommitId,
}

impl NewWorktree {
    fn path(store: &RunStore) -> PathBuf {
        store.dir().join("new-worktree")
    }

    fn write(&self, store: &RunStore) -> Result<()> {
        let bytes = serde_json::to_vec(self).or_could_not("note the new worktree")?;
        fs::write(Self::path(store), bytes).or_could_not("note the new worktree")
    }

    /// The worktree of a run that was killed before it began, unless the user has taken it up.
    pub async fn abandoned(repo: &Repo, store: &RunStore) -> Result<Option<Self>> {
        let note = fs::read(Self::path(store)).ok();
        let Some(note) = note.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok()) else {
            return Ok(None);
        };
        let folder = store.folder(&note.run);
        let current = store.current().map(|current| current.journal());
        // The journal of a run that never became the current one has only its first line.
        let began = current == Some(folder.journal())
            || fs::read(folder.journal())
                .is_ok_and(|bytes| bytes.iter().filter(|byte| **byte == b'\n').count() > 1);
        if began || repo.tip(&note.branch)?.is_some_and(|tip| tip != note.start) {
            return Ok(None);
        }
        // A worktree that is not yet linked to the store is half made, so the user cannot have been told of it.
        if let Ok(own) = Repo::discover(&note.dir).await
            && own.git_dir != repo.git_dir
            && RunStore::of(&own.git_dir).dir() == store.dir()
            && own.reason_to_keep(&note.branch).await?.is_some()
        {
            return Ok(None);
        }
        Ok(Some(note))
    }

    pub async fn undo(&self, repo: &Repo, store: &RunStore) -> Result<()> {
        repo.undo_worktree(&self.dir, &self.run.to_string(), &self.branch, &self.start)
            .await?;
        fs::remove_file(Self::path(store)).or_could_not("forget a half-made worktree")
    }
}

/// Clears away what a killed run left in the repo. Call it with the run's lock, before any other git that writes.
pub async fn recover(repo: &Repo, store: &RunStore, folders: &UserFolders) -> Result<()> {
    for lock in repo.unlock().await? {
        tracing::info!(?lock, "removed a lock of a killed run");
    }
    if let Some(worktree) = NewWorktree::abandoned(repo, store).await? {
        worktree.undo(repo, store).await?;
    }
    let _ = fs::remove_file(NewWorktree::path(store));
    // Disk space is checked first, because on a full disk the strongest sandbox would seem not to work here.
    disk_space::require(&folders.cache)
}

/// The worktree that holds a run's branch, which need not exist.
pub fn worktree_of(repo: &Repo, run_spec: &RunSpec) -> Repo {
    Repo {
        root: run_spec.worktree.clone(),
        git_dir: run_spec.worktree_git_dir.clone(),
        common_dir: repo.common_dir.clone(),
    }
}

/// Rebuilds what has been deleted of a worktree that the team made. Gives a warning if it had to.
pub async fn restore(repo: &Repo, store: &RunStore, run_spec: &RunSpec) -> Result<Option<String>> {
    let own = worktree_of(repo, run_spec);
    let branch = &run_spec.branch;
    let is_there = own.root.is_dir() && own.git_dir.is_dir();
    let gone = Error::environment(format!(
        "the team's worktree, {}, is gone",
        own.root.display()
    ));
    match (run_spec.worktree == run_spec.checkout, repo.tip(branch)?) {
        (true, _) | (_, None) if is_there => return Ok(None),
        (true, _) => {
            return Err(gone.hint(format!(
                "Accepted work is on the branch {branch}. Start a new run from there."
            )));
        }
        (_, None) => {
            return Err(gone.resume_hint(format!("So is its branch, {branch}. Bring that back and run `autobots team resume`, or start a new run.")));
        }
        (false, Some(_)) => {}
    }
    let rebuilt = own.rebuild(branch).await?;
    if own.git_dir.join("autobots").symlink_metadata().is_err() {
        store.share_with(&own.git_dir)?;
    }
    Ok(rebuilt.then(|| {
        format!("The team's worktree, {}, had been deleted in whole or in part, and was rebuilt from the branch {branch}.", own.root.display())
    }))
}
