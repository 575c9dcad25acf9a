//! One thing that a person does with a page.

use std::fmt;

use reqwest::Url;
use serde::{Deserialize, Serialize};

use autobots_core::error::{Error, Result};
use autobots_core::text::{headline, shell_word};

/// One thing to do with a page. A target is a CSS selector, or the text that an element shows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// Go on as this person, who has cookies and tabs of their own.
    User(String),
    Phone,
    Desktop,
    /// How dialogs are answered from now on: `ok`, `cancel`, or a prompt's text.
    Answer(String),
    Upload {
        target: String,
        file: String,
    },
    /// Confines the next steps to one element, or to the `page` again.
    Within(String),
    /// Stops every page's clock at this time.
    Clock(String),
    /// These texts are masked wherever the page shows them.
    Screenshot {
        secrets: Vec<String>,
    },
}

impl BrowserStep {
    /// The step as the driver takes it, with its address whole and its key in Playwright's spelling.
    pub(super) fn resolved(self) -> Result<Self> {
        Ok(match self {
            Self::Open(url) => Self::Open(address(&url)?.into()),
            Self::Press(chord) => Self::Press(keys(&chord)?),
            step => step,
        })
    }

    pub(super) fn needs_a_page(&self) -> bool {
        use BrowserStep::{Answer, Clock, Desktop, Open, Phone, User};
        !matches!(
            self,
            Open(_) | User(_) | Phone | Desktop | Answer(_) | Clock(_)
        )
    }
}

fn keys(chord: &str) -> Result<String> {
    const NAMES: &str = "Enter Tab Escape Backspace Delete Space ArrowUp ArrowDown ArrowLeft ArrowRight \
        Home End PageUp PageDown Control Shift Alt Meta";
    let key = |part: &str| {
        let part = if part.eq_ignore_ascii_case("ctrl") {
            "Control"
        } else {
            part
        };
        let named = NAMES
            .split(' ')
            .find(|name| name.eq_ignore_ascii_case(part));
        let is_letter = part.chars().count() == 1;
        named.or(is_letter.then_some(part)).map(str::to_owned)
    };
    let keys = key(chord).or_else(|| {
        Some(
            chord
                .split('+')
                .map(key)
                .collect::<Option<Vec<_>>>()?
                .join("+"),
        )
    });
    keys.ok_or_else(|| {
        Error::input(format!("There is no key {chord:?}.")).hint(format!(
            "Give a character, or one of these, joined with +: {NAMES}."
        ))
    })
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
            Self::User(name) => ("user", vec![name]),
            Self::Phone => ("phone", vec![]),
            Self::Desktop => ("desktop", vec![]),
            Self::Answer(answer) => ("answer", vec![answer]),
            Self::Upload { target, file } => ("upload", vec![target, file]),
            Self::Within(target) => ("within", vec![target]),
            Self::Clock(time) => ("clock", vec![time]),
            Self::Screenshot { .. } => ("screenshot", vec![]),
        };
        f.write_str(name)?;
        let mut words = words.iter().map(|word| shell_word(&headline(word, 200)));
        words.try_for_each(|word| write!(f, " {word}"))
    }
}

/// The address of a page on loopback, or of a file.
fn address(given: &str) -> Result<Url> {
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

#[cfg(test)]
mod tests {
    use super::*;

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
