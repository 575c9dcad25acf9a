//! Keeps the Verifier from the other roles. Only the files beside this one can ask it for evidence.

use std::sync::Arc;

use super::speculative::Speculations;
use crate::team::addresses::ActorAddresses;
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{Candidate, CommitId, TreeId};
use autobots_core::plan::TaskId;
use autobots_core::text::Redactor;
use autobots_git::GitHooks;
use autobots_verify::{GitHookOutcome, PendingCommit, Verifier};

/// The Verifier as the rest of the team sees it: it runs git hooks, and hides what deny rules forbid.
/// Each method here is the [`Verifier`]'s own of that name.
pub struct VerifierAccess {
    pub(super) inner: Arc<Verifier>,
    pub(super) speculations: Speculations,
}

impl VerifierAccess {
    pub fn new(inner: Arc<Verifier>) -> Self {
        let speculations = Speculations::default();
        Self {
            inner,
            speculations,
        }
    }

    /// Sends the Verifier's actor a query for the baseline of `commit`.
    pub async fn ask_for_baseline(
        &self,
        actors: &ActorAddresses,
        task: Option<TaskId>,
        commit: &CommitId,
        validation: &[String],
    ) -> Result<Baseline> {
        actors
            .baseline(task, self.inner.clone(), commit, validation)
            .await
    }

    pub async fn run_git_hooks(
        &self,
        hooks: (&GitHooks, &CommitId),
        baseline: &Baseline,
        base: &CommitId,
        tree: &TreeId,
        message: &str,
        may_change: impl Fn(&str) -> bool,
    ) -> Result<GitHookOutcome> {
        let outcome = self
            .inner
            .run_git_hooks(hooks, baseline, base, tree, message, may_change);
        Ok(match outcome.await? {
            GitHookOutcome::Rejected(run) => {
                GitHookOutcome::Rejected(self.inner.masked(base, run)?)
            }
            passed => passed,
        })
    }

    pub async fn commit_message(
        &self,
        hooks: Option<(&GitHooks, &CommitId)>,
        baseline: &Baseline,
        pending: PendingCommit<'_>,
        redactor: &Redactor,
    ) -> Result<String> {
        self.inner
            .commit_message(hooks, baseline, pending, redactor)
            .await
    }

    pub async fn diff_for_model(&self, work: &Candidate) -> Result<String> {
        self.inner.diff_for_model(&work.base, &work.commit).await
    }

    pub async fn without_denied_changes(&self, base: &CommitId, tree: &TreeId) -> Result<TreeId> {
        self.inner.without_denied_changes(base, tree).await
    }
}
