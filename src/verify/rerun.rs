//! Reruns a candidate's check, the project's gate and the plan's commands in fresh clones.

use super::Verifier;
use super::measure::{Gate, Measured, distinct};
use crate::error::Result;
use crate::handoff::{Candidate, Check, CheckResult, Evidence, Proof, Role};
use crate::journal::{Baseline, Measure, Source};
use crate::project::Unready;
use crate::workspace::setup_transcript;

const OWN_CHECK: &str = "task's check";

impl Verifier {
    /// The evidence, and the baseline that holds if this candidate is accepted.
    pub async fn evidence(
        &self,
        work: &Candidate,
        before: &Baseline,
    ) -> Result<(Evidence, Baseline)> {
        let (mut checks, mut after) = (Vec::new(), before.clone());
        match self.rerun(work, before, &mut checks, &mut after).await {
            Ok(()) => {}
            Err(Unready::Fault(error)) => return Err(error),
            Err(Unready::Setup(failure)) => {
                let detail = format!(
                    "The project cannot be set up in a fresh clone. {}",
                    failure.fix
                );
                checks.push(
                    Check::new("set-up", CheckResult::Fail, detail)
                        .with(setup_transcript(&failure)),
                );
            }
        }
        let check_failed = checks
            .first()
            .is_some_and(|check| check.result == CheckResult::Fail);
        let proof = if checks.iter().any(|check| check.result == CheckResult::Fail) {
            Proof::Failed
        } else if self.repo.tree_of(&work.commit)? == self.repo.tree_of(&work.base)? {
            let detail = "The work changes no file, so a passing check shows nothing. Make the change, or propose a skip.";
            checks.push(Check::new("a change was made", CheckResult::Fail, detail));
            Proof::Unproven
        } else {
            // A rerun shows a pass, and no more. It cannot earn `proven`.
            Proof::Incomplete
        };
        Ok((
            Evidence {
                tree: work.tree.clone(),
                proof,
                check_failed,
                checks,
            },
            after,
        ))
    }

    async fn rerun(
        &self,
        work: &Candidate,
        before: &Baseline,
        checks: &mut Vec<Check>,
        after: &mut Baseline,
    ) -> Result<(), Unready> {
        let commit = self.without_trails(&work.commit, &work.base).await?;
        let deadline = before.deadline(self.deadline);
        let earlier = |gate: &Gate| {
            before
                .measures
                .iter()
                .find(|measure| measure.command == gate.command)
        };
        let own = Gate {
            name: OWN_CHECK.into(),
            command: work.completion.check_command.trim().to_owned(),
            source: Source::Task,
        };

        let workspace = self
            .workspaces
            .open(Role::Verifier, &commit, &before.project, &[])
            .await?;
        after.project = workspace.project.clone();
        let own_result = own.run(&workspace, false, deadline).await?;
        workspace.close().await;
        checks.push(own_result.judge(&own, earlier(&own)));
        if checks.iter().any(|check| check.result == CheckResult::Fail) {
            return Ok(());
        }

        let known = before.measures.iter().map(|old| Gate {
            name: old.name.clone(),
            command: old.command.clone(),
            source: old.source,
        });
        let gates = distinct(known.chain(self.project_gates(&after.project)));
        // The task's check is a model's command, and may have changed the clone. The gate gets a new one.
        let mut workspace = None;
        let mut measures = Vec::new();
        for gate in &gates {
            let result: Measured = match &workspace {
                _ if gate.command == own.command => own_result.clone(),
                Some(workspace) => gate.run(workspace, true, deadline).await?,
                None => {
                    let fresh = workspace.insert(
                        self.workspaces
                            .open(Role::Verifier, &commit, &before.project, &[])
                            .await?,
                    );
                    gate.run(fresh, false, deadline).await?
                }
            };
            let check = result.judge(gate, earlier(gate));
            checks.push(if gate.command == own.command {
                Check { run: None, ..check }
            } else {
                check
            });
            measures.push(Measure {
                name: gate.name.clone(),
                source: gate.source,
                ..result.measure
            });
        }
        after.measures = measures;
        if let Some(workspace) = workspace {
            workspace.close().await;
        }
        Ok(())
    }
}
