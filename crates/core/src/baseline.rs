//! How the project's checks stood before a task, so that old failures count against nobody.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::handoff::Transcript;
use crate::packages::GateSource;
use crate::packages::Project;
use crate::text::{clip, counted, headline, listed};

/// How each of the project's checks stood at one commit. Later work is blamed only for what it makes worse.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub project: Project,
    pub measures: Vec<Measure>,
    /// The set-up or the checks that could not run at the start.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "unready")]
    pub not_ready: Vec<Transcript>,
    /// The hosts that set-up failed for want of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wanted_hosts: Vec<String>,
    /// The platform of the worker that measured the baseline. `None` for the user's own machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<String>,
}

/// How the checks came out on a candidate, which is a task's handed-off work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The baseline for later tasks, if the candidate is accepted.
    pub baseline: Baseline,
    /// The result of the task's own check. There is none if a clone could not be set up.
    pub own: Option<Measure>,
}

/// The result of running one check once: its time, how many tests passed, and how it failed, if it did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub name: String,
    pub command: String,
    pub source: GateSource,
    pub millis: u64,
    pub passed: u32,
    pub failure: Option<CheckFailure>,
}

/// How a check failed, in a form that can be compared between two commits.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckFailure {
    Tests(BTreeSet<String>),
    /// No test could be named. These are digests of the output, less what varies between runs, with spaces between.
    Unnamed(String),
    /// A build that could not be tried, because it needs the internet.
    NoInternet,
    NoTestsYet,
}

impl CheckFailure {
    /// Whether the two are the same failure. Two that name no test are the same if they share a digest.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unnamed(ours), Self::Unnamed(theirs)) => ours
                .split(' ')
                .any(|digest| theirs.split(' ').any(|it| it == digest)),
            _ => self == other,
        }
    }
}

impl Measure {
    fn describe(&self) -> (bool, String) {
        let (is_fine, words) = match (&self.failure, self.source) {
            (None, _) => (true, "passes.".into()),
            (Some(_), GateSource::Lint) => (
                true,
                "does not pass at the start, so it counts only once it has passed.".into(),
            ),
            (Some(CheckFailure::NoTestsYet), _) => (true, "finds no tests yet.".into()),
            (Some(CheckFailure::NoInternet), _) => (
                false,
                "needs the internet, so it cannot be tried here. The report will say so.".into(),
            ),
            (Some(CheckFailure::Tests(names)), _) => {
                let count = counted(names.len(), "test");
                let names = listed(names.iter().take(50));
                (
                    false,
                    format!(
                        "has {count} already failing, which will count against no task: {names}"
                    ),
                )
            }
            (Some(CheckFailure::Unnamed(_)), _) => (
                false,
                "fails now. The plan asks for it, so no task is accepted until it passes.".into(),
            ),
        };
        (is_fine, format!("`{}` {words}", self.command))
    }
}

impl Baseline {
    pub fn measure_of(&self, command: &str) -> Option<&Measure> {
        self.measures
            .iter()
            .find(|measure| measure.command == command)
    }

    pub fn is_not_set_up(&self) -> bool {
        self.measures.is_empty() && !self.not_ready.is_empty()
    }

    /// How each check stands at the start, for a person, and whether that is fine.
    pub fn describe(&self) -> Vec<(bool, String)> {
        let malformed = self.project.malformed.iter().map(|(path, cause)| {
            let (path, cause) = (headline(path, 200), headline(cause, 200));
            let next = "Until you mend and commit it, set-up goes without what it says.";
            (false, format!("{path} cannot be read: {cause}. {next}"))
        });
        if self.measures.is_empty() && self.not_ready.is_empty() {
            let line = "The project has no check of its own, so only each task's check will run.";
            return malformed.chain([(true, line.into())]).collect();
        }
        let running = self.measures.iter().filter(|each| !self.cannot_run(each));
        let setup_error = self.not_ready.iter().map(|run| {
            let measure = self.measure_of(&run.command);
            let what = match measure.map(|measure| (&measure.failure, measure.passed)) {
                Some((Some(CheckFailure::Tests(failing)), passed)) => format!(
                    "In a fresh clone, {} of {} fail, so the suite seems to lack something:",
                    failing.len(),
                    counted(failing.len() + passed as usize, "test")
                ),
                _ => "This cannot run in a fresh clone:".into(),
            };
            (false, format!("{what}\n{}", clip(&run.to_string(), 2000)))
        });
        let measured = running.map(Measure::describe);
        malformed.chain(setup_error).chain(measured).collect()
    }

    /// Whether this check could not run at the start, and still fails.
    pub fn cannot_run(&self, measure: &Measure) -> bool {
        let mut commands = self.not_ready.iter().map(|run| &run.command);
        measure.failure.is_some() && commands.any(|command| *command == measure.command)
    }

    /// Whether work would be judged the same against either. Times and counts may differ.
    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        let is_same = |(one, other): (&Measure, &Measure)| {
            // Only where tests fail is the number that pass held against the work.
            (&one.command, one.source, &one.failure)
                == (&other.command, other.source, &other.failure)
                && (one.failure.is_none() || one.passed == other.passed)
        };
        self.project == other.project
            && self.measures.len() == other.measures.len()
            && self.measures.iter().zip(&other.measures).all(is_same)
    }

    /// Adds the packages and checks that only `other` has.
    pub fn keep_checks_of(&mut self, other: Self) {
        self.project.absorb(other.project);
        for measure in other.measures {
            if self.measure_of(&measure.command).is_none() {
                self.measures.push(measure);
            }
        }
    }

    /// Takes `newer`'s result of each check that it has, and keeps every other check.
    pub fn take_measures_of(&mut self, newer: &Self) {
        self.project.absorb(newer.project.clone());
        for measure in &newer.measures {
            let mut known = self.measures.iter_mut();
            match known.find(|known| known.command == measure.command) {
                Some(known) => *known = measure.clone(),
                None => self.measures.push(measure.clone()),
            }
        }
    }

    pub fn failing_tests(&self) -> impl Iterator<Item = &String> {
        self.measures
            .iter()
            .filter_map(|measure| measure.failure.as_ref())
            .flat_map(|failure| match failure {
                CheckFailure::Tests(names) => Some(names),
                _ => None,
            })
            .flatten()
    }

    /// The deadline for a check: at least `least`, and longer if the project's checks were measured to be slow.
    pub fn deadline(&self, least: Duration) -> Duration {
        let slowest = self
            .measures
            .iter()
            .map(|measure| measure.millis)
            .max()
            .unwrap_or(0);
        least.max(Duration::from_millis(slowest.saturating_mul(3)))
    }
}
