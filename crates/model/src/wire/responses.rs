//! OpenAI's Responses format, with nothing stored on the server.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Format, Manner, Pace, Reader, append, arguments, list, not_an_answer, openai_usage, replay,
    result_content, text,
};
use crate::fault::ModelFault;
use crate::history::is_blank;
use crate::{Image, Message, ModelRequest, StopReason, ToolCall, Turn};
use autobots_config::ProviderSettings;
use autobots_core::text::digest;
use autobots_core::usage::TokenUsage;

pub const FORMAT: Format = Format {
    path: "responses",
    body,
    reader: || Box::<Answer>::default(),
};

pub fn items(messages: &[Message], manner: &Manner) -> Vec<Value> {
    let mut input = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(turn) => input.extend(own_items(turn)),
            Message::User { results, text } => {
                input.extend(results.iter().map(|result| {
                    let output = result_content(result, "input_text", image_part);
                    json!({"type": "function_call_output", "call_id": result.id, "output": output})
                }));
                if !text.is_empty() {
                    let content = json!([{"type": "input_text", "text": text}]);
                    input.push(json!({"type": "message", "role": "user", "content": content}));
                }
            }
        }
    }
    manner.add_pictures(&mut input, image_part);
    input
}

fn body(
    model: &str,
    provider: &ProviderSettings,
    request: &ModelRequest<'_>,
    manner: &Manner,
) -> Value {
    let mut body = json!({
        "model": model,
        "stream": true,
        "store": false,
        "include": ["reasoning.encrypted_content"],
        // Requests that start alike go to the machine that has that start in its cache.
        "prompt_cache_key": digest(request.system),
        "input": items(request.messages, manner),
    });
    if !is_blank(request.system) {
        body["instructions"] = request.system.into();
    }
    if let Some(effort) = manner.effort() {
        body["reasoning"] = json!({"effort": effort});
    }
    if manner.searches {
        // From the provider's own index. To open a live page could carry words to its owner.
        body["tools"] = json!([{"type": "web_search", "external_web_access": false}]);
    }
    if let Some(limit) = provider.max_output_tokens {
        body["max_output_tokens"] = limit.into();
    }
    if !request.tools.is_empty() {
        let tools = request.tools.iter().map(|tool| {
            json!({
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": false,
            })
        });
        body["tools"] = tools.collect();
        body["tool_choice"] = "auto".into();
    }
    body
}

fn image_part(image: &Image) -> Value {
    json!({"type": "input_image", "image_url": image.data_url(), "detail": "auto"})
}

fn own_items(turn: &Turn) -> Vec<Value> {
    let call_item = |mut item: Value, call: &ToolCall| {
        item["call_id"] = call.id.as_str().into();
        item["name"] = call.name.as_str().into();
        item["arguments"] = call.arguments.as_str().into();
        item
    };
    let mut calls = turn.calls.iter();
    let mut items = Vec::new();
    for part in &turn.replay.parts {
        items.extend(match text(&part["type"]) {
            "function_call" => calls.next().map(|call| call_item(part.clone(), call)),
            _ => Some(part.clone()),
        });
    }
    // Reasoning is refused without the item that it led to.
    while items.last().is_some_and(|item| item["type"] == "reasoning") {
        items.pop();
    }
    if items.is_empty() && !turn.text.is_empty() {
        items.push(json!({"type": "message", "role": "assistant", "content": turn.text}));
    }
    items.extend(calls.map(|call| call_item(json!({"type": "function_call"}), call)));
    items
}

#[derive(Default)]
struct Answer {
    items: BTreeMap<u64, Item>,
    stop: Option<StopReason>,
    usage: TokenUsage,
}

#[derive(Default)]
struct Item {
    json: Value,
    /// Text that was streamed, for when the finished item never comes.
    streamed: String,
    done: bool,
}

impl Answer {
    fn put(&mut self, index: u64, json: &Value, done: bool) -> Result<(), ModelFault> {
        if !json.is_object() {
            return Err(not_an_answer(json));
        }
        let item = self.items.entry(index).or_default();
        (item.json, item.done) = (json.clone(), done);
        Ok(())
    }

    fn end(&mut self, response: &Value, status: &str) -> Result<(), ModelFault> {
        if let Some(fault) = ModelFault::inside(response) {
            return Err(fault);
        }
        // The closing list may be empty, so it only makes up for items that were not streamed whole.
        let output = list(&response["output"]);
        if output.len() > self.items.values().filter(|item| item.done).count() {
            self.items.clear();
            for (index, item) in (0..).zip(output) {
                self.put(index, item, true)?;
            }
        }
        let usage = &response["usage"];
        self.usage = openai_usage(
            &usage["input_tokens"],
            &usage["input_tokens_details"],
            &usage["output_tokens"],
        );
        let status = response["status"].as_str().unwrap_or(status);
        let reason = text(&response["incomplete_details"]["reason"]);
        self.stop = Some(match (status, reason) {
            ("completed", _) => StopReason::Done,
            ("incomplete", "content_filter") => StopReason::Refused,
            ("incomplete", _) => StopReason::OutOfOutput,
            _ => {
                return Err(ModelFault::passing(format!(
                    "left its answer as \"{status}\""
                )));
            }
        });
        Ok(())
    }
}

impl Reader for Answer {
    fn event(&mut self, event: &Value) -> Result<Pace, ModelFault> {
        let index = event["output_index"].as_u64().unwrap_or(0);
        let delta = text(&event["delta"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "created" => {}
            "output_item.added" => self.put(index, &event["item"], false)?,
            "output_item.done" => self.put(index, &event["item"], true)?,
            status @ ("completed" | "incomplete" | "failed") => {
                self.end(&event["response"], status)?;
                return Ok(Pace::Ended);
            }
            _ if delta.is_empty() => return Ok(Pace::Idle),
            "function_call_arguments.delta" => match self.items.get_mut(&index) {
                Some(item) if item.json["type"] == "function_call" => {
                    append(&mut item.json, "arguments", delta);
                }
                // Inside another item they would be sent back, and every later request refused.
                _ => {}
            },
            "output_text.delta" => self.items.entry(index).or_default().streamed += delta,
            _ => {}
        }
        Ok(match self.items.get(&index) {
            Some(item) if item.json["type"] == "reasoning" && !item.done => Pace::Hidden,
            _ => Pace::Writing,
        })
    }

    fn whole(&mut self, answer: &Value) -> Result<(), ModelFault> {
        if !answer["output"].is_array() {
            return Err(not_an_answer(answer));
        }
        self.end(answer, "completed")
    }

    fn finish(self: Box<Self>) -> Result<Turn, ModelFault> {
        let mut stop = self.stop.ok_or_else(ModelFault::cut)?;
        let mut texts = Vec::new();
        let mut calls = Vec::new();
        let mut parts = Vec::new();
        for item in self.items.into_values() {
            let mut json = item.json;
            match text(&json["type"]) {
                "function_call" => {
                    calls.push(ToolCall {
                        id: text(&json["call_id"]).to_owned(),
                        name: text(&json["name"]).to_owned(),
                        arguments: arguments(&json["arguments"]),
                    });
                    let mut part = json!({"type": "function_call"});
                    if let Some(id) = json["id"].as_str().filter(|id| !id.is_empty()) {
                        part["id"] = id.into();
                    }
                    parts.push(part);
                }
                // With nothing stored, an item that has only its id cannot be looked up again.
                "reasoning" => {
                    let sees_probes = !text(&json["encrypted_content"]).is_empty();
                    if item.done && (sees_probes || !list(&json["content"]).is_empty()) {
                        parts.push(json);
                    }
                }
                "message" | "" => {
                    let content = list(&json["content"]);
                    if content.iter().any(|part| part["type"] == "refusal") {
                        stop = StopReason::Refused;
                    }
                    let mut said: String = content
                        .iter()
                        .flat_map(|part| [text(&part["text"]), text(&part["refusal"])])
                        .collect();
                    // Any other part would be refused when it is sent back.
                    let is_known =
                        |part: &Value| matches!(text(&part["type"]), "output_text" | "refusal");
                    let is_whole = !said.is_empty() && content.iter().all(is_known);
                    if said.is_empty() {
                        said = item.streamed;
                    }
                    if !is_whole {
                        json["type"] = "message".into();
                        json["role"] = "assistant".into();
                        json["content"] =
                            json!([{"type": "output_text", "text": said, "annotations": []}]);
                    }
                    if !is_blank(&said) {
                        texts.push(said);
                        parts.push(json);
                    }
                }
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
