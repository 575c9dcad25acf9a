//! Handles text that people, models and commands wrote, so that it stays text.

mod clip;
mod decode;
mod plain;
mod redact;

pub use clip::{clip, headline};
pub use decode::*;
pub use plain::plain;
pub use redact::Redactor;

/// The SHA-256 of some bytes, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(bytes))
}

/// "1 round", "2 rounds".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The items with commas between them, or "none".
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "none".into()
    } else {
        items.join(", ")
    }
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', ""))
        .map(Into::into)
        .unwrap_or_default()
}

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
