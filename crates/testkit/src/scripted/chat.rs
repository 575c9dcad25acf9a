//! The server's side of the Chat Completions format.

use serde_json::{Value, json};

use super::rules::{self, Checked, Pairing, list, only_fields, require, some_words, text, words};
use super::{Rendered, Reply, Seen, fragments, images};

const FIELDS: &str = "model messages max_tokens max_completion_tokens metadata parallel_tool_calls \
    prompt_cache_key reasoning_effort response_format seed stop store stream stream_options \
    tool_choice tools user";
pub const PING: &str = "data: {\"choices\":[{\"index\":0,\"delta\":{\"content\":\"\"}}]}\n\n";

/// Checks `body`, and notes what it holds in `seen`.
pub fn read(body: &Value, seen: &mut Seen) -> Checked {
    only_fields(body, FIELDS)?;
    let tools = list(&body["tools"]);
    let messages = list(&body["messages"]);
    require(body["tools"] != json!([]), "tools must not be empty")?;
    for tool in tools {
        require(tool["type"] == "function", "a tool's type is required")?;
        only_fields(&tool["function"], "name description parameters strict")?;
    }
    seen.tools = rules::tools(body, tools.iter().map(|t| &t["function"]), "parameters")?;
    require(!messages.is_empty(), "messages must not be empty")?;
    let mut pairing = Pairing::default();
    for (number, message) in messages.iter().enumerate() {
        read_message(message, &mut pairing, seen)
            .map_err(|reason| format!("messages.{number}: {reason}"))?;
    }
    vendors_own_rules(body)?;
    pairing.settled()
}

/// What only one vendor refuses. The model's id says whose server this stands for.
fn vendors_own_rules(body: &Value) -> Checked {
    let model = text(&body["model"]);
    let messages = list(&body["messages"]);
    if model.contains("stral") {
        require(
            body["stream_options"].is_null(),
            "Extra inputs are not permitted: stream_options",
        )?;
        require(
            body["reasoning_effort"].is_null(),
            "reasoning_effort is not enabled for this model",
        )?;
        let mut pairs = messages.windows(2);
        require(
            !pairs.any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user"),
            "Unexpected role 'user' after role 'tool'",
        )?;
    }
    let mut with_calls = messages.iter().filter(|it| it["tool_calls"].is_array());
    require(
        !model.contains("deepseek") || with_calls.all(|it| it["reasoning_content"].is_string()),
        "The reasoning_content in the thinking mode must be passed back to the API.",
    )
}

fn read_message(message: &Value, pairing: &mut Pairing, seen: &mut Seen) -> Checked {
    let role = text(&message["role"]);
    let content = &message["content"];
    if role != "tool" {
        pairing.settled()?;
    }
    let images = images::among(content, seen.wire)?;
    require(
        role == "user" || images.is_empty(),
        "only the user may send an image",
    )?;
    seen.images.extend(images);
    match role {
        "system" | "developer" => seen.system += &some_words(content)?,
        "user" => seen.texts.push(some_words(content)?),
        "tool" => {
            only_fields(message, "role content tool_call_id")?;
            require(!content.is_null(), "content is required")?;
            pairing.result(&message["tool_call_id"])?;
            seen.results.push(words(content));
        }
        "assistant" => {
            seen.turn += 1;
            let calls = &message["tool_calls"];
            require(*calls != json!([]), "tool_calls must not be empty")?;
            if calls.is_null() {
                some_words(content)?;
            }
            for call in list(calls) {
                require(call["type"] == "function", "a call's type is required")?;
                rules::name(&call["function"]["name"], "a call's name")?;
                rules::arguments(&call["function"]["arguments"])?;
                pairing.call(&call["id"])?;
            }
        }
        _ => return Err(format!("unknown role: \"{role}\"")),
    }
    Ok(())
}

pub fn write(seen: &Seen, reply: &Reply) -> Rendered {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    let pieces = fragments(&reply.text).into_iter();
    deltas.extend(pieces.map(|piece| json!({"content": piece})));
    let mut calls = Vec::new();
    for (index, call) in reply.calls.iter().enumerate() {
        let id = call.id("call_chat_", seen, index);
        let with = |arguments: &str| {
            let function = json!({"name": call.name, "arguments": arguments});
            json!({"index": index, "id": id, "type": "function", "function": function})
        };
        deltas.push(json!({"tool_calls": [with("")]}));
        for piece in fragments(&call.arguments) {
            deltas
                .push(json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}));
        }
        calls.push(with(&call.arguments));
    }
    let stop = match reply {
        _ if reply.out_of_output => "length",
        _ if reply.refused => "content_filter",
        _ if calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    let (read, written) = reply.tokens(seen);
    let usage = (!reply.no_usage).then(|| {
        json!({
            "prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        })
    });
    let envelope = |object: &str, choices: Value, usage: Option<&Value>| {
        json!({
            "id": format!("chatcmpl-scripted-{}", seen.turn), "object": object, "created": 0,
            "model": seen.model, "choices": choices, "usage": usage,
        })
    };
    let frame = |choices, usage| {
        let chunk = envelope("chat.completion.chunk", choices, usage);
        format!("data: {chunk}\n\n")
    };
    let choice = |delta, stop| json!([{"index": 0, "delta": delta, "finish_reason": stop}]);
    let choices = deltas.into_iter().map(|delta| choice(delta, None));
    let mut frames: Vec<_> = choices.map(|choices| frame(choices, None)).collect();
    frames.push(frame(choice(json!({}), Some(stop)), None));
    if usage.is_some() && seen.body["stream_options"]["include_usage"] == true {
        frames.push(frame(json!([]), usage.as_ref()));
    }
    frames.push("data: [DONE]\n\n".to_owned());
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let choices = json!([{"index": 0, "message": message, "finish_reason": stop}]);
    Rendered {
        frames,
        whole: envelope("chat.completion", choices, usage.as_ref()),
    }
}
