//! A conversation with a model, in no provider's format.

use autobots_core::usage::TokenUsage;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Image;
use super::program::Live;

/// A tool as it is offered to a model, with the JSON Schema of its arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

/// A model's request to run one tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    /// The JSON text as the model wrote it, which may be invalid.
    pub arguments: String,
}

/// What a model is told of the tool call with the same `id`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
}

/// Why a turn ended. Only the calls of a turn that is `Done` may be run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Done,
    OutOfOutput,
    Refused,
}

/// One whole reply of a model: its prose, its tool calls, why it stopped and the tokens that it used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: StopReason,
    pub usage: TokenUsage,
    #[serde(default)]
    pub replay: Replay,
}

impl Turn {
    /// Ends the process of the program that gave this turn. A running one takes words only as part of a tool's
    /// result, which a model rightly distrusts. A new one is given the history, and then the words as the user's.
    pub fn end_program(&self) {
        drop(self.replay.live.take());
    }
}

/// A turn in its provider's own shape, which keeps signed reasoning intact and in its place.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// The format and model that made `parts`. No other could read them.
    pub(super) origin: String,
    pub(super) parts: Vec<Value>,
    #[serde(skip)]
    pub(super) live: Live,
}

/// One entry of a conversation: what the model was told, or its reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// `text` is sent after the results.
    User {
        results: Vec<ToolResult>,
        text: String,
    },
    Assistant(Turn),
}

/// All that a model is sent for one turn.
#[derive(Debug, Clone, Copy)]
pub struct ModelRequest<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
}
