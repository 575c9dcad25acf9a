//! Evidence for any commit range, with no team and so no baseline.

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::Verifier;
use super::job::Job;
use super::proof::{Claim, Proved, runs_whole_suite};
use autobots_core::baseline::{Baseline, CheckFailure};
use autobots_core::error::Result;
use autobots_core::handoff::{Check, CheckResult, CommitId, Proof, WorkerIdentity};
use autobots_core::packages::GateSource;

/// What the Verifier found for a range of commits, outside any run of the team.
#[derive(Serialize, Deserialize)]
pub struct RangeEvidence {
    pub proof: Proof,
    pub checks: Vec<Check>,
    /// How many times a check was run.
    pub runs: u32,
    pub setup_millis: u64,
    /// The time of the check's first run.
    pub check_millis: u64,
    pub worker: Option<WorkerIdentity>,
}

impl Verifier {
    pub async fn range(
        &self,
        base: &CommitId,
        head: &CommitId,
        check: &str,
    ) -> Result<RangeEvidence> {
        let job = Job::Range {
            base: base.clone(),
            head: head.clone(),
            check: check.to_owned(),
        };
        if let Some(evidence) = self.elsewhere(job).await? {
            return Ok(evidence);
        }
        let proved = self
            .soundly(self.prove_range(base, head, check), |proved| {
                proved.proof == Proof::Failed
            })
            .await?;
        Ok(RangeEvidence {
            proof: proved.proof,
            checks: proved.checks,
            runs: proved.runs,
            setup_millis: self.workspaces.setup_millis.load(Ordering::Relaxed),
            check_millis: proved.own.measure.millis,
            worker: self.worker(),
        })
    }

    async fn prove_range(&self, base: &CommitId, head: &CommitId, check: &str) -> Result<Proved> {
        let claim = Claim::bare(base, head, check, &Baseline::default());
        let mut proved = self.prove(&claim).await?;
        if proved.proof == Proof::Failed {
            return Ok(proved);
        }
        let mut before = Baseline {
            project: proved.project.clone(),
            ..Baseline::default()
        };
        let mut gates = self.gates(&before, &before.project);
        // With no baseline, every package looks added, and would bring its gate despite the setting.
        let is_wanted = |command: &String| {
            self.settings
                .check
                .as_ref()
                .is_none_or(|named| named == command)
        };
        gates.retain(|gate| gate.command != claim.check && is_wanted(&gate.command));
        let is_repeat = self.settings.check.is_none() && runs_whole_suite(check);
        if is_repeat || proved.proof == Proof::Unproven {
            gates.retain(|gate| gate.source != GateSource::Project);
        }
        let results = self
            .run_gates(&self.without_trails(head, base).await?, &gates, &before)
            .await?;
        proved.runs += results.len() as u32;

        // Only a gate that fails is worth running on the base.
        let failing = gates
            .iter()
            .zip(&results)
            .filter(|(_, result)| result.measure.failure.is_some());
        let failing: Vec<_> = failing.map(|(gate, _)| gate.clone()).collect();
        let on_base = self
            .run_gates(&self.without_trails(base, base).await?, &failing, &before)
            .await?;
        proved.runs += on_base.len() as u32;
        before.measures = on_base.into_iter().map(|result| result.measure).collect();
        for (gate, result) in gates.iter().zip(results) {
            let old = before.measure_of(&gate.command);
            let check = match old.and_then(|old| old.failure.as_ref()) {
                // A build that fails on the base may not fail in any new way.
                Some(CheckFailure::Unnamed(_)) if gate.source == GateSource::Build => {
                    result.judge(gate, old)
                }
                // Nobody named this gate, so it may simply not suit this repo.
                Some(CheckFailure::Unnamed(_)) if self.settings.check.is_none() => Check::new(
                    &gate.name,
                    CheckResult::Skipped,
                    format!(
                        "`{}` does not run on the base either, so it shows nothing.",
                        gate.command
                    ),
                ),
                _ => result.judge(gate, old),
            };
            if check.result == CheckResult::Fail {
                proved.proof = Proof::Failed;
            }
            proved.checks.push(check);
        }
        Ok(proved)
    }
}
