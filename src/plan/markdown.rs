//! Reads a markdown plan: picks its dialect, then turns what was found into tasks.

use std::collections::HashSet;
use std::ops::Range;

use super::checklist::{Checklist, Dialect};
use super::colour::Uncoloured;
use super::context::Context;
use super::declared::{Declaration, Ids};
use super::draft::{Draft, Fault, Outline, Place, paragraphs, positions};
use super::label::{Style, marks};
use super::lines::{Kind, Line, join, scan};
use super::order::{Pace, phased};
use super::sections::TaskHeading;
use super::{sections, validation};

/// Each line takes memory, however short it is.
const MOST_LINES: usize = 1_000_000;

/// Where a task is in the file. Lines count from 0.
pub struct Entry {
    pub line: usize,
    pub id: Option<String>,
    pub title: String,
    pub done: bool,
    /// The lines under the first, whose boxes are this task's.
    pub body: Vec<usize>,
    /// More lines that describe it.
    pub detail: Range<usize>,
    /// Whether ticking its boxes would make it done.
    pub tickable: bool,
}

impl Entry {
    fn own_lines(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.line).chain(self.body.iter().copied())
    }

    pub fn lines(&self) -> impl Iterator<Item = usize> {
        self.own_lines().chain(self.detail.clone())
    }
}

pub fn read(text: &str) -> Result<Outline, Fault> {
    if text.matches('\n').count().max(text.matches('\r').count()) > MOST_LINES {
        return Err(Fault::new(
            "the plan is too large: it has more than a million lines",
            "Check that this is the right file, or split it into smaller plans.",
        ));
    }
    let text = Uncoloured::from(text);
    let mut lines = scan(&text.text);
    let validation = validation::take(&mut lines);
    let list = Checklist::find(&lines);
    let headings = sections::headings(&lines);
    let by_heading = tasks_are_headings(&lines, &headings, &list);
    let (dialect, entries) = match by_heading {
        true => (
            sections::dialect(&lines),
            sections::entries(&lines, &headings),
        ),
        false => (list.dialect.name(), list.entries(&lines)),
    };
    if entries.is_empty() {
        return Err(no_tasks(&lines));
    }
    let is_phased = !by_heading && list.dialect == Dialect::Speckit;
    let context = Context::gather(&lines, &entries);
    let mut tasks = Vec::with_capacity(entries.len());
    let mut paces = Vec::with_capacity(entries.len());
    for (position, (entry, id)) in entries.iter().zip(ids(&entries)).enumerate() {
        let (marks, title) = marks(&entry.title, is_phased);
        let parallel = marks.contains(&"[P]") || lines[entry.line].text.contains("] [P] ");
        paces.push(match parallel {
            true => Pace::Parallel(context.headings[position]),
            false => Pace::After,
        });
        let boxes = entry.own_lines().filter_map(|line| lines[line].checkbox());
        let open = boxes.filter(|checkbox| entry.tickable && !checkbox.ticked);
        tasks.push(Draft {
            id,
            title: title.to_owned(),
            description: describe(&lines, entry, &marks, context.phase(position)),
            done: entry.done,
            place: Place::Line(entry.line + 1),
            open_boxes: open
                .map(|checkbox| text.original(&checkbox.inside))
                .collect(),
            declared: Vec::new(),
            implied: Vec::new(),
            extras: Default::default(),
        });
    }
    let mut ids = Ids::new(&tasks, positions(&tasks)?);
    for (position, (entry, task)) in entries.iter().zip(&mut tasks).enumerate() {
        match ids.declared_by(position, &task.id, entry, &lines)? {
            Declaration::Silent => task.implied.extend(position.checked_sub(1)),
            Declaration::Nothing => paces[position] = Pace::Free,
            Declaration::Tasks(needs) => task.declared = needs,
        }
    }
    if is_phased {
        for (task, follows) in tasks.iter_mut().zip(phased(&paces)) {
            task.implied = follows;
        }
    }
    Ok(Outline {
        dialect,
        goal: context.goal,
        tasks,
        validation,
    })
}

/// In a file with both task headings and a list, decides which of them holds the tasks.
fn tasks_are_headings(lines: &[Line], headings: &[TaskHeading], list: &Checklist) -> bool {
    let Some(first) = headings.first() else {
        return false;
    };
    let has_own_boxes = lines[first.line..]
        .iter()
        .any(|line| line.checkbox().is_some());
    let listed_above = |position: usize| {
        list.items.get(position).is_some_and(|(line, label)| {
            let same_id = label
                .as_ref()
                .is_some_and(|label| label.id == headings[position].label.id);
            *line < first.line && lines[*line].checkbox().is_some() && same_id
        })
    };
    let only_detail_the_list = !has_own_boxes && (0..headings.len()).all(listed_above);
    let only_group_the_list = (list.dialect == Dialect::Speckit && list.is_mostly(&[Style::Coded]))
        || (headings.iter().all(|heading| heading.level == 2) && list.is_mostly(&[Style::Dotted]));
    !only_detail_the_list && !only_group_the_list
}

/// Each task's own id, else its position, kept clear of the ids that the plan gives.
fn ids(entries: &[Entry]) -> Vec<String> {
    let given: HashSet<_> = entries
        .iter()
        .filter_map(|entry| entry.id.as_deref())
        .collect();
    let id = |(position, entry): (usize, &Entry)| {
        entry.id.clone().unwrap_or_else(|| {
            let mut id = (position + 1).to_string();
            while given.contains(id.as_str()) {
                id.push('a');
            }
            id
        })
    };
    entries.iter().enumerate().map(id).collect()
}

fn describe(lines: &[Line], entry: &Entry, marks: &[&str], phase: &str) -> String {
    let mut marks: Vec<_> = marks
        .iter()
        .copied()
        .filter(|&mark| mark != "[P]")
        .collect();
    if lines[entry.line]
        .checkbox()
        .is_some_and(|checkbox| checkbox.optional)
    {
        marks.push("optional");
    }
    let captioned = |caption: &str, text: &str| match text {
        "" => String::new(),
        text => format!("{caption}{text}"),
    };
    paragraphs([
        join(entry.lines().skip(1).map(|line| &lines[line])),
        captioned("Marked: ", &marks.join(" ")),
        captioned("This task is listed under:\n", phase),
    ])
}

fn no_tasks(lines: &[Line]) -> Fault {
    let is_edge = |line: &Line| matches!(line.kind, Kind::Fence(_) | Kind::FenceEnd);
    match lines.iter().rposition(is_edge) {
        Some(line) if matches!(lines[line].kind, Kind::Fence(_)) => Fault::new(
            "no tasks were found, and the code block that starts here is never closed",
            "Close it with a line of three backticks: nothing inside a code block is a task.",
        )
        .at(Place::Line(line + 1)),
        _ => Fault::new(
            "no tasks were found",
            "Write each task, outside any code block, as a box (`- [ ] Add a login page`), \
             a numbered item, or a heading (`### Task 1: Add a login page`).",
        ),
    }
}
