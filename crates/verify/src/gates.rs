//! Runs the project's gate and the plan's commands in a fresh clone.

use super::Verifier;
use super::measure::{GateCommand, Measured, distinct};
use autobots_core::baseline::Baseline;
use autobots_core::handoff::{CommitId, Role};
use autobots_core::packages::GateSource;
use autobots_core::packages::Project;
use autobots_workspace::SetupError;

impl Verifier {
    /// The baseline's gates, and those of any package that `project` adds.
    pub fn gates(&self, before: &Baseline, project: &Project) -> Vec<GateCommand> {
        let known = before.measures.iter().map(|old| GateCommand {
            name: old.name.clone(),
            command: old.command.clone(),
            source: old.source,
        });
        let mut gates =
            distinct(known.chain(autobots_workspace::gate_commands(project, &self.settings)));
        // Tests may need what was built, and a linter may rewrite files.
        gates.sort_by_key(|gate| {
            (
                gate.source != GateSource::Build,
                gate.source == GateSource::Lint,
            )
        });
        gates
    }

    /// Runs the gates in a clone where no model's command has run, so that none can have tidied it.
    pub async fn run_gates(
        &self,
        commit: &CommitId,
        gates: &[GateCommand],
        before: &Baseline,
    ) -> Result<Vec<Measured>, SetupError> {
        let mut results = Vec::new();
        if gates.is_empty() {
            return Ok(results);
        }
        let workspace = self
            .workspaces
            .open(Role::Verifier, commit, &before.project, &[])
            .await?;
        for gate in gates {
            let again = !results.is_empty();
            let deadline = before.deadline(self.deadline);
            results.push(Measured::by_running(gate, &workspace, again, deadline).await?);
        }
        workspace.close().await;
        Ok(results)
    }
}
