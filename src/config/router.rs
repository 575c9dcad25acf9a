//! The `[router]` table: a model for each class of work.

use serde::{Deserialize, Serialize};

use super::keys::Takes::{self, Flag, Model, Table};

pub(super) const KEYS: Takes = Table(&[
    ("planner", Model),
    ("reasoning", Model),
    ("long-context", Model),
    ("executor", Model),
    ("fast", Model),
    ("allow_remote", Flag),
]);

/// A repo's own file may not turn this on until it is trusted.
pub(super) const NEEDS_TRUST: (&str, &str) = ("router", "allow_remote");

/// Each class is `provider/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RouterSettings {
    pub planner: Option<String>,
    pub reasoning: Option<String>,
    #[serde(rename = "long-context")]
    pub long_context: Option<String>,
    pub executor: Option<String>,
    pub fast: Option<String>,
    /// Lets work move from a local model to a remote one.
    pub allow_remote: bool,
}
