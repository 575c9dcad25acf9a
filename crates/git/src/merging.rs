//! Merges one branch into another, away from any checkout.

use std::collections::BTreeSet;
use std::time::Duration;

use super::storage::oid;
use super::worktrees::{is_gone, root_of};
use super::{Repo, Trees};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, TreeId};

/// What merging two commits gives: a tree, or a conflict.
pub enum MergeResult {
    Clean(TreeId),
    /// The conflicting paths, where they can be told.
    Conflict(BTreeSet<String>),
}

impl Repo {
    /// Git works in the directory of `trees`, whose settings name no merge driver.
    pub async fn merge(
        &self,
        trees: &Trees,
        ours: &CommitId,
        theirs: &CommitId,
    ) -> Result<MergeResult> {
        let fork = self.merge_base(ours, theirs).await;
        for commit in [ours, theirs].into_iter().chain(&fork) {
            self.complete(commit).await?;
        }
        // The run's start has already warned of files that cannot be had.
        self.download_lfs(ours).await?;
        let scratch = trees.scratch()?;
        let merge = ["merge-tree", "--write-tree", ours.as_str(), theirs.as_str()];
        let git = trees.git_in(scratch.path()).args(merge);
        match git.text_unless(&[1]).await {
            Ok(Some(tree)) => Ok(MergeResult::Clean(TreeId::new(tree))),
            Ok(None) => Ok(MergeResult::Conflict(
                self.conflicts(ours, theirs).unwrap_or_default(),
            )),
            Err(error)
                if error.message.contains("usage:") || error.message.contains("--write-tree") =>
            {
                Err(
                    Error::environment("this git cannot merge without a checkout")
                        .hint("Install git 2.38 or later."),
                )
            }
            Err(error) => Err(error),
        }
    }

    fn conflicts(&self, ours: &CommitId, theirs: &CommitId) -> Result<BTreeSet<String>> {
        self.read_history(|repo| {
            let find = |id: &CommitId| repo.find_commit(oid(id.as_str())?);
            let index = repo.merge_commits(&find(ours)?, &find(theirs)?, None)?;
            let conflicts = index.conflicts()?.flatten();
            let entries = conflicts.filter_map(|both| both.our.or(both.their).or(both.ancestor));
            Ok(entries
                .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
                .collect())
        })
    }

    /// Makes the merge commit in the user's name, signed if they sign their own.
    pub async fn commit_merge(
        &self,
        tree: &TreeId,
        parents: [&CommitId; 2],
        message: &str,
    ) -> Result<CommitId> {
        self.commit_as_user(tree, &parents, message, Duration::from_secs(120))
            .await
    }

    /// The local branch that work ends up on, if there is one other than `besides`.
    pub async fn branch_to_land_on(&self, besides: &str) -> Result<Option<String>> {
        let heads = [
            "for-each-ref",
            "--format=%(symref:lstrip=3)",
            "refs/remotes",
        ];
        let heads = self.git().args(heads).text().await?;
        let configured = self.config("init.defaultBranch").await;
        let named = heads.lines().chain(configured.as_deref());
        let exists = |name: &&str| self.tip(name).is_ok_and(|tip| tip.is_some());
        let mut names = named
            .chain(["main", "master", "trunk"])
            .filter(|name| *name != besides);
        Ok(names.find(exists).map(str::to_owned))
    }

    /// The worktree that is on a branch, or is rebasing it.
    pub fn checkout_of(&self, branch: &str) -> Result<Option<Self>> {
        // A bare repo's head also counts as a holder, and comes first.
        let mut holders = self.holders(branch);
        if holders.contains(&self.git_dir) {
            return Ok(Some(self.clone()));
        }
        let Some(git_dir) = holders.pop() else {
            return Ok(None);
        };
        let root = root_of(&git_dir);
        let is_bare = || self.read_history(|repo| repo.config()?.get_bool("core.bare"));
        if root == git_dir || (git_dir == self.common_dir && is_bare().unwrap_or(false)) {
            return Err(Error::input(format!("{branch} is the head of {}, whose checkout cannot be found", git_dir.display()))
                .hint(format!("Run `git switch --ignore-other-worktrees {branch}` here if that repo is bare. Otherwise switch its checkout to another branch.")));
        }
        if is_gone(&git_dir) {
            return Err(Error::environment(format!(
                "{branch} is checked out in {}, which is gone",
                root.display()
            ))
            .hint("Run `git worktree prune`, then try again."));
        }
        Ok(Some(Self {
            root,
            git_dir,
            common_dir: self.common_dir.clone(),
        }))
    }

    /// The uncommitted work in this checkout of `branch` that a move from `from` to `to` would overwrite.
    pub async fn in_the_way(
        &self,
        branch: &str,
        from: &CommitId,
        to: &CommitId,
    ) -> Result<Option<String>> {
        let index = self.hold_checkout(branch).await?.for_trial();
        if self.has_draft() && !self.staged_against(from).await?.is_empty() {
            return Err(Error::environment(format!(
                "a run was cut short while it updated the files in {}",
                self.root.display()
            ))
            .resume_hint("Let the team finish that first: autobots team resume"));
        }
        index.draft().await?;
        self.overlap(&index, from, to).await
    }

    /// Forgets an advance that was cut short before its branch had moved.
    pub fn forget_advance(&self) {
        self.drop_draft();
    }
}
