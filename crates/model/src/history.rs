//! Makes a conversation one that every provider takes, whatever its past turns held.
//!
//! A message always comes out the same however much follows it, so caches and signatures hold.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Message, ToolCall, ToolResult, Turn};
use autobots_core::text::clip;

/// Stands in for a turn in which the model said nothing, since empty content is refused.
pub const NO_ANSWER: &str = "(no answer)";
const NO_OUTPUT: &str = "(no output)";
const NOT_RUN: &str = "This call has no result: it was interrupted or never run.";
const GO_ON: &str = "Continue.";
const LONGEST_NAME: usize = 64;

/// `messages` as turns that alternate and start and end with the user's, with one result for each
/// call and nothing empty. Only turns made by `origin` keep their replay.
pub fn sendable(messages: &[Message], origin: &str) -> Vec<Message> {
    let mut sent = Vec::new();
    let mut calls: &[ToolCall] = &[];
    let mut results = Vec::new();
    let mut texts = Vec::new();
    for message in messages {
        match message {
            Message::User {
                results: given,
                text,
            } => {
                results.extend(given);
                texts.push(text.as_str());
            }
            Message::Assistant(turn) => {
                sent.push(answer(calls, &results, &texts));
                sent.push(Message::Assistant(past_turn(turn, origin)));
                calls = &turn.calls;
                results.clear();
                texts.clear();
            }
        }
    }
    sent.push(answer(calls, &results, &texts));
    sent
}

fn answer(calls: &[ToolCall], given: &[&ToolResult], texts: &[&str]) -> Message {
    let results: Vec<_> = calls
        .iter()
        .map(|call| {
            let result = given.iter().find(|result| result.id == call.id);
            let (text, is_error) = match result {
                Some(result) if is_blank(&result.text) => (NO_OUTPUT, result.is_error),
                Some(result) => (result.text.as_str(), result.is_error),
                None => (NOT_RUN, true),
            };
            ToolResult {
                id: call.id.clone(),
                text: text.to_owned(),
                is_error,
                images: result.map_or(Vec::new(), |result| result.images.clone()),
            }
        })
        .collect();
    // A result whose call is gone would be refused, but what it says may still matter.
    let strays = given
        .iter()
        .filter(|result| calls.iter().all(|call| call.id != result.id))
        .map(|result| result.text.as_str());
    let mut texts: Vec<_> = strays.chain(texts.iter().copied()).collect();
    texts.retain(|text| !is_blank(text));
    if texts.is_empty() && results.is_empty() {
        texts.push(GO_ON);
    }
    Message::User {
        results,
        text: texts.join("\n\n"),
    }
}

fn past_turn(turn: &Turn, origin: &str) -> Turn {
    let mut turn = turn.clone();
    if turn.replay.origin != origin {
        turn.replay.parts.clear();
        turn.replay.live = Default::default();
    }
    if is_blank(&turn.text) {
        turn.text = if turn.calls.is_empty() { NO_ANSWER } else { "" }.to_owned();
    }
    for call in &mut turn.calls {
        if !is_name(&call.name) {
            call.name = "invalid_tool_name".to_owned();
        }
        // Servers parse past arguments too. The call's result has told the model what was wrong.
        if !is_object(&call.arguments) {
            call.arguments = "{}".to_owned();
        }
    }
    turn
}

/// Gives a new id to each call whose own is missing, malformed or already used in `earlier`.
pub fn make_ids_unique(calls: &mut [ToolCall], earlier: &[Message]) {
    let mut taken: HashSet<String> = earlier
        .iter()
        .flat_map(|message| match message {
            Message::Assistant(turn) => turn.calls.as_slice(),
            Message::User { .. } => &[],
        })
        .map(|call| call.id.clone())
        .collect();
    let mut number = taken.len();
    for call in calls {
        while !is_name(&call.id) || !taken.insert(call.id.clone()) {
            number += 1;
            // Nine letters and digits: the one shape that the strictest servers take.
            call.id = format!("call{number:05}");
        }
    }
}

/// Turns as plain text, each part cut to `each` bytes. `kept` picks what stays of the user's words.
pub fn transcript(messages: &[Message], each: usize, kept: fn(&str) -> &str) -> String {
    let mut lines = Vec::new();
    let mut tell = |label: &str, text: &str| {
        lines.extend((!is_blank(text)).then(|| format!("{label}: {}", clip(text, each))));
    };
    for message in messages {
        match message {
            Message::Assistant(turn) => {
                tell("You said", &turn.text);
                for call in &turn.calls {
                    tell(&format!("You called {}", call.name), &call.arguments);
                }
            }
            Message::User { results, text } => {
                for result in results.iter() {
                    tell("Result", &result.text);
                }
                tell("You were told", kept(text));
            }
        }
    }
    lines.join("\n")
}

pub fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

pub fn is_object(json: &str) -> bool {
    serde_json::from_str::<Map<String, Value>>(json).is_ok()
}

fn is_name(text: &str) -> bool {
    (1..=LONGEST_NAME).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}
