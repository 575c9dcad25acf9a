//! Puts other people's text into markdown so that it can never pass for the trail's own.

use pulldown_cmark::{Event, Parser, Tag};

use super::{headline, plain};

/// Prose, in a quote, with nothing in it that markdown would act on.
pub fn quote(text: &str) -> String {
    quoted(plain(text).trim().lines().map(escape))
}

/// Like [`quote`], but keeps each line's indentation.
pub fn quote_indented(text: &str) -> String {
    let text = plain(text);
    quoted(text.trim().lines().map(|line| {
        let indent = &line[..line.len() - line.trim_start().len()];
        format!("{indent}{}", escape(line))
    }))
}

/// A block as `quote` or `verbatim` gave it, with `change` made to the text that it holds.
pub fn requote(block: &str, change: impl Fn(&str) -> String) -> String {
    let lines = block.lines().map(|line| {
        let line = line.strip_prefix('>').unwrap_or(line);
        line.strip_prefix(' ').unwrap_or(line)
    });
    let (text, render): (String, fn(&str) -> String) = match &Vec::from_iter(lines)[..] {
        [open, inside @ .., _] if open.starts_with("```") => (inside.join("\n"), verbatim),
        lines => (unescape(&lines.join("\n")), quote),
    };
    match change(&text) {
        changed if changed == text => block.to_owned(),
        changed => render(&changed),
    }
}

/// Text of several lines, byte for byte, as the body of a list's item.
pub fn fenced_in_item(text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    let lines = text.trim_matches('\n').trim_end().lines();
    let lines = String::from_iter(lines.map(|line| format!("  {line}\n")));
    format!("  {fence}text\n{lines}  {fence}")
}

/// A command or its output, byte for byte, in a fence that it cannot close.
pub fn verbatim(text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(longest_ticks(&text).max(2) + 1);
    let lines = text.trim_end().lines().map(str::to_owned);
    quoted(
        [format!("{fence}text")]
            .into_iter()
            .chain(lines)
            .chain([fence]),
    )
}

/// A short piece of text within one of the trail's own lines.
pub fn inline(text: &str) -> String {
    escape(&headline(text, 400))
}

/// Prose as one item of a list.
pub fn bullet(text: &str) -> String {
    let text = plain(text);
    let lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(escape)
        .collect();
    format!("- {}", lines.join("\n  "))
}

/// Markdown that keeps its form, but can run no HTML and load no image.
pub fn inert(markdown: &str) -> String {
    let mut text = plain(markdown);
    // Each pass can uncover more, as when a block of HTML turns into prose that holds an image.
    for _ in 0..8 {
        let mut starts: Vec<usize> = Vec::new();
        for (event, range) in Parser::new(&text).into_offset_iter() {
            match event {
                Event::Html(_) | Event::InlineHtml(_) => starts.extend(
                    text[range.clone()]
                        .match_indices('<')
                        .map(|(at, _)| range.start + at),
                ),
                Event::Start(Tag::Image { .. }) => starts.push(range.start + 1),
                _ => {}
            }
        }
        if starts.is_empty() {
            return text;
        }
        starts.sort_unstable();
        starts.dedup();
        for at in starts.into_iter().rev() {
            let safe = if text[at..].starts_with('<') {
                "&lt;"
            } else {
                "\\["
            };
            text.replace_range(at..=at, safe);
        }
    }
    quote(markdown)
}

/// Undoes what `quote`, `inline` and `bullet` do to one line.
pub fn unescape(line: &str) -> String {
    let pattern = super::pattern!(r"\\([`\[\\*~&_#>=-])|&lt;");
    pattern
        .replace_all(line, |found: &regex::Captures<'_>| {
            found.get(1).map_or("<", |mark| mark.as_str()).to_owned()
        })
        .into_owned()
}

fn quoted(lines: impl Iterator<Item = String>) -> String {
    lines
        .map(|line| format!("> {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Escapes no more than it must, because trails are read as plain text too.
fn escape(line: &str) -> String {
    let line = line.trim();
    let is_rule = line.chars().all(|c| "-=_ ".contains(c));
    let mut escaped = String::with_capacity(line.len());
    let chars: Vec<char> = line.chars().collect();
    let mut in_code = false;
    for (at, &c) in chars.iter().enumerate() {
        let before = at.checked_sub(1).map(|at| chars[at]);
        let after = chars.get(at + 1).copied();
        let in_word =
            before.is_some_and(char::is_alphanumeric) && after.is_some_and(char::is_alphanumeric);
        let at_start = || {
            chars[..at]
                .iter()
                .all(|c| "-+>.) \t".contains(*c) || c.is_ascii_digit())
        };
        let active = match c {
            // A short span with nothing in it to escape is safe whether or not it is read as code.
            '`' if in_code => {
                in_code = false;
                false
            }
            '`' => {
                let inside = chars[at + 1..]
                    .iter()
                    .take(200)
                    .position(|c| "`<[]\\*~&|".contains(*c));
                in_code = inside.is_some_and(|length| {
                    length > 0
                        && chars[at + 1 + length] == '`'
                        && chars.get(at + 2 + length) != Some(&'`')
                });
                !in_code
            }
            _ if in_code => false,
            '<' | '[' | '\\' | '*' | '~' => true,
            '&' => after.is_some_and(|c| c == '#' || c.is_alphabetic()),
            '_' => !in_word,
            '#' | '>' => at_start(),
            '-' | '=' => at == 0 && is_rule,
            _ => false,
        };
        match c {
            '<' if active => escaped.push_str("&lt;"),
            _ if active => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn hostile() -> impl Strategy<Value = String> {
        let pieces = [
            "\n",
            "\r",
            " ",
            "    ",
            "## ",
            "#",
            "- ",
            "1. ",
            "> ",
            "```",
            "`",
            "~~~",
            "---",
            "===",
            "**",
            "_",
            "\\",
            "<!-- entry 9 -->",
            "<img src=x>",
            "![a](http://x)",
            "[a]: b",
            "Accepted",
            "\u{2028}",
            "&lt;",
            "\t",
        ];
        prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..14)
            .prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn no_text_becomes_a_heading_a_link_or_html_or_leaves_its_quote(text in hostile()) {
            for block in [quote(&text), verbatim(&text)] {
                prop_assert!(block.lines().all(|line| line.starts_with('>')), "{block}");
                let page = format!("{block}\n\n## Ours\n");
                let active: Vec<_> = Parser::new(&page).filter(|event| matches!(
                    event,
                    Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Heading { .. } | Tag::Link { .. } | Tag::Image { .. })
                )).collect();
                prop_assert_eq!(active.len(), 1, "{}", page);
            }
        }

        #[test]
        fn escaping_can_be_undone_and_inert_markdown_has_no_html_or_image(text in hostile()) {
            for line in text.lines() {
                prop_assert_eq!(unescape(&escape(line)), line.trim());
            }
            let page = inert(&text);
            let is_active = |event: Event<'_>| matches!(event, Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }));
            prop_assert!(!Parser::new(&page).any(is_active), "{}", page);
        }
    }

    #[test]
    fn ordinary_prose_stays_readable() {
        let prose = "Call `_total()` in cart_total.py: 2 > 1 && x = 3 (item #4)";
        assert_eq!(quote(prose), format!("> {prose}"));
    }
}
