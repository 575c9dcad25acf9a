//! The program's own regular expressions, each compiled when it is first used.
//!
//! Unicode's `\w` takes tens of kilobytes wherever it stands, and most text is ASCII. Such text
//! meets a form with ASCII classes, which finds the same in it.

use std::borrow::Cow;
use std::sync::OnceLock;

use regex::{CaptureMatches, Captures, Match, Matches, Regex, Replacer, Split};

/// A [`Pattern`] where it is used.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: $crate::text::Pattern = $crate::text::Pattern::new($source);
        &PATTERN
    }};
}
pub(crate) use pattern;

pub struct Pattern {
    source: &'static str,
    for_ascii: OnceLock<Regex>,
    for_any: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self {
            source,
            for_ascii: OnceLock::new(),
            for_any: OnceLock::new(),
        }
    }

    fn on(&self, text: &str) -> &Regex {
        let compile =
            |source: &str| Regex::new(source).expect("it is a constant, and a test uses it");
        match self.for_any.get() {
            None if text.is_ascii() => self
                .for_ascii
                .get_or_init(|| compile(&narrowed(self.source))),
            _ => self.for_any.get_or_init(|| compile(self.source)),
        }
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.on(text).is_match(text)
    }

    pub fn find<'t>(&self, text: &'t str) -> Option<Match<'t>> {
        self.on(text).find(text)
    }

    pub fn find_iter<'t>(&self, text: &'t str) -> Matches<'_, 't> {
        self.on(text).find_iter(text)
    }

    pub fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.on(text).captures(text)
    }

    pub fn captures_iter<'t>(&self, text: &'t str) -> CaptureMatches<'_, 't> {
        self.on(text).captures_iter(text)
    }

    pub fn split<'t>(&self, text: &'t str) -> Split<'_, 't> {
        self.on(text).split(text)
    }

    pub fn replace<'t>(&self, text: &'t str, with: impl Replacer) -> Cow<'t, str> {
        self.on(text).replace(text, with)
    }

    pub fn replacen<'t>(&self, text: &'t str, most: usize, with: impl Replacer) -> Cow<'t, str> {
        self.on(text).replacen(text, most, with)
    }

    pub fn replace_all<'t>(&self, text: &'t str, with: impl Replacer) -> Cow<'t, str> {
        self.on(text).replace_all(text, with)
    }
}

fn narrowed(source: &str) -> String {
    let (mut narrow, mut chars) = (String::new(), source.chars());
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        match escaped {
            Some('w') => narrow += "[[:word:]]",
            Some('W') => narrow += "[[:ascii:]--[:word:]]",
            Some('d') => narrow += "[[:digit:]]",
            Some('D') => narrow += "[[:ascii:]--[:digit:]]",
            Some('s') => narrow += "[[:space:]]",
            Some('S') => narrow += "[[:ascii:]--[:space:]]",
            _ => narrow.extend([c].into_iter().chain(escaped)),
        }
    }
    narrow
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_agree_on_ascii_and_other_text_meets_the_whole_one() {
        let places = [
            "@",
            "(?i)@",
            "[@]",
            "[^@]",
            "(?i)[^@.-]",
            "[@-]",
            "[-@k]",
            r"\@",
            "(?x)[@ ]",
        ];
        for class in [r"\w", r"\W", r"\d", r"\D", r"\s", r"\S"] {
            for source in places.map(|place| place.replace('@', class)) {
                let whole = Regex::new(&source).expect("valid");
                let pattern = Pattern::new(source.clone().leak());
                let ascii = (0..128_u8).map(|byte| char::from(byte).to_string());
                let others = [class, "é", "٣", "\u{a0}", "✓"].map(String::from);
                for text in ascii.chain(others) {
                    let (found, wanted) = (pattern.is_match(&text), whole.is_match(&text));
                    assert_eq!(found, wanted, "{source} on {text:?}");
                }
            }
        }
    }
}
