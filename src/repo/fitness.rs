//! Refuses, before any money is spent, a repo that the team could not work in faithfully.

use std::time::Duration;

use super::Repo;
use crate::error::{Error, Result};
use crate::handoff::CommitId;

impl Repo {
    pub async fn check_storage(&self) -> Result<()> {
        let unusual = [
            (
                "extensions.objectFormat",
                "sha1",
                "Clone it into a repo that uses SHA-1 ids.",
            ),
            (
                "extensions.refStorage",
                "files",
                "Run `git refs migrate --ref-format=files`.",
            ),
        ];
        for (key, usual, fix) in unusual {
            if let Some(value) = self.config(key).await.filter(|value| value != usual) {
                return Err(Error::input(format!(
                    "this repo uses {value}, which Autobots cannot read"
                ))
                .hint(fix));
            }
        }
        let promisor = [
            "config",
            "--get-regexp",
            r"^(remote\..*\.promisor|extensions\.partialclone)$",
        ];
        if self.git().args(promisor).run().await.is_ok() {
            return Err(Error::input(
                "this is a partial clone, and a sandbox cannot fetch the files that it lacks",
            )
            .hint("Clone the repo again without `--filter`, and start the team there."));
        }
        Ok(())
    }

    /// The sandbox would see pointers or ciphertext in place of such files, and tests on them would prove nothing.
    pub async fn check_filters(&self) -> Result<()> {
        let files = self.git().args(["ls-files", "-z"]).bytes().await?;
        // The pattern of a filter that matches no file yet would still catch the team's first one.
        let patterns = [
            "grep",
            "--cached",
            "-h",
            "-E",
            r"^[^#].*[[:space:]]filter=lfs",
            "--",
            ":(glob)**/.gitattributes",
        ];
        let uses_lfs = self
            .git()
            .env("GIT_LITERAL_PATHSPECS", "0")
            .args(patterns)
            .run()
            .await
            .is_ok();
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
        filters.retain(|filter| !["unspecified", "unset"].contains(filter));
        filters.sort_unstable();
        filters.dedup();
        let mut active = uses_lfs.then_some("Git LFS".to_owned());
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

    /// Makes a commit that nothing points to, just as an acceptance would.
    pub async fn check_signing(&self, start: &CommitId) -> Result<()> {
        let tree = self.tree_of(start)?;
        let trial = self
            .commit_as_user(&tree, &[start], "Try signing", Duration::from_secs(60))
            .await;
        trial.map(drop).map_err(|error| {
            Error::environment(format!("your commits are signed, and signing does not work here: {}", error.message)).hint(
                "Unlock your key so that `git commit` signs without a prompt, or run `git config commit.gpgsign false`.",
            )
        })
    }
}
