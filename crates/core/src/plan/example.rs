//! An example that the user approved, and what it takes to show it.

use serde::{Deserialize, Serialize};

/// One concrete thing that must be true once a task is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub text: String,
    pub kind: ExampleKind,
}

impl Example {
    pub fn new(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            kind: ExampleKind::New,
        }
    }
}

/// What an example's demonstration must do to count. Only the plan can give another kind than `New`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExampleKind {
    /// It fails before the task, and when the task's code is gutted.
    #[default]
    New,
    /// It was true before and must stay, so it fails when the code behind it is gutted.
    Kept,
    /// Someone may not do this, so it fails when the guards are taken away.
    Forbidden,
    /// It only takes pictures, for the user to judge.
    Look,
}

impl ExampleKind {
    pub const ALL: [Self; 4] = [Self::New, Self::Kept, Self::Forbidden, Self::Look];

    /// How a plan file begins an example of this kind.
    pub fn label(self) -> &'static str {
        match self {
            Self::New => "Example:",
            Self::Kept => "Must stay:",
            Self::Forbidden => "Must be refused:",
            Self::Look => "Look:",
        }
    }
}
