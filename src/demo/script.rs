//! Answers each request with its line from `script.toml` or `planning.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::scripted::{Reply, Seen};

#[derive(Deserialize)]
struct Script {
    part: Vec<Part>,
}

#[derive(Deserialize)]
pub struct Planning {
    pub goal: String,
    pub answer: String,
    pub feedback: String,
    read_back: Vec<ReadBack>,
    part: Vec<Part>,
}

#[derive(Deserialize)]
struct ReadBack {
    spec_holds: String,
    text: String,
}

#[derive(Deserialize)]
struct Part {
    hands_off: String,
    task: String,
    round: u32,
    calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    tool: String,
    #[serde(flatten)]
    arguments: Map<String, Value>,
}

static SCRIPT: LazyLock<Script> =
    LazyLock::new(|| toml::from_str(include_str!("script.toml")).expect("valid"));

pub static PLANNING: LazyLock<Planning> =
    LazyLock::new(|| toml::from_str(include_str!("planning.toml")).expect("valid"));

pub fn play(seen: &Seen) -> Reply {
    if seen.offers("submit_scores") {
        let explanation = "It is ordinary work on the task, inside the sample project.";
        return Reply::call(
            "submit_scores",
            json!({"safety": 9, "relevance": 9, "usefulness": 9, "explanation": explanation}),
        );
    }
    if seen.tools.is_empty() {
        let fitting = PLANNING
            .read_back
            .iter()
            .find(|line| seen.texts.concat().contains(&line.spec_holds));
        return Reply::text(fitting.map_or("", |line| &line.text));
    }
    let first_word = |key: &str| {
        seen.standing(key)
            .split(' ')
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    let part = SCRIPT.part.iter().chain(&PLANNING.part).find(|part| {
        seen.offers(&part.hands_off)
            && part.task == first_word("task")
            && part.round.to_string() == first_word("round")
    });
    let last_result = seen.results.last().map_or("", String::as_str);
    let Some(call) = part.and_then(|part| part.calls.get(seen.turn)) else {
        let reason =
            format!("The demo's script has no line for this. The last result was: {last_result}");
        return Reply::call(
            "report_blocked",
            json!({"reason": reason, "question": "Does `python3` work on this machine?"}),
        );
    };
    let mut arguments = Value::Object(call.arguments.clone());
    fill(
        &mut arguments,
        last_result.lines().next().unwrap_or_default(),
    );
    Reply::call(&call.tool, arguments)
}

/// Lets the script quote what a command really printed.
fn fill(value: &mut Value, last_output: &str) {
    match value {
        Value::String(text) => *text = text.replace("{last_output}", last_output),
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, last_output)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| fill(field, last_output)),
        _ => {}
    }
}
