//! Reads from a test runner's output which tests ran and which failed.
//!
//! The readers are written by hand, and not with a crate for JUnit XML or another report format. A check is any
//! shell command, so there is no report file to read: what it prints is all there is.

mod bun;
mod go;
mod java;
mod javascript;
mod node;
mod playwright;
mod python;
mod rust;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use autobots_core::text::{pattern, plain};

/// The counts of tests in one command's output, and the names of those that failed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResults {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
    /// Names that are the same in every run and every clone.
    pub failing: BTreeSet<String>,
    /// A build, import or collection error, a crash, or failures that could not all be named.
    pub broken: bool,
}

/// Sums every known runner's results in `output`, or gives `None` if there are none.
pub fn test_results(output: &str) -> Option<TestResults> {
    let text = plain(output);
    // pnpm and Turborepo put the package's name before each line.
    let text = pattern!(r"(?m)^[\w@./-]+[ :]test(?::[\w-]+)?: ").replace_all(&text, "");
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let readers = [
        python::pytest,
        python::unittest,
        node::tap,
        node::spec,
        javascript::jest,
        javascript::vitest,
        javascript::mocha,
        javascript::ava,
        playwright::test,
        bun::test,
        rust::cargo,
        rust::nextest,
        go::test,
        java::maven,
        java::gradle,
    ];
    let mut total: Option<TestResults> = None;
    for reading in readers.map(|read| read(&lines)) {
        if reading.seen {
            total.get_or_insert_default().add(reading);
        }
    }
    let mut total = total?;
    // A whole failing suite may lie in the part that was cut.
    total.broken |= total.failed > 0 && pattern!(r"(?m)^\[… \d+ bytes .*…\]$").is_match(&text);
    Some(total)
}

impl TestResults {
    fn add(&mut self, reading: Reading) {
        self.passed = self.passed.saturating_add(reading.passed);
        self.failed = self.failed.saturating_add(reading.failed);
        self.skipped = self.skipped.saturating_add(reading.skipped);
        self.broken |= reading.broken || reading.names.len() < reading.failed as usize;
        // Namesakes are numbered, so that a new failure cannot hide behind an old one.
        let mut names = reading.names;
        names.sort();
        for namesakes in names.chunk_by(|a, b| a == b) {
            for (index, name) in namesakes.iter().enumerate() {
                self.failing.insert(match index {
                    0 => name.clone(),
                    _ => format!("{name} #{}", index + 1),
                });
            }
        }
    }
}

/// What one runner reported.
#[derive(Default)]
struct Reading {
    seen: bool,
    passed: u32,
    failed: u32,
    skipped: u32,
    names: Vec<String>,
    broken: bool,
}

impl Reading {
    /// Adds a summary such as `2 failed, 1 passed`.
    fn summary(&mut self, text: &str) {
        for found in pattern!(r"(\d+) (?:tests? )?([a-z]+)").captures_iter(text) {
            self.count(&found[2], &found[1]);
        }
    }

    fn count(&mut self, word: &str, number: &str) {
        self.seen = true;
        let sum = match word {
            "pass" | "passed" | "passing" | "xpassed" => &mut self.passed,
            "fail" | "failed" | "failing" | "error" | "errors" | "cancelled" | "timed" => {
                &mut self.failed
            }
            "skip" | "skipped" | "ignored" | "pending" | "todo" | "xfailed" => &mut self.skipped,
            _ => return,
        };
        *sum = sum.saturating_add(number.parse().unwrap_or(u32::MAX));
    }

    fn breaks(&mut self) {
        self.seen = true;
        self.broken = true;
    }
}
