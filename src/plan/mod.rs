//! Reads a plan file into tasks, and ticks them.

mod checklist;
mod colour;
mod context;
mod declared;
mod draft;
mod fields;
mod json;
mod label;
mod lines;
mod markdown;
mod native;
mod order;
mod sections;
#[cfg(test)]
mod tests;
mod validation;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text;
pub use native::{bullets_under, render};

/// The size of the largest plan that is read.
pub const MAX_BYTES: u64 = 10 * 1024 * 1024;

/// A task's id, as its plan gives it. It is printable and has no white space.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskId(String);

impl TaskId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Safe as the name of a file or a git ref, and different for different ids.
    pub fn file_name(&self) -> String {
        let bytes = self.0.as_bytes();
        let encode = |(at, &byte): (usize, &u8)| {
            let inner_dot =
                byte == b'.' && at > 0 && bytes.get(at + 1).is_some_and(u8::is_ascii_digit);
            if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) || inner_dot {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        let name: String = bytes.iter().enumerate().map(encode).collect();
        match name.get(..100) {
            Some(start) => format!("{start}+{}", &crate::text::digest(bytes)[..12]),
            None => name,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// All else that the plan says about this task.
    pub description: String,
    pub done: bool,
    pub depends_on: Vec<TaskId>,
    /// What the user approved. Only a plan that the team wrote has this and the next two.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// Why no test can prove it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unprovable: Option<String>,
    /// How the user can try it once it is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
}

impl Task {
    pub fn titled(id: TaskId, title: String) -> Self {
        Self {
            id,
            title,
            description: String::new(),
            done: false,
            depends_on: Vec::new(),
            examples: Vec::new(),
            unprovable: None,
            checkpoint: None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub dialect: String,
    /// The plan's title and what it says outside its tasks about the aim.
    pub goal: String,
    pub tasks: Vec<Task>,
    /// The commands under `## Validation Commands`.
    pub validation: Vec<String>,
}

/// Reads a plan of any dialect. `name` is the file, as errors should call it.
pub fn parse(bytes: &[u8], name: &str) -> Result<Plan> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(
            Error::input(format!("{name} is too large: a plan may have up to 10 MB"))
                .hint("Check that this is the right file, or split it into smaller plans."),
        );
    }
    read(&text::decode(bytes), name)
        .and_then(draft::Outline::into_plan)
        .map_err(|fault| fault.in_file(name))
}

/// The plan with every box of one task ticked and no other byte changed, or `None` if that task
/// has no open box.
pub fn tick(bytes: &[u8], id: &TaskId) -> Option<Vec<u8>> {
    let outline = read(&text::decode(bytes), "").ok()?;
    let task = outline.tasks.iter().find(|task| task.id == id.as_str())?;
    (!task.open_boxes.is_empty()).then(|| text::overwrite(bytes, &task.open_boxes, b'x'))
}

fn read(text: &str, name: &str) -> Result<draft::Outline, draft::Fault> {
    if text.trim().is_empty() {
        return Err(draft::Fault::new(
            "no tasks were found: the file is empty",
            "Write one line for each task, such as `- [ ] Add a login page`.",
        ));
    }
    if native::is_native(text) {
        return native::read(text);
    }
    match json::source(text, name) {
        Some(source) => json::read(&source),
        None => markdown::read(text),
    }
}
