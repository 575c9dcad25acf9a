//! Runs the whole gate on one commit, and judges nothing: a branch's head, its target, or their merge.

use crate::measure::Measured;
use serde::{Deserialize, Serialize};

use super::Verifier;
use super::job::Job;
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::gate_run::GateRun;
use autobots_core::handoff::{CommitId, Role};
use autobots_core::packages::GateSource;
use autobots_workspace::SetupError;
use autobots_workspace::setup_transcript;

/// Which side of a comparison a commit is on.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateSide {
    /// The team's branch, which has every package that the run knows.
    Branch,
    /// The branch to merge into. It may lack what the team added, so it is set up by its own files alone.
    Target,
}

impl Verifier {
    /// Runs the commands of `known`, and those of any package that the commit adds.
    #[tracing::instrument(skip_all)]
    pub async fn whole_gate(
        &self,
        commit: &CommitId,
        known: &Baseline,
        side: GateSide,
    ) -> Result<GateRun> {
        let job = Job::Gate {
            commit: commit.clone(),
            baseline: known.clone(),
            side,
        };
        if let Some(run) = self.elsewhere(job).await? {
            return Ok(run);
        }
        let work = self.measure_gate(commit, known.clone(), side);
        self.soundly(work, GateRun::has_failure).await
    }

    async fn measure_gate(
        &self,
        commit: &CommitId,
        mut known: Baseline,
        side: GateSide,
    ) -> Result<GateRun> {
        let code = self.without_trails(commit, commit).await?;
        let clones = &self.workspaces.clones;
        let clone = clones.fresh(Role::Verifier.key(), &code).await?;
        let deadline = known.deadline(self.deadline);
        if side == GateSide::Target {
            known.project = autobots_workspace::detect_project(&clone.dir);
            // A linter that only the branch has would fail here, and so seem never to have passed.
            known.measures.retain(|old| old.source != GateSource::Lint);
        }
        let mut run = GateRun::of(commit, &Baseline::default());
        let opened = self
            .workspaces
            .set_up(clone, Role::Verifier, &known.project, &[]);
        let workspace = match opened.await {
            Ok(workspace) => workspace,
            Err(SetupError::Fault(error)) => return Err(error),
            Err(SetupError::Setup(failure)) => {
                run.baseline.not_ready.push(setup_transcript(&failure));
                return Ok(run);
            }
        };
        run.baseline.project = workspace.project.clone();
        for gate in self.gates(&known, &workspace.project) {
            let again = !run.baseline.measures.is_empty();
            let result = Measured::by_running(&gate, &workspace, again, deadline).await?;
            if result.measure.failure.is_some() {
                run.transcripts.push(result.run);
            }
            run.baseline.measures.push(result.measure);
        }
        workspace.close().await;
        Ok(run)
    }
}
