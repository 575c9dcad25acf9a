//! Estimates token counts without a tokenizer.

use super::{Message, ModelRequest, ToolResult, Turn};

/// The least that a vision model takes for a screenshot. Its bytes say nothing about this.
const IMAGE: u64 = 256;

/// Spaces are left out, since a run of them is often one token. So estimates err on the low side,
/// and a request is never turned away for a size that it does not have.
fn in_text(text: &str) -> u64 {
    let bytes = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    (bytes.count() as u64).div_ceil(4)
}

pub fn in_turn(turn: &Turn) -> u64 {
    let calls = turn.calls.iter();
    in_text(&turn.text)
        + calls
            .map(|call| in_text(&call.name) + in_text(&call.arguments))
            .sum::<u64>()
}

fn in_result(result: &ToolResult) -> u64 {
    in_text(&result.text) + IMAGE * result.images.len() as u64
}

pub fn in_message(message: &Message) -> u64 {
    match message {
        Message::Assistant(turn) => in_turn(turn),
        Message::User { results, text } => {
            in_text(text) + results.iter().map(in_result).sum::<u64>()
        }
    }
}

pub fn in_request(request: &ModelRequest<'_>) -> u64 {
    let tools = request
        .tools
        .iter()
        .map(|tool| in_text(&tool.description) + in_text(&tool.schema.to_string()));
    let messages = request.messages.iter().map(in_message);
    in_text(request.system) + tools.chain(messages).sum::<u64>()
}
