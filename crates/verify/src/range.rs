//! Evidence for any commit range, with no team and so no baseline.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::measure::GateCommand;
use super::proof::{Claim, Proved, runs_whole_suite};
use super::{Verifier, stored_demos};
use autobots_core::baseline::{Baseline, CheckFailure};
use autobots_core::error::Result;
use autobots_core::handoff::{
    Check, CheckResult, CommitId, Proof, Role, TrialResult, WorkerIdentity,
};
use autobots_core::packages::GateSource;
use autobots_core::review::EarlierCheck;
use autobots_workspace::SetupError;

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
    /// An empty `check` stands for the project's own tests.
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
        let check = &match check {
            "" => self.own_tests(head).await?,
            given => given.to_owned(),
        };
        let mut claim = Claim::bare(base, head, check, &Baseline::default());
        let mut proved = self.prove(&claim).await?;
        if matches!(proved.own.measure.failure, Some(CheckFailure::Tests(_)))
            && self.excuse_base(&mut claim).await?
        {
            let runs = proved.runs + 1;
            proved = self.prove(&claim).await?;
            proved.runs += runs;
        }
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
        if proved.proof != Proof::Failed
            && let Some(check) = Box::pin(self.replay_stored(base, head)).await?
        {
            if check.result == CheckResult::Fail {
                proved.proof = Proof::Failed;
            }
            proved.checks.push(check);
        }
        Ok(proved)
    }

    /// One command that runs the tests of the project at `commit`. With none, only a change that needs no test can pass.
    async fn own_tests(&self, commit: &CommitId) -> Result<String> {
        let clone = self
            .workspaces
            .clones
            .fresh(Role::Verifier.key(), commit)
            .await?;
        let project = autobots_workspace::detect_project(&clone.dir);
        let commands = autobots_workspace::test_commands(&project, &self.settings);
        Ok(match &commands[..] {
            [] => "true".into(),
            [only] => only.clone(),
            _ => Vec::from_iter(commands.iter().map(|it| format!("({it})"))).join(" && "),
        })
    }

    /// Tells `claim` which tests fail on its base already, and says whether there are any.
    async fn excuse_base(&self, claim: &mut Claim) -> Result<bool> {
        let gate = GateCommand {
            name: "check".into(),
            command: claim.check.clone(),
            source: GateSource::Task,
        };
        let base = self.without_trails(&claim.base, &claim.base).await?;
        let ran = match self.run_gates(&base, &[gate], &claim.before).await {
            Err(SetupError::Setup(_)) => return Ok(false),
            ran => ran?,
        };
        claim.before.measures = ran.into_iter().map(|it| it.measure).collect();
        Ok(claim.before.failing_tests().next().is_some())
    }

    /// Replays the demonstrations that `head` holds. One that fails on `base` too is excused.
    async fn replay_stored(&self, base: &CommitId, head: &CommitId) -> Result<Option<Check>> {
        let demos = stored_demos(&self.repo, head)?;
        if demos.is_empty() {
            return Ok(None);
        }
        let checks = EarlierCheck::of_stored(&demos);
        let trials = self
            .final_check(
                (head, base),
                &checks,
                &BTreeSet::new(),
                &Baseline::default(),
            )
            .await?;
        let held = trials
            .iter()
            .filter(|it| it.result == TrialResult::Holds)
            .count();
        let others = trials.iter().filter(|it| it.result != TrialResult::Holds);
        let lines = [format!("{held} of {} hold.", demos.len())]
            .into_iter()
            .chain(others.map(ToString::to_string));
        let failure = trials.iter().find(|it| it.fails());
        let result = failure.map_or(CheckResult::Pass, |_| CheckResult::Fail);
        let mut check = Check::new("demonstrations", result, Vec::from_iter(lines).join("\n"));
        check.run = failure.and_then(|it| it.run.clone());
        Ok(Some(check))
    }
}
