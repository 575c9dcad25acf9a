//! Splits the first line of a task into its id, its marks and its title.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `Task 3:` or `Iteration 3:`
    Task,
    /// `Step 3:`
    Step,
    /// `T003`
    Coded,
    /// `3.`
    Whole,
    /// `3.1`
    Dotted,
    /// `AC-3:`
    Tagged,
}

pub struct Label<'a> {
    pub style: Style,
    pub id: &'a str,
    rest: &'a str,
    /// The line opens in bold, and the bold goes on past the id.
    bold: bool,
}

const NUMBER: &str = r"[0-9]{1,9}[a-z]?(?:\.[0-9]{1,9}[a-z]?){0,4}";

static FORMS: LazyLock<Vec<(Style, Regex)>> = LazyLock::new(|| {
    let named = r"\s+#?([A-Z]{0,4}-?[0-9]{1,9}(?:[.-]?[0-9A-Za-z]){0,12}|[A-Z])(?:\*\*)?(?:\s*[:：]|[.)](?:\s|\*|$)|\s+[-–—]+\s|\s*[–—]|\s*$|\s+[(\[])";
    [
        (Style::Task, format!("(?i:task|iteration){named}")),
        (Style::Step, format!("(?i:step){named}")),
        (
            Style::Coded,
            format!(
                r"(?:\[P\]\s*)?\[?(T{NUMBER}(?:-T[0-9]{{1,9}}|-?[A-Za-z][0-9]?)?)(?:[\]:.*\s]|$)"
            ),
        ),
        (
            Style::Dotted,
            format!(r"([0-9]{{1,9}}[a-z]?\.{NUMBER})(?:[.:)]?(?:[*\s]|$))"),
        ),
        (
            Style::Whole,
            r"([0-9]{1,9}[a-z]?)\\?\.(?:[*\s]|$)".to_owned(),
        ),
        (Style::Tagged, format!(r"([A-Z]{{1,6}}-{NUMBER})(?::|\*\*)")),
        (Style::Tagged, r"([A-Z]{1,6}-0[0-9]{1,9})\s".to_owned()),
    ]
    .into_iter()
    .map(|(style, form)| (style, Regex::new(&format!("^{form}")).expect("valid")))
    .collect()
});

impl<'a> Label<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        // Bold, and status signs such as a green tick, may come before the id.
        let bare = text.trim_start_matches(|c: char| {
            "* ".contains(c) || !(c.is_ascii() || c.is_alphanumeric())
        });
        let opens_bold = text[..text.len() - bare.len()].contains("**");
        let (style, id) = FORMS.iter().find_map(|(style, form)| {
            let found = form.is_match(bare).then(|| form.captures(bare))??;
            Some((*style, found.get(1)?))
        })?;
        let after = &bare[id.end()..];
        let mut rest = after.trim_start_matches(['\\', ']', '.', ')', ':', '：']);
        let closed = opens_bold && rest.starts_with("**");
        if closed {
            rest = &rest[2..];
        }
        rest = rest.trim_start().trim_start_matches([':', '–', '—']);
        Some(Self {
            style,
            id: id.as_str(),
            rest: rest.strip_prefix("- ").unwrap_or(rest).trim_start(),
            bold: opens_bold && !closed,
        })
    }

    pub fn title(&self) -> String {
        match self.bold {
            true => self.rest.replacen("**", "", 1),
            false => self.rest.to_owned(),
        }
    }
}

/// Takes marks such as `[P]` and `[US1]` off a title. With `any`, every short one in front counts.
pub fn marks(title: &str, any: bool) -> (Vec<&str>, &str) {
    let is_usual = |mark: &str| {
        let story = mark.strip_prefix("[US");
        mark == "[P]" || story.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut marks = Vec::new();
    let mut rest = title.trim();
    loop {
        let wrap = ["**", "`"]
            .into_iter()
            .find(|wrap| rest.starts_with(wrap))
            .unwrap_or("");
        let bare = &rest[wrap.len()..];
        let Some(end) = bare
            .find(']')
            .filter(|&end| bare.starts_with('[') && end < 32)
        else {
            break;
        };
        let (mark, after) = bare.split_at(end + 1);
        match after.strip_prefix(wrap) {
            Some(after)
                if (any || is_usual(mark)) && !after.is_empty() && !after.starts_with('(') =>
            {
                marks.push(mark);
                rest = after
                    .trim_start()
                    .trim_start_matches([':', '–', '—'])
                    .trim_start();
            }
            _ => break,
        }
    }
    if let Some(before) = rest.strip_suffix(" [P]") {
        marks.push("[P]");
        rest = before;
    }
    (marks, rest)
}
