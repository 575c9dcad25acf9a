//! Turns a commit and its checks into evidence, with no model.
//!
//! Start at [`Verifier::evidence`], in `rerun.rs`. For one [`EvidenceRequest`] it runs the task's check, its
//! probes, the project's gate and the checks of earlier tasks, in fresh clones. `proof` asks whether the tests
//! would notice if the change were missing or wrong, by running them on the old code and on mutants of the new.
//! `demos` replays and records each example's demonstration, and asks the same of it.
//! `test_results` reads what test runners print. Checks run on this machine, unless an [`Executor`] sends each
//! [`job::Job`] to a worker.
//!
//! This crate cannot reach `autobots-model`, `autobots-agent` or `autobots-journal`, so evidence rests only on
//! what commands did. The caller records the evidence, and the rules in `autobots-core` decide what follows
//! from it.

mod cache;
pub mod cores;
mod demos;
mod denied_words;
mod diagnosis;
mod earlier;
mod equipment;
mod executor;
#[cfg(test)]
mod fuzz;
mod gates;
mod git_hooks;
pub mod job;
mod masking;
mod measure;
mod proof;
mod range;
mod reach;
mod replay;
mod rerun;
mod soundness;
mod start;
mod test_results;
mod trials;
mod undo;
mod vetting;
mod whole_gate;

use std::sync::Arc;
use std::time::Duration;

pub use cache::CloneCache;
pub use demos::stored_demos;
pub use executor::{Executor, Teller};
pub use git_hooks::{GitHookOutcome, PendingCommit};
pub use range::RangeEvidence;
pub use rerun::EvidenceRequest;
pub use whole_gate::GateSide;

use autobots_config::VerifySettings;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::places::DOCS;
use autobots_git::{Repo, Trees};
use autobots_workspace::Workspaces;
use cores::Cores;
use job::WorkerState;

/// Runs checks on the commits of one repo, in fresh sandboxed clones, and reports what they showed.
pub struct Verifier {
    pub repo: Repo,
    pub trees: Trees,
    pub workspaces: Workspaces,
    pub settings: VerifySettings,
    /// The least time that a check is given.
    pub deadline: Duration,
    /// With an executor, every job goes to a worker. Git hooks still run here.
    pub executor: Option<Arc<dyn Executor>>,
    /// Set in a process that works as a worker.
    pub worker_state: Option<WorkerState>,
    pub cores: Arc<Cores>,
    reaches: reach::Reaches,
}

impl Verifier {
    /// `commit`'s files as a child of `parent`, less the trails, which no check or hook may see.
    async fn without_trails(&self, commit: &CommitId, parent: &CommitId) -> Result<CommitId> {
        if self.repo.is_folder(commit, DOCS)?.is_none() {
            return Ok(commit.clone());
        }
        let tree = self
            .trees
            .graft(&self.repo.tree_of(commit)?, &[DOCS.into()], None)
            .await?;
        self.trees
            .commit(&tree, parent, "The work under test")
            .await
    }
}
