//! Makes commits in the user's name, and moves refs.

use std::time::Duration;

use super::Repo;
use super::git::Git;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, TreeId};
use autobots_host::activity::outage::while_busy;

impl Repo {
    /// Makes a commit in the user's name, signed if they sign their own.
    pub async fn commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        self.commit_as_user(tree, parent.as_slice(), message, Duration::from_secs(120))
            .await
    }

    pub(super) async fn commit_as_user(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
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
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]));
        let git = if signs { git.may_prompt() } else { git };
        git.input(message)
            .deadline(deadline)
            .text()
            .await
            .map(CommitId::new)
            .map_err(|error| {
                if signs && !error.halts_the_run() {
                    Error::busy(format!("the commit could not be signed: {}", error.message))
                        .hint("Unlock your signing key, or the password manager that holds it.")
                } else {
                    error
                }
            })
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
        let git = || match commit {
            Some(commit) => self
                .git_patiently()
                .args(["update-ref", name, commit.as_str()]),
            None => self.git_patiently().args(["update-ref", "-d", name]),
        };
        while_busy("saving of its work", || {
            self.update_ref(git(), name, commit)
        })
        .await
    }

    /// Gives a branch with no commits its first.
    pub async fn found_branch(&self, branch: &str, commit: &CommitId) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let git = self
            .git_patiently()
            .args(["update-ref", &name, commit.as_str(), ""]);
        self.update_ref(git, &name, Some(commit)).await
    }

    /// Compare-and-swap. False if someone else moved the branch first.
    pub(super) async fn move_branch(
        &self,
        branch: &str,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<bool> {
        let name = format!("refs/heads/{branch}");
        let git = self.git_patiently().args([
            "update-ref",
            "-m",
            "autobots",
            &name,
            to.as_str(),
            from.as_str(),
        ]);
        match (
            self.update_ref(git, &name, Some(to)).await,
            self.tip(branch)?,
        ) {
            (Ok(()), _) => Ok(true),
            (Err(error), Some(tip)) if tip == *from => Err(error),
            (Err(_), tip) => tip.map_or(Ok(false), |tip| self.contains(&tip, to)),
        }
    }
}
