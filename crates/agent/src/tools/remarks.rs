//! The tools that put words on the record. Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentContext, ToolDenial};
use autobots_core::handoff::said;
use autobots_core::text::clip;
use autobots_journal::Remark;

/// Tell the human something. To ask, use report_blocked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MessageHuman {
    #[schemars(length(min = 1))]
    text: String,
}

/// Keep one short fact about this repo for your later tasks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Note {
    #[schemars(length(min = 1))]
    text: String,
}

pub fn message_human(agent: &AgentContext, message: MessageHuman) -> Result<String, ToolDenial> {
    said("text", &message.text)?;
    agent.remark(Remark::ToHuman(clip(&message.text, 8 * 1024)))?;
    Ok("The human will see it. Carry on with your task.".into())
}

pub fn note(agent: &AgentContext, note: Note) -> Result<String, ToolDenial> {
    said("text", &note.text)?;
    agent.remark(Remark::Note(clip(&note.text, 1024)))?;
    Ok("Noted. Carry on with your task.".into())
}
