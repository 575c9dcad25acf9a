//! The project's gate as it ran on one commit, and the rule that holds it against the target's.

use serde::{Deserialize, Serialize};

use super::{Baseline, Failure, History, Measure, Source};
use crate::handoff::{CommitId, Transcript};

/// Stands where a gate's command would, when the project cannot be set up.
const SET_UP: &str = "set-up";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateRun {
    pub commit: CommitId,
    pub baseline: Baseline,
    /// Of the commands that failed. A task's evidence keeps its own.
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

    /// Only then does it matter how the target fares.
    pub fn has_failure(&self) -> bool {
        let mut measures = self.baseline.measures.iter();
        self.baseline.is_not_set_up() || measures.any(|measure| measure.failure.is_some())
    }

    /// Whether it left out none of the commands of `wanted`.
    pub fn covers(&self, wanted: &Baseline) -> bool {
        let mut measures = wanted.measures.iter();
        self.baseline.is_not_set_up()
            || measures.all(|measure| self.baseline.measure_of(&measure.command).is_some())
    }

    /// `target` may be `None` if nothing fails here.
    pub fn against(&self, target: Option<&Self>, history: &History) -> Vec<GateResult> {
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
                transcript: self.baseline.unready.first().cloned(),
            }];
        }
        let result = |measure: &Measure| {
            let command = &measure.command;
            let there = target.and_then(|target| target.measure_of(command));
            let has_passed = history.gate_runs.iter().any(|run| {
                let earlier = run.baseline.measure_of(command);
                earlier.is_some_and(|earlier| earlier.failure.is_none())
            });
            let (mut standing, tests) = compare(measure, there, has_passed);
            if standing == GateStanding::OldFailures && history.baseline.cannot_run(measure) {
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

    /// `before`, for judging a task's check that is also a gate: only what the target fails too is excused.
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
        _ if here.source == Source::Lint => GateStanding::DoesNotCount,
        (Failure::Tests(now), Some(Failure::Tests(old))) if now.is_subset(old) => {
            GateStanding::OldFailures
        }
        (Failure::NoTestsYet, None | Some(Failure::NoTestsYet | Failure::Unnamed(_))) => {
            GateStanding::DoesNotCount
        }
        (Failure::NoInternet, _) => GateStanding::Untried,
        (Failure::Unnamed(_), Some(old)) if failure.is_like(old) => GateStanding::Untried,
        _ => GateStanding::Broken,
    };
    let tests = match (failure, old) {
        (Failure::Tests(now), Some(Failure::Tests(old))) if standing == GateStanding::Broken => {
            now.difference(old).cloned().collect()
        }
        (Failure::Tests(now), _) => now.iter().cloned().collect(),
        _ => Vec::new(),
    };
    (standing, tests)
}

#[cfg(test)]
mod tests {
    use super::GateStanding::*;
    use super::*;

    fn measure(source: Source, failure: Option<Failure>) -> Measure {
        Measure {
            name: "gate".into(),
            command: "make".into(),
            source,
            millis: 0,
            passed: 0,
            failure,
        }
    }

    fn tests(names: &[&str]) -> Option<Failure> {
        Some(Failure::Tests(names.iter().map(|&it| it.into()).collect()))
    }

    fn output(digest: &str) -> Option<Failure> {
        Some(Failure::Unnamed(digest.into()))
    }

    #[test]
    fn a_failure_is_old_only_if_the_target_has_it_too() {
        for (source, here, there, expected) in [
            (Source::Project, None, tests(&["a"]), Passes),
            (Source::Project, tests(&["a"]), None, Broken),
            (
                Source::Project,
                tests(&["a"]),
                tests(&["a", "b"]),
                OldFailures,
            ),
            (Source::Project, tests(&["a"]), output("x"), Broken),
            (Source::Project, output("x"), tests(&["a"]), Broken),
            (Source::Project, Some(Failure::NoTestsYet), None, Broken),
            (Source::Build, output("x"), None, Broken),
            (Source::Build, output("x"), output("y"), Broken),
            (Source::Build, output("x"), output("x"), Untried),
            (Source::Build, Some(Failure::NoInternet), None, Broken),
            (Source::Lint, output("x"), None, Broken),
            (Source::Lint, output("x"), output("y"), DoesNotCount),
        ] {
            let here = measure(source, here);
            let there = measure(source, there);
            let (standing, _) = compare(&here, Some(&there), false);
            assert_eq!(standing, expected, "{here:?} against {there:?}");
        }
    }

    #[test]
    fn only_the_tests_that_the_target_passes_are_named_as_broken() {
        let here = measure(Source::Project, tests(&["a", "b"]));
        let there = measure(Source::Project, tests(&["a"]));
        assert_eq!(
            compare(&here, Some(&there), false),
            (Broken, vec!["b".into()])
        );
    }

    #[test]
    fn lint_that_the_target_lacks_counts_once_it_has_passed() {
        let lint = measure(Source::Lint, output("x"));
        assert_eq!(compare(&lint, None, false).0, DoesNotCount);
        assert_eq!(compare(&lint, None, true).0, Broken);
    }
}
