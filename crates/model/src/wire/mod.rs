//! The wire formats: how a request is written and an answer is put together in each.

pub(super) mod anthropic;
mod chat;
mod concession;
pub(super) mod responses;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

pub use concession::Concession;

use super::conversation::Replay;
use super::fault::ModelFault;
use super::{Effort, Image, ModelRequest, ToolResult, Turn};
use autobots_config::{ProviderKind, ProviderSettings};
use autobots_core::usage::TokenUsage;

/// One API's wire format: where a request goes, how it is written, and how the answer is read.
pub struct Format {
    pub path: &'static str,
    /// Writes a request to the model of that id. Its messages come from `history::sendable`.
    pub body: fn(&str, &ProviderSettings, &ModelRequest<'_>, &Manner) -> Value,
    pub reader: fn() -> Box<dyn Reader>,
}

/// How a model is to answer, beside what it is asked.
#[derive(Debug, Clone, Default)]
pub struct Manner {
    pub effort: Option<Effort>,
    /// It has its provider's web search, and none of our tools.
    pub searches: bool,
    /// The user's own, which open the conversation's first message.
    pub pictures: Arc<[Image]>,
    pub concessions: BTreeSet<Concession>,
}

impl Manner {
    fn concedes(&self, concession: Concession) -> bool {
        self.concessions.contains(&concession)
    }

    pub fn pictures(&self) -> &[Image] {
        if self.concedes(Concession::NoPictures) {
            &[]
        } else {
            &self.pictures
        }
    }

    /// Puts the user's pictures, each written by `part`, at the start of the first of `messages` that is the user's.
    pub fn add_pictures(&self, messages: &mut [Value], part: fn(&Image) -> Value) {
        let first = messages.iter_mut().find(|it| it["role"] == "user");
        let Some(message) = first.filter(|_| !self.pictures().is_empty()) else {
            return;
        };
        let words = match message["content"].take() {
            Value::Array(parts) => parts,
            text => vec![json!({"type": "text", "text": text})],
        };
        message["content"] = self.pictures().iter().map(part).chain(words).collect();
    }

    /// The word that every provider has for it.
    pub fn effort(&self) -> Option<&'static str> {
        let effort = self.effort.filter(|_| !self.concedes(Concession::NoEffort));
        effort.map(Into::into)
    }
}

pub fn format(kind: ProviderKind) -> Format {
    match kind {
        ProviderKind::Anthropic | ProviderKind::ClaudeCode => anthropic::FORMAT,
        ProviderKind::OpenaiResponses | ProviderKind::Codex => responses::FORMAT,
        ProviderKind::Openai => chat::FORMAT,
    }
}

/// What an event shows of the model's progress.
pub enum Pace {
    /// Nothing: it only keeps the connection open.
    Idle,
    Writing,
    /// The model is at work that the provider may not stream, such as private reasoning.
    Hidden,
    Ended,
}

/// Puts one answer together.
pub trait Reader: Send {
    fn event(&mut self, event: &Value) -> Result<Pace, ModelFault>;
    /// Takes the answer of a server that does not stream.
    fn whole(&mut self, answer: &Value) -> Result<(), ModelFault>;
    /// Notes the `[DONE]` marker.
    fn closed(&mut self) {}
    /// The turn, if the server said that it was over.
    fn finish(self: Box<Self>) -> Result<Turn, ModelFault>;
}

/// A result as plain text, or as parts if it has images.
fn result_content(result: &ToolResult, text_kind: &str, image: fn(&Image) -> Value) -> Value {
    if result.images.is_empty() {
        return result.text.as_str().into();
    }
    let words = json!({"type": text_kind, "text": result.text});
    [words]
        .into_iter()
        .chain(result.images.iter().map(image))
        .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Arguments as JSON text. Some servers send them already parsed.
fn arguments(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        parsed => parsed.to_string(),
    }
}

/// Adds `more` to the text under `key` of an object.
fn append(object: &mut Value, key: &str, more: &str) {
    match &mut object[key] {
        Value::String(text) => text.push_str(more),
        other => *other = more.into(),
    }
}

fn replay(parts: Vec<Value>) -> Replay {
    Replay {
        parts,
        ..Replay::default()
    }
}

/// OpenAI's formats count cached tokens within the input.
fn openai_usage(input: &Value, details: &Value, output: &Value) -> TokenUsage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    let cache_read = count(&details["cached_tokens"]);
    let cache_write = count(&details["cache_write_tokens"]);
    TokenUsage {
        input: count(input).saturating_sub(cache_read.saturating_add(cache_write)),
        output: count(output),
        cache_read,
        cache_write,
        estimated: false,
    }
}

fn not_an_answer(json: &Value) -> ModelFault {
    ModelFault::passing(format!("sent something that is not an answer: {json}"))
}
