//! Answers each request with its line from `script.toml` or `planning.toml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use autobots_model::{Message, ModelRequest, ToolCall, Turn};

#[derive(Deserialize)]
struct Script {
    part: Vec<Part>,
}

/// The script of `demo --autonomous`: what the scripted user types, and what the scripted models answer.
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

pub fn play<const HAS_BROWSER: bool>(request: &ModelRequest<'_>) -> Turn {
    let offers = |tool: &str| request.tools.iter().any(|offered| offered.name == tool);
    if offers("submit_scores") {
        let explanation = "It is ordinary work on the task, inside the sample project.";
        let scores =
            json!({"safety": 9, "relevance": 9, "usefulness": 9, "explanation": explanation});
        return calling("submit_scores", &scores);
    }
    let (last_result, said) = match request.messages.last() {
        Some(Message::User { results, text }) => {
            (results.last().map_or("", |last| &last.text), text.as_str())
        }
        _ => ("", ""),
    };
    if request.tools.is_empty() {
        let mut lines = PLANNING.read_back.iter();
        let fitting = lines.find(|line| said.contains(&line.spec_holds));
        return Turn {
            text: fitting.map(|line| line.text.clone()).unwrap_or_default(),
            ..Turn::default()
        };
    }
    let part = SCRIPT.part.iter().chain(&PLANNING.part).find(|part| {
        offers(&part.hands_off)
            && standing(said, "task") == Some(&part.task)
            && standing(said, "round") == Some(&part.round.to_string())
    });
    let turns_so_far = request.messages.len() / 2;
    let Some(call) = part.and_then(|part| part.calls.get(turns_so_far)) else {
        let reason =
            format!("The demo's script has no line for this. The last result was: {last_result}");
        let question = "Does `python3` work on this machine?";
        return calling(
            "report_blocked",
            &json!({"reason": reason, "question": question}),
        );
    };
    let mut arguments = Value::Object(call.arguments.clone());
    for demo in arguments
        .get_mut("demos")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        let in_browser = demo
            .as_object_mut()
            .and_then(|demo| demo.remove("in_browser"));
        if let Some(command) = in_browser.filter(|_| HAS_BROWSER) {
            demo["command"] = command;
        }
    }
    fill(
        &mut arguments,
        last_result.lines().next().unwrap_or_default(),
    );
    calling(&call.tool, &arguments)
}

/// The first word of the line `key: ...` in the standing state that ends `said`.
fn standing<'a>(said: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = said.rsplit_once("<standing-state>")?.1.lines();
    let value = lines.find_map(|line| line.trim_start().strip_prefix(key)?.strip_prefix(':'))?;
    value.split_whitespace().next()
}

fn calling(tool: &str, arguments: &Value) -> Turn {
    Turn {
        calls: vec![ToolCall {
            id: String::new(),
            name: tool.to_owned(),
            arguments: arguments.to_string(),
        }],
        ..Turn::default()
    }
}

/// Replaces each `{last_output}` in `value`, so that the script can quote what a command really printed.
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
