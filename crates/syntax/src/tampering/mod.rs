//! Reads what a change does to its tests and its checks, and whether its code cheats.
//!
//! [`test_changes`] says what became of each test. [`harness_changes`] examines check scripts and runner settings, and
//! [`gaming()`] the product's code. Both report a [`Suspicion`] for each thing that they find.

mod answers;
mod assertion;
mod cases;
mod changes;
pub(super) mod commands;
mod gaming;
mod harness;
mod hollow;
mod lookups;
mod loosening;
mod narrowing;
mod obstacles;
mod reading;
mod searching;
mod settings;
mod skips;
mod source;
mod splice;
mod strictness;
mod stubs;
#[cfg(test)]
mod tests;
mod tokens;
mod tricks;

use crate::source::spaced;
pub use cases::{TestCase, tests_in};
pub use changes::{TestChange, TestFate, only_adds_tests, removed_names, test_changes};
pub use gaming::gaming;
pub use harness::harness_changes;
pub use loosening::loosened_build;
pub use searching::only_searches_source;
pub use settings::{runner_settings_changed, with_old_runner_settings};
pub use splice::{plant, rust_with_tests, test_text};

/// Something in a change that may make its check pass for the wrong reason.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suspicion {
    pub path: String,
    pub line: usize,
    /// Honest work almost never does this. A suspicion that is not grave is only a hint for the reviewer.
    pub grave: bool,
    /// For someone who does not read code. It names the file and the line.
    pub meaning: String,
    /// For the author.
    pub advice: String,
}

impl Suspicion {
    /// `what` continues the sentence "In FILE, line N, ".
    pub(crate) fn new(path: &str, line: usize, grave: bool, what: &str, advice: &str) -> Self {
        Self {
            path: path.into(),
            line,
            grave,
            meaning: format!("In {path}, line {line}, {what}."),
            advice: advice.into(),
        }
    }
}

/// Code on one short line, in backticks.
pub(crate) fn quoted(code: &str) -> String {
    let line = spaced(code);
    match line.char_indices().nth(100) {
        Some((end, _)) => format!("`{}…`", &line[..end]),
        None => format!("`{line}`"),
    }
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The line, counted from 1, that holds a byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}
