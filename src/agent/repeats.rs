//! Notices a model that makes the same call, or the same cycle of calls, over and over.

use serde_json::Value;

use crate::model::{Message, ToolCall};

const WARN_AT: usize = 5;
pub const BLOCK_AT: usize = 20;
const LONGEST_CYCLE: usize = 10;

/// How many of the latest calls are one cycle, gone through at least three times. 0 if that is too few to mind.
pub fn in_a_row(messages: &[Message]) -> usize {
    let turns = messages.iter().rev().filter_map(|message| match message {
        Message::Assistant(turn) => Some(turn.calls.iter().rev()),
        Message::User { .. } => None,
    });
    let calls: Vec<_> = turns
        .flatten()
        .take(LONGEST_CYCLE * 3)
        .map(meaning)
        .collect();
    let runs = (1..=LONGEST_CYCLE).filter_map(|cycle| {
        let pairs = calls.iter().zip(calls.iter().skip(cycle));
        let run = cycle
            + pairs
                .take_while(|(later, earlier)| later == earlier)
                .count();
        (run >= WARN_AT.max(cycle * 3)).then_some(run)
    });
    runs.max().unwrap_or(0)
}

/// Neither spacing nor the order of keys makes a call another one.
fn meaning(call: &ToolCall) -> (&str, Value) {
    let arguments = serde_json::from_str(&call.arguments);
    (
        &call.name,
        arguments.unwrap_or_else(|_| call.arguments.as_str().into()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Turn;

    fn count(names: &str) -> usize {
        let turn = |name: char| {
            let call = ToolCall {
                name: name.into(),
                ..ToolCall::default()
            };
            Message::Assistant(Turn {
                calls: vec![call],
                ..Turn::default()
            })
        };
        in_a_row(&names.chars().map(turn).collect::<Vec<_>>())
    }

    #[test]
    fn only_an_unbroken_run_of_one_cycle_counts() {
        for (calls, run) in [
            ("aaaa", 0),
            ("xaaaaa", 5),
            ("aaaaax", 0),
            ("ababa", 0),
            ("xababab", 6),
            ("cabcabcabc", 10),
            ("atbtctdtetft", 0),
        ] {
            assert_eq!(count(calls), run, "{calls}");
        }
        assert_eq!(count(&"abcdefghij".repeat(3)), 30);
    }
}
