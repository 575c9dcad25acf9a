//! The part of an entry of evidence that gives each demonstration: its result, its command and what it printed.

use autobots_core::handoff::{Evidence, TrialResult};
use autobots_core::text::clip;
use autobots_core::text::markdown::{quote, verbatim};

/// How much is shown of one that holds. Its script is in the repo.
const HELD_BYTES: usize = 1500;

pub fn trials(evidence: &Evidence) -> Vec<String> {
    let mut body = Vec::new();
    for trial in evidence.trials.iter().filter(|trial| trial.is_of_a_demo()) {
        let hints = trial.recording.iter().flat_map(|it| &it.hints);
        let hints = String::from_iter(hints.map(|hint| format!("\nFor the reviewer: {hint}")));
        body.extend([
            "**Demonstration**".into(),
            quote(&format!("{trial}{hints}")),
        ]);
        let room = if trial.result == TrialResult::Holds {
            HELD_BYTES
        } else {
            usize::MAX
        };
        body.extend(
            trial
                .run
                .iter()
                .map(|run| verbatim(&clip(&run.to_string(), room))),
        );
    }
    body
}
