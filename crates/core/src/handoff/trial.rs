//! How a hidden probe, a demonstration or an earlier task's check fared on one tree.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Recording, Transcript};

const MOST_NAMED: usize = 10;

/// The result of one hidden probe, one demonstration or one earlier task's check, on a tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub subject: TrialSubject,
    pub name: String,
    pub result: TrialResult,
    /// Kept only for a failure, or a task's own demonstration. A hidden probe's is for the Lead alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Transcript>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recording: Option<Box<Recording>>,
}

/// Which probe or earlier check a [`Trial`] ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialSubject {
    /// By its place among this task's probes.
    Probe(usize),
    /// By its place among the checks and probes of the run's accepted tasks.
    Earlier(usize),
    /// By its place among this task's demonstrations.
    Demo(usize),
}

/// Whether a probe or an earlier check still passes, and if not, whether this task is to blame.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialResult {
    Holds,
    Fails,
    /// It fails without this task's work too.
    FailedBefore,
    NotReached,
    /// A demonstration that does not count, through no fault of the work.
    ShowsNothing,
}

impl Trial {
    /// A result with no run to show.
    pub fn not_run(subject: TrialSubject, name: &str, result: TrialResult) -> Self {
        Self {
            subject,
            name: name.to_owned(),
            result,
            run: None,
            recording: None,
        }
    }

    pub fn is_of_a_demo(&self) -> bool {
        matches!(self.subject, TrialSubject::Demo(_))
    }

    pub fn fails(&self) -> bool {
        self.result == TrialResult::Fails
    }

    /// The run, if anyone may see it.
    pub fn public_run(&self) -> Option<&Transcript> {
        let hidden = matches!(self.subject, TrialSubject::Probe(_));
        self.run.as_ref().filter(|_| !hidden)
    }

    /// A line for each trial. Many earlier checks that hold share one line, or each task would repeat all before it.
    pub fn lines(trials: &[&Self]) -> Vec<String> {
        let (held, others): (Vec<&Self>, Vec<&Self>) = trials.iter().partition(|trial| {
            matches!(trial.subject, TrialSubject::Earlier(_)) && trial.result == TrialResult::Holds
        });
        if held.len() <= MOST_NAMED {
            return trials.iter().map(ToString::to_string).collect();
        }
        let count = format!("{} checks and probes of earlier tasks hold.", held.len());
        others
            .iter()
            .map(ToString::to_string)
            .chain([count])
            .collect()
    }
}

/// Shows no command and no output, because those of a hidden probe must stay hidden.
impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = match self.result {
            TrialResult::Holds => "holds",
            TrialResult::Fails => "fails",
            TrialResult::FailedBefore => "failed before this task too, so it does not count",
            TrialResult::NotReached => "was not reached in the time allowed",
            TrialResult::ShowsNothing => "shows nothing",
        };
        match self.subject {
            TrialSubject::Probe(_) => write!(f, "The hidden probe \"{}\" {result}.", self.name),
            TrialSubject::Demo(_) => {
                let detail = self.recording.as_ref().map_or("", |it| &it.detail);
                let text = format!("The demonstration of \"{}\" {result}. {detail}", self.name);
                f.write_str(text.trim_end())
            }
            TrialSubject::Earlier(_) => write!(f, "{} {result}.", self.name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_checks_that_hold_are_counted_and_any_other_is_named() {
        let trial = |at, result| Trial {
            subject: TrialSubject::Earlier(at),
            name: format!("Check {at}"),
            result,
            run: None,
            recording: None,
        };
        let mut trials = vec![
            trial(0, TrialResult::NotReached),
            trial(1, TrialResult::Fails),
        ];
        trials.extend((2..13).map(|at| trial(at, TrialResult::Holds)));
        let trials = Vec::from_iter(&trials);
        assert_eq!(Trial::lines(&trials[..12]).len(), 12);
        assert_eq!(
            Trial::lines(&trials),
            [
                "Check 0 was not reached in the time allowed.",
                "Check 1 fails.",
                "11 checks and probes of earlier tasks hold."
            ]
        );
    }
}
