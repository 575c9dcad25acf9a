//! Notices a model that makes the same call, or the same cycle of calls, over and over.

use serde_json::Value;

use crate::{Conversation, ModelCaller};
use autobots_model::{Message, ToolCall, Turn};

const WARN_AT: usize = 5;
pub const BLOCK_AT: usize = 20;
const LONGEST_CYCLE: usize = 10;

/// Remembers an assignment's latest calls, to warn and then stop a model that repeats itself.
#[derive(Default)]
pub struct Repeats {
    /// The latest calls, the newest first. They outlast a compaction.
    calls: Vec<ToolCall>,
    is_warned: bool,
}

impl Repeats {
    /// Takes the conversation's last turn, warns if need be, and says whether that was one repeat too many.
    pub fn mind(
        &mut self,
        caller: ModelCaller<'_>,
        conversation: &mut Conversation,
        turn: &Turn,
    ) -> bool {
        if self.calls.is_empty() {
            let turns = conversation
                .messages()
                .iter()
                .rev()
                .filter_map(|message| match message {
                    Message::Assistant(turn) => Some(turn.calls.iter().rev().cloned()),
                    Message::User { .. } => None,
                });
            self.calls = turns.flatten().take(LONGEST_CYCLE * 3).collect();
        } else {
            self.calls.splice(..0, turn.calls.iter().rev().cloned());
            self.calls.truncate(LONGEST_CYCLE * 3);
        }
        let count = in_a_row(&self.calls);
        let was_warned = std::mem::replace(&mut self.is_warned, count > 0);
        if count > 0 {
            conversation.draft.said = format!(
                "Warning: your last {count} calls repeat themselves. Do something else, or say why you cannot. At {BLOCK_AT} in a row, the task is blocked."
            );
        }
        if count > 0 && !was_warned {
            (caller.warn)(format!(
                "it is repeating the same calls, and has been warned. At {BLOCK_AT} in a row, the task is blocked."
            ));
        }
        count >= BLOCK_AT
    }
}

/// How many of the latest calls are one cycle, gone through at least three times. 0 if that is too few to mind.
fn in_a_row(newest_first: &[ToolCall]) -> usize {
    let calls: Vec<_> = newest_first.iter().map(meaning).collect();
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

    fn count(names: &str) -> usize {
        let call = |name: char| ToolCall {
            name: name.into(),
            ..ToolCall::default()
        };
        in_a_row(&names.chars().rev().map(call).collect::<Vec<_>>())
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
