//! Handles text that people, models and commands wrote, so that it stays text.

mod clip;
mod decode;
pub mod markdown;
mod pattern;
mod plain;
mod redact;
mod secret_values;
mod wording;

pub use crate::pattern;
pub use clip::{clip, headline};
pub use decode::*;
pub use pattern::compile;
pub use plain::plain;
pub use redact::{PrivateWords, Redactor, SecretShape, mentions_a_login, restore_redacted};
pub use secret_values::secret_values;
pub use wording::{asks_something, begins_as_an_order, is_plain_yes};

/// The SHA-256 of some bytes, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(bytes))
}

/// "1 round", "2 rounds".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// "42 s", "3 min 5 s", "2 h 10 min".
pub fn duration(seconds: u64) -> String {
    let both = |large, large_unit, small, small_unit| match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    };
    match seconds {
        0..60 => format!("{seconds} s"),
        60..3600 => both(seconds / 60, "min", seconds % 60, "s"),
        _ => both(seconds / 3600, "h", seconds % 3600 / 60, "min"),
    }
}

/// "950", "12.3k", "4.5M".
pub fn rounded(count: u64) -> String {
    let short = |unit: f64, letter| format!("{:.1}{letter}", count as f64 / unit).replace(".0", "");
    match count {
        0..1000 => count.to_string(),
        1000..999_950 => short(1e3, "k"),
        _ => short(1e6, "M"),
    }
}

/// "$1.50". An amount that would round to nothing keeps more digits.
pub fn money(dollars: f64) -> String {
    let digits = if dollars > 0.0 && dollars < 0.01 {
        4
    } else {
        2
    };
    format!("${dollars:.digits$}")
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

/// A script less the files that it writes: from its first here-document to the end of its last. They are not paired,
/// since the middle of a long script may have been cut out.
pub fn without_here_documents(script: &str) -> String {
    pattern!(r"(?s)<<.*\n[A-Z_]+(\n|$)")
        .replace(script, "$1")
        .into_owned()
}

/// `text` as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', ""))
        .map(Into::into)
        .unwrap_or_default()
}
