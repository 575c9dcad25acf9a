//! Runs commands that a trail recorded, in a fresh clone that is set up as for any evidence.

use super::Verifier;
use super::job::Job;
use super::measure::Gate;
use super::trials::Trials;
use crate::error::Result;
use crate::handoff::{Check, CheckResult, CommitId, Subject, TrialResult};
use crate::journal::{Baseline, Source};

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
        let gates = [Gate {
            name: "check".into(),
            command: command.to_owned(),
            source: Source::Task,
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

    /// Whether each holds.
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
            let (commit, before) = (
                self.without_trails(commit, commit).await?,
                Baseline::default(),
            );
            let (mut trials, mut held) = (Trials::on(self, &commit, &before), Vec::new());
            for (at, (name, command)) in probes.iter().enumerate() {
                let trial = trials.run(Subject::Probe(at), name, command).await?;
                held.push(trial.result == TrialResult::Holds);
            }
            trials.close().await;
            Ok(held)
        };
        self.soundly(work, |held| held.contains(&false)).await
    }
}
