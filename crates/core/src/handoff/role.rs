//! Who is on the team.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A member of the team. Settings, permissions, spending and journal lines are all kept by role.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Lead,
    Generator,
    Evaluator,
    Verifier,
    Planner,
    Critic,
    /// The guard scores calls from within the other roles' loops, so it is in neither `ALL` nor `WITH_MODELS`.
    Guard,
}

impl Role {
    pub const ALL: [Self; 6] = [
        Self::Planner,
        Self::Critic,
        Self::Generator,
        Self::Verifier,
        Self::Evaluator,
        Self::Lead,
    ];
    pub const WITH_MODELS: [Self; 5] = [
        Self::Planner,
        Self::Critic,
        Self::Generator,
        Self::Evaluator,
        Self::Lead,
    ];

    /// The role that a person means, by its key or its name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| {
            role.key().eq_ignore_ascii_case(name) || role.to_string().eq_ignore_ascii_case(name)
        })
    }

    pub fn plans(self) -> bool {
        matches!(self, Self::Planner | Self::Critic)
    }

    /// The name in settings, file names and JSON.
    pub fn key(self) -> &'static str {
        self.into()
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Critic => f.pad("Plan-Critic"),
            _ => f.pad(&format!("{self:?}")),
        }
    }
}
