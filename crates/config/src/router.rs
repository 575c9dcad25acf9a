//! The `[router]` table: a model for each class of work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A repo's own file may not turn this on until it is trusted.
pub(super) const NEEDS_TRUST: (&str, &str) = ("router", "allow_remote");

/// Each class is `provider/model`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RouterSettings {
    /// Plans.
    #[schemars(extend("format" = "model"))]
    pub planner: Option<String>,
    /// Reviews, rules, and takes over a task that keeps failing.
    #[schemars(extend("format" = "model"))]
    pub reasoning: Option<String>,
    /// Takes very large work.
    #[serde(rename = "long-context")]
    #[schemars(extend("format" = "model"))]
    pub long_context: Option<String>,
    /// Builds.
    #[schemars(extend("format" = "model"))]
    pub executor: Option<String>,
    /// Does small jobs on the side.
    #[schemars(extend("format" = "model"))]
    pub fast: Option<String>,
    /// Lets work move from a local model to a remote one.
    pub allow_remote: bool,
}
