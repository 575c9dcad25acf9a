//! Finds the tasks of a plan that is a list: speckit, kiro, openspec and plain.

use std::collections::{HashMap, HashSet};

use super::label::{Label, Style};
use super::lines::{Item, LineKind, PlanLine};
use super::markdown::{ListedTask, forget_repeated_ids};
use super::nesting::{ListItem, list_items};
use super::remarks::Remarks;
use super::topic::{LineContext, Topic};
use crate::text::pattern;

/// The planning tool whose conventions a list of tasks follows, or `Plain` for none.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Dialect {
    Speckit,
    Kiro,
    Openspec,
    Plain,
}

/// The outermost items of a file, which may or may not be its tasks.
pub struct Checklist<'a> {
    pub dialect: Dialect,
    pub items: Vec<ListItem<'a>>,
    /// The items with no box that stand in one list with a box.
    unboxed: Vec<ListItem<'a>>,
    /// The lines of the items that only group boxes.
    groups: HashSet<usize>,
}

const TASK_IDS: [Style; 3] = [Style::Coded, Style::Whole, Style::Dotted];

impl Dialect {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl<'a> Checklist<'a> {
    /// Every box that is not under another, unless the plan says that it is no work.
    pub fn of_boxes(lines: &[PlanLine<'a>], settings: &[LineContext]) -> Self {
        let (boxes, others): (Vec<_>, Vec<_>) = list_items(lines, settings)
            .into_iter()
            .partition(|item| lines[item.line].checkbox().is_some());
        let is_numbered = |line: usize| lines[line].item().is_some_and(|it| it.number.is_some());
        let (wanted, ruled_out): (Vec<_>, Vec<_>) = boxes
            .into_iter()
            .partition(|item| !item.topic.rules_out_tasks());
        // Then the numbered items are the tasks.
        if wanted.iter().all(|item| item.root.is_some_and(is_numbered)) {
            return Self::plain(Vec::new());
        }
        let mut list = Self::plain(wanted);
        if list.is_mostly(&TASK_IDS) {
            let has_id = |item: &ListItem| item.has_style(&TASK_IDS);
            list.items.extend(ruled_out.into_iter().filter(has_id));
            list.items.sort_by_key(|item| item.line);
        }
        list.groups = list.items.iter().filter_map(|item| item.root).collect();
        let ungrouped = list.items.iter().filter(|item| item.root.is_none());
        let lists: HashSet<_> = ungrouped.map(|item| item.list).collect();
        list.unboxed = others;
        list.unboxed.retain(|item| {
            item.root.is_none()
                && lists.contains(&item.list)
                && matches!(item.topic, Topic::Work | Topic::Approach | Topic::Unknown)
        });
        list.dialect = list.recognise(lines);
        list
    }

    /// The outermost items with no box under these topics: the numbered ones, or else the bullets.
    pub fn of_items(
        lines: &[PlanLine<'a>],
        settings: &[LineContext],
        topics: &[Topic],
        numbered: bool,
    ) -> Self {
        let mut items = list_items(lines, settings);
        items.retain(|item| {
            let is_fit = |it: &Item| it.checkbox.is_none() && it.number.is_some() == numbered;
            item.root.is_none()
                && topics.contains(&item.topic)
                && lines[item.line].item().is_some_and(is_fit)
        });
        Self::plain(items)
    }

    fn plain(items: Vec<ListItem<'a>>) -> Self {
        Self {
            dialect: Dialect::Plain,
            items,
            unboxed: Vec::new(),
            groups: HashSet::new(),
        }
    }

    fn labels(&self) -> impl Iterator<Item = &Label<'a>> {
        self.items.iter().filter_map(|item| item.label.as_ref())
    }

    /// Whether a planning tool has numbered the boxes as its tasks.
    pub fn has_ids(&self) -> bool {
        self.dialect != Dialect::Plain
    }

    /// Whether at least half of the items have an id in one of these styles.
    pub fn is_mostly(&self, styles: &[Style]) -> bool {
        let count = self
            .labels()
            .filter(|label| styles.contains(&label.style))
            .count();
        count > 0 && count * 2 >= self.items.len()
    }

    fn recognise(&self, lines: &[PlanLine]) -> Dialect {
        let numbers = [Style::Whole, Style::Dotted];
        let first_number = self.labels().find(|label| numbers.contains(&label.style));
        let under_numbered_heading = || {
            let first = self.items.first().map_or(0, |item| item.line);
            let group = lines[..first]
                .iter()
                .rev()
                .find_map(|line| line.heading().filter(|h| h.0 == 2));
            let label = group.and_then(|(_, title)| Label::of(title));
            label.is_some_and(|label| label.style == Style::Whole)
        };
        if self.is_mostly(&[Style::Coded]) || self.labels().any(|label| label.id.starts_with("T00"))
        {
            return Dialect::Speckit;
        }
        match first_number {
            Some(label) if label.style == Style::Whole && self.is_mostly(&numbers) => Dialect::Kiro,
            Some(label) if label.id == "1.1" || self.is_mostly(&numbers) => Dialect::Openspec,
            _ if under_numbered_heading() => Dialect::Openspec,
            _ => Dialect::Plain,
        }
    }

    pub fn entries(&self, lines: &[PlanLine], remarks: &mut Remarks) -> Vec<ListedTask> {
        let own_style = match self.dialect {
            Dialect::Speckit => Some(Style::Coded),
            Dialect::Kiro => Some(Style::Whole),
            Dialect::Openspec | Dialect::Plain => None,
        };
        let has_own_id = |item: &ListItem| own_style.is_none_or(|style| item.has_style(&[style]));
        let with_ids = self.items.iter().filter(|item| has_own_id(item));
        let task_lists: HashSet<_> = with_ids.map(|item| item.list).collect();
        let mut entries = Vec::new();
        let mut sub_items = HashSet::new();
        let has_other_boxes = self
            .items
            .iter()
            .any(|item| item.topic != Topic::Background);
        for item in &self.items {
            let is_open = lines[item.line].checkbox().is_some_and(|it| !it.ticked);
            if self.dialect == Dialect::Kiro && item.has_style(&[Style::Dotted]) {
                sub_items.insert(item.line);
            } else if has_own_id(item) {
                if is_open && item.topic == Topic::Background && has_other_boxes {
                    remarks.doubt(
                        lines,
                        item.line,
                        "may only be a note, and is taken for a task",
                    );
                }
                entries.extend(self.entry(lines, item, true));
            } else if task_lists.contains(&item.list) {
                if is_open {
                    remarks.doubt(lines, item.line, "has no id, and is taken for a task");
                }
                entries.extend(self.entry(lines, item, false));
            }
        }
        for item in &self.unboxed {
            let is_detail = pattern!(
                r"(?i)^\W*_?(?:notes?|depends on|blocked by|dependencies|requirements|files?|verify|status|owner|date|branch|example)[*_]*:"
            );
            let is_peer = match self.dialect {
                Dialect::Plain => !is_detail.is_match(lines[item.line].words()),
                _ => item.has_style(&TASK_IDS),
            };
            if is_peer && self.groups.contains(&item.line) {
                let what = "has no box, and is taken for the name of the tasks under it";
                remarks.doubt(lines, item.line, what);
            } else if is_peer {
                remarks.doubt(lines, item.line, "has no box, and is taken for a task");
                entries.extend(self.entry(lines, item, has_own_id(item)));
            }
        }
        entries.sort_by_key(|entry| entry.line);
        if self.dialect == Dialect::Plain {
            forget_repeated_ids(&mut entries);
        }
        for position in 0..entries.len() {
            let next = entries.get(position + 1).map(|next| next.line);
            let start = entries[position].line;
            entries[position].body = body(lines, start, next, &sub_items, &self.groups);
        }
        attach_details(lines, &mut entries);
        entries
    }

    fn entry(&self, lines: &[PlanLine], listed: &ListItem, has_id: bool) -> Option<ListedTask> {
        // "2.4 GHz support" and "T5 model" are titles.
        let is_title =
            self.dialect == Dialect::Plain && listed.has_style(&[Style::Dotted, Style::Coded]);
        let label = listed.label.as_ref().filter(|_| has_id && !is_title);
        let item = lines[listed.line].item()?;
        let id = label.map(|label| label.id).or(item.number);
        Some(ListedTask {
            line: listed.line,
            id: id.filter(|_| has_id).map(str::to_owned),
            title: label
                .map(Label::title)
                .filter(|title| !title.is_empty())
                .unwrap_or_else(|| item.text.to_owned()),
            done: item.checkbox.as_ref().is_some_and(|it| it.ticked),
            body: Vec::new(),
            detail: 0..0,
            group: listed.root,
            tickable: item.checkbox.is_some(),
        })
    }
}

/// The lines that belong to the item at `start`.
fn body(
    lines: &[PlanLine],
    start: usize,
    next: Option<usize>,
    sub_items: &HashSet<usize>,
    groups: &HashSet<usize>,
) -> Vec<usize> {
    let between = start + 1..next.unwrap_or(lines.len());
    let ends_list = next.is_none()
        || lines[between.clone()]
            .iter()
            .any(|line| line.heading().is_some());
    let mut inside = true;
    let belongs = |&index: &usize| {
        let line = &lines[index];
        let outdented = line.indent <= lines[start].indent;
        inside = match line.kind {
            LineKind::Heading(..) | LineKind::Rule if outdented => false,
            LineKind::Item(_) if sub_items.contains(&index) => true,
            LineKind::Item(_) if groups.contains(&index) => false,
            LineKind::Item(_) if outdented && line.checkbox().is_some() => false,
            LineKind::Item(_) if line.indent + 1 < lines[start].indent => false,
            // Prose between two tasks is about the first. After the last, it is about them all.
            LineKind::Prose if outdented && lines[index - 1].is_blank() => {
                let is_caption =
                    line.text.starts_with("**") && line.text.trim_end_matches(':').ends_with("**");
                inside && !ends_list && !is_caption
            }
            _ => inside,
        };
        inside
    };
    between.filter(belongs).collect()
}

/// Gives each task the later section that repeats its id or its title and holds no task itself.
fn attach_details(lines: &[PlanLine], entries: &mut [ListedTask]) {
    let mut by_id = HashMap::new();
    let mut by_title = HashMap::new();
    for (position, entry) in entries.iter().enumerate() {
        by_id.extend(entry.id.clone().map(|id| (id, position)));
        let title = Label::of_heading(&entry.title).map_or(entry.title.clone(), |it| it.title());
        by_title.entry(title.to_lowercase()).or_insert(position);
    }
    let mut taken_to = 0;
    for (start, line) in lines.iter().enumerate() {
        let Some((level, title)) = line.heading().filter(|_| start >= taken_to) else {
            continue;
        };
        let label = Label::of_heading(title);
        let named = label
            .as_ref()
            .filter(|label| !matches!(label.style, Style::Whole | Style::Dotted | Style::Phase));
        let title = label
            .as_ref()
            .map_or(title.to_owned(), Label::title)
            .to_lowercase();
        let position = named
            .and_then(|label| by_id.get(label.id))
            .or(by_title.get(&title));
        let Some(&position) = position else {
            continue;
        };
        let closes = |line: &usize| {
            lines[*line]
                .heading()
                .is_some_and(|(other, _)| other <= level)
        };
        let end = (start + 1..lines.len()).find(closes).unwrap_or(lines.len());
        let following = entries.get(entries.partition_point(|entry| entry.line < start));
        let holds_a_task = following.is_some_and(|entry| entry.line < end);
        let entry = &mut entries[position];
        if entry.line < start && entry.detail.is_empty() && !holds_a_task {
            entry.detail = start..end;
            taken_to = end;
        }
    }
}
