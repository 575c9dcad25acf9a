//! Splits the first line of a task into its id, its marks and its title.

use std::sync::LazyLock;

use regex::Regex;

/// The way in which a plan writes a task's id.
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
    /// `US-003:`, `T-003:` or `Story 3:`, in a heading
    Story,
    /// `Phase 3` or `Part 3`, in a heading
    Phase,
}

/// The id at the start of a task's first line, and the text that follows it.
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

/// The forms of an id in a heading, where they need no colon. In a list, "Step 2 of the form is slow" is a title.
static HEADING_FORMS: LazyLock<Vec<(Style, Regex)>> = LazyLock::new(|| {
    let end = r"(?:[:：.)*\s–—]|$)";
    let group = "phase|part|stage|milestone|sprint|chunk|week|workstream";
    [
        (
            Style::Story,
            format!(r"((?:US-?|(?:T|TASK|STORY)-|T0){NUMBER}(?:-[0-9]{{1,9}})?){end}"),
        ),
        (Style::Story, format!(r"(T{NUMBER})(?:\s*[:–—]|\s-\s|\.\s)")),
        (
            Style::Story,
            format!(r"(?i:(?:user )?story)\s+#?((?:[A-Z]{{1,4}}-)?{NUMBER}){end}"),
        ),
        (
            Style::Task,
            format!(r"(?i:task|iteration)\s*#?({NUMBER}){end}"),
        ),
        (Style::Step, format!(r"(?i:step)\s*#?({NUMBER}){end}")),
        (
            Style::Phase,
            format!(r"(?:(?i:{group})|PR)\s+({NUMBER}[A-Z]?|[IVX]{{1,4}}|[A-Z]){end}"),
        ),
        (Style::Whole, r"([0-9]{1,3}[a-z]?)[):]\s".to_owned()),
    ]
    .into_iter()
    .map(|(style, form)| (style, Regex::new(&format!("^{form}")).expect("valid")))
    .collect()
});

impl<'a> Label<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        Self::among(&FORMS, text)
    }

    pub fn of_heading(text: &'a str) -> Option<Self> {
        match Self::of(text) {
            Some(label) if !matches!(label.style, Style::Coded | Style::Tagged) => Some(label),
            label => Self::among(&HEADING_FORMS, text).or(label),
        }
    }

    fn among(forms: &[(Style, Regex)], text: &'a str) -> Option<Self> {
        // Bold, and status signs such as a green tick, may come before the id.
        let bare = text.trim_start_matches(|c: char| {
            "*~ ".contains(c) || !(c.is_ascii() || c.is_alphanumeric())
        });
        let opens_bold = text[..text.len() - bare.len()].contains("**");
        let (style, id) = forms.iter().find_map(|(style, form)| {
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
        if self.bold {
            self.rest.replacen("**", "", 1)
        } else {
            self.rest.to_owned()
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
