//! The Chat Completions format, as the many servers that copy it speak it.

use serde_json::{Value, json};

use super::{
    Concession, Format, Manner, Pace, Reader, append, arguments, list, not_an_answer, openai_usage,
    replay, text,
};
use crate::fault::ModelFault;
use crate::history::{is_blank, is_object};
use crate::{Message, ModelRequest, StopReason, ToolCall, ToolResult, Turn};
use autobots_config::ProviderSettings;
use autobots_core::usage::TokenUsage;

pub const FORMAT: Format = Format {
    path: "chat/completions",
    body,
    reader: || Box::<Answer>::default(),
};

/// Servers put reasoning under one of these, and some demand it back under the same.
const REASONING: [&str; 2] = ["reasoning_content", "reasoning"];
/// Where OpenRouter carries signed reasoning, which must come back whole.
const DETAILS: &str = "reasoning_details";
/// Where some servers sign a call.
const SIGNATURE: &str = "extra_content";

fn body(
    model: &str,
    provider: &ProviderSettings,
    request: &ModelRequest<'_>,
    manner: &Manner,
) -> Value {
    let mut messages = Vec::new();
    if !is_blank(request.system) {
        messages.push(json!({"role": "system", "content": request.system}));
    }
    for message in request.messages {
        match message {
            Message::Assistant(turn) => messages.push(own_message(turn, manner)),
            Message::User { results, text } => {
                messages.extend(results.iter().map(
                    |result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text}),
                ));
                match messages.last_mut() {
                    Some(result)
                        if !results.is_empty() && manner.concedes(Concession::WordsInResult) =>
                    {
                        append(result, "content", &format!("\n\n{text}"));
                    }
                    _ => {
                        let content = user_content(results, text);
                        messages.extend(
                            content.map(|content| json!({"role": "user", "content": content})),
                        );
                    }
                }
            }
        }
    }
    manner.add_pictures(&mut messages, image_part);
    if model.contains("claude") && !manner.concedes(Concession::NoCacheMarks) {
        mark_for_caching(&mut messages);
    }
    let mut body = json!({"model": model, "stream": true, "messages": messages});
    if !manner.concedes(Concession::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    if let Some(effort) = manner.effort() {
        body["reasoning_effort"] = effort.into();
    }
    if let Some(limit) = provider.max_output_tokens {
        // OpenAI has retired the name that other servers know.
        let key = match provider.base_url {
            Some(_) => "max_tokens",
            None => "max_completion_tokens",
        };
        body[key] = limit.into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
            }})
        });
        body["tools"] = tools.collect();
        body["tool_choice"] = "auto".into();
    }
    body
}

/// Behind a router, Anthropic's models are still cached only up to a mark. The marks stand as in its own format.
fn mark_for_caching(messages: &mut [Value]) {
    let mut spoken = messages
        .iter_mut()
        .filter(|it| it["role"] == "user" || it["role"] == "system");
    let first = spoken.next();
    for message in spoken.rev().take(2).chain(first) {
        let content = &mut message["content"];
        if content.is_string() {
            *content = json!([{"type": "text", "text": content}]);
        }
        if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
            last["cache_control"] = json!({"type": "ephemeral"});
        }
    }
}

fn image_part(image: &crate::Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": image.data_url()}})
}

/// A tool's message takes only text, so its images open the user's message that follows.
fn user_content(results: &[ToolResult], text: &str) -> Option<Value> {
    let words = |text: &str| json!({"type": "text", "text": text});
    let mut parts = Vec::new();
    for result in results {
        for image in &result.images {
            parts.push(words(&format!("The image from call {}:", result.id)));
            parts.push(image_part(image));
        }
    }
    let text = (!text.is_empty()).then_some(text);
    if parts.is_empty() {
        return text.map(Value::from);
    }
    parts.extend(text.map(words));
    Some(parts.into())
}

/// The replay's first part is the reasoning, and the others are the calls' signatures.
fn own_message(turn: &Turn, manner: &Manner) -> Value {
    let mut parts = turn.replay.parts.iter();
    let reasoning = parts.next().filter(|part| part.is_object());
    let mut message = reasoning.cloned().unwrap_or_default();
    message["role"] = "assistant".into();
    message["content"] = turn.text.as_str().into();
    if !turn.calls.is_empty() {
        let calls = turn.calls.iter().map(|call| {
            let function = json!({"name": call.name, "arguments": call.arguments});
            let mut json = json!({"id": call.id, "type": "function", "function": function});
            if let Some(signature) = parts.next().filter(|part| !part.is_null()) {
                json[SIGNATURE] = signature.clone();
            }
            json
        });
        message["tool_calls"] = calls.collect();
        if manner.concedes(Concession::EmptyReasoning) {
            append(&mut message, REASONING[0], "");
        }
    }
    message
}

#[derive(Default)]
struct Answer {
    text: String,
    reasoning: Value,
    details: Vec<Value>,
    refused: bool,
    calls: Vec<Growing>,
    stop: Option<StopReason>,
    usage: TokenUsage,
}

#[derive(Default)]
struct Growing {
    index: Option<u64>,
    call: ToolCall,
    signature: Value,
}

impl Growing {
    fn read(fragment: &Value) -> Self {
        Self {
            index: fragment["index"].as_u64(),
            call: ToolCall {
                id: text(&fragment["id"]).to_owned(),
                name: text(&fragment["function"]["name"]).to_owned(),
                arguments: arguments(&fragment["function"]["arguments"]),
            },
            signature: fragment[SIGNATURE].clone(),
        }
    }

    /// Some servers number no call, and some number them all 0.
    fn is_followed_by(&self, next: &Self) -> bool {
        let old = &self.call;
        let new = &next.call;
        let named = !new.name.is_empty();
        let other_id = !old.id.is_empty() && !new.id.is_empty() && old.id != new.id;
        let starts_over = named
            && !old.name.is_empty()
            && (new.name != old.name || !new.arguments.is_empty())
            && old.arguments.trim_end().ends_with('}')
            && is_object(&old.arguments);
        starts_over || (other_id && (named || next.index.is_none()))
    }

    fn take(&mut self, next: Self) {
        if self.call.id.is_empty() {
            self.call.id = next.call.id;
        }
        if self.call.name != next.call.name {
            self.call.name += &next.call.name;
        }
        self.call.arguments += &next.call.arguments;
        if !next.signature.is_null() {
            self.signature = next.signature;
        }
    }
}

impl Answer {
    fn add_fragment(&mut self, next: Growing) {
        let open = self.calls.iter_mut().rev().find(|open| match next.index {
            Some(index) => open.index.unwrap_or(0) == index,
            None => next.call.id.is_empty() || [&next.call.id, ""].contains(&&*open.call.id),
        });
        match open {
            Some(open) if !open.is_followed_by(&next) => open.take(next),
            _ => self.calls.push(next),
        }
    }

    /// Takes all but the calls from a delta or a whole message, and says whether there was any.
    fn add_words(&mut self, delta: &Value) -> bool {
        let before = self.text.len();
        self.text += text(&delta["content"]);
        self.text
            .extend(list(&delta["content"]).iter().map(|p| text(&p["text"])));
        self.text += text(&delta["refusal"]);
        self.refused |= !text(&delta["refusal"]).is_empty();
        let mut grew = self.text.len() > before;
        for key in REASONING {
            if !text(&delta[key]).is_empty() {
                append(&mut self.reasoning, key, text(&delta[key]));
                grew = true;
            }
        }
        for detail in list(&delta[DETAILS]) {
            self.add_detail(detail);
            grew = true;
        }
        grew
    }

    /// Readable reasoning is streamed in pieces, with its signature last. An encrypted part comes whole.
    fn add_detail(&mut self, piece: &Value) {
        let goes_on = |open: &&mut Value| {
            piece["type"] != "reasoning.encrypted"
                && ["type", "index"].iter().all(|key| open[key] == piece[key])
        };
        let Some(fields) = piece.as_object() else {
            return;
        };
        let Some(open) = self.details.last_mut().filter(goes_on) else {
            return self.details.push(piece.clone());
        };
        for (key, value) in fields {
            match key.as_str() {
                "text" | "summary" => append(open, key, text(value)),
                _ if value.is_null() || value == "" => {}
                _ => open[key] = value.clone(),
            }
        }
    }

    fn add_ending(&mut self, chunk: &Value) -> Result<(), ModelFault> {
        let usage = &chunk["usage"];
        if usage.is_object() {
            self.usage = openai_usage(
                &usage["prompt_tokens"],
                &usage["prompt_tokens_details"],
                &usage["completion_tokens"],
            );
        }
        let stop = match text(&chunk["choices"][0]["finish_reason"]) {
            "" => return Ok(()),
            "length" => StopReason::OutOfOutput,
            "content_filter" => StopReason::Refused,
            "error" | "abort" => return Err(ModelFault::cut()),
            _ => StopReason::Done,
        };
        // A later, blander reason does not undo one that said the answer was cut short.
        self.stop = self
            .stop
            .filter(|old| *old != StopReason::Done)
            .or(Some(stop));
        Ok(())
    }
}

impl Reader for Answer {
    fn event(&mut self, chunk: &Value) -> Result<Pace, ModelFault> {
        let delta = &chunk["choices"][0]["delta"];
        let mut grew = self.add_words(delta);
        for fragment in list(&delta["tool_calls"]).iter().map(Growing::read) {
            if fragment.call != ToolCall::default() || !fragment.signature.is_null() {
                self.add_fragment(fragment);
                grew = true;
            }
        }
        self.add_ending(chunk)?;
        Ok(if grew { Pace::Writing } else { Pace::Idle })
    }

    fn whole(&mut self, answer: &Value) -> Result<(), ModelFault> {
        let message = &answer["choices"][0]["message"];
        if !message.is_object() {
            return Err(not_an_answer(answer));
        }
        self.add_words(message);
        let calls = list(&message["tool_calls"]).iter().map(Growing::read);
        self.calls = calls.collect();
        self.add_ending(answer)?;
        self.stop.get_or_insert(StopReason::Done);
        Ok(())
    }

    /// Some servers give no reason for stopping, but a proxy also sends the marker after a cut.
    fn closed(&mut self) {
        let said = !self.text.is_empty() || !self.calls.is_empty();
        if said && self.calls.iter().all(|c| is_object(&c.call.arguments)) {
            self.stop.get_or_insert(StopReason::Done);
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Turn, ModelFault> {
        let stop = self.stop.ok_or_else(ModelFault::cut)?;
        if !self.details.is_empty() {
            self.reasoning[DETAILS] = self.details.into();
        }
        let mut parts = vec![self.reasoning];
        let mut calls = Vec::new();
        for growing in self.calls {
            calls.push(growing.call);
            parts.push(growing.signature);
        }
        Ok(Turn {
            text: self.text,
            calls,
            stop: if self.refused {
                StopReason::Refused
            } else {
                stop
            },
            usage: self.usage,
            replay: replay(parts),
        })
    }
}
