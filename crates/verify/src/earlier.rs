//! Runs earlier tasks' checks: on a candidate under a time budget, and all of them at the end of a run.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use super::job::Job;
use super::trials::Trials;
use super::{EvidenceRequest, Verifier, stored_demos};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Evidence, Trial, TrialResult};
use autobots_core::review::EarlierCheck;
use autobots_workspace::SetupError;

impl Verifier {
    /// Adds a trial for each earlier check that has none, and that the change can touch. `passed` have already passed on this tree.
    pub(super) async fn try_earlier(
        &self,
        request: &EvidenceRequest,
        commit: &CommitId,
        passed: &BTreeSet<&str>,
        evidence: &mut Evidence,
    ) -> Result<(), SetupError> {
        evidence
            .trials
            .retain(|trial| trial.result != TrialResult::NotReached);
        let mut checks: Vec<_> = request
            .earlier
            .iter()
            .filter(|check| evidence.result_of(check.subject).is_none())
            .collect();
        let was_broken = |check: &EarlierCheck| request.broken.contains(&check.subject);
        let must_run =
            |check: &&EarlierCheck| was_broken(check) || passed.contains(check.command.as_str());
        let mut others = Vec::from_iter(checks.extract_if(.., |check| !must_run(check)));
        let due = others.len();
        self.reaches
            .drop_untouched(&mut others, &self.repo, commit)?;
        evidence.untouched = due - others.len();
        checks.extend(others);
        if checks.is_empty() {
            return Ok(());
        }
        // Among equals, the latest comes first.
        checks.reverse();
        checks.sort_by_cached_key(|check| {
            let related = relatedness(&check.command, &check.paths, &evidence.changed);
            Reverse((was_broken(check), related))
        });
        // Demonstrations have clones of their own, and no budget holds them.
        let is_replayed =
            |check: &&EarlierCheck| check.is_demo && !passed.contains(check.command.as_str());
        let (demos, checks): (Vec<_>, Vec<_>) = checks.into_iter().partition(is_replayed);

        let start = Instant::now();
        let budget = budget(&request.before, self.deadline);
        let mut trials = Trials::on(self, commit, &request.before).noting_reaches()?;
        let mut results = Vec::new();
        for check in checks {
            let subject = check.subject;
            let name = &check.name;
            let trial = if passed.contains(check.command.as_str()) {
                Trial::not_run(subject, name, TrialResult::Holds)
            } else if was_broken(check) || start.elapsed() < budget {
                trials.run_earlier(check).await?
            } else {
                Trial::not_run(subject, name, TrialResult::NotReached)
            };
            results.push((check, trial));
        }
        let replayed = trials.replay_demos(&demos).await?;
        results.extend(demos.into_iter().zip(replayed));
        trials.close().await;
        self.excuse_old_failures(request, &mut results).await?;
        evidence
            .trials
            .extend(results.into_iter().map(|(_, trial)| trial));
        Ok(())
    }

    async fn excuse_old_failures(
        &self,
        request: &EvidenceRequest,
        results: &mut [(&EarlierCheck, Trial)],
    ) -> Result<()> {
        if !results.iter().any(|(_, trial)| trial.fails()) {
            return Ok(());
        }
        let base = self
            .without_trails(&request.work.base, &request.work.base)
            .await?;
        let mut trials = Trials::on(self, &base, &request.before);
        for (check, trial) in results.iter_mut().filter(|(_, trial)| trial.fails()) {
            let known = request
                .failed_on_base
                .iter()
                .find(|(subject, _)| *subject == check.subject);
            let failed_before = match known {
                Some((_, failed)) => *failed,
                None => trials.run_earlier(check).await?.fails(),
            };
            if failed_before {
                trial.result = TrialResult::FailedBefore;
            }
        }
        trials.close().await;
        Ok(())
    }

    /// Runs each check on `tip`, with no budget, but for those that have `passed` on its tree. A demonstration
    /// that `target` has too, and that fails there too, is excused.
    #[tracing::instrument(skip_all)]
    pub async fn final_check(
        &self,
        (tip, target): (&CommitId, &CommitId),
        checks: &[EarlierCheck],
        passed: &BTreeSet<String>,
        baseline: &Baseline,
    ) -> Result<Vec<Trial>, Error> {
        // With nothing left to run, no worker is needed.
        if checks.iter().any(|check| !passed.contains(&check.command)) {
            let job = Job::FinalCheck {
                tip: tip.clone(),
                target: target.clone(),
                checks: checks.to_vec(),
                passed: passed.clone(),
                baseline: baseline.clone(),
            };
            if let Some(trials) = self.elsewhere(job).await? {
                return Ok(trials);
            }
        }
        let fails = |trials: &Vec<Trial>| {
            trials
                .iter()
                .any(|trial| trial.result == TrialResult::Fails)
        };
        self.soundly(self.try_all((tip, target), checks, passed, baseline), fails)
            .await
    }

    async fn try_all(
        &self,
        (tip, target): (&CommitId, &CommitId),
        checks: &[EarlierCheck],
        passed: &BTreeSet<String>,
        baseline: &Baseline,
    ) -> Result<Vec<Trial>, Error> {
        let commit = self.without_trails(tip, tip).await?;
        let mut trials = Trials::on(self, &commit, baseline);
        let mut results = Vec::new();
        let is_replayed = |check: &&EarlierCheck| check.is_demo && !passed.contains(&check.command);
        let (demos, mut checks): (Vec<_>, Vec<_>) = checks.iter().partition(is_replayed);
        for check in &checks {
            results.push(if passed.contains(&check.command) {
                Trial::not_run(check.subject, &check.name, TrialResult::Holds)
            } else {
                trials.run_earlier(check).await?
            });
        }
        results.extend(trials.replay_demos(&demos).await?);
        checks.extend(demos);
        trials.close().await;
        if tip != target
            && checks
                .iter()
                .zip(&results)
                .any(|(check, trial)| check.is_demo && trial.fails())
        {
            let shipped = stored_demos(&self.repo, target)?;
            let commit = self.without_trails(target, target).await?;
            let mut trials = Trials::on(self, &commit, baseline);
            for (check, trial) in checks.iter().zip(&mut results) {
                if trial.fails()
                    && shipped.iter().any(|demo| demo.command == check.command)
                    && trials.run_earlier(check).await?.fails()
                {
                    trial.result = TrialResult::FailedBefore;
                }
            }
            trials.close().await;
        }
        Ok(results)
    }
}

/// Ten runs of the project's gate, and at least a tenth of the time that one command is given.
fn budget(before: &Baseline, deadline: Duration) -> Duration {
    let gate: u64 = before.measures.iter().map(|measure| measure.millis).sum();
    Duration::from_millis(gate.saturating_mul(10)).max(deadline / 10)
}

/// How many `changed` paths the check's task changed too, then how many its command or files name.
fn relatedness(command: &str, paths: &[String], changed: &[String]) -> (usize, usize) {
    let words: BTreeSet<&str> = [command]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .flat_map(|text| text.split(|c: char| !c.is_alphanumeric()))
        .collect();
    let is_named = |path: &&String| {
        let stem = Path::new(path).file_stem().and_then(|stem| stem.to_str());
        let mut parts = stem
            .unwrap_or_default()
            .split(|c: char| !c.is_alphanumeric());
        parts.all(|part| part.is_empty() || words.contains(part))
    };
    (
        changed.iter().filter(|path| paths.contains(path)).count(),
        changed.iter().filter(is_named).count(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use autobots_core::baseline::Measure;
    use autobots_core::packages::GateSource;

    #[test]
    fn a_shared_path_outranks_a_mention_and_a_mention_outranks_nothing() {
        let changed = ["src/cart_total.py".to_owned()];
        let related = |command, path: &str| relatedness(command, &[path.to_owned()], &changed);
        let shared = related("make one", "src/cart_total.py");
        let mentioned = related("pytest tests/test_cart_total.py", "src/tax.py");
        assert!(shared > mentioned);
        assert!(mentioned > related("pytest tests/test_cartoon_total.py", "src/tax.py"));
    }

    #[test]
    fn the_budget_grows_with_the_gate() {
        let gate_of = |millis| Baseline {
            measures: vec![Measure {
                name: "gate".into(),
                command: "make".into(),
                source: GateSource::Project,
                millis,
                passed: 0,
                failure: None,
            }],
            ..Baseline::default()
        };
        let seconds = |millis| budget(&gate_of(millis), Duration::from_secs(600)).as_secs();
        assert_eq!((seconds(100), seconds(30_000)), (60, 300));
    }
}
