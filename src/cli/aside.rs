//! Keeps standard output free for a command's result.

use crate::team::context::{Reporter, UiEvent};
use crate::ui::Console;
use autobots_journal::{History, JournalLine};
use autobots_sandbox::SandboxBackend;

/// A reporter that writes progress and warnings to standard error, and drops every other event.
pub struct Aside(pub Console);

impl Reporter for Aside {
    fn tell(&self, ui_event: UiEvent<'_>) {
        match ui_event {
            UiEvent::Info(text) => self.0.aside(&text),
            UiEvent::Warning(text) => self
                .0
                .aside(&format!("note: {}", text.replace('\n', "\n      "))),
            _ => {}
        }
    }

    fn recorded(&self, _: &History, _: &JournalLine) {}

    fn consents_to(&self, weaker: SandboxBackend) -> bool {
        self.0.consents_to(weaker)
    }
}
