//! Decides which lines of a markdown plan are its tasks. The more explicit shape wins.

use std::collections::HashSet;

use super::checklist::{Checklist, Dialect};
use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use super::markdown::ListedTask;
use super::remarks::Remarks;
use super::sections::{self, TaskHeading};
use super::topic::{self, LineContext, Topic};

/// The decision on which lines of a plan are its tasks, and in which dialect.
pub struct Reading {
    pub dialect: &'static str,
    pub entries: Vec<ListedTask>,
    pub by_heading: bool,
    /// No tool's format says what the rest of the file is, so any of it may be work.
    pub is_loose: bool,
}

impl Reading {
    fn of_list(list: &Checklist, lines: &[PlanLine], remarks: &mut Remarks) -> Self {
        Self {
            dialect: list.dialect.name(),
            entries: list.entries(lines, remarks),
            by_heading: false,
            is_loose: list.dialect == Dialect::Plain,
        }
    }

    fn of_outline(lines: &[PlanLine], headings: &[TaskHeading]) -> Self {
        Self {
            dialect: "outline",
            entries: sections::outline_entries(lines, headings),
            by_heading: true,
            is_loose: true,
        }
    }

    fn guessed(self, lines: &[PlanLine], remarks: &mut Remarks) -> Self {
        if let Some(first) = self.entries.first() {
            let what =
                "and the lines like it are taken for the tasks, though nothing marks them as such";
            remarks.doubt(lines, first.line, what);
        }
        self
    }

    /// Adds each of these sections that no task lies in, lies under or repeats.
    fn with_missed(
        mut self,
        lines: &[PlanLine],
        more: &[TaskHeading],
        remarks: &mut Remarks,
    ) -> Self {
        let mut owned = vec![false; lines.len()];
        let tasks = self.entries.iter().flat_map(ListedTask::lines);
        for line in tasks {
            owned[line] = true;
        }
        for mut entry in sections::outline_entries(lines, more) {
            if entry.lines().all(|line| !owned[line]) {
                let what = "lists no task of its own, and is taken for one task";
                remarks.doubt(lines, entry.line, what);
                entry.id = None;
                self.entries.push(entry);
            }
        }
        self.entries.sort_by_key(|entry| entry.line);
        self
    }
}

pub fn read(lines: &[PlanLine], settings: &[LineContext], remarks: &mut Remarks) -> Reading {
    let boxes = Checklist::of_boxes(lines, settings);
    let tasks = sections::task_headings(lines);
    if tasks_are_headings(lines, &tasks, &boxes) {
        return Reading {
            dialect: sections::dialect(lines),
            entries: sections::task_entries(lines, &tasks, remarks),
            by_heading: true,
            is_loose: false,
        };
    }
    if !tasks.is_empty() || boxes.has_ids() {
        return Reading::of_list(&boxes, lines, remarks);
    }
    let stories = sections::stories(lines, settings);
    if !stories.is_empty() && !is_index_of(lines, &boxes, &stories) {
        return Reading {
            dialect: "prd",
            is_loose: false,
            ..Reading::of_outline(lines, &stories)
        };
    }
    let styled = |style| {
        sections::outermost(lines, |at, label| {
            label.is_some_and(|label| label.style == style) && !settings[at].topic.rules_out_tasks()
        })
    };
    let steps = styled(Style::Step);
    let phases = styled(Style::Phase);
    if !steps.is_empty() && !is_index_of(lines, &boxes, &steps) {
        Reading::of_outline(lines, &steps).with_missed(lines, &phases, remarks)
    } else if !boxes.items.is_empty() {
        Reading::of_list(&boxes, lines, remarks).with_missed(lines, &phases, remarks)
    } else if !phases.is_empty() {
        Reading::of_outline(lines, &phases)
    } else {
        unmarked(lines, settings, remarks)
    }
}

/// For a plan with no box, and no heading that says what it is.
fn unmarked(lines: &[PlanLine], settings: &[LineContext], remarks: &mut Remarks) -> Reading {
    let parts_of = |is_whole: &dyn Fn(usize) -> bool, must_be_numbered: bool| {
        sections::outermost(lines, |at, label| {
            let LineContext { topic, heading, .. } = settings[at];
            let is_fit = match label {
                Some(label) => label.style != Style::Coded && !topic.rules_out_tasks(),
                None => !must_be_numbered && !topic.rules_out_tasks() && topic != Topic::Background,
            };
            is_fit && heading.is_some_and(is_whole)
        })
    };
    let is_work = |at: usize| settings[at].topic.is_work();
    let numbered = parts_of(&is_work, true);
    if !numbered.is_empty() {
        return Reading::of_outline(lines, &numbered);
    }
    let items = |topics: &[Topic], numbered| Checklist::of_items(lines, settings, topics, numbered);
    let is_named_as_work = |at: usize| is_work(at) && settings[at].named_at == Some(at);
    let parts = parts_of(&is_named_as_work, false);
    if !parts.is_empty() {
        return Reading::of_outline(lines, &parts).guessed(lines, remarks);
    }
    for topic in [Topic::Work, Topic::Approach] {
        let list = items(&[topic], true);
        if !list.items.is_empty() {
            let reading = Reading::of_list(&list, lines, remarks);
            if is_plainly_the_work(lines, settings, &list) {
                return reading;
            }
            return reading.guessed(lines, remarks);
        }
    }
    let lists_files = |at: usize| topic::name(lines[at].words()).starts_with("files to");
    let mut headings = parts_of(&lists_files, false);
    if headings.is_empty() {
        headings = sections::outermost(lines, |at, label| {
            label.is_some_and(|label| label.style != Style::Coded)
                && settings[at].topic == Topic::Unknown
        });
    }
    if !headings.is_empty() {
        return Reading::of_outline(lines, &headings).guessed(lines, remarks);
    }
    let list = items(&[Topic::Unknown], true);
    if !list.items.is_empty() {
        let reading = Reading::of_list(&list, lines, remarks);
        if lines.iter().filter_map(PlanLine::heading).count() <= 1 {
            return reading;
        }
        return reading.guessed(lines, remarks);
    }
    let mut list = items(&[Topic::Work, Topic::Approach], false);
    if list.items.is_empty() {
        list = items(&[Topic::Unknown], false);
    }
    Reading::of_list(&list, lines, remarks).guessed(lines, remarks)
}

/// Whether a numbered list stands in one section, which says nothing before it but a line of introduction.
fn is_plainly_the_work(lines: &[PlanLine], settings: &[LineContext], list: &Checklist) -> bool {
    let first = list.items[0].line;
    let named_at = settings[first].named_at;
    let before = lines[named_at.map_or(first, |at| at + 1)..first].iter();
    let mut items = list.items.iter();
    items.all(|item| settings[item.line].named_at == named_at)
        && before
            .filter(|it| matches!(it.kind, LineKind::Prose))
            .count()
            <= 1
}

/// In a file with both task headings and a list, decides which of them holds the tasks.
fn tasks_are_headings(lines: &[PlanLine], headings: &[TaskHeading], list: &Checklist) -> bool {
    let Some(first) = headings.first() else {
        return false;
    };
    let has_own_boxes = lines[first.line..]
        .iter()
        .any(|line| line.checkbox().is_some());
    let only_detail_the_list = !has_own_boxes && is_index_of(lines, list, headings);
    let only_group_the_list = (list.dialect == Dialect::Speckit && list.is_mostly(&[Style::Coded]))
        || (headings.iter().all(|heading| heading.level == 2) && list.is_mostly(&[Style::Dotted]));
    !only_detail_the_list && !only_group_the_list
}

/// Whether a list above the headings has a box for each of them.
fn is_index_of(lines: &[PlanLine], list: &Checklist, headings: &[TaskHeading]) -> bool {
    let first = headings.first().map_or(0, |heading| heading.line);
    let above = list.items.iter().filter(|item| item.line < first);
    let mut ids = HashSet::new();
    let mut titles = HashSet::new();
    for item in above.filter(|item| lines[item.line].checkbox().is_some()) {
        ids.extend(item.label.as_ref().map(|label| label.id));
        titles.insert(lines[item.line].words().to_lowercase());
    }
    headings.iter().all(|heading| {
        let label = heading.label.as_ref();
        label.is_some_and(|label| {
            ids.contains(label.id) || titles.contains(&label.title().to_lowercase())
        })
    })
}

/// In a plan that has no heading or box for them, `**Step 1: Cart**` does the work of a heading.
pub fn promote_bold_lines(lines: &mut [PlanLine]) {
    let is_task = |text: &str| {
        Label::of_heading(text).is_some_and(|label| {
            matches!(
                label.style,
                Style::Task | Style::Story | Style::Step | Style::Phase
            )
        })
    };
    let settings = topic::settings(lines);
    let has_better = lines.iter().zip(&settings).any(|(line, setting)| {
        let is_box = line.checkbox().is_some() && !setting.topic.rules_out_tasks();
        let is_numbered = |(_, title)| Label::of_heading(title).is_some();
        is_box || line.heading().is_some_and(is_numbered)
    });
    for line in lines.iter_mut().filter(|_| !has_better) {
        let is_bold = line.text.starts_with("**") && line.text.ends_with("**");
        if matches!(line.kind, LineKind::Prose) && is_bold && is_task(line.text) {
            line.kind = LineKind::Heading(6, line.text);
        }
    }
}
