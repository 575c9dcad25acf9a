//! Gets a notice to the human, once: on the terminal, and through each sink that they chose.

mod command;
mod desktop;
mod ledger;
mod outbox;
mod payload;
mod queue;
mod sentinel;
mod sink;
#[cfg(test)]
mod tests;
mod trial;
mod webhook;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use crate::config::Topic;
pub use outbox::Outbox;
pub use sentinel::{Sentinel, tell_of_kill};
pub use sink::{check, secrets};
pub use trial::{describe, try_each};

use crate::plan::TaskId;
use crate::text::{headline, plain};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Names the event, and is unique within a run.
    pub key: String,
    pub at: DateTime<Utc>,
    pub topic: Topic,
    pub task: Option<TaskId>,
    /// One short line.
    pub title: String,
    /// Stands alone. It may hold a model's words.
    pub text: String,
}

/// The run that notices come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    pub project: String,
    pub run: String,
    /// The user's checkout.
    pub dir: PathBuf,
}

pub trait Terminal: Send + Sync {
    fn show(&self, notice: &Notice, ring: bool);
    fn warn(&self, text: String);
}

/// How hard a notice tries to be noticed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Urgency {
    /// Good news, which asks nothing of anyone.
    Quiet,
    Usual,
    /// Work waits for the human.
    Pressing,
}

impl Notice {
    /// The watcher's name in JSON output.
    pub fn watcher(&self) -> Option<&'static str> {
        match self.topic {
            Topic::Accepted => Some("commit"),
            Topic::Question | Topic::Message => Some("inbox"),
            Topic::Stuck | Topic::Cleared => Some("stuck_tool"),
            Topic::Ended => None,
        }
    }

    fn urgency(&self) -> Urgency {
        match self.topic {
            Topic::Accepted | Topic::Cleared => Urgency::Quiet,
            Topic::Message | Topic::Stuck | Topic::Ended => Urgency::Usual,
            Topic::Question => Urgency::Pressing,
        }
    }

    /// The title for someone who may have teams at work on several projects.
    fn heading(&self, origin: &Origin) -> String {
        headline(
            &format!("{}: {}", headline(&origin.project, 40), self.title),
            150,
        )
    }

    /// Secrets are hidden last, since taking out an escape sequence can join the halves of one.
    fn cleaned(self, hide: impl Fn(&str) -> String) -> Self {
        Self {
            title: headline(&hide(&plain(&self.title)), 200),
            text: hide(&plain(&self.text)),
            ..self
        }
    }
}

impl Origin {
    pub fn new(checkout: &Path, run: impl Into<String>) -> Self {
        let name = checkout.file_name().unwrap_or(checkout.as_os_str());
        Self {
            project: name.to_string_lossy().into_owned(),
            run: run.into(),
            dir: checkout.to_owned(),
        }
    }
}
