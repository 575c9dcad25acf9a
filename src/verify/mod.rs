//! Turns a commit and its checks into evidence, with no model.

mod cache;
mod cores;
mod denied_words;
mod diagnosis;
mod earlier;
mod equipment;
mod executor;
mod gates;
mod hooks;
#[cfg_attr(not(feature = "workers"), allow(dead_code))]
mod job;
mod masking;
mod measure;
mod proof;
mod range;
#[cfg_attr(not(feature = "workers"), path = "remote/absent.rs")]
mod remote;
mod replay;
mod rerun;
mod soundness;
mod start;
mod tally;
mod trials;
mod vetting;
mod whole_gate;

use std::sync::Arc;
use std::time::Duration;

pub use cache::Cache;
pub use executor::{Posting, Teller, host_name, require_workers};
pub use hooks::{Hooked, PendingCommit};
pub use remote::{Dispatch, serve};
pub use rerun::Order;
pub use whole_gate::GateSide;

use crate::config::Verify;
use crate::error::Result;
use crate::handoff::CommitId;
use crate::repo::{Repo, Trees};
use crate::trail::DOCS;
use crate::workspace::Workspaces;
use cores::Cores;
use job::Shift;

pub struct Verifier {
    pub repo: Repo,
    pub trees: Trees,
    pub workspaces: Workspaces,
    pub settings: Verify,
    /// The least time that a check is given.
    pub deadline: Duration,
    /// With one, every job goes to a worker. Commit hooks still run here.
    pub dispatch: Option<Dispatch>,
    shift: Option<Shift>,
    cores: Arc<Cores>,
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
