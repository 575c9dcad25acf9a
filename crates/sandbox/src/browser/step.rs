//! One thing that a person does with a page.

use std::fmt;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use autobots_core::error::{Error, Result};
use autobots_core::text::{headline, shell_word};

/// One thing to do with a page. A target is a CSS selector, or the text that an element shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum BrowserStep {
    Open(String),
    Click(String),
    Type {
        target: String,
        text: String,
    },
    Press(String),
    Expect(String),
    ExpectNo(String),
    Read,
    Console,
    /// These texts are masked wherever the page shows them.
    Screenshot {
        secrets: Vec<String>,
    },
}

impl fmt::Display for BrowserStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, words) = match self {
            Self::Open(url) => ("open", vec![url]),
            Self::Click(target) => ("click", vec![target]),
            Self::Type { target, text } => ("type", vec![target, text]),
            Self::Press(key) => ("press", vec![key]),
            Self::Expect(text) => ("expect", vec![text]),
            Self::ExpectNo(text) => ("expect-no", vec![text]),
            Self::Read => ("read", vec![]),
            Self::Console => ("console", vec![]),
            Self::Screenshot { .. } => ("screenshot", vec![]),
        };
        f.write_str(name)?;
        let mut words = words.iter().map(|word| shell_word(&headline(word, 200)));
        words.try_for_each(|word| write!(f, " {word}"))
    }
}

/// The address of a page on loopback, or of a file.
pub fn address(given: &str) -> Result<Url> {
    let file = std::fs::canonicalize(given).ok();
    let url = match file.filter(|file| file.is_file()) {
        Some(file) => Url::from_file_path(file).ok(),
        None if given.contains("://") => Url::parse(given).ok(),
        None => Url::parse(&format!("http://{given}")).ok(),
    };
    let is_local = |url: &Url| match (url.scheme(), url.host_str()) {
        ("http" | "https", Some(host)) => {
            matches!(host, "localhost" | "127.0.0.1" | "[::1]") || host.ends_with(".localhost")
        }
        (scheme, host) => scheme == "file" && host.is_none(),
    };
    url.filter(is_local).ok_or_else(|| {
        Error::input(format!(
            "{given:?} is neither a page on localhost nor a file."
        ))
        .hint("Start the app, and open an address like http://localhost:3000.")
    })
}

/// Whether `page` has these words whole, so that "Count: 1" is not found in "Count: 10" or "Count: 1.5".
pub fn shows(page: &str, wanted: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let page = squeeze(page);
    let wanted = squeeze(wanted);
    let starts = page.char_indices().map(|(at, _)| at);
    starts
        .filter(|at| page[*at..].starts_with(&wanted))
        .any(|at| {
            let before = &page[..at];
            let after = &page[at + wanted.len()..];
            let negated = wanted.starts_with(|c: char| c.is_ascii_digit())
                && (before == "-" || before.ends_with(" -"));
            !negated
                && !runs_on(wanted.chars().next(), before.chars().rev())
                && !runs_on(wanted.chars().next_back(), after.chars())
        })
}

/// Whether the word or number that has `edge` at one end goes on in `beyond`.
fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    match (edge, beyond.next(), beyond.next()) {
        (Some('0'..='9'), Some('.' | ','), Some('0'..='9')) => true,
        (Some(edge), Some(next), _) => edge.is_ascii_alphanumeric() && next.is_ascii_alphanumeric(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn part_of_a_word_or_number_is_not_the_text() {
        for (page, wanted, found) in [
            ("Count:\n 1.", "Count: 1", true),
            ("Count: 10, Count: 1", "Count: 1", true),
            ("合計は三円です", "三円", true),
            ("Count: 10", "Count: 1", false),
            ("Count: 1.5", "Count: 1", false),
            ("1,500 left", "500 left", false),
            ("Stock: -5 left", "5 left", false),
            ("unsaved", "saved", false),
        ] {
            assert_eq!(shows(page, wanted), found, "{wanted:?} in {page:?}");
        }
    }

    #[test]
    fn only_a_local_page_has_an_address() {
        let url = address("localhost:3000/a").unwrap();
        assert_eq!(url.as_str(), "http://localhost:3000/a");
        assert_eq!(address("Cargo.toml").unwrap().scheme(), "file");
        for other in ["https://example.invalid", "chrome://version", "gone.html"] {
            assert!(address(other).is_err(), "{other}");
        }
    }
}
