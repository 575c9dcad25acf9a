//! What each settings key takes, read from the schema that the structs in `settings` derive.
//!
//! A field's `format` names a kind of text that its Rust type cannot tell, such as a model's name.

use std::sync::LazyLock;

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Settings;

/// The roles that a hook or an MCP server can be limited to.
pub const ROLES: [&str; 5] = ["generator", "evaluator", "lead", "planner", "critic"];

/// All that a settings file may hold.
pub static ROOT: LazyLock<Takes> = LazyLock::new(|| Takes::of(&schema()));

/// The values that one key takes.
pub enum Takes {
    Table(Vec<(String, Takes)>),
    /// A table whose keys the user chooses.
    Named(Box<Takes>),
    /// A table whose keys are models' names.
    ByModel(Box<Takes>),
    /// A list of tables, which a key counts from 1.
    List(Box<Takes>),
    /// A whole number, from this one up.
    Count(i64),
    /// A whole number from 1 to 10.
    Score,
    /// A list of permission rules.
    Rules,
    /// A number that may have a fraction, and may be 0 only if this says so.
    Amount {
        or_zero: bool,
    },
    OneOf(Vec<String>),
    /// A list, which may be empty.
    SomeOf(Vec<String>),
    /// A list of texts that each pass a test.
    Each {
        what: &'static str,
        example: &'static str,
        fits: fn(&str) -> bool,
    },
    Flag,
    Text,
    Command,
    Model,
    Address,
    Variable,
    Image,
    Files,
    Folders,
    Plugins,
}

/// The JSON Schema of [`Settings`], with nothing given by reference.
pub fn schema() -> Value {
    let settings = SchemaSettings::default().with(|it| it.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<Settings>();
    schema.to_value()
}

impl Takes {
    pub fn of(schema: &Value) -> Self {
        let inner = |key| Box::new(Self::of(&schema[key]));
        let each = |what, example, fits| Self::Each {
            what,
            example,
            fits,
        };
        // An optional value has a list of types, whose second is "null".
        let kind = schema["type"].as_str().or(schema["type"][0].as_str());
        match (schema["format"].as_str(), kind) {
            (Some("address"), _) => Self::Address,
            (Some("by-model"), _) => Self::ByModel(inner("additionalProperties")),
            (Some("command"), _) => Self::Command,
            (Some("files"), _) => Self::Files,
            (Some("folders"), _) => Self::Folders,
            (Some("image"), _) => Self::Image,
            (Some("model"), _) => Self::Model,
            (Some("plugins"), _) => Self::Plugins,
            (Some("price"), _) => Self::Amount { or_zero: true },
            (Some("rules"), _) => Self::Rules,
            (Some("score"), _) => Self::Score,
            (Some("variable"), _) => Self::Variable,
            (Some("zero-or-more"), _) => Self::Count(0),
            (Some("roles"), _) => Self::SomeOf(ROLES.map(String::from).into()),
            (Some("words"), _) => each("words", r#"["claude"]"#, |word| !word.is_empty()),
            (Some("tools"), _) => each("the server's tools", r#"["search"]"#, |it| !it.is_empty()),
            (Some("program"), _) => each(
                "a program and its arguments",
                r#"["npx", "-y", "some-server@1.0.0"]"#,
                |word| !word.contains('\0'),
            ),
            (Some("hosts"), _) => each(
                "hosts, with no http:// and no path",
                r#"["docs.example.com", "*.example.org", "127.0.0.1:8080"]"#,
                super::web::is_host_entry,
            ),
            _ if let Some(words) = schema["enum"].as_array() => Self::OneOf(
                words
                    .iter()
                    .filter_map(Value::as_str)
                    .map(String::from)
                    .collect(),
            ),
            _ if let Some(keys) = schema["properties"].as_object() => {
                let keys = keys.iter().map(|(name, key)| (name.clone(), Self::of(key)));
                Self::Table(keys.collect())
            }
            (_, Some("object")) => Self::Named(inner("additionalProperties")),
            (_, Some("array")) => match Self::of(&schema["items"]) {
                Self::OneOf(words) => Self::SomeOf(words),
                item => Self::List(Box::new(item)),
            },
            (_, Some("integer")) => Self::Count(1),
            (_, Some("number")) => Self::Amount { or_zero: false },
            (_, Some("boolean")) => Self::Flag,
            (_, Some("string")) => Self::Text,
            _ => panic!("a setting has a type that no file can give: {schema}"),
        }
    }
}
