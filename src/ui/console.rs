//! Standard output and standard error. All text passes through `plain` on its way out.

use std::io::{IsTerminal, Write};

use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde::Serialize;
use serde_json::json;

use super::{inbox, progress};
use crate::error::Error;
use crate::journal::{History, Line};
use crate::plan::TaskId;
use crate::sandbox::Backend;
use crate::team::{Audience, News};
use crate::text::{Redactor, plain};

#[derive(Clone)]
pub struct Console {
    pub json: bool,
    redactor: Redactor,
}

impl Console {
    pub fn new(json: bool) -> Self {
        Self {
            json,
            redactor: Redactor::new(Redactor::secrets_in_environment()),
        }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// A command's result, in whichever form was asked for.
    pub fn show(&self, value: &impl Serialize, text: impl FnOnce() -> String) {
        print(&if self.json {
            json!(value).to_string()
        } else {
            plain(&text())
        });
    }

    /// One event of a run. Later lines are indented, so that no text can pass for another event.
    pub fn event(&self, at: DateTime<Utc>, kind: &str, task: Option<&TaskId>, text: &str) {
        let text = self.redactor.redact(text);
        let mut value = json!({"at": at.to_rfc3339_opts(SecondsFormat::Millis, true), "kind": kind, "text": text});
        if let Some(task) = task {
            value["task"] = json!(task);
        }
        self.show(&value, || {
            let label = task.map_or(String::new(), |task| format!("[{task}] "));
            let warning = if kind == "warning" { "Warning: " } else { "" };
            let text = plain(&text).trim_end().replace('\n', "\n            ");
            format!(
                "{}  {label}{warning}{text}",
                at.with_timezone(&Local).format("%H:%M:%S")
            )
        });
    }

    pub fn aside(&self, text: &str) {
        let _ = writeln!(std::io::stderr(), "{}", plain(&self.redactor.redact(text)));
    }

    pub fn error(&self, error: &Error) {
        self.aside(&format!("error: {}", error.message));
        error
            .hint
            .iter()
            .for_each(|hint| self.aside(&format!("next: {hint}")));
    }
}

/// A reader that has gone away is no reason to stop the run.
fn print(text: &str) {
    let mut out = std::io::stdout().lock();
    let _ = writeln!(out, "{}", text.trim_end()).and_then(|()| out.flush());
}

impl Audience for Console {
    fn tell(&self, news: News<'_>) {
        let (kind, text) = match news {
            News::Info(text) => ("info", text),
            News::Warning(text) => ("warning", text),
            News::Waiting(history) => ("waiting", inbox::waiting(history)),
        };
        self.event(Utc::now(), kind, None, &text);
    }

    fn recorded(&self, history: &History, line: &Line) {
        for (kind, text) in progress::describe(history, line) {
            self.event(line.record.at, kind, line.record.entry.task(), &text);
        }
    }

    fn consents_to(&self, weaker: Backend) -> bool {
        if self.json || !std::io::stdin().is_terminal() {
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
