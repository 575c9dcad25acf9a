//! Runs the whole gate on one commit, and judges nothing: a branch's head, its target, or their merge.

use serde::{Deserialize, Serialize};

use super::Verifier;
use super::job::Job;
use crate::error::Result;
use crate::handoff::{CommitId, Role};
use crate::journal::{Baseline, GateRun, Source};
use crate::project::{Project, Unready};
use crate::workspace::setup_transcript;

/// Which side of a comparison a commit is on.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateSide {
    /// It has the team's work, and so every package that the run knows.
    Branch,
    /// It may lack what the branch added, so it is set up by its own files alone.
    Target,
}

impl Verifier {
    /// Runs the commands of `known`, and those of any package that the commit adds.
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
            known.project = Project::detect(&clone.dir);
            // A linter that only the branch has would fail here, and so seem never to have passed.
            known.measures.retain(|old| old.source != Source::Lint);
        }
        let mut run = GateRun::of(commit, &Baseline::default());
        let opened = self
            .workspaces
            .set_up(clone, Role::Verifier, &known.project, &[]);
        let workspace = match opened.await {
            Ok(workspace) => workspace,
            Err(Unready::Fault(error)) => return Err(error),
            Err(Unready::Setup(failure)) => {
                run.baseline.unready.push(setup_transcript(&failure));
                return Ok(run);
            }
        };
        run.baseline.project = workspace.project.clone();
        for gate in self.gates(&known, &workspace.project) {
            let again = !run.baseline.measures.is_empty();
            let result = gate.run(&workspace, again, deadline).await?;
            if result.measure.failure.is_some() {
                run.transcripts.push(result.run);
            }
            run.baseline.measures.push(result.measure);
        }
        workspace.close().await;
        Ok(run)
    }
}
