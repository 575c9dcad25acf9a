//! Reads a plan file into tasks, and ticks them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A task's id, as its plan gives it. It is printable and has no white space.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TaskId(String);

impl TaskId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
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
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub dialect: String,
    /// The plan's title and what it says outside its tasks about the aim.
    pub goal: String,
    pub tasks: Vec<Task>,
    /// The commands under `## Validation Commands`.
    pub validation: Vec<String>,
}
