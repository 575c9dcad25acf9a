//! Finds the tasks of a plan that gives each one a heading: superpowers and ralphex.

use super::label::{Label, Style};
use super::lines::{Kind, Line};
use super::markdown::Entry;

pub struct TaskHeading<'a> {
    pub line: usize,
    pub level: usize,
    pub label: Label<'a>,
}

/// The headings that open a task, without those that only group tasks or divide one.
pub fn headings<'a>(lines: &[Line<'a>]) -> Vec<TaskHeading<'a>> {
    let mut found: Vec<TaskHeading> = Vec::new();
    for (line, text) in lines.iter().enumerate() {
        let Some((level @ 2.., title)) = text.heading() else {
            continue;
        };
        let Some(label) = Label::of(title).filter(|label| label.style == Style::Task) else {
            continue;
        };
        let inside = found.last().filter(|outer| outer.level < level);
        if level > 3 && inside.is_some() {
            continue;
        }
        let is_part = |outer: &TaskHeading| {
            let part = label.id.strip_prefix(outer.label.id);
            part.is_some_and(|part| part.starts_with(|c: char| !c.is_ascii_digit()))
        };
        if inside.is_some_and(is_part) {
            found.pop();
        }
        found.push(TaskHeading { line, level, label });
    }
    found
}

pub fn entries(lines: &[Line], headings: &[TaskHeading]) -> Vec<Entry> {
    let entry = |(position, heading): (usize, &TaskHeading)| {
        let next = headings
            .get(position + 1)
            .map_or(lines.len(), |next| next.line);
        let outer = |line: usize| {
            let found = lines[line].heading();
            found.filter(|&(level, _)| level <= 2 || level < heading.level)
        };
        let end = (heading.line + 1..next)
            .find(|&line| outer(line).is_some())
            .unwrap_or(next);
        let body = heading.line + 1..end;
        // Quoted markdown often has fences of its own, which let its headings out of the quote.
        let quotes_markdown = lines[body.clone()].windows(2).any(|pair| {
            matches!(pair[0].kind, Kind::Fence("markdown" | "md"))
                && matches!(pair[1].kind, Kind::Code)
        });
        let resumes = |line: &usize| outer(*line).is_some_and(|(_, title)| opens_phase(title));
        let spill = match quotes_markdown && next < lines.len() {
            true => end..(end..next).find(resumes).unwrap_or(next),
            false => end..end,
        };
        let mut boxes = lines[body.clone()]
            .iter()
            .filter_map(Line::checkbox)
            .peekable();
        let title = heading.label.title();
        Entry {
            line: heading.line,
            id: Some(heading.label.id.to_owned()),
            title: match title.is_empty() {
                true => format!("Task {}", heading.label.id),
                false => title,
            },
            done: boxes.peek().is_some() && boxes.all(|checkbox| checkbox.ticked),
            body: body.collect(),
            detail: spill,
            tickable: true,
        }
    };
    headings.iter().enumerate().map(entry).collect()
}

/// Whether a heading starts a group of tasks.
pub fn opens_phase(title: &str) -> bool {
    let word = title.split(' ').next().unwrap_or_default().to_lowercase();
    ["phase", "chunk", "part", "stage", "milestone"].contains(&word.as_str())
}

/// The two share a grammar, so only their habits tell them apart.
pub fn dialect(lines: &[Line]) -> &'static str {
    let prose = || {
        lines
            .iter()
            .filter(|line| matches!(line.kind, Kind::Prose | Kind::Item(_)))
    };
    let says = |phrase: &str| prose().any(|line| line.text.contains(phrase));
    let has_ralphex_section = lines.iter().any(|line| {
        let title = line.text.strip_prefix("## ").unwrap_or_default();
        [
            "Validation Commands",
            "Implementation Steps",
            "Development Approach",
        ]
        .contains(&title)
    });
    let names_skill = says("superpowers:") || says("For agentic workers");
    if names_skill || (!has_ralphex_section && (says("**Goal:**") || says("**Step 1"))) {
        "superpowers"
    } else {
        "ralphex"
    }
}
