//! The server's side of OpenAI's Responses format.

use serde_json::{Value, json};

use super::rules::{self, Checked, Pairing, list, only_fields, require, some_words, text, words};
use super::{Rendered, Reply, Seen, event, fragments, images, signature_of};

const FIELDS: &str = "model input client_metadata instructions include max_output_tokens metadata parallel_tool_calls \
    prompt_cache_key prompt_cache_options reasoning safety_identifier service_tier store stream \
    stream_options text tool_choice tools truncation user";
const CALL_PREFIX: &str = "call_scripted_";
const MESSAGE_PREFIX: &str = "msg_scripted_";
pub const PING: &str = "event: keepalive\ndata: {\"type\":\"keepalive\"}\n\n";

/// Checks `body`, and notes what it holds in `seen`.
pub fn read(body: &Value, seen: &mut Seen) -> Checked {
    only_fields(body, FIELDS)?;
    let mut tools = functions(body);
    seen.may_search = tools
        .extract_if(.., |(_, tool)| tool["type"] == "web_search")
        .count()
        > 0;
    for (_, tool) in &tools {
        only_fields(tool, "type name description parameters strict")?;
        require(tool["type"] == "function", "a tool's type is required")?;
        require(tool["strict"].is_boolean(), "a tool's strict is required")?;
    }
    seen.tools = rules::tools(body, tools.iter().map(|(_, tool)| *tool), "parameters")?;
    seen.system = words(&body["instructions"]);
    require(
        text(&body["prompt_cache_key"]).len() <= 64,
        "prompt_cache_key is too long",
    )?;
    if body["input"].is_string() {
        seen.texts.push(some_words(&body["input"])?);
        return Ok(());
    }
    let input = list(&body["input"]);
    require(!input.is_empty(), "input must not be empty")?;
    let mut pairing = Pairing::default();
    let mut opening = None;
    for (number, item) in input.iter().enumerate() {
        if !is_own(item) {
            opening = None;
        } else if opening.is_none() {
            pairing.settled()?;
            opening = Some(item);
            seen.turn += 1;
        }
        let scripted = text(&item["call_id"]).starts_with(CALL_PREFIX)
            || text(&item["id"]).starts_with(MESSAGE_PREFIX);
        require(
            !scripted || opening.is_none_or(|first| first["type"] == "reasoning"),
            format!("input.{number} was provided without its required reasoning item"),
        )?;
        read_item(item, input.get(number + 1), &mut pairing, seen)
            .map_err(|reason| format!("input.{number}: {reason}"))?;
    }
    pairing.settled()
}

/// Each with its namespace. Codex can send them among the input, and has free-form tools beside them.
fn functions(body: &Value) -> Vec<(Option<&Value>, &Value)> {
    let added = list(&body["input"])
        .iter()
        .flat_map(|item| list(&item["tools"]));
    let mut functions = Vec::new();
    for tool in list(&body["tools"]).iter().chain(added) {
        match text(&tool["type"]) {
            "namespace" => functions.extend(
                list(&tool["tools"])
                    .iter()
                    .map(|inner| (Some(&tool["name"]), inner)),
            ),
            _ => functions.push((None, tool)),
        }
    }
    functions.retain(|(_, tool)| tool["type"] != "custom");
    functions
}

fn is_own(item: &Value) -> bool {
    item["role"] == "assistant"
        || matches!(
            text(&item["type"]),
            "reasoning" | "function_call" | "custom_tool_call"
        )
}

fn reasoning(id: &str) -> Value {
    json!({"type": "reasoning", "id": id, "summary": [], "encrypted_content": signature_of(id)})
}

fn read_item(
    item: &Value,
    next: Option<&Value>,
    pairing: &mut Pairing,
    seen: &mut Seen,
) -> Checked {
    match (
        item["type"].as_str().unwrap_or("message"),
        text(&item["role"]),
    ) {
        ("additional_tools", "developer") => Ok(()),
        ("custom_tool_call", _) => pairing.call(&item["call_id"]),
        ("reasoning", _) => {
            only_fields(item, "type id summary content encrypted_content")?;
            require(
                item["encrypted_content"] == signature_of(text(&item["id"]))
                    && item["summary"].is_array(),
                "the encrypted content could not be verified",
            )?;
            require(
                next.is_some_and(|next| is_own(next) && next["id"].is_string()),
                "reasoning was provided without its required following item",
            )
        }
        ("function_call", _) => {
            only_fields(item, "type id call_id name namespace arguments status")?;
            rules::name(&item["name"], "a call's name")?;
            rules::arguments(&item["arguments"])?;
            pairing.call(&item["call_id"])
        }
        ("function_call_output" | "custom_tool_call_output", _) => {
            only_fields(item, "type id call_id output status")?;
            require(!item["output"].is_null(), "output is required")?;
            seen.images
                .extend(images::among(&item["output"], seen.wire)?);
            seen.add_result(&item["output"]);
            pairing.result(&item["call_id"])
        }
        ("message", role @ ("user" | "assistant" | "system" | "developer")) => {
            only_fields(item, "type id role content status phase")?;
            let mut content = item["content"].clone();
            if let ("user", Some(parts)) = (role, content.as_array_mut()) {
                let pictures = parts
                    .extract_if(.., |part| part["type"] == "input_image")
                    .collect();
                seen.images.extend(images::among(&pictures, seen.wire)?);
            }
            let said = some_words(&content)?;
            let kind = match role {
                "assistant" => "output_text",
                _ => "input_text",
            };
            require(
                list(&content).iter().all(|p| p["type"] == kind),
                format!("the content of \"{role}\" must be {kind}"),
            )?;
            match role {
                "assistant" => return Ok(()),
                "user" => seen.texts.push(said),
                _ => seen.system += &said,
            }
            pairing.settled()
        }
        (kind, role) => Err(format!("unknown item: type \"{kind}\", role \"{role}\"")),
    }
}

pub fn write(seen: &Seen, reply: &Reply) -> Rendered {
    let turn = seen.turn;
    // Each item as it ends, what differs as it opens, and the kind and text of its deltas.
    let mut items = vec![(
        reasoning(&format!("rs_scripted_{turn}")),
        json!({"encrypted_content": "incomplete"}),
        ("", ""),
    )];
    if !reply.text.is_empty() {
        items.push((
            json!({
                "type": "message", "id": format!("{MESSAGE_PREFIX}{turn}"), "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
            }),
            json!({"status": "in_progress", "content": []}),
            ("response.output_text.delta", &reply.text),
        ));
    }
    for (position, call) in reply.calls.iter().enumerate() {
        let mut item = json!({
                "type": "function_call", "id": format!("fc_scripted_{turn}_{position}"),
                "call_id": call.id(CALL_PREFIX, seen, position), "status": "completed",
                "name": call.name, "arguments": call.arguments,
        });
        let offered = functions(&seen.body)
            .into_iter()
            .find(|(_, tool)| tool["name"] == call.name);
        if let Some((Some(namespace), _)) = offered {
            item["namespace"] = namespace.clone();
        }
        items.push((
            item,
            json!({"status": "in_progress", "arguments": ""}),
            ("response.function_call_arguments.delta", &call.arguments),
        ));
    }
    let mut response = json!({
        "id": format!("resp_scripted_{turn}"), "object": "response", "model": seen.model,
        "status": "in_progress", "error": null, "output": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    let mut output = Vec::new();
    for (index, (item, differences, (kind, streamed))) in items.into_iter().enumerate() {
        let mut opening = item.clone();
        for (key, value) in differences.as_object().into_iter().flatten() {
            opening[key] = value.clone();
        }
        let at = |kind: &str, key: &str, value: Value| {
            json!({
                "type": kind, "output_index": index, "item_id": item["id"], "content_index": 0,
                key: value,
            })
        };
        events.push(at("response.output_item.added", "item", opening));
        if item["type"] == "message" {
            let part = json!({"type": "output_text", "text": "", "annotations": []});
            events.push(at("response.content_part.added", "part", part));
        }
        for piece in fragments(streamed) {
            events.push(at(kind, "delta", piece.into()));
        }
        events.push(at("response.output_item.done", "item", item.clone()));
        output.push(item);
    }
    let (status, details) = match reply {
        _ if reply.out_of_output => ("incomplete", json!({"reason": "max_output_tokens"})),
        _ if reply.refused => ("incomplete", json!({"reason": "content_filter"})),
        _ => ("completed", Value::Null),
    };
    response["status"] = status.into();
    response["incomplete_details"] = details;
    response["output"] = output.into();
    if !reply.no_usage {
        let (read, written) = reply.tokens(seen);
        response["usage"] = json!({
            "input_tokens": read, "output_tokens": written, "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens, "cache_write_tokens": 0},
        });
    }
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    Rendered {
        frames: events.iter().map(event).collect(),
        whole: response,
    }
}
