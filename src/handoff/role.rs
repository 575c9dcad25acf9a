//! Who is on the team.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Lead,
    Generator,
    Evaluator,
    Verifier,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Generator, Self::Verifier, Self::Evaluator, Self::Lead];
    pub const WITH_MODELS: [Self; 3] = [Self::Generator, Self::Evaluator, Self::Lead];

    /// The name in settings, file names and JSON.
    pub fn key(self) -> &'static str {
        match self {
            Self::Lead => "lead",
            Self::Generator => "generator",
            Self::Evaluator => "evaluator",
            Self::Verifier => "verifier",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}
