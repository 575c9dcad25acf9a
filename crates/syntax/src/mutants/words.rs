//! Reads the words and numbers in a literal, whatever way it is quoted or formatted.

use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// What a format string fills in, and escapes.
static PLACEHOLDER: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"\{[\w.:?#<>^]*\}|%(?:\(\w+\))?[-+#0-9.]*[a-zA-Z]|\\[nrt]"));

/// A number by its value, and anything else by the words in it.
pub fn words(text: &str) -> impl Iterator<Item = String> + use<> {
    let text = PLACEHOLDER.replace_all(text, " ");
    let pieces = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    let words = pieces.flat_map(|piece| {
        let digits = piece.split(['u', 'i', 'f']).next().unwrap_or(piece);
        match digits.parse::<f64>() {
            Ok(value) if value.is_finite() => vec![value.to_string()],
            _ => piece.split('.').map(str::to_owned).collect(),
        }
    });
    words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .into_iter()
}
