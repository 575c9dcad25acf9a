//! Where Autobots' own files and the plan lie in a repo.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The folder of trails and plans.
pub const DOCS: &str = ".agent-docs";
/// A project's settings.
pub const SHARED_FILE: &str = "autobots.toml";
/// The user's own settings for that project.
pub const LOCAL_FILE: &str = "autobots.local.toml";

/// Where a run's plan came from, and where it is on the branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PlanPlace {
    /// The user's file.
    pub source: PathBuf,
    /// That file's path in the repo, if it lies there, committed or not.
    pub in_repo: Option<String>,
    /// The file on the branch that acceptances tick: the user's own, or a copy.
    pub on_branch: String,
    /// Git ignores the user's file, or it lies outside the repo.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

impl PlanPlace {
    /// Whether the file's text is kept off the branch. An old journal says only where the file lies.
    pub fn stays_private(&self) -> bool {
        self.is_private || (self.in_repo.is_none() && !self.source.as_os_str().is_empty())
    }
}
