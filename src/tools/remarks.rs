//! The tools that put words on the record. Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Seat};
use crate::handoff::said;
use crate::journal::Remark;
use crate::text::clip;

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

pub fn message_human(seat: &Seat, message: MessageHuman) -> Result<String, Denial> {
    said("text", &message.text)?;
    seat.remark(Remark::ToHuman(clip(&message.text, 8 * 1024)))?;
    Ok("The human will see it. Carry on with your task.".into())
}

pub fn note(seat: &Seat, note: Note) -> Result<String, Denial> {
    said("text", &note.text)?;
    seat.remark(Remark::Note(clip(&note.text, 1024)))?;
    Ok("Noted. Carry on with your task.".into())
}
