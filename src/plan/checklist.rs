//! Finds the tasks of a plan that is a list: speckit, kiro, openspec and plain.

use std::collections::{HashMap, HashSet};

use super::label::{Label, Style};
use super::lines::{Kind, Line};
use super::markdown::Entry;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Speckit,
    Kiro,
    Openspec,
    Plain,
}

/// The outermost items of a file, which may or may not be its tasks.
pub struct Checklist<'a> {
    pub dialect: Dialect,
    pub items: Vec<(usize, Option<Label<'a>>)>,
}

impl Dialect {
    pub fn name(self) -> &'static str {
        match self {
            Self::Speckit => "speckit",
            Self::Kiro => "kiro",
            Self::Openspec => "openspec",
            Self::Plain => "plain",
        }
    }
}

impl<'a> Checklist<'a> {
    pub fn find(lines: &[Line<'a>]) -> Self {
        let pick = |wanted: &dyn Fn(&Line) -> bool| -> Vec<_> {
            let chosen = lines.iter().enumerate().filter(|(_, line)| wanted(line));
            chosen
                .filter_map(|(index, line)| Some((index, line.item()?.text)))
                .filter(|(_, text)| !text.is_empty())
                .map(|(index, text)| (index, Label::of(text)))
                .collect()
        };
        let boxes_within =
            |indent| pick(&|line| line.indent <= indent && line.checkbox().is_some());
        let mut items = boxes_within(1);
        if items.is_empty() {
            items = pick(&|line| {
                line.indent <= 1 && line.item().is_some_and(|item| item.number.is_some())
            });
            if !items.is_empty() {
                return Self {
                    dialect: Dialect::Plain,
                    items,
                };
            }
            // A list that was pasted with a margin.
            let indents = lines.iter().filter(|line| line.checkbox().is_some());
            items = boxes_within(indents.map(|line| line.indent).min().unwrap_or(0));
        }
        let mut list = Self {
            dialect: Dialect::Plain,
            items,
        };
        list.dialect = list.recognise(lines);
        list
    }

    fn labels(&self) -> impl Iterator<Item = &Label<'a>> {
        self.items.iter().filter_map(|(_, label)| label.as_ref())
    }

    /// Whether at least half of the items have an id in one of these styles.
    pub fn is_mostly(&self, styles: &[Style]) -> bool {
        let count = self
            .labels()
            .filter(|label| styles.contains(&label.style))
            .count();
        count > 0 && count * 2 >= self.items.len()
    }

    fn recognise(&self, lines: &[Line]) -> Dialect {
        let numbers = [Style::Whole, Style::Dotted];
        let first_number = self.labels().find(|label| numbers.contains(&label.style));
        let under_numbered_heading = || {
            let first = self.items.first().map_or(0, |item| item.0);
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

    pub fn entries(&self, lines: &[Line]) -> Vec<Entry> {
        let mut entries = Vec::new();
        let mut sub_items = HashSet::new();
        for (line, label) in &self.items {
            let style = label.as_ref().map(|label| label.style);
            let label = match (self.dialect, style) {
                (Dialect::Kiro, Some(Style::Dotted)) => {
                    sub_items.insert(*line);
                    continue;
                }
                (Dialect::Speckit, Some(Style::Coded)) | (Dialect::Kiro, Some(Style::Whole)) => {
                    label.as_ref()
                }
                (Dialect::Speckit | Dialect::Kiro, _) => continue,
                // "2.4 GHz support" and "T5 model" are titles.
                (Dialect::Plain, Some(Style::Dotted | Style::Coded)) => None,
                _ => label.as_ref(),
            };
            let Some(item) = lines[*line].item() else {
                continue;
            };
            entries.push(Entry {
                line: *line,
                id: label
                    .map(|label| label.id)
                    .or(item.number)
                    .map(str::to_owned),
                title: label
                    .map(Label::title)
                    .filter(|title| !title.is_empty())
                    .unwrap_or_else(|| item.text.to_owned()),
                done: item
                    .checkbox
                    .as_ref()
                    .is_some_and(|checkbox| checkbox.ticked),
                body: Vec::new(),
                detail: 0..0,
                tickable: item.checkbox.is_some(),
            });
        }
        if self.dialect == Dialect::Plain {
            forget_repeated_ids(&mut entries);
        }
        for position in 0..entries.len() {
            let next = entries.get(position + 1).map(|next| next.line);
            entries[position].body = body(lines, entries[position].line, next, &sub_items);
        }
        attach_details(lines, &mut entries);
        entries
    }
}

/// Numbers that start again in each list are not ids.
fn forget_repeated_ids(entries: &mut [Entry]) {
    let mut seen = HashSet::new();
    if !entries
        .iter()
        .filter_map(|entry| entry.id.as_ref())
        .all(|id| seen.insert(id))
    {
        entries.iter_mut().for_each(|entry| entry.id = None);
    }
}

/// The lines that belong to the item at `start`.
fn body(
    lines: &[Line],
    start: usize,
    next: Option<usize>,
    sub_items: &HashSet<usize>,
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
            Kind::Heading(..) | Kind::Rule if outdented => false,
            // Prose between two tasks is about the first. After the last, it is about them all.
            Kind::Prose if outdented && lines[index - 1].is_blank() => {
                let is_caption =
                    line.text.starts_with("**") && line.text.trim_end_matches(':').ends_with("**");
                inside && !ends_list && !is_caption
            }
            _ => inside || sub_items.contains(&index),
        };
        inside
    };
    between.filter(belongs).collect()
}

/// Gives each task the later section that repeats its id or its title and holds no task itself.
fn attach_details(lines: &[Line], entries: &mut [Entry]) {
    let mut by_id = HashMap::new();
    let mut by_title = HashMap::new();
    for (position, entry) in entries.iter().enumerate() {
        by_id.extend(entry.id.clone().map(|id| (id, position)));
        by_title
            .entry(entry.title.to_lowercase())
            .or_insert(position);
    }
    let mut taken_to = 0;
    for (start, line) in lines.iter().enumerate() {
        let Some((level, title)) = line.heading().filter(|_| start >= taken_to) else {
            continue;
        };
        let label = Label::of(title);
        let named = label
            .as_ref()
            .filter(|label| !matches!(label.style, Style::Whole | Style::Dotted));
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
