//! Puts a commit on the team's branch. The user's checkout only ever fast-forwards.

use std::collections::BTreeSet;

use tokio::sync::Mutex;

use super::index::HeldIndex;
use super::{Repo, Trees};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::pattern;

/// A commit that is to follow its parent on a branch.
pub struct BranchAdvance {
    pub branch: String,
    pub parent: CommitId,
    pub commit: CommitId,
    /// The message of the commit that brings the work back, should one of the user's undo it by accident.
    pub restoring: String,
    /// Called with the name of each step, once it is done.
    pub reached: fn(&str),
}

/// How an attempt to advance a branch by one commit ended.
pub enum AdvanceOutcome {
    /// The commit is on the branch. Holds what the user must be told if an interrupted advance had to be finished.
    Done(Vec<String>),
    /// Someone else moved the branch first.
    BranchMoved,
    /// The checkout has uncommitted or ignored work that the commit would overwrite. This names it.
    Overlap(String),
}

impl Repo {
    /// Finishes whichever steps are missing, so it is safe to call again after a crash.
    /// Once begun it goes on if the caller is dropped, and `git_is_quiet` waits for it.
    pub async fn advance_branch(
        &self,
        trees: &Trees,
        advance: BranchAdvance,
    ) -> Result<AdvanceOutcome> {
        static TURN: Mutex<()> = Mutex::const_new(());
        let repo = self.clone();
        let trees = trees.clone();
        let process_lock = self.process_lock().hold();
        let whole = tokio::spawn(async move {
            let _held = (process_lock, TURN.lock().await);
            repo.advance(&trees, &advance).await
        });
        whole.await.or_could_not("put the commit on the branch")?
    }

    async fn advance(&self, trees: &Trees, advance: &BranchAdvance) -> Result<AdvanceOutcome> {
        let BranchAdvance {
            branch,
            parent,
            commit,
            reached,
            ..
        } = advance;
        let Some(tip) = self.tip(branch)? else {
            return Ok(AdvanceOutcome::BranchMoved);
        };
        if self.contains(&tip, commit)? {
            if !self.has_draft() && (tip != *commit || !self.index_lags(advance).await?) {
                return Ok(AdvanceOutcome::Done(Vec::new()));
            }
            let index = self.hold_checkout(branch).await?;
            return self
                .mend(index, trees, advance)
                .await
                .map(AdvanceOutcome::Done);
        }
        self.drop_draft();
        if tip != *parent {
            return Ok(AdvanceOutcome::BranchMoved);
        }
        if self.holders(branch).is_empty() {
            return Ok(if self.move_branch(branch, parent, commit).await? {
                AdvanceOutcome::Done(Vec::new())
            } else {
                AdvanceOutcome::BranchMoved
            });
        }

        let index = self.hold_checkout(branch).await?;
        index.draft().await?;
        reached("index-locked");
        let instead = match self.overlap(&index, parent, commit).await? {
            _ if self.tip(branch)? != Some(tip) => Some(AdvanceOutcome::BranchMoved),
            Some(overlap) => Some(AdvanceOutcome::Overlap(overlap)),
            None => (!self.move_branch(branch, parent, commit).await?)
                .then_some(AdvanceOutcome::BranchMoved),
        };
        if let Some(instead) = instead {
            self.drop_draft();
            return Ok(instead);
        }
        reached("branch-moved");
        // Moving the branch can take seconds, in which a file may appear. `mend` overwrites none.
        let is_clear = self.obstacles(parent, commit).await?.is_empty();
        if !is_clear || fast_forward(&index, parent, commit, &[]).await.is_err() {
            return self
                .mend(index, trees, advance)
                .await
                .map(AdvanceOutcome::Done);
        }
        reached("files-written");
        index.publish()?;
        reached("index-written");
        Ok(AdvanceOutcome::Done(Vec::new()))
    }

    pub(super) async fn hold_checkout(&self, branch: &str) -> Result<HeldIndex<'_>> {
        // The index is locked first, so that the user cannot switch branches after the check below.
        let index = self.hold_index().await?;
        if self.branch().await.as_deref() == Some(branch) && !self.is_busy() {
            return Ok(index);
        }
        let elsewhere = self
            .holders(branch)
            .into_iter()
            .find(|dir| *dir != self.git_dir);
        Err(match elsewhere {
            Some(dir) => Error::environment(format!(
                "the branch {branch} is now in use in another worktree, {}",
                super::worktrees::root_of(&dir).display()
            ))
            .resume_hint("Nothing is lost. Switch that worktree to another branch, and run `autobots team resume`."),
            None => Error::environment(format!(
                "{} is no longer on the branch {branch}, or is in the middle of a merge or rebase",
                self.root.display()
            ))
            .resume_hint("Nothing is lost. Finish that, switch back to the branch, and run `autobots team resume`."),
        })
    }

    /// Whether the checkout is on the branch, and its index holds nothing of the commit.
    async fn index_lags(&self, advance: &BranchAdvance) -> Result<bool> {
        if !self.holders(&advance.branch).contains(&self.git_dir) {
            return Ok(false);
        }
        let staged = self.staged_against(&advance.parent).await?;
        let changed = self.changed_by(advance).await?;
        Ok(staged.is_disjoint(&changed))
    }

    pub(super) async fn overlap(
        &self,
        index: &HeldIndex<'_>,
        parent: &CommitId,
        commit: &CommitId,
    ) -> Result<Option<String>> {
        let changed = self.git().differing(parent.as_str(), commit.as_str());
        let others = changed.args(["--diff-filter=a"]).names().await?;
        let mut paths = self.uncommitted().await?;
        paths.retain(|path| others.contains(path));
        paths.extend(self.obstacles(parent, commit).await?);
        if !paths.is_empty() {
            return Ok(Some(autobots_core::text::listed(paths)));
        }
        let refusal = pattern!(
            r"would be (overwritten|removed)|not uptodate|would lose|Cannot (merge|update|bind)|Refusing to remove"
        );
        let suspects = others.iter().map(|path| path.as_bytes()).collect();
        let tried = match self.unedited(suspects).await? {
            unedited if unedited.is_empty() => {
                fast_forward(index, parent, commit, &["--dry-run"]).await
            }
            unedited => try_past(index, unedited, commit).await,
        };
        match tried {
            Err(error) if refusal.is_match(&error.message) => Ok(Some(error.message)),
            tried => tried.map(|()| None),
        }
    }
}

/// Tries the fast-forward as if the files that only seem modified had been committed.
/// Git will refuse the real one, and `mend` then replaces them.
async fn try_past(
    index: &HeldIndex<'_>,
    unedited: BTreeSet<Vec<u8>>,
    commit: &CommitId,
) -> Result<()> {
    let stage = index.git().await.args(["update-index", "-z", "--stdin"]);
    let paths = unedited
        .into_iter()
        .flat_map(|path| path.into_iter().chain([0]));
    let paths: Vec<u8> = paths.collect();
    stage.input(paths).run().await?;
    let staged = index.git().await.args(["write-tree"]).text().await?;
    let git = index
        .git()
        .await
        .args(["read-tree", "-m", "-u", "--dry-run"]);
    let tried = git.args([staged.as_str(), commit.as_str()]).run().await;
    index.draft().await?;
    tried
}

async fn fast_forward(
    index: &HeldIndex<'_>,
    parent: &CommitId,
    commit: &CommitId,
    flags: &[&str],
) -> Result<()> {
    let git = index
        .git()
        .await
        .args(["read-tree", "-m", "-u"])
        .args(flags);
    git.args([parent.as_str(), commit.as_str()]).run().await
}
