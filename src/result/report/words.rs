//! Keeps our own words apart, by type, from those of a model, a plan or a command.

use autobots_core::handoff::CommitId;
use autobots_core::plan::TaskId;
use autobots_core::text::{Redactor, clip, counted, headline, pattern, plain};

const MOST_QUOTED: usize = 4000;

/// Text that is not ours, with no secret and no control character in it. Only a `Pen` makes one.
#[derive(Debug, Clone, PartialEq)]
pub struct Foreign(String);

impl Foreign {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The text as one line of at most `most` characters.
    pub fn cut(&self, most: usize) -> String {
        headline(&self.0, most)
    }
}

/// A part of a sentence, marked by whose words it is, so that each format can set outside text apart.
#[derive(Debug, Clone, PartialEq)]
pub enum Piece {
    Ours(String),
    Theirs(Foreign),
    /// A command to type, or a commit.
    Code(String),
}

/// One sentence.
pub type Words = Vec<Piece>;

/// Builds a sentence from pieces. A `String` does not convert to a piece, so outside text cannot become ours by a slip.
macro_rules! words {
    ($($piece:expr),* $(,)?) => { vec![$($crate::result::report::words::Piece::from($piece)),*] };
}
pub(super) use words;

impl From<&'static str> for Piece {
    fn from(text: &'static str) -> Self {
        Self::Ours(text.into())
    }
}

impl From<Foreign> for Piece {
    fn from(text: Foreign) -> Self {
        Self::Theirs(text)
    }
}

impl From<&CommitId> for Piece {
    fn from(commit: &CommitId) -> Self {
        Self::Code(commit.short().into())
    }
}

pub fn count(count: usize, noun: &'static str) -> Piece {
    Piece::Ours(counted(count, noun))
}

/// `autobots team` and what follows it.
pub fn team(rest: &str) -> Piece {
    Piece::Code(format!("autobots team {rest}"))
}

/// A passage that is not ours, and whose it is.
#[derive(Debug, Clone, PartialEq)]
pub struct Quote {
    pub label: String,
    pub text: Foreign,
    /// Whether the passage is commands and their output, whose spacing matters.
    pub is_verbatim: bool,
}

/// Makes outside text fit for a report: it removes control characters, redacts secrets and limits the length.
#[derive(Clone, Copy)]
pub struct Pen<'a>(pub &'a Redactor);

impl Pen<'_> {
    /// Strips unseen characters and then redacts. In the other order, such a character
    /// could hide a secret by splitting it.
    fn clean(self, text: &str) -> String {
        let unseen = ['\u{61c}', '\u{200b}', '\u{200e}', '\u{200f}', '\u{feff}'];
        self.0.redact(&plain(text).replace(unseen, ""))
    }

    pub fn line(self, text: &str) -> Foreign {
        Foreign(headline(&self.clean(text), 300))
    }

    pub fn prose(self, label: impl Into<String>, text: &str) -> Quote {
        let text = self.clean(text);
        let text = pattern!(r"\n\s*\n").replace_all(text.trim(), "\n\n");
        Quote {
            label: label.into(),
            text: Foreign(clip(&text, MOST_QUOTED)),
            is_verbatim: false,
        }
    }

    pub fn verbatim(self, label: impl Into<String>, text: &str) -> Quote {
        Quote {
            is_verbatim: true,
            ..self.prose(label, text)
        }
    }

    /// A task's id within a sentence. One that is a bare number can carry no message, so it counts as our own text.
    pub fn id(self, id: &TaskId) -> Piece {
        let is_number = pattern!(r"^(?:T|plan-v|walk-v)?[0-9]{1,4}(?:\.[0-9]{1,3}){0,2}$");
        if is_number.is_match(id.as_str()) {
            Piece::Ours(id.to_string())
        } else {
            Piece::Theirs(self.line(id.as_str()))
        }
    }

    /// A task's id within a command of ours, or "ID" if it is long or odd enough to carry a message.
    pub fn argument(self, id: &TaskId) -> String {
        let id = self.line(id.as_str()).0;
        // The length is checked outside the pattern, because forty copies of Unicode's `\w` compile to megabytes.
        if id.chars().count() <= 40 && pattern!(r"^\w[\w.-]*$").is_match(&id) {
            id
        } else {
            "ID".into()
        }
    }
}
