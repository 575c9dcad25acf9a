//! Turns a type into the schema that a model sees, and a model's arguments back into the type.
//!
//! Errors are plain strings, because their reader is the model that has to mend the call.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// What a model is told of a tool: its description, and the JSON Schema of its arguments.
pub struct ToolSchema {
    pub description: String,
    pub parameters: Value,
}

impl ToolSchema {
    /// The schema of `T`, with no `$ref`, because small servers do not follow references.
    pub fn of<T: JsonSchema>() -> Self {
        let mut schema = SchemaSettings::draft07()
            .with(|settings| {
                settings.inline_subschemas = true;
                settings.meta_schema = None;
            })
            // The keys that are removed here do not say what is valid, and every request would carry them.
            .with_transform(RecursiveTransform(|schema: &mut schemars::Schema| {
                schema.remove("default");
                schema.remove("format");
            }))
            .into_generator()
            .into_root_schema_for::<T>();
        schema.remove("title");
        let description = schema.remove("description");
        schema
            .ensure_object()
            .entry("properties")
            .or_insert_with(|| Map::new().into());
        Self {
            description: description
                .as_ref()
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned(),
            parameters: schema.to_value(),
        }
    }
}

pub fn object_from(arguments: &str) -> Result<Map<String, Value>, String> {
    if arguments.trim().is_empty() {
        return Ok(Map::new());
    }
    serde_json::from_str(arguments)
        .map_err(|error| format!("The arguments are not one JSON object: {error}."))
}

pub fn from_value<T: DeserializeOwned>(arguments: Map<String, Value>) -> Result<T, String> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => format!("The arguments do not fit the schema: {}.", error.inner()),
            path => format!(
                "The arguments do not fit the schema at `{path}`: {}.",
                error.inner()
            ),
        }
    })
}

/// Refuses a field that says nothing.
pub fn said(field: &str, text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err(format!("`{field}` is empty. Fill it in."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::handoff::Completion;

    #[test]
    fn a_schema_is_closed_and_whole_at_every_depth() {
        let schema = ToolSchema::of::<Completion>().parameters;
        let response = &schema["properties"]["responses"]["items"];
        assert_eq!(
            schema["required"],
            json!(["summary", "check_command", "check_passed"])
        );
        assert_eq!(schema["additionalProperties"], false);
        assert_eq!(response["additionalProperties"], false);
        assert_eq!(
            response["properties"]["stance"]["enum"],
            json!(["fixed", "pushback"])
        );
    }

    #[test]
    fn an_error_names_the_place() {
        let arguments = r#"{"summary":"s","check_command":"c","check_passed":true,
            "responses":[{"finding":"F1","stance":"done","reason":"r"}]}"#;
        assert_eq!(
            from_value::<Completion>(object_from(arguments).unwrap()).unwrap_err(),
            "The arguments do not fit the schema at `responses[0].stance`: \
             unknown variant `done`, expected `fixed` or `pushback`."
        );
    }
}
