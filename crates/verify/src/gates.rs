//! Runs the project's gate and the plan's commands in a fresh clone.

use std::collections::BTreeSet;

use super::measure::{GateCommand, Measured, distinct};
use super::{EvidenceRequest, Verifier};
use autobots_core::baseline::Baseline;
use autobots_core::handoff::{Check, CheckResult, CommitId, Role};
use autobots_core::packages::GateSource;
use autobots_core::packages::Project;
use autobots_core::text::listed;
use autobots_workspace::SetupError;

const FRONT_END: &str = "front end";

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

    /// A failed check if the built front end holds a secret that it did not hold before the task.
    pub(super) async fn front_end_leak(
        &self,
        request: &EvidenceRequest,
        gates: &[GateCommand],
        ran: &[Measured],
    ) -> Result<Option<Check>, SetupError> {
        let leaking = gates.iter().zip(ran).filter(|(_, it)| !it.leaks.is_empty());
        let builds = Vec::from_iter(leaking.map(|(gate, _)| gate.clone()));
        if builds.is_empty() {
            return Ok(None);
        }
        let base = self
            .without_trails(&request.work.base, &request.work.base)
            .await?;
        let old = self.run_gates(&base, &builds, &request.before).await?;
        let leaks = ran.iter().flat_map(|it| &it.leaks);
        let new = leaks.filter(|leak| old.iter().all(|it| !it.leaks.contains(leak)));
        let folders = BTreeSet::from_iter(new.map(|(folder, _)| folder));
        Ok(Some(if folders.is_empty() {
            let detail = "The built front end holds a secret, as it did before this task. Every visitor can read it.";
            Check {
                hints: 1,
                ..Check::new(FRONT_END, CheckResult::Skipped, detail)
            }
        } else {
            let detail = format!(
                "The built front end, in {}, holds a secret key. Every visitor could read it.\n\
                 To do: use the key only on the server, and have the page ask the server.",
                listed(folders)
            );
            Check::new(FRONT_END, CheckResult::Fail, detail)
        }))
    }
}
