//! Removes what a terminal would obey or a reader could not see.

use super::pattern;

/// `text` without escape sequences, control characters or direction overrides. Lines end in `\n`.
pub fn plain(text: &str) -> String {
    pattern!(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
        .replace_all(text, "")
        .replace("\r\n", "\n")
        .chars()
        .filter_map(|c| match c {
            '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
            '\t' => Some(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
            c => (!c.is_control()).then_some(c),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_is_left_for_a_terminal_to_obey() {
        let hostile = "\x1b[2J\x1b]0;title\x07a\u{202e}b\x08\rc\r\n\x1b\td";
        assert_eq!(super::plain(hostile), "ab\nc\n\td");
    }
}
