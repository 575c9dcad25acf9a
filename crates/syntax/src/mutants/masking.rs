//! Hides the comments and strings of code that no grammar reads, and keeps every byte in its place.

use super::hunks::{comment_sign, ending};
use crate::tampering::commands::is_shell;
use autobots_core::text::pattern;

/// The text with comments as spaces, and the insides of strings as `_`.
pub fn masked(path: &str, text: &str) -> String {
    let ending = ending(path);
    let is_shell = is_shell(path, text);
    let sign = comment_sign(ending, text).unwrap_or("//");
    let mut code = String::with_capacity(text.len());
    while let Some(next) = text[code.len()..].chars().next() {
        let (before, rest) = text.split_at(code.len());
        if let Some(length) = comment(before, rest, sign, ending) {
            code += &filled(&rest[..length], ' ');
        } else if let Some(length) = string(rest, sign) {
            code += &hidden_string(&rest[..length], is_shell);
        } else if next == '\\' || !next.is_ascii() {
            // An escaped quote opens no string.
            let escapes = next == '\\' && rest[1..].starts_with(['"', '\'']);
            code += &"_".repeat(next.len_utf8() + usize::from(escapes));
        } else {
            code.push(next);
        }
    }
    code
}

/// `text` with `filler` in place of all but its line ends.
fn filled(text: &str, filler: char) -> String {
    let fill = |byte| if byte == b'\n' { '\n' } else { filler };
    text.bytes().map(fill).collect()
}

/// Masks a string, but not a shell's arithmetic in it, because a shell does its sums inside quotes too.
fn hidden_string(string: &str, is_shell: bool) -> String {
    let mut hidden = filled(string, '_');
    hidden.replace_range(..1, "\"");
    let sums = pattern!(r"\$\(\([\w $#+*/%()<>=!-]*\)\)").find_iter(string);
    for sum in sums.filter(|sum| is_shell && string.starts_with('"') && sum.as_str().is_ascii()) {
        hidden.replace_range(sum.range(), sum.as_str());
    }
    hidden
}

/// The length of the comment that `rest` starts with.
fn comment(before: &str, rest: &str, sign: &str, ending: &str) -> Option<usize> {
    let starts_line = before.is_empty() || before.ends_with('\n');
    let close = match ending {
        _ if rest.starts_with("/*") && (sign == "//" || ending == "sql") => "*/",
        "lua" if rest.starts_with("--[[") => "]]",
        "hs" | "elm" if rest.starts_with("{-") => "-}",
        "ml" | "fs" | "fsx" | "pas" if rest.starts_with("(*") => "*)",
        "ps1" if rest.starts_with("<#") => "#>",
        "rb" if starts_line && rest.starts_with("=begin") => "\n=end",
        "pl" | "pm" if starts_line && pattern!(r"^=[a-z]").is_match(rest) => "\n=cut",
        _ => {
            let is_hash = rest.starts_with('#') && (sign == "#" || ending == "php");
            let opens = if is_hash {
                starts_line || before.ends_with([' ', '\t', ';'])
            } else {
                rest.starts_with(sign)
            };
            return opens.then(|| rest.find('\n').unwrap_or(rest.len()));
        }
    };
    Some(
        rest[2..]
            .find(close)
            .map_or(rest.len(), |at| 2 + at + close.len()),
    )
}

/// The length of the string that `rest` starts with. A quote that is never closed starts none.
fn string(rest: &str, sign: &str) -> Option<usize> {
    if rest.starts_with("<<") {
        let opening = pattern!(r#"^<<[<~-]?(?: ?["'](\w+)["']| ?([A-Z_]{2,}))"#).captures(rest)?;
        let name = opening.get(1).or(opening.get(2))?.as_str();
        let mut length = 0;
        return rest.split_inclusive('\n').find_map(|line| {
            length += line.len();
            (line.trim().trim_end_matches(';') == name).then_some(length)
        });
    }
    if !rest.starts_with(['"', '\'', '`']) {
        return None;
    }
    let literal = pattern!(
        r#"^(?:"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:[^"\\]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)"#
    );
    let found = literal.find(rest)?.as_str();
    // Only scripting languages let a plain string run over lines.
    let may_span = sign == "#" || found.starts_with("\"\"\"") || found.starts_with('`');
    (may_span || !found.contains('\n')).then_some(found.len())
}
