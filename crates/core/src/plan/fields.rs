//! Writes out the fields of a JSON task as text for its builder.

use serde_json::{Map, Value};

use super::draft::paragraphs;
use crate::text::plain;

/// Fields that are read apart, or that tell a builder nothing.
const NOT_DESCRIPTION: [&str; 10] = [
    "id",
    "title",
    "description",
    "passes",
    "priority",
    "dependencies",
    "complexity",
    "recommendedSubtasks",
    "expansionPrompt",
    "updatedAt",
];

/// A value that is text or a number, unless it is empty.
pub fn words(value: &Value) -> Option<String> {
    let text = match value {
        Value::String(text) => plain(text).trim().to_owned(),
        // Some exports write 3 as 3.0.
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

/// Every field that says something, known or not, in the same order however the file has them.
pub fn describe(fields: &Map<String, Value>) -> String {
    let mut rest: Vec<_> = fields
        .iter()
        .filter(|(key, _)| !NOT_DESCRIPTION.contains(&key.as_str()))
        .collect();
    rest.sort_by_key(|&(key, _)| (key == "subtasks", key));
    let rest = rest
        .into_iter()
        .map(|(key, value)| match (key.as_str(), shown(value)) {
            (_, text) if text.is_empty() => text,
            ("status", text) if text == "pending" => String::new(),
            (key, text) if value.is_array() || text.contains('\n') => {
                format!("{}:\n{text}", caption(key))
            }
            (key, text) => format!("{}: {text}", caption(key)),
        });
    paragraphs(fields.get("description").map(shown).into_iter().chain(rest))
}

/// One level of a list. Whatever lies deeper than a subtask's own lists stays JSON.
fn shown(value: &Value) -> String {
    let flat = |value: &Value| match value {
        Value::Null | Value::String(_) | Value::Number(_) => words(value).unwrap_or_default(),
        Value::Array(list) if list.is_empty() => String::new(),
        other => other.to_string(),
    };
    let bullet = |item: &Value| {
        let Some(fields) = item.as_object() else {
            return format!("- {}", flat(item));
        };
        let mut keys: Vec<_> = fields
            .keys()
            .filter(|key| !["id", "title"].contains(&key.as_str()))
            .collect();
        keys.sort();
        let name = format!("{} {}", flat(&item["id"]), flat(&item["title"]));
        let said = keys.into_iter().map(|key| (caption(key), flat(&item[key])));
        let lines = said
            .filter(|(_, text)| !text.is_empty())
            .map(|(key, text)| format!("\n{key}: {text}"));
        format!(
            "- {}{}",
            name.trim(),
            lines.collect::<String>().replace('\n', "\n  ")
        )
    };
    match value {
        Value::Array(list) => list.iter().map(bullet).collect::<Vec<_>>().join("\n"),
        other => flat(other),
    }
}

/// `testStrategy` as "Test strategy".
fn caption(key: &str) -> String {
    let mut caption = String::new();
    for c in key.chars() {
        if caption.is_empty() {
            caption.extend(c.to_uppercase());
        } else if c.is_uppercase() {
            caption.push(' ');
            caption.extend(c.to_lowercase());
        } else {
            caption.push(c);
        }
    }
    caption
}
