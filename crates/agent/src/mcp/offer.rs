//! Puts a server's tool into a form that every model API takes, since one misfit fails the whole request.

use rmcp::model::Tool;
use serde_json::{Map, Value, json};

use autobots_core::text::{clip, digest, plain};
use autobots_model::ToolSpec;

const LONGEST_NAME: usize = 64;

/// An MCP tool as it is offered to a model, with the way back to the server's own names.
pub struct Offer {
    pub spec: ToolSpec,
    /// What the server calls it.
    pub own_name: String,
    /// Each argument that the model knows by another name, with the server's.
    renamed: Vec<(String, String)>,
}

impl Offer {
    pub fn new(server: &str, tool: &Tool, is_taken: impl Fn(&str) -> bool) -> Self {
        let mut schema = flattened(&tool.input_schema);
        let renamed = rename_arguments(&mut schema);
        let whole = schema.clone();
        mend(&mut schema, &whole);
        let description = plain(tool.description.as_deref().unwrap_or(&tool.name));
        Self {
            spec: ToolSpec {
                name: fitting(&format!("mcp__{server}__{}", tool.name), is_taken),
                description: clip(&description, 2048),
                schema,
            },
            own_name: tool.name.to_string(),
            renamed,
        }
    }

    pub fn restore(&self, mut arguments: Map<String, Value>) -> Map<String, Value> {
        for (offered, own) in &self.renamed {
            if let Some(value) = arguments.remove(offered) {
                arguments.insert(own.clone(), value);
            }
        }
        arguments
    }
}

fn fitting(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let safe = wanted.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut name = safe.clone();
    let mut mark = wanted.to_owned();
    while name.is_empty() || name.len() > LONGEST_NAME || is_taken(&name) {
        mark = digest(&mark);
        name = format!("{safe:.0$}_{mark:.8}", LONGEST_NAME - 9);
    }
    name
}

/// The top must be a plain object. The server still checks a call against its own schema.
fn flattened(schema: &Map<String, Value>) -> Value {
    let whole = Value::Object(schema.clone());
    let followed = |part: &Value| target(part, &whole).unwrap_or(part).clone();
    let mut parts = vec![whole.clone(), followed(&whole)];
    let required = parts[1]["required"].as_array().cloned();
    for key in ["allOf", "anyOf", "oneOf"] {
        let choices = parts[1][key].as_array().cloned().unwrap_or_default();
        parts.extend(choices.iter().map(followed));
    }
    let properties: Map<_, _> = parts
        .iter()
        .filter_map(|part| part["properties"].as_object().cloned())
        .flatten()
        .collect();
    let mut flat = json!({"type": "object", "properties": properties});
    if let Some(required) = required {
        flat["required"] = required.into();
    }
    for key in ["$defs", "definitions", "additionalProperties"] {
        if let Some(value) = schema.get(key) {
            flat[key] = value.clone();
        }
    }
    flat
}

fn target<'a>(part: &Value, whole: &'a Value) -> Option<&'a Value> {
    whole.pointer(part["$ref"].as_str()?.strip_prefix('#')?)
}

/// Anthropic holds the names of arguments to much the same rule as those of tools.
fn rename_arguments(schema: &mut Value) -> Vec<(String, String)> {
    let mut renamed = Vec::new();
    if let Some(properties) = schema["properties"].as_object_mut() {
        let misfits = properties
            .keys()
            .filter(|own| fitting(own, |_| false) != own.replace('.', "_"));
        for own in misfits.cloned().collect::<Vec<_>>() {
            let offered = fitting(&own, |name| properties.contains_key(name));
            let value = properties.shift_remove(&own).unwrap_or_default();
            properties.insert(offered.clone(), value);
            renamed.push((offered, own));
        }
    }
    for name in schema
        .get_mut("required")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        if let Some((offered, _)) = renamed.iter().find(|(_, own)| name.as_str() == Some(own)) {
            *name = offered.as_str().into();
        }
    }
    renamed
}

/// Drops references that lead nowhere, and gives each array the one `items` that OpenAI demands.
fn mend(part: &mut Value, whole: &Value) {
    let dangles = part["$ref"].is_string() && target(part, whole).is_none();
    let kinds = part["type"]
        .as_array()
        .map_or(std::slice::from_ref(&part["type"]), Vec::as_slice);
    let lacks_items = kinds.iter().any(|kind| kind == "array") && !part["items"].is_object();
    match part {
        Value::Array(list) => list.iter_mut().for_each(|item| mend(item, whole)),
        Value::Object(fields) => {
            if dangles {
                fields.shift_remove("$ref");
            }
            if lacks_items {
                fields.insert("items".into(), json!({}));
            }
            for value in fields.values_mut() {
                mend(value, whole);
            }
        }
        _ => {}
    }
}
