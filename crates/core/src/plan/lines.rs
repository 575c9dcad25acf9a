//! Sorts the lines of a markdown file into headings, list items, code and prose.
//!
//! This is written by hand, because a CommonMark parser would misread these plans: it would not see `[-]` or `[ ]*` as
//! boxes, and would take a plan's indented steps for code. So plans are read by line, as the tools that write them do.

use std::ops::Range;

/// One line of a markdown plan, with the part that it plays.
pub struct PlanLine<'a> {
    /// Without the line end or trailing space.
    pub text: &'a str,
    pub indent: usize,
    pub kind: LineKind<'a>,
}

/// The part that a line plays in markdown. A heading holds its level and its title.
pub enum LineKind<'a> {
    Blank,
    Prose,
    Rule,
    Heading(usize, &'a str),
    Item(Item<'a>),
    /// Opens a code block in this language.
    Fence(&'a str),
    Code,
    FenceEnd,
    /// A comment, front matter, or a line that another reader has taken.
    Hidden,
}

/// The first line of a list item, split into its number, its box and its text.
pub struct Item<'a> {
    /// The `3` of `3. text`.
    pub number: Option<&'a str>,
    pub checkbox: Option<Checkbox>,
    pub text: &'a str,
}

/// The `[ ]` of a list item: what it says, and where a tick would be written.
pub struct Checkbox {
    pub ticked: bool,
    /// `[-]`
    pub dashed: bool,
    /// `[ ]*`
    pub optional: bool,
    /// What stands between the brackets, as a range of the whole text.
    pub inside: Range<usize>,
}

impl<'a> PlanLine<'a> {
    pub fn item(&self) -> Option<&Item<'a>> {
        match &self.kind {
            LineKind::Item(item) => Some(item),
            _ => None,
        }
    }

    pub fn checkbox(&self) -> Option<&Checkbox> {
        self.item()?.checkbox.as_ref()
    }

    pub fn heading(&self) -> Option<(usize, &'a str)> {
        match self.kind {
            LineKind::Heading(level, title) => Some((level, title)),
            _ => None,
        }
    }

    /// Without the marks of a heading or an item.
    pub fn words(&self) -> &'a str {
        match &self.kind {
            LineKind::Heading(_, title) => title,
            LineKind::Item(item) => item.text,
            _ => self.text.trim_start(),
        }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self.kind, LineKind::Blank | LineKind::Hidden)
    }
}

/// The lines as text, without what is hidden or the blank lines and rules at either end.
pub fn join<'a>(lines: impl IntoIterator<Item = &'a PlanLine<'a>>) -> String {
    let mut text = String::new();
    let mut end = 0;
    let mut after_blank = true;
    for line in lines {
        let filler = matches!(line.kind, LineKind::Blank | LineKind::Rule);
        if matches!(line.kind, LineKind::Hidden) || (filler && after_blank) {
            continue;
        }
        after_blank = filler;
        if !filler {
            text.push_str(line.text);
            end = text.len();
        }
        text.push('\n');
    }
    text.truncate(end);
    text
}

/// A code block that is open at one of the lines in `block_ends` stops before it.
pub fn scan<'a>(text: &'a str, block_ends: &[usize]) -> Vec<PlanLine<'a>> {
    let raw = split(text);
    let wrapping = wrapping(&raw);
    let last_comment_end = text.rfind("-->");
    let mut fence: Option<&str> = None;
    let mut in_comment = false;
    let mut lines = Vec::with_capacity(raw.len());
    for (index, &(start, text)) in raw.iter().enumerate() {
        let content = text.trim_start_matches(is_space);
        let margin = &text[..text.len() - content.len()];
        let indent = margin.chars().map(width).sum();
        fence.take_if(|_| block_ends.contains(&index));
        let kind = if wrapping.iter().any(|range| range.contains(&index)) {
            LineKind::Hidden
        } else if let Some(opener) = fence {
            if content.starts_with(opener) && content.trim_start_matches(&opener[..1]).is_empty() {
                fence = None;
                LineKind::FenceEnd
            } else {
                LineKind::Code
            }
        } else if in_comment || (content.starts_with("<!--") && last_comment_end > Some(start)) {
            in_comment = !content.contains("-->");
            LineKind::Hidden
        } else if let Some((opener, language)) = opens_fence(content) {
            fence = Some(opener);
            LineKind::Fence(language)
        } else {
            classify(content, indent, start + margin.len())
        };
        lines.push(PlanLine { text, indent, kind });
    }
    lines
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || width(c) == 0
}

fn width(c: char) -> usize {
    match c {
        '\u{feff}' | '\u{200b}' => 0,
        '\t' => 4,
        '\u{3000}' => 2,
        _ => 1,
    }
}

/// Each line with its offset, whichever line ends are used.
fn split(text: &str) -> Vec<(usize, &str)> {
    let mut lines = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let rest = &text[start..];
        let end = rest.find(['\n', '\r']).unwrap_or(rest.len());
        lines.push((start, rest[..end].trim_end()));
        // A second conversion to Windows line ends leaves two returns.
        let line_end = ["\r\n", "\r\r\n"]
            .into_iter()
            .find(|form| rest[end..].starts_with(form));
        start += end + line_end.map_or(1, str::len);
    }
    lines
}

/// The lines of front matter, or of the fence around a plan that was copied from a chat.
fn wrapping(lines: &[(usize, &str)]) -> [Range<usize>; 2] {
    let written = |line: &(usize, &str)| !line.1.is_empty();
    let first = lines.iter().position(written).unwrap_or(0);
    let last = lines.iter().rposition(written).unwrap_or(0);
    let line = |index: usize| lines.get(index).map_or("", |line| line.1);
    if let Some((opener, "markdown" | "md")) = opens_fence(line(first))
        && line(last) == opener
    {
        return [first..first + 1, last..last + 1];
    }
    let key = line(1).split_once(':').map(|(key, _)| key);
    if line(0) == "---"
        && key.is_some_and(|key| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
        && let Some(end) = (2..lines.len()).find(|&index| line(index) == "---")
    {
        return [0..end + 1, 0..0];
    }
    [0..0, 0..0]
}

pub fn opens_fence(content: &str) -> Option<(&str, &str)> {
    let content = marker(content).map_or(content, |(_, rest)| rest);
    let mark = content.chars().next().filter(|c| "`~".contains(*c))?;
    let language = content.trim_start_matches(mark);
    let opener = &content[..content.len() - language.len()];
    (opener.len() >= 3 && !language.contains(mark)).then_some((opener, language.trim()))
}

pub fn classify(content: &str, indent: usize, start: usize) -> LineKind<'_> {
    if content.is_empty() {
        return LineKind::Blank;
    }
    let title = content.trim_start_matches('#');
    let level = content.len() - title.len();
    if indent < 4 && (1..=6).contains(&level) && title.starts_with(is_space) {
        let closed = title.trim_end_matches('#');
        let title = if closed.ends_with(' ') { closed } else { title };
        return LineKind::Heading(level, title.trim());
    }
    // Get Shit Done wraps its tasks in tags.
    let tagged = content.strip_prefix("<name>");
    if let Some(title) = tagged.and_then(|rest| rest.strip_suffix("</name>"))
        && title.starts_with("Task ")
    {
        return LineKind::Heading(3, title);
    }
    let is_rule = |mark| content.chars().all(|c| c == mark || c == ' ');
    if content.len() >= 3 && ['-', '*', '_'].into_iter().any(is_rule) {
        return LineKind::Rule;
    }
    let Some((number, rest)) = marker(content) else {
        return LineKind::Prose;
    };
    let (checkbox, text) = match checkbox(rest, start + content.len() - rest.len()) {
        Some((checkbox, text)) => (Some(checkbox), text),
        None => (None, rest),
    };
    LineKind::Item(Item {
        number,
        checkbox,
        text,
    })
}

/// Splits a list item into its number, if it has one, and what follows the marker.
fn marker(content: &str) -> Option<(Option<&str>, &str)> {
    let after_digits = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = &content[..content.len() - after_digits.len()];
    let rest = match number.len() {
        0 => content.strip_prefix(['-', '*', '+', '•', '–'])?,
        1..=9 => after_digits.strip_prefix(['.', ')'])?,
        _ => return None,
    };
    let number = Some(number).filter(|number| !number.is_empty());
    (rest.starts_with(is_space) || rest.starts_with("[ ]") || rest.starts_with("[x]"))
        .then(|| (number, rest.trim_start_matches(is_space)))
}

fn checkbox(text: &str, start: usize) -> Option<(Checkbox, &str)> {
    let (inside, after) = text.strip_prefix('[')?.split_once(']')?;
    let mark = inside.trim().trim_end_matches('\u{fe0f}');
    let ticked = mark.eq_ignore_ascii_case("x");
    let numbered = after
        .trim_start()
        .trim_start_matches('T')
        .starts_with(|c: char| c.is_ascii_digit());
    // A letter is a status only before an id. Elsewhere it is a legend, such as "[P] means parallel".
    let is_mark = ticked || (numbered && mark != "P") || !mark.contains(char::is_alphanumeric);
    let is_link = after.starts_with('(') && !mark.is_empty();
    if mark.chars().nth(1).is_some() || !is_mark || is_link {
        return None;
    }
    let starred = ["* ", "\\* "]
        .into_iter()
        .find_map(|star| after.strip_prefix(star));
    let checkbox = Checkbox {
        ticked,
        dashed: mark == "-",
        optional: starred.is_some(),
        inside: start + 1..start + 1 + inside.len(),
    };
    Some((checkbox, starred.unwrap_or(after).trim_start()))
}
