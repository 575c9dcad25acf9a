//! One word of a command, and how much of it is known before the shell has expanded it.

use tree_sitter::Node;

use super::text_of;
use autobots_core::text::pattern;

/// One word of a shell command, before the shell expands it.
#[derive(Debug, Clone)]
pub struct Word {
    pub text: String,
    /// The program gets exactly `text`.
    pub is_literal: bool,
    /// It may turn into an option that `text` does not show.
    pub may_hide_option: bool,
}

impl Word {
    pub fn of(node: Node, source: &str) -> Self {
        let raw = text_of(node, source);
        let unquoted = pattern!(r#"(?s)\\.|'[^']*'|"(?:[^"\\$`]|\\.)*\$?""#).replace_all(raw, "_");
        let expands = unquoted.contains(['$', '`', '(', '"']);
        let multiplies = pattern!(r"[*?\[]|\{.*(?:,|\.\.)").is_match(&unquoted);
        let text = shlex::split(raw)
            .filter(|words| words.len() == 1)
            .and_then(|mut words| words.pop());
        let is_known = text.is_some() && !expands;
        Self {
            is_literal: is_known && !multiplies,
            may_hide_option: !is_known || multiplies && !pattern!(r"^[\w./]").is_match(raw),
            text: text.unwrap_or_else(|| raw.to_owned()),
        }
    }

    /// What `xargs` or `find` will fill in.
    pub fn unknown(may_hide_option: bool) -> Self {
        Self {
            text: "{}".into(),
            is_literal: false,
            may_hide_option,
        }
    }

    /// Whether it holds one of these short options, or a long one, which may be cut short.
    pub fn is_option(&self, short: &str, long: &[&str]) -> bool {
        match (self.text.strip_prefix("--"), self.text.strip_prefix('-')) {
            (Some(name), _) => {
                let name = name.split('=').next().unwrap_or_default();
                !name.is_empty() && long.iter().any(|long| long.starts_with(name))
            }
            (_, Some(letters)) => letters.contains(|letter| short.contains(letter)),
            _ => false,
        }
    }
}

pub fn joined(words: &[Word]) -> String {
    let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
    texts.join(" ")
}
