//! Reads a markdown plan: picks its dialect, then turns what was found into tasks.

use std::collections::HashSet;
use std::ops::Range;

use super::checklist::Dialect;
use super::colour::Uncoloured;
use super::context::Context;
use super::declared::{Declaration, Ids};
use super::draft::{Draft, Extras, Outline, Place, PlanFault, paragraphs, positions};
use super::label::{Label, marks};
use super::lines::{LineKind, PlanLine, join, scan};
use super::order::{Pace, phased};
use super::remarks::Remarks;
use super::topic::{self, Topic};
use super::{TaskId, fences, leftovers, shapes, standing, validation};

/// Opens the part of a task's description that is about its whole group of tasks.
pub const LISTED_UNDER: &str = "This task is listed under:\n";

/// The longest plan that is read, in lines, because each line takes memory however short it is.
const MOST_LINES: usize = 1_000_000;

/// Where a task is in the file. Lines count from 0.
pub struct ListedTask {
    pub line: usize,
    pub id: Option<String>,
    pub title: String,
    pub done: bool,
    /// The lines under the first, whose boxes are this task's.
    pub body: Vec<usize>,
    /// More lines that describe it.
    pub detail: Range<usize>,
    /// The bullet that it is listed under.
    pub group: Option<usize>,
    /// Whether ticking its boxes would make it done.
    pub tickable: bool,
}

impl ListedTask {
    pub fn own_lines(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.line).chain(self.body.iter().copied())
    }

    pub fn lines(&self) -> impl Iterator<Item = usize> {
        self.own_lines().chain(self.detail.clone())
    }
}

pub fn read(text: &str, remarks: &mut Remarks) -> Result<Outline, PlanFault> {
    if text.matches('\n').count().max(text.matches('\r').count()) > MOST_LINES {
        return Err(PlanFault::new(
            "the plan is too large: it has more than a million lines",
            "Check that this is the right file, or split it into smaller plans.",
        ));
    }
    let text = Uncoloured::from(text);
    let mut lines = fences::scan_repaired(&text.text, remarks);
    let validation = validation::take(&mut lines);
    shapes::promote_bold_lines(&mut lines);
    let settings = topic::settings(&lines);
    let reading = shapes::read(&lines, &settings, remarks);
    if reading.entries.is_empty() {
        return Err(no_tasks(&lines));
    }
    leftovers::remark_on(&lines, &settings, &reading, remarks);
    let dialect = reading.dialect;
    let entries = reading.entries;
    let is_phased = dialect == Dialect::Speckit.name();
    // Tasks that come straight after "## Non-goals", with no section of their own, are not among them.
    let is_excluded = |entry: &ListedTask| settings[entry.line].topic == Topic::Excluded;
    let lack_a_section = entries.iter().all(is_excluded);
    let context = Context::gather(&lines, &settings, &entries);
    let mut tasks = Vec::with_capacity(entries.len());
    let mut paces = Vec::with_capacity(entries.len());
    for (position, (entry, id)) in entries.iter().zip(ids(&entries)).enumerate() {
        let (marks, title) = marks(&entry.title, is_phased);
        let parallel = marks.contains(&"[P]") || lines[entry.line].text.contains("] [P] ");
        paces.push(if parallel {
            Pace::Parallel(context.headings[position])
        } else {
            Pace::After
        });
        let boxes = entry.own_lines().filter_map(|line| lines[line].checkbox());
        let open = boxes.filter(|checkbox| entry.tickable && !checkbox.ticked);
        let has_boxes = entry
            .own_lines()
            .any(|line| lines[line].checkbox().is_some());
        let is_marked_done = !has_boxes && standing::is_marked_done(&lines[entry.line]);
        if is_marked_done {
            remarks.doubt(&lines, entry.line, "seems to be done, and is not built");
        }
        if entry.done && standing::has_work_left(&lines, entry) {
            let what = "is ticked, and is not built, but seems to have work left";
            remarks.doubt(&lines, entry.line, what);
        }
        let is_excluded = is_excluded(entry) && !lack_a_section;
        let dash_calls_off = dialect == Dialect::Plain.name();
        let set_aside = !entry.done
            && !is_marked_done
            && standing::is_called_off(&lines, entry, is_excluded, dash_calls_off, remarks);
        tasks.push(Draft {
            id,
            title: title.to_owned(),
            description: describe(&lines, entry, &marks, context.phase(position)),
            done: entry.done || is_marked_done,
            place: Place::Line(entry.line + 1),
            open_boxes: open
                .map(|checkbox| text.original(&checkbox.inside))
                .collect(),
            declared: Vec::new(),
            implied: Vec::new(),
            extras: Extras {
                set_aside,
                ..Extras::default()
            },
        });
    }
    remarks.doubts.sort_by_key(|doubt| doubt.line);
    for doubt in &mut remarks.doubts {
        let position = entries.binary_search_by_key(&doubt.line, |entry| entry.line);
        doubt.task = position.ok().map(|at| TaskId::new(&tasks[at].id));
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

/// Numbers that start again in each list are not ids.
pub fn forget_repeated_ids(entries: &mut [ListedTask]) {
    let mut seen = HashSet::new();
    if !entries
        .iter()
        .filter_map(|entry| entry.id.as_ref())
        .all(|id| seen.insert(id))
    {
        for entry in entries.iter_mut() {
            entry.id = None;
        }
    }
}

/// Each task's own id, else its position, kept clear of the ids that the plan gives.
fn ids(entries: &[ListedTask]) -> Vec<String> {
    let given: HashSet<_> = entries
        .iter()
        .filter_map(|entry| entry.id.as_deref())
        .collect();
    let id = |(position, entry): (usize, &ListedTask)| {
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

fn describe(lines: &[PlanLine], entry: &ListedTask, marks: &[&str], phase: &str) -> String {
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
    let group = entry.group.map_or("", |line| lines[line].words());
    paragraphs([
        join(entry.lines().skip(1).map(|line| &lines[line])),
        captioned("Marked: ", &marks.join(" ")),
        captioned(
            LISTED_UNDER,
            &paragraphs([phase.to_owned(), group.to_owned()]),
        ),
    ])
}

fn no_tasks(lines: &[PlanLine]) -> PlanFault {
    let is_edge = |line: &PlanLine| matches!(line.kind, LineKind::Fence(_) | LineKind::FenceEnd);
    match lines.iter().rposition(is_edge) {
        Some(line) if matches!(lines[line].kind, LineKind::Fence(_)) => PlanFault::new(
            "no tasks were found, and the code block that starts here is never closed",
            "Close it with a line of three backticks: nothing inside a code block is a task.",
        )
        .at(Place::Line(line + 1)),
        _ => PlanFault::new(
            "no tasks were found",
            "Write each task, outside any code block, as a box (`- [ ] Add a login page`), \
             a numbered item, or a heading (`### Task 1: Add a login page`). \
             Or have the Planner make a plan of this file: `autobots team start FILE`.",
        ),
    }
}

/// The open boxes of the first open item with this title, whether or not that item is a task.
pub fn boxes_titled(text: &str, title: &str) -> Vec<Range<usize>> {
    let text = Uncoloured::from(text);
    let lines = scan(&text.text, &[]);
    let is_open = |line: &&PlanLine| line.checkbox().is_some_and(|checkbox| !checkbox.ticked);
    let is_it = |line: &PlanLine| {
        let own = Label::of(line.words()).map_or(line.words().to_owned(), |label| label.title());
        let mut titles = [marks(&own, false).1, line.words()].into_iter();
        is_open(&line) && titles.any(|own| own.split_whitespace().eq(title.split_whitespace()))
    };
    let Some(start) = lines.iter().position(is_it) else {
        return Vec::new();
    };
    let is_under = |line: &&PlanLine| line.is_blank() || line.indent > lines[start].indent;
    let item = std::iter::once(&lines[start]).chain(lines[start + 1..].iter().take_while(is_under));
    item.filter(is_open)
        .filter_map(|line| Some(text.original(&line.checkbox()?.inside)))
        .collect()
}
