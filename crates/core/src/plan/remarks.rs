//! What the user must be told about how their plan was read.

use std::fmt;

use super::TaskId;
use super::lines::PlanLine;
use crate::text::{headline, plain};

/// How many remarks of each kind the user is shown. More would not be read.
const MOST_SHOWN: usize = 20;

/// What the user should know of how their plan was read: where it was a guess, and what was left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Remarks {
    /// With any of these, the reading is a guess, and nothing is built from it without the user's word.
    pub doubts: Vec<Doubt>,
    /// What looks like work and, by the plan's own words, is not.
    pub left_out: Vec<String>,
}

/// A line of the plan that may have been misread.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doubt {
    /// Counted from 0.
    pub(super) line: usize,
    /// All of that line.
    pub text: String,
    /// The task that begins there, if one does.
    pub task: Option<TaskId>,
    what: &'static str,
}

impl Remarks {
    pub(super) fn doubt(&mut self, lines: &[PlanLine], line: usize, what: &'static str) {
        self.doubts.push(Doubt {
            line,
            text: plain(lines[line].words()),
            task: None,
            what,
        });
    }

    pub(super) fn leave_out(&mut self, lines: &[PlanLine], line: usize, what: &str) {
        let text = plain(lines[line].words());
        self.left_out.push(about(line, &text, what));
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&about(self.line, &self.text, self.what))
    }
}

impl fmt::Display for Remarks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubts = Vec::from_iter(self.doubts.iter().map(Doubt::to_string));
        let mut parts = Vec::new();
        for (heading, remarks) in [
            ("Left out, as the plan says:", &self.left_out),
            ("This reading is a guess:", &doubts),
        ] {
            let mut lines = vec![heading.to_owned()];
            lines.extend(remarks.iter().take(MOST_SHOWN).map(|it| format!("  {it}")));
            let more = remarks.len().saturating_sub(MOST_SHOWN);
            lines.extend((more > 0).then(|| format!("  There are {more} more like these.")));
            parts.extend((!remarks.is_empty()).then(|| lines.join("\n")));
        }
        f.write_str(&parts.join("\n\n"))
    }
}

fn about(line: usize, text: &str, what: &str) -> String {
    format!("Line {}, \"{}\", {what}.", line + 1, headline(text, 80))
}
