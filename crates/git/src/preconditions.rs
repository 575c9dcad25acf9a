//! Refuses, before any money is spent, a repo that the team could not work in faithfully.

use std::time::Duration;

use super::Repo;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;

impl Repo {
    /// Fetches what the repo lacks of a commit, which no sandbox could. Gives a warning if some is still missing.
    pub async fn gather(&self, commit: &CommitId) -> Result<Option<String>> {
        self.complete(commit).await?;
        self.complete_default_branch(commit).await;
        self.download_lfs(commit).await
    }

    /// Refuses a repo that needs the user's filters. A sandbox would see ciphertext or the like in place of the
    /// filtered files, and tests on them would prove nothing.
    pub async fn check_filters(&self) -> Result<()> {
        let files = self.git().args(["ls-files", "-z"]).bytes().await?;
        let listing = self
            .git()
            .args(["check-attr", "--cached", "-z", "--stdin", "filter"])
            .input(files)
            .names()
            .await?;
        let mut filters: Vec<&str> = listing
            .chunks_exact(3)
            .map(|triple| triple[2].as_str())
            .collect();
        filters.retain(|filter| !["unspecified", "unset", "lfs"].contains(filter));
        filters.sort_unstable();
        filters.dedup();
        // An extension is a filter of the user's that `git-lfs` would run.
        let extensions = self
            .git()
            .args(["config", "--get-regexp", r"^lfs\.extension\."]);
        let extensions = extensions.run().await.ok();
        let mut active = extensions.map(|()| "a Git LFS extension".to_owned());
        for filter in filters {
            if self
                .git()
                .args([
                    "config",
                    "--get-regexp",
                    &format!(r"^filter\.{}\.", regex::escape(filter)),
                ])
                .run()
                .await
                .is_ok()
            {
                active.get_or_insert(format!("the git filter `{filter}`"));
            }
        }
        match active {
            None => Ok(()),
            Some(filter) => Err(Error::input(format!(
                "this repo stores files through {filter}, which Autobots does not support: \
                 the team would not see their real content"
            ))
            .hint("Start the team on a branch whose .gitattributes has no `filter=` line.")),
        }
    }

    /// Tries the user's signing, on a commit that is made as a task's would be and that nothing points to.
    pub async fn check_signing(&self, start: &CommitId) -> Result<()> {
        let tree = self.tree_of(start)?;
        let parents = [start];
        let sign = || self.commit_as_user(&tree, &parents, "Try signing", Duration::from_secs(60));
        let mut trial = sign().await;
        // A password manager refuses a signature now and then, so one failure is not enough.
        if trial.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            trial = sign().await;
        }
        trial.map(drop).map_err(|error| {
            Error::environment(format!("your commits are signed, and signing does not work here: {}", error.message)).hint(
                "Unlock your key so that `git commit` signs without a prompt, or run `git config commit.gpgsign false`.",
            )
        })
    }
}
