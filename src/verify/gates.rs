//! Runs the project's gate and the plan's commands in a fresh clone.

use super::Verifier;
use super::measure::{Gate, Measured, distinct};
use crate::handoff::{CommitId, Role};
use crate::journal::{Baseline, Source};
use crate::project::{Project, Unready};

impl Verifier {
    /// The baseline's gates, and those of any package that `project` adds.
    pub fn gates(&self, before: &Baseline, project: &Project) -> Vec<Gate> {
        let known = before.measures.iter().map(|old| Gate {
            name: old.name.clone(),
            command: old.command.clone(),
            source: old.source,
        });
        let mut gates = distinct(known.chain(project.gates(&self.settings)));
        // Tests may need what was built, and a linter may rewrite files.
        gates.sort_by_key(|gate| (gate.source != Source::Build, gate.source == Source::Lint));
        gates
    }

    /// No model's command has run in the clone, so none can have tidied it.
    pub async fn run_gates(
        &self,
        commit: &CommitId,
        gates: &[Gate],
        before: &Baseline,
    ) -> Result<Vec<Measured>, Unready> {
        let mut results = Vec::new();
        if gates.is_empty() {
            return Ok(results);
        }
        let workspace = self
            .workspaces
            .open(Role::Verifier, commit, &before.project, &[])
            .await?;
        for gate in gates {
            let (again, deadline) = (!results.is_empty(), before.deadline(self.deadline));
            results.push(gate.run(&workspace, again, deadline).await?);
        }
        workspace.close().await;
        Ok(results)
    }
}
