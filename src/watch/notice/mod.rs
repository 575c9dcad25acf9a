//! Gets a notice to the human, once: on the terminal, and through each sink that they chose.

mod command;
mod desktop;
mod kill_notifier;
mod ledger;
#[cfg(any(test, not(target_os = "linux")))]
mod mac_alert;
mod outbox;
mod payload;
mod queue;
mod sink;
#[cfg(test)]
mod tests;
mod trial;
mod webhook;

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use autobots_config::NoticeTopic;
pub use kill_notifier::{KillNotifier, tell_of_kill};
pub use outbox::Outbox;
pub use sink::{check, secrets};
pub use trial::{describe, try_each};

use autobots_core::plan::TaskId;
use autobots_core::text::{headline, plain};

/// One thing that a watcher tells the human, such as an accepted task, a question or a stuck command.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Names the event, and is unique within a run, so that the same event is never posted twice.
    pub key: String,
    pub at: DateTime<Utc>,
    pub topic: NoticeTopic,
    pub task: Option<TaskId>,
    /// One short line.
    pub title: String,
    /// The whole message, which makes sense without the title. It may hold a model's words.
    pub text: String,
}

/// The run that notices come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoticeOrigin {
    pub project: String,
    pub run: String,
    /// The user's checkout.
    pub dir: PathBuf,
}

/// Where the outbox shows each notice, and warns of a sink that fails.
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
    /// The name, in JSON output, of the watcher that posts such a notice. `None` for the end of a run.
    pub fn watcher(&self) -> Option<&'static str> {
        match self.topic {
            NoticeTopic::Accepted => Some("commit"),
            NoticeTopic::Question | NoticeTopic::Message => Some("inbox"),
            NoticeTopic::Stuck | NoticeTopic::Cleared => Some("stuck_tool"),
            NoticeTopic::Ended => None,
        }
    }

    fn urgency(&self) -> Urgency {
        match self.topic {
            NoticeTopic::Accepted | NoticeTopic::Cleared => Urgency::Quiet,
            NoticeTopic::Message | NoticeTopic::Stuck | NoticeTopic::Ended => Urgency::Usual,
            NoticeTopic::Question => Urgency::Pressing,
        }
    }

    /// The title for someone who may have teams at work on several projects.
    fn heading(&self, origin: &NoticeOrigin) -> String {
        headline(
            &format!("{}: {}", headline(&origin.project, 40), self.title),
            150,
        )
    }

    /// The notice without escape sequences or secrets. Secrets are hidden last, since taking out an escape
    /// sequence can join the halves of one.
    fn cleaned(self, hide: impl Fn(&str) -> String) -> Self {
        Self {
            title: headline(&hide(&plain(&self.title)), 200),
            text: hide(&plain(&self.text)),
            ..self
        }
    }
}

impl NoticeOrigin {
    pub fn new(checkout: &Path, run: impl Into<String>) -> Self {
        let name = checkout.file_name().unwrap_or(checkout.as_os_str());
        Self {
            project: name.to_string_lossy().into_owned(),
            run: run.into(),
            dir: checkout.to_owned(),
        }
    }
}
