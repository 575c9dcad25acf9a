//! What a line of the stream can say. This is a stored format: add to it, and change nothing.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;

pub(super) const VERSION: u32 = 1;

/// The `tool` of calls that no model makes.
pub const MODEL: &str = "model";
pub const CHECK: &str = "check";
pub const SET_UP: &str = "set-up";
pub const PAUSE: &str = "pause";
pub const OUTAGE: &str = "outage";

/// One line of the activity stream: what happened, when, and for which role and task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub v: u32,
    pub at: DateTime<Utc>,
    #[serde(flatten)]
    pub act: ActivityKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// What a line of the stream reports. `call` is the number that ties the lines of one call together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ActivityKind {
    /// A process took up the run, so no earlier call is still open.
    Started,
    Call {
        call: u64,
        tool: String,
    },
    /// It printed something, or the model sent more of its answer.
    Alive {
        call: u64,
    },
    Waiting {
        call: u64,
        on: WaitReason,
    },
    /// Its wait is over.
    Resumed {
        call: u64,
    },
    Result {
        call: u64,
        tool: String,
        ok: bool,
        millis: u64,
    },
    /// A watcher's report.
    Notice {
        watcher: String,
    },
}

/// Why a call is waiting, so that its silence is not taken for being stuck.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitReason {
    RateLimit,
    /// The model's server failed in some other way.
    Retry,
    Approval,
    /// For a worker to take a job, or for the server that would hand it over.
    Worker,
    /// For other calls, each of which is in the stream itself.
    Calls,
    /// For something other than a model, such as the commit signer or a package registry.
    Outage,
}

impl WaitReason {
    /// Whether it is for trouble that the team waits out by itself.
    pub fn is_outage(self) -> bool {
        matches!(self, Self::RateLimit | Self::Retry | Self::Outage)
    }
}
