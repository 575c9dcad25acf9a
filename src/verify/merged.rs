//! Verifies a merged result: the project's gate, and every accepted task's check and probes.

use std::collections::BTreeSet;

use super::Verifier;
use super::job::Job;
use crate::error::Result;
use crate::handoff::{Check, CheckResult, CommitId, Role, Trial};
use crate::journal::Baseline;
use crate::project::Unready;
use crate::review::EarlierCheck;
use crate::workspace::setup_transcript;

impl Verifier {
    /// No earlier result is taken over. A gate is judged against `baseline`, as in the run.
    pub async fn merged(
        &self,
        commit: &CommitId,
        earlier: &[EarlierCheck],
        baseline: &Baseline,
    ) -> Result<Vec<Check>> {
        let job = Job::Merged {
            commit: commit.clone(),
            earlier: earlier.to_vec(),
            baseline: baseline.clone(),
        };
        if let Some(checks) = self.elsewhere(job).await? {
            return Ok(checks);
        }
        let gates = async {
            match self.gate_merged(commit, baseline).await {
                Ok(checks) => Ok((checks, true)),
                Err(Unready::Fault(error)) => Err(error),
                Err(Unready::Setup(failure)) => {
                    let detail = format!("The merged project cannot be set up. {}", failure.fix);
                    let check = Check::new("set-up", CheckResult::Fail, detail);
                    Ok((vec![check.with(setup_transcript(&failure))], false))
                }
            }
        };
        let fails = |(checks, _): &(Vec<Check>, bool)| {
            checks.iter().any(|check| check.result == CheckResult::Fail)
        };
        let (mut checks, is_set_up) = self.soundly(gates, fails).await?;
        if is_set_up {
            let trials = self
                .final_check(commit, earlier, &BTreeSet::new(), baseline)
                .await?;
            checks.extend(trials.iter().map(as_check));
        }
        Ok(checks)
    }

    /// The other branch may have brought packages, and with them gates, that the run never saw.
    async fn gate_merged(
        &self,
        commit: &CommitId,
        baseline: &Baseline,
    ) -> Result<Vec<Check>, Unready> {
        let commit = self.without_trails(commit, commit).await?;
        let workspace = self
            .workspaces
            .open(Role::Verifier, &commit, &baseline.project, &[])
            .await?;
        let (mut checks, deadline) = (Vec::new(), baseline.deadline(self.deadline));
        for gate in self.gates(baseline, &workspace.project) {
            let result = gate.run(&workspace, !checks.is_empty(), deadline).await?;
            checks.push(result.judge(&gate, baseline.measure_of(&gate.command)));
        }
        workspace.close().await;
        Ok(checks)
    }
}

fn as_check(trial: &Trial) -> Check {
    let (result, detail) = match trial.fails() {
        true => (CheckResult::Fail, "It fails on the merged result."),
        false => (CheckResult::Pass, "It holds on the merged result."),
    };
    Check {
        run: trial.public_run().cloned(),
        ..Check::new(&trial.name, result, detail)
    }
}
