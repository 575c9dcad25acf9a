//! The ways in which a program, or a model, may spell one secret.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;

use super::SHORTEST;
use crate::text::markdown;

/// A line of a key file that is this long gives part of the key away by itself.
const TELLING_LINE: usize = 24;

/// The secret itself, escaped, and simply encoded.
pub fn of(secret: &str) -> Vec<String> {
    let quoted = serde_json::Value::from(secret).to_string();
    let html = secret.replace('&', "&amp;").replace('<', "&lt;");
    let mut spellings = vec![
        secret.to_owned(),
        quoted[1..quoted.len() - 1].to_owned(),
        html.replace('>', "&gt;").replace('"', "&quot;"),
        markdown::inline(secret),
        percent_encoded(secret),
    ];
    if secret.len() >= SHORTEST {
        let hex = String::from_iter(secret.bytes().map(|byte| format!("{byte:02x}")));
        spellings.extend([hex.to_uppercase(), hex, secret.chars().rev().collect()]);
        for encoded in (0..3).map(|offset| within_base64(secret, offset)) {
            spellings.extend([encoded.replace('+', "-").replace('/', "_"), encoded]);
        }
    }
    let lines = secret.lines().map(str::trim);
    let telling = lines.filter(|line| line.len() >= TELLING_LINE && !line.contains(' '));
    spellings.extend(telling.map(str::to_owned));
    spellings
}

/// Where `spelling` is. A short one counts only as a whole word.
pub fn places<'a>(text: &'a str, spelling: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let found = (text.len() >= spelling.len()).then(|| text.match_indices(spelling));
    let found = found.into_iter().flatten();
    found.map(|(at, it)| at..at + it.len()).filter(|place| {
        spelling.len() >= SHORTEST
            || !(text[..place.start].ends_with(char::is_alphanumeric)
                || text[place.end..].starts_with(char::is_alphanumeric))
    })
}

/// Without what wraps a long value, joins its parts in code, or pads it in UTF-16.
pub fn joined_up(text: &str) -> String {
    text.replace(
        |c: char| c.is_ascii_whitespace() || matches!(c, '\0' | '"' | '\'' | '`' | '+' | '\\'),
        "",
    )
}

fn percent_encoded(secret: &str) -> String {
    let spelt = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    secret.bytes().map(spelt).collect()
}

/// The characters that the secret alone decides, when it starts `offset` bytes into a group of three.
fn within_base64(secret: &str, offset: usize) -> String {
    let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
    let encoded = BASE64_STANDARD_NO_PAD.encode(&bytes);
    encoded[(offset * 8).div_ceil(6)..bytes.len() * 8 / 6].to_owned()
}
