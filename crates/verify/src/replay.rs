//! Runs commands that a trail recorded, in a fresh clone that is set up as for any evidence.

use super::Verifier;
use super::job::Job;
use super::measure::GateCommand;
use super::trials::Trials;
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{Check, CheckResult, CommitId, TrialResult, TrialSubject};
use autobots_core::packages::GateSource;

impl Verifier {
    /// Tests that fail on `excused_by` too do not count against the check.
    pub async fn replay_check(
        &self,
        commit: &CommitId,
        command: &str,
        excused_by: Option<&CommitId>,
    ) -> Result<Check> {
        let job = Job::ReplayCheck {
            commit: commit.clone(),
            command: command.to_owned(),
            excused_by: excused_by.cloned(),
        };
        if let Some(check) = self.elsewhere(job).await? {
            return Ok(check);
        }
        let gates = [GateCommand {
            name: "check".into(),
            command: command.to_owned(),
            source: GateSource::Task,
        }];
        let work = async {
            let mut results = Vec::new();
            for commit in [commit].into_iter().chain(excused_by) {
                let commit = self.without_trails(commit, commit).await?;
                results.extend(
                    self.run_gates(&commit, &gates, &Baseline::default())
                        .await?,
                );
            }
            Ok(results[0].judge(&gates[0], results.get(1).map(|old| &old.measure)))
        };
        self.soundly(work, |check| check.result == CheckResult::Fail)
            .await
    }

    /// Runs recorded probes on `commit`, and says whether each holds.
    pub async fn replay_probes(
        &self,
        commit: &CommitId,
        probes: &[(String, String)],
    ) -> Result<Vec<bool>> {
        let job = Job::ReplayProbes {
            commit: commit.clone(),
            probes: probes.to_vec(),
        };
        if !probes.is_empty()
            && let Some(held) = self.elsewhere(job).await?
        {
            return Ok(held);
        }
        let work = async {
            let commit = self.without_trails(commit, commit).await?;
            let before = Baseline::default();
            let mut trials = Trials::on(self, &commit, &before);
            let mut held = Vec::new();
            for (at, (name, command)) in probes.iter().enumerate() {
                let trial = trials.run(TrialSubject::Probe(at), name, command).await?;
                held.push(trial.result == TrialResult::Holds);
            }
            trials.close().await;
            Ok(held)
        };
        self.soundly(work, |held| held.contains(&false)).await
    }
}
