//! Decides where a new run works: which commit it starts from, which branch it moves, where its plan lives.

use std::path::{Path, PathBuf};

use crate::config::Folders;
use crate::error::Result;
use crate::handoff::CommitId;
use crate::journal::{PlanPlace, RunId, Store};
use crate::repo::{Repo, Trees};
use crate::text::{counted, listed};
use crate::trail::DOCS;

pub struct Placing {
    pub start: CommitId,
    pub plan: PlanPlace,
    /// Uncommitted work, other than the plan and the settings.
    unseen: Vec<String>,
    unborn: bool,
}

impl Placing {
    /// Changes nothing that the user can see. `source` and `config` are canonical paths.
    pub async fn survey(
        repo: &Repo,
        trees: &Trees,
        run: &RunId,
        source: &Path,
        config: Option<&Path>,
    ) -> Result<Self> {
        let head = repo.head().await;
        let start = match head.clone() {
            Some(head) => head,
            None => {
                repo.commit(
                    &trees.empty().await?,
                    None,
                    &format!("Start the project\n\nAutobots-Run: {run}\n"),
                )
                .await?
            }
        };
        let relative = |path: &Path| Some(path.strip_prefix(&repo.root).ok()?.to_str()?.to_owned());
        let (in_repo, config) = (relative(source), config.and_then(relative));
        let mut unseen = repo.uncommitted().await?;
        let on_branch = match &in_repo {
            Some(path) if !unseen.contains(path) && repo.file(&start, path)?.is_some() => {
                path.clone()
            }
            _ => format!(
                "{DOCS}/plans/{run}-{}",
                source.file_name().unwrap_or_default().to_string_lossy()
            ),
        };
        let is_setting = |path: &str| {
            ["autobots.toml", "autobots.local.toml"].contains(&path)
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
        store: &Store,
        folders: &Folders,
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
        let own = repo.add_worktree(&dir, &branch, &self.start).await?;
        store.share_with(&own.git_dir)?;
        Ok((own, branch, Some(why)))
    }
}
