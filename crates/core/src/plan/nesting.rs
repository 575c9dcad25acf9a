//! Works out which list each item is in, and which item it lies under.

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use super::topic::{LineContext, Topic};

/// A list item that may be a task, with its place among the lists around it.
pub struct ListItem<'a> {
    pub line: usize,
    pub label: Option<Label<'a>>,
    pub topic: Topic,
    /// The line of the outermost item that it lies under.
    pub root: Option<usize>,
    /// The number of its list. Items with no heading or paragraph between them share one.
    pub list: usize,
}

impl ListItem<'_> {
    pub fn has_style(&self, styles: &[Style]) -> bool {
        let label = self.label.as_ref();
        label.is_some_and(|label| styles.contains(&label.style))
    }
}

/// The items that say something and do not lie under a box.
pub fn list_items<'a>(lines: &[PlanLine<'a>], settings: &[LineContext]) -> Vec<ListItem<'a>> {
    let mut items = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut list = 0;
    for (index, line) in lines.iter().enumerate() {
        let is_under = |outer: &usize| line.indent > lines[*outer].indent + 1;
        let begins_paragraph = || index > 0 && lines[index - 1].is_blank();
        let ends_list = match line.kind {
            LineKind::Heading(..) | LineKind::Rule => true,
            LineKind::Prose => begins_paragraph(),
            _ => false,
        };
        if ends_list && !open.first().is_some_and(is_under) {
            open.clear();
            list += 1;
        }
        let Some(item) = line.item().filter(|item| !item.text.is_empty()) else {
            continue;
        };
        open.retain(is_under);
        if open.iter().all(|outer| lines[*outer].checkbox().is_none()) {
            items.push(ListItem {
                line: index,
                label: Label::of(item.text),
                topic: settings[index].topic,
                root: open.first().copied(),
                list,
            });
        }
        open.push(index);
    }
    items
}
