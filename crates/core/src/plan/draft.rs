//! What a reader finds in a file, before the order of its tasks is worked out.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use super::{Plan, Remarks, Task, TaskId, order};
use crate::error::Error;
use crate::text::plain;

const GOAL_BYTES: usize = 32 * 1024;

/// A whole plan as the reader of one dialect found it, before its dependencies are resolved.
pub struct Outline {
    pub dialect: &'static str,
    pub goal: String,
    pub tasks: Vec<Draft>,
    pub validation: Vec<String>,
}

/// A task as it stands in the file, which refers to other tasks by position and not yet by id.
pub struct Draft {
    pub id: String,
    pub title: String,
    pub description: String,
    pub done: bool,
    pub place: Place,
    /// The inside of each unticked box, as ranges of the file's text, in order.
    pub open_boxes: Vec<Range<usize>>,
    /// Positions of the tasks that the plan says this one needs.
    pub declared: Vec<usize>,
    /// Positions of the tasks that only the plan's layout puts before this one.
    pub implied: Vec<usize>,
    pub extras: Extras,
}

/// What only some dialects say of a task.
#[derive(Default)]
pub struct Extras {
    /// The plan has called it off.
    pub set_aside: bool,
    pub examples: Vec<super::Example>,
    pub paths: Vec<String>,
    pub kind: Option<super::TaskKind>,
    pub unprovable: Option<String>,
    pub checkpoint: Option<String>,
}

/// Where an error points in a plan: a line of markdown, or a path into JSON.
#[derive(Clone)]
pub enum Place {
    Line(usize),
    Path(String),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Path(path) => f.write_str(path),
        }
    }
}

/// What is wrong with a plan, short of the file's name.
pub struct PlanFault {
    place: Option<Place>,
    message: String,
    hint: String,
}

impl PlanFault {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            place: None,
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn unknown_dependency(task: &str, missing: &str) -> Self {
        Self::new(
            format!("task {task} depends on {missing}, but the plan has no such task"),
            "Correct that id, or remove the dependency.",
        )
    }

    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    pub fn in_file(self, name: &str) -> Error {
        let place = self.place.map(|at| format!(", {at}")).unwrap_or_default();
        Error::input(plain(&format!("{name}{place}: {}", self.message))).hint(self.hint)
    }
}

/// Each id's position. No two tasks may share one.
pub fn positions(tasks: &[Draft]) -> Result<HashMap<String, usize>, PlanFault> {
    let mut positions = HashMap::with_capacity(tasks.len());
    for (position, task) in tasks.iter().enumerate() {
        if let Some(first) = positions.insert(task.id.clone(), position) {
            let message = format!(
                "duplicate task id {}, first used at {}",
                task.id, tasks[first].place
            );
            return Err(
                PlanFault::new(message, "Give each task an id of its own.").at(task.place.clone())
            );
        }
    }
    Ok(positions)
}

/// The start of `text`, at most `limit` bytes of it, and an ellipsis if there was more.
pub fn opening(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// The parts that say something, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("\n\n")
}

impl Outline {
    pub fn into_plan(self, remarks: Remarks) -> Result<Plan, PlanFault> {
        let needs = order::resolve(&self.tasks)?;
        let ids: Vec<_> = self
            .tasks
            .iter()
            .map(|task| TaskId::new(&task.id))
            .collect();
        let set_aside = self.tasks.iter().filter(|task| task.extras.set_aside);
        let set_aside = set_aside.map(|task| TaskId::new(&task.id)).collect();
        let tasks = self.tasks.into_iter().zip(needs).map(|(task, needs)| {
            Task {
                errand: None,
                id: TaskId::new(task.id),
                title: plain(&task.title)
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
                description: plain(&task.description),
                done: task.done,
                examples: Vec::new(),
                example_kinds: Vec::new(),
                paths: task.extras.paths,
                kind: task.extras.kind,
                unprovable: task.extras.unprovable,
                checkpoint: task.extras.checkpoint,
                depends_on: needs.into_iter().map(|need| ids[need].clone()).collect(),
            }
            .with_examples(task.extras.examples)
        });
        Ok(Plan {
            dialect: self.dialect.to_owned(),
            goal: opening(&plain(&self.goal), GOAL_BYTES),
            tasks: tasks.collect(),
            validation: self.validation,
            set_aside,
            remarks,
        })
    }
}
