//! Keeps the manual's list of keys in step with the settings' schema. `UPDATE_EXPECT=1` rewrites the list.

use serde_json::Value;

use crate::schema::{Takes, schema};
use autobots_testkit::manual::assert_generated;

#[test]
fn the_manual_lists_every_key_with_its_meaning() {
    let mut page = String::new();
    section(&mut page, "", "## Keys", &schema());
    assert_generated("settings.md", &page);
}

/// Writes the plain keys of the table at `path`, then a section for each table in it.
fn section(page: &mut String, path: &str, heading: &str, table: &Value) {
    let keys = table["properties"].as_object().expect("it is a table");
    let (tables, plain): (Vec<_>, Vec<_>) = keys.iter().partition(|(_, key)| row_of(key).is_some());
    *page += &format!("\n{heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n");
    for (name, key) in plain {
        let default = match &key["default"] {
            _ if table["required"]
                .as_array()
                .is_some_and(|all| all.contains(&name.as_str().into())) =>
            {
                "required".into()
            }
            Value::Null | Value::Object(_) | Value::Array(_) => String::new(),
            value => format!("`{value}`"),
        };
        let choices = match Takes::of(key) {
            Takes::OneOf(words) => format!(" One of `{}`.", words.join("`, `")),
            Takes::SomeOf(words) => format!(" Any of `{}`.", words.join("`, `")),
            _ => String::new(),
        };
        *page += &format!(
            "| `{name}` | {default} | {}{choices} |\n",
            meaning(name, key)
        );
    }
    for (name, key) in tables {
        let path = format!("{path}.{name}");
        let path = path.trim_start_matches('.');
        let (path, header) = match Takes::of(key) {
            Takes::Named(_) => (format!("{path}.NAME"), format!("[{path}.NAME]")),
            Takes::ByModel(_) => (path.to_owned(), format!("[{path}.\"MODEL\"]")),
            Takes::List(_) => (path.to_owned(), format!("[[{path}]]")),
            _ => (path.to_owned(), format!("[{path}]")),
        };
        let heading = format!("### `{header}`\n\n{}", meaning(name, key));
        section(page, &path, &heading, row_of(key).expect("it is a table"));
    }
}

/// The schema of one table of this key, if it holds a table or several.
fn row_of(key: &Value) -> Option<&Value> {
    let places = [key, &key["additionalProperties"], &key["items"]];
    places.into_iter().find(|it| it["properties"].is_object())
}

fn meaning(name: &str, key: &Value) -> String {
    let text = key["description"].as_str();
    let text = text.unwrap_or_else(|| panic!("the setting `{name}` needs a doc comment"));
    text.replace('\n', " ")
}
