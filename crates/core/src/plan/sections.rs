//! Finds the tasks of a plan that gives each one a heading.

use std::collections::HashSet;
use std::ops::Range;

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use super::markdown::{ListedTask, forget_repeated_ids};
use super::remarks::Remarks;
use super::topic::{LineContext, Topic};

/// A heading that may begin a task.
pub struct TaskHeading<'a> {
    pub line: usize,
    pub level: usize,
    pub label: Option<Label<'a>>,
}

impl TaskHeading<'_> {
    fn entry(&self, lines: &[PlanLine], body: Range<usize>) -> ListedTask {
        let mut boxes = lines[body.clone()]
            .iter()
            .filter_map(PlanLine::checkbox)
            .peekable();
        let title = self.label.as_ref().map(Label::title);
        ListedTask {
            line: self.line,
            id: self.label.as_ref().map(|label| label.id.to_owned()),
            title: match (title, &self.label) {
                (Some(title), _) if !title.is_empty() => title,
                (_, Some(label)) if label.style == Style::Task => format!("Task {}", label.id),
                _ => lines[self.line].words().to_owned(),
            },
            done: boxes.peek().is_some() && boxes.all(|checkbox| checkbox.ticked),
            body: body.collect(),
            detail: 0..0,
            group: None,
            tickable: true,
        }
    }
}

/// The `Task N` headings, without those that only group tasks or divide one.
pub fn task_headings<'a>(lines: &[PlanLine<'a>]) -> Vec<TaskHeading<'a>> {
    let labelled = |read: fn(&'a str) -> Option<Label<'a>>| {
        lines.iter().enumerate().filter_map(move |(line, text)| {
            let (level, title) = text.heading()?;
            let label = read(title).filter(|label| label.style == Style::Task)?;
            Some((line, level, label))
        })
    };
    let mut ids: HashSet<_> = labelled(Label::of).map(|found| found.2.id).collect();
    // One alone at the top level is the name of the file.
    let at_top = labelled(Label::of_heading).filter(|found| found.1 == 1);
    let top_level = if at_top.count() > 1 { 1 } else { 2 };
    let mut found: Vec<TaskHeading> = Vec::new();
    for (line, level, label) in labelled(Label::of_heading) {
        // "Task 2 notes" is about a task that has another heading.
        let is_remark = Label::of(lines[line].words()).is_none() && !ids.insert(label.id);
        let inside = found.last().filter(|outer| outer.level < level);
        if level < top_level || is_remark || (level > 3 && inside.is_some()) {
            continue;
        }
        let is_part = |outer: &Label| {
            let part = label.id.strip_prefix(outer.id);
            part.is_some_and(|part| part.starts_with(|c: char| !c.is_ascii_digit()))
        };
        if inside.is_some_and(|outer| outer.label.as_ref().is_some_and(is_part)) {
            found.pop();
        }
        let label = Some(label);
        found.push(TaskHeading { line, level, label });
    }
    found
}

/// A task runs on over other headings of its own level, unless that is the level of the plan's sections.
pub fn task_entries(
    lines: &[PlanLine],
    headings: &[TaskHeading],
    remarks: &mut Remarks,
) -> Vec<ListedTask> {
    let entry = |(position, heading): (usize, &TaskHeading)| {
        let next = headings
            .get(position + 1)
            .map_or(lines.len(), |next| next.line);
        let outer = |line: usize| {
            lines[line].heading().filter(|&(level, title)| {
                let ends_task = level <= 2 || Topic::of(title) == Topic::Excluded;
                level < heading.level || (level == heading.level && ends_task)
            })
        };
        let end = (heading.line + 1..next)
            .find(|&line| outer(line).is_some())
            .unwrap_or(next);
        let body = heading.line + 1..end;
        // Quoted markdown often has fences of its own, which let its headings out of the quote.
        let quotes_markdown = lines[body.clone()].windows(2).any(|pair| {
            matches!(pair[0].kind, LineKind::Fence("markdown" | "md"))
                && matches!(pair[1].kind, LineKind::Code)
        });
        let may_be_a_task = |line: &usize| {
            lines[*line].heading().is_some_and(|(level, title)| {
                let topic = Topic::of(title);
                level == heading.level && matches!(topic, Topic::Unknown | Topic::Work)
            })
        };
        for line in body.clone().filter(may_be_a_task) {
            if !quotes_markdown {
                let what = "may be a task of its own, and is taken for a part of the one above";
                remarks.doubt(lines, line, what);
            }
        }
        let resumes = |line: &usize| outer(*line).is_some_and(|(_, title)| opens_phase(title));
        let mut entry = heading.entry(lines, body);
        if quotes_markdown && next < lines.len() {
            entry.detail = end..(end..next).find(resumes).unwrap_or(next);
        }
        entry
    };
    headings.iter().enumerate().map(entry).collect()
}

/// The first heading of each user story.
pub fn stories<'a>(lines: &[PlanLine<'a>], settings: &[LineContext]) -> Vec<TaskHeading<'a>> {
    let mut stories = outermost(lines, |at, label| {
        label.is_some_and(|label| label.style == Style::Story)
            && settings[at].topic != Topic::Checks
    });
    let mut seen = HashSet::new();
    stories.retain(|story| seen.insert(story.label.as_ref().map(|label| label.id)));
    stories
}

/// The wanted headings that lie under no other wanted one. The file's own title is never one.
pub fn outermost<'a>(
    lines: &[PlanLine<'a>],
    is_wanted: impl Fn(usize, Option<&Label>) -> bool,
) -> Vec<TaskHeading<'a>> {
    let levels = lines.iter().filter_map(PlanLine::heading);
    let has_title = levels.filter(|(level, _)| *level == 1).count() == 1;
    let mut found = Vec::new();
    let mut inside = None;
    for (line, text) in lines.iter().enumerate() {
        let Some((level, title)) = text.heading() else {
            continue;
        };
        if inside.is_some_and(|outer| outer < level) || (level == 1 && has_title) {
            continue;
        }
        let label = Label::of_heading(title);
        inside = is_wanted(line, label.as_ref()).then_some(level);
        found.extend(inside.map(|level| TaskHeading { line, level, label }));
    }
    found
}

/// Each task is its heading's whole section.
pub fn outline_entries(lines: &[PlanLine], headings: &[TaskHeading]) -> Vec<ListedTask> {
    let entry = |heading: &TaskHeading| {
        let closes = |line: &usize| {
            let other = lines[*line].heading();
            other.is_some_and(|(level, _)| level <= heading.level)
        };
        let end = (heading.line + 1..lines.len()).find(closes);
        heading.entry(lines, heading.line + 1..end.unwrap_or(lines.len()))
    };
    let mut entries: Vec<_> = headings.iter().map(entry).collect();
    forget_repeated_ids(&mut entries);
    entries
}

/// Whether a heading starts a group of tasks.
pub fn opens_phase(title: &str) -> bool {
    let word = title.split(' ').next().unwrap_or_default().to_lowercase();
    ["phase", "chunk", "part", "stage", "milestone"].contains(&word.as_str())
}

/// Tells a superpowers plan from a ralphex one. The two share a grammar, so only their habits tell them apart.
pub fn dialect(lines: &[PlanLine]) -> &'static str {
    let prose = || {
        lines
            .iter()
            .filter(|line| matches!(line.kind, LineKind::Prose | LineKind::Item(_)))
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
