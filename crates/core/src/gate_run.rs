//! The project's gate as it ran on one commit, and the rule that holds it against the target's.

use serde::{Deserialize, Serialize};

use crate::baseline::{Baseline, CheckFailure, Measure};
use crate::handoff::{CommitId, Transcript};
use crate::packages::GateSource;

/// Stands where a gate's command would, when the project cannot be set up.
const SET_UP: &str = "set-up";

/// The results of the project's own checks on one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateRun {
    pub commit: CommitId,
    pub baseline: Baseline,
    /// The output of the commands that failed. A task's evidence keeps its own transcripts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcripts: Vec<Transcript>,
}

/// How one command fares on a branch, given how it fares on the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GateStanding {
    Passes,
    /// Lint that the target does not pass either, or a runner that has no tests yet.
    DoesNotCount,
    /// Single tests fail, each of which fails on the target too.
    OldFailures,
    /// It cannot run to its end on either, so it shows nothing.
    Untried,
    /// It fails in a way that it does not on the target.
    Broken,
}

/// One command of the gate, judged against the branch that the work is to be merged into.
#[derive(Debug, Clone, PartialEq)]
pub struct GateResult {
    pub name: String,
    pub command: String,
    pub standing: GateStanding,
    /// The failing tests. If it is broken, only those that do not fail on the target.
    pub tests: Vec<String>,
    pub transcript: Option<Transcript>,
}

impl GateRun {
    pub fn of(commit: &CommitId, baseline: &Baseline) -> Self {
        Self {
            commit: commit.clone(),
            baseline: baseline.clone(),
            transcripts: Vec::new(),
        }
    }

    /// Whether set-up or any command failed. Only then does it matter how the target fares.
    pub fn has_failure(&self) -> bool {
        let mut measures = self.baseline.measures.iter();
        self.baseline.is_not_set_up() || measures.any(|measure| measure.failure.is_some())
    }

    /// Whether this run of the gate left out none of the commands of `wanted`.
    pub fn covers(&self, wanted: &Baseline) -> bool {
        let mut measures = wanted.measures.iter();
        self.baseline.is_not_set_up()
            || measures.all(|measure| self.baseline.measure_of(&measure.command).is_some())
    }

    /// Judges each command against its result on `target`, which may be `None` if nothing fails here.
    /// `baseline` and `earlier` are the run's own baseline and earlier runs of the gate.
    pub fn against(
        &self,
        target: Option<&Self>,
        baseline: &Baseline,
        earlier: &[Self],
    ) -> Vec<GateResult> {
        let target = target.map(|run| &run.baseline);
        if self.baseline.is_not_set_up() {
            let standing = match target {
                Some(target) if target.is_not_set_up() => GateStanding::Untried,
                _ => GateStanding::Broken,
            };
            return vec![GateResult {
                name: SET_UP.into(),
                command: SET_UP.into(),
                standing,
                tests: Vec::new(),
                transcript: self.baseline.not_ready.first().cloned(),
            }];
        }
        let result = |measure: &Measure| {
            let command = &measure.command;
            let there = target.and_then(|target| target.measure_of(command));
            let has_passed = earlier.iter().any(|run| {
                let earlier = run.baseline.measure_of(command);
                earlier.is_some_and(|earlier| earlier.failure.is_none())
            });
            let (mut standing, tests) = compare(measure, there, has_passed);
            if standing == GateStanding::OldFailures && baseline.cannot_run(measure) {
                standing = GateStanding::Untried;
            }
            let mut transcripts = self.transcripts.iter();
            GateResult {
                name: measure.name.clone(),
                command: command.clone(),
                standing,
                tests,
                transcript: transcripts.find(|run| run.command == *command).cloned(),
            }
        };
        self.baseline.measures.iter().map(result).collect()
    }

    /// The baseline for judging a task's check that is also in the gate: `before`, changed so that only
    /// what the target fails too is excused.
    pub fn excusing(&self, results: &[GateResult], before: &Baseline) -> Baseline {
        let mut baseline = before.clone();
        baseline.take_measures_of(&self.baseline);
        for measure in &mut baseline.measures {
            let is_broken = results.iter().any(|result| {
                result.command == measure.command && result.standing == GateStanding::Broken
            });
            if is_broken {
                measure.failure = None;
            }
        }
        baseline
    }
}

/// `there` is the same command on the target, if it has it. `has_passed` is whether it ever did in this run.
fn compare(
    here: &Measure,
    there: Option<&Measure>,
    has_passed: bool,
) -> (GateStanding, Vec<String>) {
    let Some(failure) = &here.failure else {
        return (GateStanding::Passes, Vec::new());
    };
    let old = there.and_then(|there| there.failure.as_ref());
    let was_green = there.map_or(has_passed, |there| there.failure.is_none());
    let standing = match (failure, old) {
        _ if was_green => GateStanding::Broken,
        _ if here.source == GateSource::Lint => GateStanding::DoesNotCount,
        (CheckFailure::Tests(now), Some(CheckFailure::Tests(old))) if now.is_subset(old) => {
            GateStanding::OldFailures
        }
        (
            CheckFailure::NoTestsYet,
            None | Some(CheckFailure::NoTestsYet | CheckFailure::Unnamed(_)),
        ) => GateStanding::DoesNotCount,
        (CheckFailure::NoInternet, _) => GateStanding::Untried,
        (CheckFailure::Unnamed(_), Some(old)) if failure.is_like(old) => GateStanding::Untried,
        _ => GateStanding::Broken,
    };
    let tests = match (failure, old) {
        (CheckFailure::Tests(now), Some(CheckFailure::Tests(old)))
            if standing == GateStanding::Broken =>
        {
            now.difference(old).cloned().collect()
        }
        (CheckFailure::Tests(now), _) => now.iter().cloned().collect(),
        _ => Vec::new(),
    };
    (standing, tests)
}

#[cfg(test)]
mod tests {
    use super::GateStanding::*;
    use super::*;

    fn measure(source: GateSource, failure: Option<CheckFailure>) -> Measure {
        Measure {
            name: "gate".into(),
            command: "make".into(),
            source,
            millis: 0,
            passed: 0,
            failure,
        }
    }

    fn tests(names: &[&str]) -> Option<CheckFailure> {
        Some(CheckFailure::Tests(
            names.iter().map(|&it| it.into()).collect(),
        ))
    }

    fn output(digest: &str) -> Option<CheckFailure> {
        Some(CheckFailure::Unnamed(digest.into()))
    }

    #[test]
    fn a_failure_is_old_only_if_the_target_has_it_too() {
        for (source, here, there, expected) in [
            (GateSource::Project, None, tests(&["a"]), Passes),
            (GateSource::Project, tests(&["a"]), None, Broken),
            (
                GateSource::Project,
                tests(&["a"]),
                tests(&["a", "b"]),
                OldFailures,
            ),
            (GateSource::Project, tests(&["a"]), output("x"), Broken),
            (GateSource::Project, output("x"), tests(&["a"]), Broken),
            (
                GateSource::Project,
                Some(CheckFailure::NoTestsYet),
                None,
                Broken,
            ),
            (GateSource::Build, output("x"), None, Broken),
            (GateSource::Build, output("x"), output("y"), Broken),
            (GateSource::Build, output("x"), output("x"), Untried),
            (
                GateSource::Build,
                Some(CheckFailure::NoInternet),
                None,
                Broken,
            ),
            (GateSource::Lint, output("x"), None, Broken),
            (GateSource::Lint, output("x"), output("y"), DoesNotCount),
        ] {
            let here = measure(source, here);
            let there = measure(source, there);
            let (standing, _) = compare(&here, Some(&there), false);
            assert_eq!(standing, expected, "{here:?} against {there:?}");
        }
    }

    #[test]
    fn only_the_tests_that_the_target_passes_are_named_as_broken() {
        let here = measure(GateSource::Project, tests(&["a", "b"]));
        let there = measure(GateSource::Project, tests(&["a"]));
        assert_eq!(
            compare(&here, Some(&there), false),
            (Broken, vec!["b".into()])
        );
    }

    #[test]
    fn lint_that_the_target_lacks_counts_once_it_has_passed() {
        let lint = measure(GateSource::Lint, output("x"));
        assert_eq!(compare(&lint, None, false).0, DoesNotCount);
        assert_eq!(compare(&lint, None, true).0, Broken);
    }
}
