//! The server's side of Anthropic's Messages format.

use serde_json::{Value, json};

use super::rules::{self, Checked, Pairing, list, only_fields, require, some_words, text, words};
use super::{Rendered, Reply, Seen, event, fragments, images, signature_of};

const FIELDS: &str = "model max_tokens messages cache_control container context_management diagnostics inference_geo \
    metadata output_config service_tier speed stop_sequences stream system thinking tool_choice tools";
const TOOL_FIELDS: &str =
    "type name description input_schema cache_control strict eager_input_streaming defer_loading";
const CALL_PREFIX: &str = "toolu_scripted_";
/// Claude Code puts this before the name of each of our tools. A script does not.
const SERVED: &str = "mcp__autobots__";
/// Claude Code puts this reply after the results with which a resumed conversation ends. It is no turn.
const FILLER: &str = "No response requested.";
pub const PING: &str = "event: ping\ndata: {\"type\":\"ping\"}\n\n";

/// Checks `body`, and notes what it holds in `seen`.
pub fn read(body: &Value, seen: &mut Seen) -> Checked {
    only_fields(body, FIELDS)?;
    require(
        body["max_tokens"].as_u64().is_some(),
        "max_tokens is required",
    )?;
    require(
        !text(&body["model"]).contains("haiku-4") || body["output_config"]["effort"].is_null(),
        "This model does not support the effort parameter.",
    )?;
    let (searches, tools): (Vec<_>, Vec<_>) = list(&body["tools"])
        .iter()
        .partition(|tool| text(&tool["type"]).starts_with("web_search_"));
    seen.may_search = !searches.is_empty();
    let messages = list(&body["messages"]);
    for tool in &tools {
        only_fields(tool, TOOL_FIELDS)?;
    }
    seen.tools = rules::tools(body, tools.iter().copied(), "input_schema")?
        .iter()
        .map(|name| name.trim_start_matches(SERVED).to_owned())
        .collect();
    if body["system"].is_array() {
        some_words(&body["system"])?;
    }
    seen.system = words(&body["system"]);
    let marks = (messages.iter().flat_map(|m| list(&m["content"])))
        .chain(list(&body["system"]))
        .chain(tools)
        .chain([body])
        .filter(|block| !block["cache_control"].is_null());
    require(
        marks.count() <= 4,
        "at most 4 blocks may have cache_control",
    )?;
    let mut spoken = messages.iter().filter(|m| m["role"] != "system");
    require(
        [spoken.clone().next(), spoken.next_back()].map(|m| m.map(|m| text(&m["role"])))
            == [Some("user"); 2],
        "messages must start and end with the user's",
    )?;
    let mut pairing = Pairing::default();
    let mut earlier = String::new();
    let resumed_at = messages.iter().rposition(is_filler).unwrap_or(0);
    for (number, message) in messages.iter().enumerate() {
        read_message(message, &earlier, number < resumed_at, &mut pairing, seen)
            .map_err(|reason| format!("messages.{number}: {reason}"))?;
        earlier = chain(&earlier, message);
    }
    pairing.settled()
}

fn blocks(message: &Value) -> Vec<Value> {
    match &message["content"] {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        content => list(content).to_vec(),
    }
}

/// A digest of the conversation up to `message`. Cache marks may move without changing it.
fn chain(earlier: &str, message: &Value) -> String {
    let mut blocks = blocks(message);
    for fields in blocks.iter_mut().filter_map(Value::as_object_mut) {
        fields.shift_remove("cache_control");
    }
    signature_of(&format!("{earlier}{}", Value::from(blocks)))
}

/// Thinking is signed together with all that came before it.
fn signature(earlier: &str, thinking: &str) -> String {
    signature_of(&format!("{earlier}{thinking}"))
}

fn is_filler(message: &Value) -> bool {
    message["role"] == "assistant" && words(&message["content"]) == FILLER
}

/// A turn `is_closed` once a later one has ended without a call. Its thinking may then be left out.
fn read_message(
    message: &Value,
    earlier: &str,
    is_closed: bool,
    pairing: &mut Pairing,
    seen: &mut Seen,
) -> Checked {
    if message["role"] == "system" {
        return only_fields(message, "role content output_config");
    }
    only_fields(message, "role content")?;
    let role = text(&message["role"]);
    let blocks = blocks(message);
    let last = blocks.last().ok_or("content must not be empty")?;
    require(last["type"] != "thinking", "thinking may not come last")?;
    if role == "assistant" {
        pairing.settled()?;
        seen.turn += usize::from(!is_filler(message));
    }
    for block in &blocks {
        match (role, text(&block["type"])) {
            ("user" | "assistant", "text") => {
                only_fields(block, "type text cache_control citations")?;
                let said = some_words(&block["text"])?;
                if role == "user" {
                    pairing.settled()?;
                    seen.texts.push(said);
                }
            }
            ("user", "tool_result") => {
                only_fields(block, "type tool_use_id content is_error cache_control")?;
                pairing.result(&block["tool_use_id"])?;
                if block["is_error"] == true {
                    some_words(&block["content"])?;
                }
                seen.images
                    .extend(images::among(&block["content"], seen.wire)?);
                seen.add_result(&block["content"]);
            }
            ("user", "image") => seen
                .images
                .extend(images::among(&json!([block]), seen.wire)?),
            ("assistant", "tool_use") => {
                only_fields(block, "type id name input cache_control caller")?;
                rules::name(&block["name"], "a call's name")?;
                require(block["input"].is_object(), "input must be an object")?;
                pairing.call(&block["id"])?;
                require(
                    is_closed
                        || !text(&block["id"]).starts_with(CALL_PREFIX)
                        || blocks[0]["type"] == "thinking",
                    "the turn must start with the thinking block that it came with",
                )?;
            }
            ("assistant", "thinking") => {
                only_fields(block, "type thinking signature")?;
                require(
                    block["signature"] == signature(earlier, text(&block["thinking"])),
                    "invalid signature: the thinking block or an earlier message was changed",
                )?;
            }
            (role, kind) => return Err(format!("\"{role}\" may not send a \"{kind}\" block")),
        }
    }
    if role == "user" {
        pairing.settled()?;
    }
    Ok(())
}

pub fn write(seen: &Seen, reply: &Reply) -> Rendered {
    let messages = list(&seen.body["messages"]).iter();
    let earlier = messages.fold(String::new(), |earlier, m| chain(&earlier, m));
    let thinking = format!("Turn {} of the script.", seen.turn);
    let signature = signature(&earlier, &thinking);
    let deltas = |kind: &str, key: &str, whole: &str| -> Vec<Value> {
        let delta = |piece| json!({"type": kind, key: piece});
        fragments(whole).into_iter().map(delta).collect()
    };
    // Each block as it opens, its deltas, and as it ends.
    let mut thought = deltas("thinking_delta", "thinking", &thinking);
    thought.push(json!({"type": "signature_delta", "signature": signature}));
    let mut blocks = vec![(
        json!({"type": "thinking", "thinking": "", "signature": ""}),
        thought,
        json!({"type": "thinking", "thinking": thinking, "signature": signature}),
    )];
    if !reply.text.is_empty() {
        blocks.push((
            json!({"type": "text", "text": ""}),
            deltas("text_delta", "text", &reply.text),
            json!({"type": "text", "text": reply.text}),
        ));
    }
    for (position, call) in reply.calls.iter().enumerate() {
        let id = call.id(CALL_PREFIX, seen, position);
        let served = format!("{SERVED}{}", call.name);
        let is_served = list(&seen.body["tools"])
            .iter()
            .any(|tool| tool["name"] == served);
        let name = if is_served { &served } else { &call.name };
        let block = |input| json!({"type": "tool_use", "id": id, "name": name, "input": input});
        blocks.push((
            block(json!({})),
            deltas("input_json_delta", "partial_json", &call.arguments),
            block(serde_json::from_str(&call.arguments).unwrap_or(json!({}))),
        ));
    }
    let stop = match reply {
        _ if reply.out_of_output => "max_tokens",
        _ if reply.refused => "refusal",
        _ if reply.calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    let (read, written) = reply.tokens(seen);
    let reported = |usage: Value| if reply.no_usage { Value::Null } else { usage };
    let message = |content: Vec<Value>, stop: Option<&str>, written: u64| {
        json!({
            "id": format!("msg_scripted_{}", seen.turn), "type": "message", "role": "assistant",
            "model": seen.model, "content": content, "stop_reason": stop, "stop_sequence": null,
            "usage": reported(json!({
                "input_tokens": read.saturating_sub(reply.cached_tokens),
                "cache_read_input_tokens": reply.cached_tokens,
                "cache_creation_input_tokens": 0,
                "output_tokens": written,
            })),
        })
    };
    let mut events =
        vec![json!({"type": "message_start", "message": message(Vec::new(), None, 1)})];
    let mut content = Vec::new();
    for (index, (opening, deltas, ended)) in blocks.into_iter().enumerate() {
        events
            .push(json!({"type": "content_block_start", "index": index, "content_block": opening}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
        content.push(ended);
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop, "stop_sequence": null},
        "usage": reported(json!({"output_tokens": written})),
    }));
    events.push(json!({"type": "message_stop"}));
    Rendered {
        frames: events.iter().map(event).collect(),
        whole: message(content, Some(stop), written),
    }
}
