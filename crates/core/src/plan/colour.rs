//! Takes the colour codes out of a plan that was saved from a terminal, and remembers where.

use std::ops::Range;

use crate::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

static CODE: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"\x1b\[[0-9;:]*[mK]"));

/// A plan's text without its colour codes, which can still be mapped back to the file for a tick.
pub struct Uncoloured {
    pub text: String,
    /// Where in `text` each code stood, and how many bytes were taken out up to its end.
    cuts: Vec<(usize, usize)>,
}

impl From<&str> for Uncoloured {
    fn from(original: &str) -> Self {
        let mut text = String::new();
        let mut cuts = Vec::new();
        let mut copied = 0;
        for code in CODE.find_iter(original) {
            text.push_str(&original[copied..code.start()]);
            copied = code.end();
            cuts.push((text.len(), copied - text.len()));
        }
        text.push_str(&original[copied..]);
        Self { text, cuts }
    }
}

impl Uncoloured {
    /// Where a short range of `text` is in the original.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let shift = |offset: usize| {
            let before = self.cuts.partition_point(|&(at, _)| at <= offset);
            self.cuts[..before].last().map_or(0, |&(_, taken)| taken)
        };
        let last = range.end.saturating_sub(1).max(range.start);
        range.start + shift(range.start)..range.end + shift(last)
    }
}
