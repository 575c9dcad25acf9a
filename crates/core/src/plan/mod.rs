//! Reads a plan file into tasks, and ticks them.
//!
//! [`parse`] and [`tick`] are the ways in. `native` reads the plans that the team writes, and `json` and `markdown`
//! those of other tools. Each gives a `draft::Outline`, and `order` then works out what each task waits for.

mod checklist;
mod colour;
mod context;
mod declared;
mod draft;
mod example;
mod fences;
mod fields;
mod json;
mod label;
mod leftovers;
mod lines;
mod markdown;
mod native;
mod nesting;
mod order;
mod remarks;
mod sections;
mod shapes;
mod standing;
#[cfg(test)]
mod tests;
mod topic;
mod validation;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text;
pub use example::{Example, ExampleKind};
pub use native::{bullets_under, render};
pub use remarks::Remarks;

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

/// One piece of work in a plan, which is built, reviewed and committed as a unit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// All else that the plan says about this task.
    pub description: String,
    pub done: bool,
    pub depends_on: Vec<TaskId>,
    /// The examples that the user approved. Only a plan that the team wrote has these, and the fields below.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// The kind of each example. Empty if all are new behaviour.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub example_kinds: Vec<ExampleKind>,
    /// The files and folders that it is expected to change, as git's ignore patterns. Empty for no limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// The kind that the Planner gave it. See [`Task::kind`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<TaskKind>,
    /// Why no test can prove it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unprovable: Option<String>,
    /// How the user can try it once it is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<String>,
    /// Set if the user asked for it by a command, outside any plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub errand: Option<Errand>,
}

/// What `team add` or `team undo` asks for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    /// One change. If it turns out to be only a look, no model reviews it.
    Change,
    /// Takes back the commit that accepted `task`, with no model.
    Undo {
        task: TaskId,
        commit: crate::handoff::CommitId,
    },
}

// What a task must show before it is done. A doc comment here would reach the Planner's schema.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum TaskKind {
    #[strum(to_string = "behaviour", serialize = "behavior")]
    Behaviour,
    Look,
    Upkeep,
}

impl Task {
    /// A planned task is behaviour unless the Planner says otherwise. `None` for a task of the user's own
    /// plan, whose kind the Verifier reads from the change.
    pub fn kind(&self) -> Option<TaskKind> {
        let is_planned = !self.examples.is_empty() && self.unprovable.is_none();
        self.kind.or(is_planned.then_some(TaskKind::Behaviour))
    }

    pub fn marked_examples(&self) -> impl Iterator<Item = Example> {
        self.examples.iter().enumerate().map(|(at, text)| Example {
            text: text.clone(),
            kind: self.example_kinds.get(at).copied().unwrap_or_default(),
        })
    }

    /// This task with `examples` in place of its own.
    pub fn with_examples(self, examples: impl IntoIterator<Item = Example>) -> Self {
        let pairs = examples.into_iter().map(|it| (it.text, it.kind));
        let (examples, mut example_kinds): (_, Vec<_>) = pairs.unzip();
        if example_kinds.iter().all(|kind| *kind == ExampleKind::New) {
            example_kinds.clear();
        }
        Self {
            examples,
            example_kinds,
            ..self
        }
    }

    /// What the plan asks of it, without its progress, its layout or the headings above it.
    pub fn own_words(&self) -> String {
        let own = self.description.split(markdown::LISTED_UNDER).next();
        let progress = text::pattern!(r"(?m)\[.?\]|^\s*Status: .*$");
        let own = progress.replace_all(own.unwrap_or_default(), "");
        let parts = [self.title.as_str(), &own].into_iter();
        let parts = parts.chain(self.examples.iter().map(String::as_str));
        Vec::from_iter(parts.flat_map(str::split_whitespace)).join(" ")
    }

    pub fn titled(id: TaskId, title: String) -> Self {
        Self {
            id,
            title,
            description: String::new(),
            done: false,
            depends_on: Vec::new(),
            examples: Vec::new(),
            example_kinds: Vec::new(),
            paths: Vec::new(),
            kind: None,
            unprovable: None,
            checkpoint: None,
            errand: None,
        }
    }
}

/// A plan file as Autobots understood it, whichever tool wrote it: a goal, and tasks with their dependencies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub dialect: String,
    /// The plan's title and what it says outside its tasks about the aim.
    pub goal: String,
    pub tasks: Vec<Task>,
    /// The commands under `## Validation Commands`.
    pub validation: Vec<String>,
    /// The tasks that the plan has called off. They count as skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set_aside: Vec<TaskId>,
    #[serde(skip)]
    pub remarks: Remarks,
}

impl Plan {
    pub fn is_a_guess(&self) -> bool {
        !self.remarks.doubts.is_empty()
    }

    /// Whether the plan asks for this task to be built.
    pub fn wants(&self, task: &Task) -> bool {
        !task.done && !self.set_aside.contains(&task.id)
    }
}

/// Reads a plan of any dialect. `name` is the file, as errors should call it.
pub fn parse(bytes: &[u8], name: &str) -> Result<Plan> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(
            Error::input(format!("{name} is too large: a plan may have up to 10 MB"))
                .hint("Check that this is the right file, or split it into smaller plans."),
        );
    }
    // Most lines of such a file would pass for tasks, and the others be lost.
    if bytes.starts_with(br"{\rtf") {
        let hint = "Save it as plain text. In TextEdit, choose Format > Make Plain Text.";
        return Err(draft::PlanFault::new("it is rich text", hint).in_file(name));
    }
    if let Some(why) = text::unclear_encoding(bytes) {
        return Err(draft::PlanFault::new(why, text::RETYPE).in_file(name));
    }
    let mut remarks = Remarks::default();
    read(&text::decode(bytes), name, &mut remarks)
        .and_then(|outline| outline.into_plan(remarks))
        .map_err(|fault| fault.in_file(name))
}

/// The plan with every box of one task ticked and no other byte changed, or `None` if that task
/// has no open box.
pub fn tick(bytes: &[u8], id: &TaskId) -> Option<Vec<u8>> {
    let outline = read(&text::decode(bytes), "", &mut Remarks::default()).ok()?;
    let task = outline.tasks.iter().find(|task| task.id == id.as_str())?;
    (!task.open_boxes.is_empty()).then(|| text::overwrite(bytes, &task.open_boxes, b'x'))
}

/// Ticks a task by its title, for when an earlier reading of the plan found the task, and this one
/// takes it for a part of something else.
pub fn tick_titled(bytes: &[u8], title: &str) -> Option<Vec<u8>> {
    let boxes = markdown::boxes_titled(&text::decode(bytes), title);
    (!boxes.is_empty()).then(|| text::overwrite(bytes, &boxes, b'x'))
}

fn read(text: &str, name: &str, remarks: &mut Remarks) -> Result<draft::Outline, draft::PlanFault> {
    if text.trim().is_empty() {
        return Err(draft::PlanFault::new(
            "no tasks were found: the file is empty",
            "Write one line for each task, such as `- [ ] Add a login page`.",
        ));
    }
    if text.matches('\0').count() > text.len() / 20 {
        let why = "no tasks were found: it is not text in a known encoding";
        return Err(draft::PlanFault::new(why, text::SAVE_AS_UTF_8));
    }
    if native::is_native(text) {
        return native::read(text);
    }
    match json::source(text, name) {
        Some(source) => json::read(&source, remarks),
        None => markdown::read(text, remarks),
    }
}
