//! The rules for a request that all three formats share.

use std::collections::BTreeSet;

use serde_json::Value;

/// The reason for a refusal.
pub type Checked<T = ()> = Result<T, String>;

pub fn require(holds: bool, otherwise: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of content that is a string or a list of parts.
pub fn words(content: &Value) -> String {
    let parts: Vec<_> = list(content)
        .iter()
        .filter_map(|p| p["text"].as_str())
        .collect();
    content.as_str().map_or(parts.join("\n"), str::to_owned)
}

/// Like `words`, for content that may not be empty.
pub fn some_words(content: &Value) -> Checked<String> {
    let words = words(content);
    require(!words.trim().is_empty(), "content must not be empty")?;
    Ok(words)
}

/// `known` is a list of field names with spaces between.
pub fn only_fields(object: &Value, known: &str) -> Checked {
    let fields = object.as_object().ok_or("expected an object")?;
    fields.keys().try_for_each(|field| {
        let is_known = known.split_whitespace().any(|name| name == field);
        require(is_known, format!("unknown field: {field}"))
    })
}

pub fn name(value: &Value, what: &str) -> Checked<String> {
    let name = text(value);
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    require(
        (1..=64).contains(&name.len()) && name.chars().all(allowed),
        format!("{what} must match ^[a-zA-Z0-9_-]{{1,64}}$, but is {value}"),
    )?;
    Ok(name.to_owned())
}

pub fn arguments(value: &Value) -> Checked {
    let parsed = serde_json::from_str::<Value>(text(value));
    require(
        parsed.is_ok_and(|json| json.is_object()),
        "arguments must be the text of a JSON object",
    )
}

/// The names of `tools`, each of which has its schema under `schema_key`.
pub fn tools<'a>(
    body: &Value,
    tools: impl Iterator<Item = &'a Value>,
    schema_key: &str,
) -> Checked<Vec<String>> {
    let mut names = Vec::new();
    for tool in tools {
        let name = name(&tool["name"], "a tool's name")?;
        let schema = &tool[schema_key];
        require(
            schema["type"] == "object",
            format!("the schema of {name} must have the type \"object\""),
        )?;
        require(
            ["oneOf", "anyOf", "allOf"].map(|key| schema.get(key)) == [None; 3],
            format!("the schema of {name} may not have oneOf, anyOf or allOf at its top"),
        )?;
        require(
            references_resolve(schema, schema),
            format!("the schema of {name} has a $ref that leads nowhere"),
        )?;
        require(!names.contains(&name), "tool names must be unique")?;
        names.push(name);
    }
    let choice = &body["tool_choice"];
    require(
        // Responses takes it without, and Codex always sends it.
        choice.is_null() || !list(&body["tools"]).is_empty() || !body["input"].is_null(),
        "tool_choice is only allowed with tools",
    )?;
    require(
        choice.is_null() || matches!(text(choice.get("type").unwrap_or(choice)), "auto" | "none"),
        "this model does not support a forced tool_choice",
    )?;
    Ok(names)
}

fn references_resolve(root: &Value, part: &Value) -> bool {
    match part {
        Value::Array(items) => items.iter().all(|item| references_resolve(root, item)),
        Value::Object(fields) => fields.iter().all(|(key, value)| match value.as_str() {
            Some(target) if key == "$ref" => {
                let pointer = target.strip_prefix('#');
                pointer.is_some_and(|pointer| root.pointer(pointer).is_some())
            }
            _ => references_resolve(root, value),
        }),
        _ => true,
    }
}

/// Holds each call to exactly one result, before anything else is said.
#[derive(Default)]
pub struct Pairing {
    used: BTreeSet<String>,
    open: BTreeSet<String>,
}

impl Pairing {
    pub fn call(&mut self, id: &Value) -> Checked {
        let id = name(id, "a call's id")?;
        require(
            self.used.insert(id.clone()),
            format!("call ids must be unique, but {id} is repeated"),
        )?;
        self.open.insert(id);
        Ok(())
    }

    pub fn result(&mut self, id: &Value) -> Checked {
        require(
            self.open.remove(text(id)),
            format!("the result for {id} has no call just before it"),
        )
    }

    pub fn settled(&self) -> Checked {
        require(
            self.open.is_empty(),
            format!("results must come first, and none did for {:?}", self.open),
        )
    }
}
