//! Anthropic's Messages format.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Format, Manner, Pace, Reader, append, arguments, list, not_an_answer, replay, result_content,
    text,
};
use crate::fault::{FaultKind, ModelFault};
use crate::history::{NO_ANSWER, is_blank};
use crate::{Effort, Image, Message, ModelRequest, StopReason, ToolCall, ToolResult, Turn};
use autobots_config::ProviderSettings;
use autobots_core::usage::TokenUsage;

pub const FORMAT: Format = Format {
    path: "messages",
    body,
    reader: || Box::<Answer>::default(),
};

/// The usual limit on a reply's tokens. The format demands a limit, and every current model allows this one.
const USUAL_OUTPUT: u64 = 32_000;
/// Thinking counts towards the limit.
const THINKING_OUTPUT: u64 = 64_000;

pub fn messages(messages: &[Message]) -> Vec<Value> {
    let written = messages.iter().map(|message| match message {
        Message::User { results, text } => {
            json!({"role": "user", "content": user_blocks(results, text)})
        }
        Message::Assistant(turn) => json!({"role": "assistant", "content": own_blocks(turn)}),
    });
    written.collect()
}

fn body(
    model: &str,
    provider: &ProviderSettings,
    request: &ModelRequest<'_>,
    manner: &Manner,
) -> Value {
    let mut messages = messages(request.messages);
    manner.add_pictures(&mut messages, image_block);
    // The last mark writes the cache. The one before is where the previous request wrote it, which
    // the server would not look back to after a turn with many calls.
    let cached = json!({"type": "ephemeral"});
    for message in messages.iter_mut().rev().step_by(2).take(2) {
        if let Some(last) = message["content"].as_array_mut().and_then(|b| b.last_mut()) {
            last["cache_control"] = cached.clone();
        }
    }
    let share = provider.context_window.map(|window| window.div_ceil(4));
    let thinks = manner.effort().is_some() && manner.effort == Some(Effort::High);
    let usual = if thinks {
        THINKING_OUTPUT
    } else {
        USUAL_OUTPUT
    };
    let usual = share.map_or(usual, |share| share.min(usual));
    let mut body = json!({
        "model": model,
        "max_tokens": provider.max_output_tokens.unwrap_or(usual),
        "stream": true,
        "messages": messages,
    });
    if let Some(effort) = manner.effort() {
        body["output_config"] = json!({"effort": effort});
    }
    if thinks {
        body["thinking"] = json!({"type": "adaptive"});
    }
    if manner.searches {
        body["tools"] =
            json!([{"type": "web_search_20250305", "name": "web_search", "max_uses": 3}]);
    }
    if !is_blank(request.system) {
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": cached}]);
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})
        });
        body["tools"] = tools.collect();
        body["tool_choice"] = json!({"type": "auto"});
    }
    body
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn image_block(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type(), "data": image.0}})
}

fn user_blocks(results: &[ToolResult], text: &str) -> Vec<Value> {
    let results = results.iter().map(|result| {
        json!({
            "type": "tool_result",
            "tool_use_id": result.id,
            "content": result_content(result, "text", image_block),
            "is_error": result.is_error,
        })
    });
    let text = (!text.is_empty()).then(|| text_block(text));
    results.chain(text).collect()
}

fn own_blocks(turn: &Turn) -> Vec<Value> {
    let mut calls = turn.calls.iter().map(|call| {
        let input: Value = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
    });
    let mut blocks = Vec::new();
    if turn.replay.parts.is_empty() && !turn.text.is_empty() {
        blocks.push(text_block(&turn.text));
    }
    for part in &turn.replay.parts {
        blocks.extend(match text(&part["type"]) {
            "tool_use" => calls.next(),
            _ => Some(part.clone()),
        });
    }
    blocks.extend(calls);
    // A message may not be empty, or end in thinking.
    if blocks.last().is_none_or(is_thinking) {
        blocks.push(text_block(NO_ANSWER));
    }
    blocks
}

fn is_thinking(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking")
}

#[derive(Default)]
struct Answer {
    /// Each block by its index, with the argument text that was streamed for it.
    blocks: BTreeMap<u64, (Value, String)>,
    stop_reason: Option<String>,
    usage: TokenUsage,
}

impl Answer {
    /// Figures are running totals, and one that is left out stays as it was.
    fn count(&mut self, usage: &Value) {
        for (key, total) in [
            ("input_tokens", &mut self.usage.input),
            ("output_tokens", &mut self.usage.output),
            ("cache_read_input_tokens", &mut self.usage.cache_read),
            ("cache_creation_input_tokens", &mut self.usage.cache_write),
        ] {
            *total = usage[key].as_u64().unwrap_or(*total);
        }
    }

    fn start(&mut self, index: u64, block: &Value) -> Result<Pace, ModelFault> {
        if !block.is_object() {
            return Err(not_an_answer(block));
        }
        self.blocks.insert(index, (block.clone(), String::new()));
        Ok(pace(block))
    }

    fn grow(&mut self, index: u64, delta: &Value) -> Result<Pace, ModelFault> {
        let key = match text(&delta["type"]) {
            "text_delta" => "text",
            "thinking_delta" => "thinking",
            "signature_delta" => "signature",
            "input_json_delta" => "partial_json",
            _ => return Ok(Pace::Idle),
        };
        let (block, arguments) = self.blocks.get_mut(&index).ok_or_else(ModelFault::cut)?;
        // Thinking is sent back whole, and would be refused with a field of another kind in it.
        if is_thinking(block) && (key == "text" || block["type"] != "thinking") {
            return Err(ModelFault::cut());
        }
        match (key, text(&delta[key])) {
            (_, "") => return Ok(Pace::Idle),
            ("partial_json", more) => arguments.push_str(more),
            ("signature", signature) => block[key] = signature.into(),
            (_, more) => append(block, key, more),
        }
        Ok(pace(block))
    }
}

/// Thinking may be withheld, and each argument of a call is held back until it is whole.
fn pace(block: &Value) -> Pace {
    match text(&block["type"]) {
        "text" => Pace::Writing,
        _ => Pace::Hidden,
    }
}

impl Reader for Answer {
    fn event(&mut self, event: &Value) -> Result<Pace, ModelFault> {
        let index = event["index"].as_u64().unwrap_or(0);
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => return self.start(index, &event["content_block"]),
            "content_block_delta" => return self.grow(index, &event["delta"]),
            "content_block_stop" => {}
            "message_delta" => {
                self.count(&event["usage"]);
                match event["delta"]["stop_reason"].as_str() {
                    Some(reason) => self.stop_reason = Some(reason.to_owned()),
                    None => return Ok(Pace::Idle),
                }
            }
            "message_stop" => return Ok(Pace::Ended),
            _ => return Ok(Pace::Idle),
        }
        Ok(Pace::Writing)
    }

    fn whole(&mut self, answer: &Value) -> Result<(), ModelFault> {
        if !answer["content"].is_array() {
            return Err(not_an_answer(answer));
        }
        for (index, block) in (0..).zip(list(&answer["content"])) {
            self.start(index, block)?;
        }
        self.count(&answer["usage"]);
        self.stop_reason = Some(text(&answer["stop_reason"]).to_owned());
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Turn, ModelFault> {
        let stop = match self.stop_reason.ok_or_else(ModelFault::cut)?.as_str() {
            "max_tokens" => StopReason::OutOfOutput,
            "refusal" => StopReason::Refused,
            "model_context_window_exceeded" => {
                return Err(ModelFault::new(
                    FaultKind::TooLong,
                    "filled its context window",
                ));
            }
            "schema_enforcement_failed" => return Err(ModelFault::passing("withdrew its answer")),
            _ => StopReason::Done,
        };
        let mut texts = Vec::new();
        let mut calls = Vec::new();
        let mut parts = Vec::new();
        for (block, streamed) in self.blocks.into_values() {
            match text(&block["type"]) {
                "text" if !is_blank(text(&block["text"])) => {
                    texts.push(text(&block["text"]).to_owned());
                    parts.push(text_block(text(&block["text"])));
                }
                "tool_use" => {
                    calls.push(ToolCall {
                        id: text(&block["id"]).to_owned(),
                        name: text(&block["name"]).to_owned(),
                        // A block opens with `{}`, which must not pass for arguments that never came.
                        arguments: if streamed.is_empty() && block["input"] != json!({}) {
                            arguments(&block["input"])
                        } else {
                            streamed
                        },
                    });
                    parts.push(json!({"type": "tool_use"}));
                }
                // Thinking that was cut off before its signature would be refused.
                "thinking" if stop != StopReason::Done && text(&block["signature"]).is_empty() => {}
                _ if is_thinking(&block) => parts.push(block),
                _ => {}
            }
        }
        Ok(Turn {
            text: texts.join("\n"),
            calls,
            stop,
            usage: self.usage,
            replay: replay(parts),
        })
    }
}
