//! Standard output and standard error. All text passes through `plain` on its way out.

use std::io::IsTerminal;

use crate::ui::EventKind;
use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde::Serialize;
use serde_json::json;

use super::output::{self, print};
use super::{activity, progress};
use crate::team::context::{Reporter, UiEvent};
use crate::watch::notice::Notice;
use autobots_core::error::{Cause, Error};
use autobots_core::plan::TaskId;
use autobots_core::text::{Redactor, plain};
use autobots_host::activity::Activity;
use autobots_journal::inbox;
use autobots_journal::{History, JournalLine};
use autobots_sandbox::SandboxBackend;

/// A command's way to the terminal: it writes text for a person or JSON for a script, and reports a run's progress.
#[derive(Clone)]
pub struct Console {
    pub json: bool,
    /// Whether a run shows each call as it is made.
    pub tails: bool,
    redactor: Redactor,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            tails: false,
            redactor: Redactor::new(autobots_host::environment::secrets_in_environment()),
        }
    }

    pub fn can_ask(&self) -> bool {
        !self.json && std::io::stdin().is_terminal()
    }

    pub fn has_reader(&self) -> bool {
        output::has_reader()
    }

    pub fn flush(&self) {
        output::flush();
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// Prints a command's result: `value` with `--json`, and otherwise `text`.
    pub fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) {
        print(&if self.json {
            json!(value).to_string()
        } else {
            plain(&text())
        });
    }

    /// Prints one event of a run, redacted and with its time.
    pub fn event(&self, at: DateTime<Utc>, kind: EventKind, task: Option<&TaskId>, text: &str) {
        let text = self.redactor.redact(text);
        let mut value = json!({"at": at.to_rfc3339_opts(SecondsFormat::Millis, true), "kind": kind, "text": text});
        if let Some(task) = task {
            value["task"] = json!(task);
        }
        let warning = if kind == EventKind::Warning {
            "Warning: "
        } else {
            ""
        };
        self.show(&value, || stamped(at, task, &format!("{warning}{text}")));
    }

    pub fn activity(&self, activity: &Activity) {
        if let Some(text) = activity::describe(activity) {
            self.show(activity, || {
                stamped(activity.at, activity.task.as_ref(), &text)
            });
        }
    }

    /// Prints a notice, and rings the bell if asked. The notice of a run's end only rings, since
    /// that has its own summary.
    fn notice(&self, notice: &Notice, ring: bool) {
        let Notice {
            at,
            task,
            text,
            topic,
            title,
            ..
        } = notice;
        if let Some(watcher) = notice.watcher() {
            let value = json!({"at": at.to_rfc3339_opts(SecondsFormat::Millis, true), "kind": EventKind::Notice, "watcher": watcher, "topic": topic, "task": task, "title": title, "text": text});
            self.show(&value, || stamped(*at, task.as_ref(), text));
        }
        if ring && std::io::stderr().is_terminal() {
            output::to_stderr("\x07".into());
        }
    }

    /// Prints a piece of a model's prose as it arrives.
    pub fn prose(&self, text: &str) {
        if self.json {
            self.event(Utc::now(), EventKind::Text, None, text)
        } else {
            output::stream(plain(&self.redactor.redact(text)))
        }
    }

    /// Prints a line that another process's console has already made safe.
    pub fn relay(&self, line: &str) {
        print(line);
    }

    pub fn aside(&self, text: &str) {
        output::to_stderr(plain(&self.redactor.redact(text)) + "\n");
    }

    pub fn error(&self, error: &Error) {
        let label = match error.cause {
            Cause::Stopped => "note",
            _ => "error",
        };
        self.aside(&format!("{label}: {}", error.message));
        for hint in error.hint.iter() {
            self.aside(&format!("next: {hint}"));
        }
    }
}

/// Whether the skip that this line commits was the team's, and not the human's.
fn was_agreed(history: &History, line: &JournalLine) -> bool {
    let task = line.record.entry.task();
    let closing = task.and_then(|task| {
        history
            .lines_of(task)
            .rfind(|line| !line.effects.is_empty())
    });
    closing.is_some_and(|closing| inbox::item_of(history, closing).is_some())
}

/// An event's text, after its time and task. Later lines are indented, so that no text can pass for another event.
fn stamped(at: DateTime<Utc>, task: Option<&TaskId>, text: &str) -> String {
    let label = task.map_or(String::new(), |task| format!("[{task}] "));
    let text = plain(text).trim_end().replace('\n', "\n            ");
    format!(
        "{}  {label}{text}",
        at.with_timezone(&Local).format("%H:%M:%S")
    )
}

impl Reporter for Console {
    fn tell(&self, ui_event: UiEvent<'_>) {
        let (kind, text) = match ui_event {
            UiEvent::Info(text) => (EventKind::Info, text),
            UiEvent::Warning(text) => (EventKind::Warning, text),
            UiEvent::Waiting(history) => (EventKind::Waiting, inbox::waiting(history)),
            UiEvent::Notice(notice, ring) => return self.notice(notice, ring),
            UiEvent::Activity(activity) if self.tails && activity.role.is_some() => {
                return self.activity(activity);
            }
            UiEvent::Activity(_) => return,
        };
        self.event(Utc::now(), kind, None, &text);
    }

    fn recorded(&self, history: &History, line: &JournalLine) {
        self.redactor.learn_private(&history.private);
        for (kind, text) in progress::describe(history, line) {
            // A watcher reports these events too, and a person should read each only once.
            let is_watched = kind == EventKind::Accepted
                || (kind == EventKind::Skipped && was_agreed(history, line))
                || (kind != EventKind::Verdict && inbox::item_of(history, line).is_some());
            if self.json || !is_watched {
                self.event(line.record.at, kind, line.record.entry.task(), &text);
            }
        }
    }

    fn consents_to(&self, weaker: SandboxBackend) -> bool {
        if !self.can_ask() {
            return false;
        }
        let list = |lines: Vec<&str>| {
            lines
                .iter()
                .map(|line| format!("  - {line}\n"))
                .collect::<String>()
        };
        self.aside(&format!(
            "The strongest sandbox, bubblewrap, does not work here. {weaker} does.\nIt holds this:\n{}It does not hold this:\n{}\
             Use it from now on? Type yes or no.",
            list(weaker.holds()),
            list(weaker.gaps())
        ));
        let mut answer = String::new();
        std::io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }
}
