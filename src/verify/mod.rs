//! Turns a commit and its checks into evidence, with no model.

mod cache;
mod cores;
mod diagnosis;
mod earlier;
mod equipment;
mod executor;
mod gates;
mod hooks;
#[cfg_attr(not(feature = "workers"), allow(dead_code))]
mod job;
mod measure;
mod merged;
mod proof;
mod range;
#[cfg_attr(not(feature = "workers"), path = "remote/absent.rs")]
mod remote;
mod replay;
mod rerun;
mod soundness;
mod tally;
mod trials;

use std::sync::Arc;
use std::time::Duration;

pub use cache::Cache;
pub use executor::{Posting, Teller, host_name, require_workers};
pub use hooks::Hooked;
pub use remote::{Dispatch, serve};
pub use rerun::Order;

use crate::config::Verify;
use crate::error::Result;
use crate::handoff::{CommitId, Role};
use crate::journal::{Baseline, Source};
use crate::project::Project;
use crate::repo::{Repo, Trees};
use crate::trail::DOCS;
use crate::workspace::Workspaces;
use cores::Cores;
use job::{Job, Shift};
use measure::Gate;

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
    /// Sets up the starting commit, and runs the project's gate and the plan's commands on it.
    pub async fn baseline(&self, start: &CommitId, validation: &[String]) -> Result<Baseline> {
        let job = Job::Baseline {
            start: start.clone(),
            validation: validation.to_vec(),
        };
        if let Some(baseline) = self.elsewhere(job).await? {
            return Ok(baseline);
        }
        let fails = |baseline: &Baseline| {
            baseline
                .measures
                .iter()
                .any(|measure| measure.failure.is_some())
        };
        self.soundly(self.measure_start(start, validation), fails)
            .await
    }

    async fn measure_start(&self, start: &CommitId, validation: &[String]) -> Result<Baseline> {
        let commit = self.without_trails(start, start).await?;
        let clone = self
            .workspaces
            .clones
            .fresh(Role::Verifier.key(), &commit)
            .await?;
        let project = Project::detect(&clone.dir);
        let workspace = self
            .workspaces
            .set_up(clone, Role::Verifier, &project, &[])
            .await?;
        let from_plan = validation.iter().map(|command| Gate {
            name: "plan's validation".into(),
            command: command.clone(),
            source: Source::Plan,
        });
        // What the plan asks for must pass, even if it is the project's lint.
        let mut gates = project.gates(&self.settings);
        gates.retain(|gate| gate.source != Source::Lint || !validation.contains(&gate.command));
        let mut measures = Vec::new();
        for gate in measure::distinct(gates.into_iter().chain(from_plan)) {
            measures.push(
                gate.run(&workspace, !measures.is_empty(), self.deadline)
                    .await?
                    .usable_at_start()?,
            );
        }
        workspace.close().await;
        Ok(Baseline {
            project,
            measures,
            platform: self.worker().map(|worker| worker.platform),
        })
    }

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
