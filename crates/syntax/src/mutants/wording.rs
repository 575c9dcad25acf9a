//! Tells a string that is only words for a person from one that code depends on.

use super::source::{Source, ancestors, parent_kind};
use super::sql::is_sql;
use crate::markup::amounts;
use autobots_core::text::pattern;
use tree_sitter::Node;

/// What is left of a string that is only words for a person, a colour or a version: the sums of money in it.
pub fn wording(source: &Source<'_>, string: Node<'_>) -> Option<String> {
    let written = source.of(string);
    let inside = written
        .trim_start_matches(char::is_alphabetic)
        .trim_matches(['"', '\'', '`']);
    if pattern!(r"^(?:#[0-9a-fA-F]{3,8}|(?:rgb|hsl|oklch)a?\([^()]*\))$").is_match(inside)
        || (pattern!(r"^v?\d+\.\d+\.\d+\S*$").is_match(inside)
            && source.text[..string.start_byte()]
                .trim_end_matches(['(', '=', ':', ' '])
                .ends_with("version"))
    {
        return Some("…".into());
    }
    let plain = pattern!(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-+.\d]*[a-z]|\\[nt]|</?(?:h\d|p|div|span|li|ul|strong|em|b|br|td|th|tr|small|section|header|footer)\b[^<>]*>").replace_all(inside, " ");
    let words = plain.split_whitespace().count();
    let is_prose = pattern!(r"\p{Ll}{2}").is_match(&plain)
        && !pattern!(r"[=<>|\\_^*\[\]]|\w/|(?:^|\s)--?\w|\w\.\w{2}|; *[a-z-]+-").is_match(&plain);
    let holder = ancestors(string).find(|node| {
        !matches!(
            node.kind(),
            "concatenated_string" | "parenthesized_expression" | "literal_element"
        )
    })?;
    let is_compared = match holder.kind() {
        "comparison_operator"
        | "subscript"
        | "subscript_expression"
        | "switch_case"
        | "expression_case"
        | "case_pattern"
        | "match_pattern" => true,
        "binary_expression" => source.field(holder, "operator").contains('='),
        "pair" => holder.child_by_field_name("key") == Some(string),
        _ => false,
    };
    let from = source
        .text
        .floor_char_boundary(string.start_byte().saturating_sub(80));
    let before = &source.text[from..string.start_byte()];
    let is_sought = pattern!(r"(?i)\b(?:includes|contains|starts_?with|ends_?with|has(?:prefix|suffix)|index_?of|match|split|replace\w*|test|search|get|strftime|format|parse\w*|system|exec\w*|run)\((?:\w+,\s*)?$").is_match(before);
    if !is_prose || is_compared || is_sought || is_sql(inside) {
        return None;
    }
    let is_sentence = words >= 4
        || (words >= 2 && plain.trim_end().ends_with(['.', '!', '?', '…']))
        || (words >= 3 && plain.starts_with(char::is_uppercase));
    let is_message = pattern!(r#"(?i)(?:(?:label|title|heading|message|msg|text|placeholder|description|detail|error|hint|subject|caption|tagline|greeting)["']?\s*:?[=:]\s*|(?:error\w*|exception|errors\.New|print\w*|echo|log|alert|confirm|flash|toast[.\w]*|messages\.\w+|\b_)!?\(\s*(?:[\w.]+,\s*)?|(?:\bflags?|\bfs|FlagSet\(\))\.\w+\(.*,.*,\s*|\.(?:option|argument|command)\(.*,\s*|\.description\(\s*)$"#).is_match(before)
        || ancestors(string).take(3).any(|node| node.kind() == "jsx_expression" && parent_kind(node) != "jsx_attribute");
    let is_words = words >= 2 || plain.trim_start().starts_with(char::is_uppercase);
    (is_sentence || (is_message && is_words)).then(|| {
        String::from_iter(
            ["…"]
                .into_iter()
                .chain(amounts(inside).map(|found| found.as_str())),
        )
    })
}
