//! Puts a commit on the team's branch. The user's checkout only ever fast-forwards.

use std::time::Duration;

use super::Repo;
use super::git::Git;
use crate::error::{Error, Result};
use crate::handoff::{CommitId, TreeId};

pub enum Landing {
    Done,
    /// Someone else moved the branch first.
    BranchMoved,
    /// The checkout has uncommitted work that the commit would overwrite. This names it.
    Overlap(String),
}

impl Repo {
    /// In the user's name, and signed if they sign.
    pub async fn commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        self.commit_as_user(tree, parent, message, Duration::from_secs(120))
            .await
    }

    pub(super) async fn commit_as_user(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
        deadline: Duration,
    ) -> Result<CommitId> {
        let signs = self
            .git()
            .args(["config", "--type=bool", "commit.gpgsign"])
            .text()
            .await
            .is_ok_and(|value| value == "true");
        let git = self
            .git_with_identity()
            .await
            .args(["commit-tree", tree.as_str()])
            .args(signs.then_some("-S"));
        let git = git.args(parent.iter().flat_map(|parent| ["-p", parent.as_str()]));
        git.input(message)
            .deadline(deadline)
            .text()
            .await
            .map(CommitId::new)
    }

    pub async fn has_identity(&self) -> bool {
        self.git()
            .args(["var", "GIT_AUTHOR_IDENT"])
            .run()
            .await
            .is_ok()
            && self
                .git()
                .args(["var", "GIT_COMMITTER_IDENT"])
                .run()
                .await
                .is_ok()
    }

    async fn git_with_identity(&self) -> Git {
        if self.has_identity().await {
            self.git()
        } else {
            self.git().by_autobots()
        }
    }

    /// Points a ref of Autobots' own at a commit, or deletes it.
    pub async fn keep(&self, name: &str, commit: Option<&CommitId>) -> Result<()> {
        match commit {
            Some(commit) => self.git().args(["update-ref", name, commit.as_str()]),
            None => self.git().args(["update-ref", "-d", name]),
        }
        .run()
        .await
    }

    /// Gives a branch with no commits its first.
    pub async fn found_branch(&self, branch: &str, commit: &CommitId) -> Result<()> {
        self.git()
            .args([
                "update-ref",
                &format!("refs/heads/{branch}"),
                commit.as_str(),
                "",
            ])
            .run()
            .await
    }

    /// Finishes whichever steps are missing, so it is safe to call again after a crash.
    pub async fn land(
        &self,
        branch: &str,
        parent: &CommitId,
        commit: &CommitId,
    ) -> Result<Landing> {
        if self.branch().await.as_deref() != Some(branch) || self.is_busy() {
            return Err(Error::environment(format!(
                "{} is no longer on the branch {branch}, or is in the middle of a merge or rebase",
                self.root.display()
            ))
            .hint("Nothing is lost. Finish that, switch back to the branch, and run `autobots team resume`."));
        }
        let Some(tip) = self.tip(branch)? else {
            return Ok(Landing::BranchMoved);
        };
        if tip == *parent {
            if let Some(overlap) = self.overlap(parent, commit).await? {
                return Ok(Landing::Overlap(overlap));
            }
            let swap = [
                "update-ref",
                "-m",
                "autobots",
                &format!("refs/heads/{branch}"),
                commit.as_str(),
                parent.as_str(),
            ];
            if let Err(error) = self.git().args(swap).run().await {
                return if self.tip(branch)? == Some(tip) {
                    Err(error)
                } else {
                    Ok(Landing::BranchMoved)
                };
            }
        } else if tip != *commit {
            return Ok(if self.contains(&tip, commit)? {
                Landing::Done
            } else {
                Landing::BranchMoved
            });
        }
        self.fast_forward(parent, commit, &[])
            .await
            .map_err(|error| {
                Error::environment(format!(
                    "the branch has moved, but its files could not be updated: {}",
                    error.message
                ))
                .hint("Move the files that it names aside, then run `autobots team resume`.")
            })?;
        Ok(Landing::Done)
    }

    async fn fast_forward(
        &self,
        parent: &CommitId,
        commit: &CommitId,
        flags: &[&str],
    ) -> Result<()> {
        self.git_unfiltered()
            .await
            .args(["update-index", "-q", "--ignore-submodules", "--refresh"])
            .run()
            .await?;
        let git = self
            .git_unfiltered()
            .await
            .args(["read-tree", "-m", "-u"])
            .args(flags);
        git.args([parent.as_str(), commit.as_str()]).run().await
    }

    async fn overlap(&self, parent: &CommitId, commit: &CommitId) -> Result<Option<String>> {
        let list = |filter: &'static str| {
            self.git()
                .args([
                    "diff-tree",
                    "-r",
                    "-z",
                    "--name-only",
                    filter,
                    parent.as_str(),
                    commit.as_str(),
                ])
                .names()
        };
        let (added, others) = (
            list("--diff-filter=A").await?,
            list("--diff-filter=a").await?,
        );
        let uncommitted = self.uncommitted().await?;
        // Git would overwrite an ignored file without a word, so look for those too.
        let in_the_way = |path: &&String| {
            std::path::Path::new(path).ancestors().any(|part| {
                let is_file = self
                    .root
                    .join(part)
                    .symlink_metadata()
                    .is_ok_and(|file| !file.is_dir());
                is_file
                    && !others
                        .iter()
                        .any(|other| part == std::path::Path::new(other))
            })
        };
        let paths: Vec<&String> = added
            .iter()
            .filter(in_the_way)
            .chain(others.iter().filter(|path| uncommitted.contains(path)))
            .collect();
        if !paths.is_empty() {
            return Ok(Some(crate::text::listed(paths)));
        }
        match self.fast_forward(parent, commit, &["--dry-run"]).await {
            Ok(()) => Ok(None),
            Err(error) if error.message.contains(".lock") => {
                Err(error.hint("Another git command is using this checkout. When it has ended, run `autobots team resume`."))
            }
            Err(error) => Ok(Some(error.message)),
        }
    }
}
