//! The answer to "can I ship this?". It follows from the worst concern, and holds no word of a model's.

use super::examples::ReportedExample;
use serde::Serialize;

use super::branch::Branch;
use super::concern::{Concern, ConcernKind};
use super::tasks::TaskStanding;
use autobots_core::text::counted;
use autobots_journal::History;

/// The possible answers to "can I ship this?", the worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ship {
    No,
    NotYet,
    /// The run built nothing.
    Nothing,
    OnTrust,
    AfterALook,
    Yes,
}

impl Ship {
    /// Whether a run may exit with 0, a landing go ahead, and a pull request be ready.
    pub fn goes_ahead(self) -> bool {
        !matches!(self, Self::No | Self::NotYet)
    }

    /// The answer's name in JSON, such as `not_yet`.
    pub fn key(self) -> &'static str {
        self.into()
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::No => "No.",
            Self::NotYet => "Not yet.",
            Self::Nothing => "There is nothing to ship.",
            Self::OnTrust => "Only on trust.",
            Self::AfterALook => "Yes, after a look.",
            Self::Yes => "Yes.",
        }
    }
}

/// The answer to "can I ship this?", with its reason.
#[derive(Serialize)]
pub struct ShipAnswer {
    pub ship: Ship,
    pub reason: String,
    /// The counts that the answer rests on, as sentences.
    pub grounds: Vec<String>,
}

impl ShipAnswer {
    /// Derives the answer from `concerns`, which has the riskiest first. `built_earlier` counts the tasks of
    /// other runs that the target lacks.
    pub(super) fn of(
        history: &History,
        branch: &Branch,
        built_earlier: usize,
        concerns: &[Concern],
        examples: &[ReportedExample],
    ) -> Self {
        let run = &history.run;
        let standings = run.tasks().iter().map(|state| TaskStanding::of(run, state));
        let mut standings: Vec<_> = standings.collect();
        standings.sort();
        let worst = concerns.first().and_then(|worst| worst.kind.answer());
        let (ship, reason) = match (worst, concerns.len()) {
            (Some((ship, reason)), _) => (ship, reason.into()),
            _ if built_earlier == 0 && !standings.iter().any(|standing| standing.is_built()) => {
                (Ship::Nothing, "This run built no task.".into())
            }
            (None, 0) => (Ship::Yes, "What the team built passed every check.".into()),
            (None, left) => (
                Ship::AfterALook,
                format!(
                    "What the team built passed its checks, with {} for you to judge.",
                    counted(left, "point")
                ),
            ),
        };
        let spent: Vec<_> = standings
            .chunk_by(PartialEq::eq)
            .map(|same| format!("{} {}", same.len(), same[0].words()))
            .collect();
        let mut grounds = Vec::from_iter((!spent.is_empty()).then(|| {
            format!(
                "{}: {}.",
                counted(standings.len(), "task"),
                spent.join(", ")
            )
        }));
        let mut examples = Vec::from_iter(examples);
        examples.sort_by_key(|it| (std::cmp::Reverse(it.state), !it.is_built));
        let states = examples.chunk_by(|one, next| one.words() == next.words());
        let states =
            Vec::from_iter(states.map(|same| format!("{} {}", same.len(), same[0].words())));
        if !states.is_empty() {
            grounds.insert(
                0,
                format!(
                    "{}: {}.",
                    counted(examples.len(), "example"),
                    states.join(", ")
                ),
            );
        }
        if built_earlier > 0 {
            let tasks = counted(built_earlier, "task");
            grounds.push(format!("The branch also holds {tasks} of earlier runs."));
        }
        let is_outdated = concerns
            .iter()
            .any(|each| each.kind == ConcernKind::Unchecked);
        grounds.extend(branch.final_check.as_ref().map(|check| {
            format!(
                "Of the tasks' own checks, {} of {} passed together, on {}.",
                check.trials.len() - check.failures().count(),
                check.trials.len(),
                if is_outdated {
                    "earlier code"
                } else {
                    "this code"
                },
            )
        }));
        if !branch.uncommitted.is_empty() {
            grounds.push(format!(
                "The uncommitted edits to {} were not checked, and do not ship.",
                counted(branch.uncommitted.len(), "file")
            ));
        }
        Self {
            ship,
            reason,
            grounds,
        }
    }
}
