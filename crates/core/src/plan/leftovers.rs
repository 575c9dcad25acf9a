//! Looks through what no task holds, for anything that may be work all the same.

use std::collections::HashSet;

use super::label::{Label, Style};
use super::lines::{LineKind, PlanLine};
use super::markdown::ListedTask;
use super::remarks::Remarks;
use super::shapes::Reading;
use super::topic::{self, LineContext, Topic};
use crate::text::{begins_as_an_order, pattern};

const MAY_BE_WORK: &str = "may be work, but is in no task";

pub fn remark_on(
    lines: &[PlanLine],
    settings: &[LineContext],
    reading: &Reading,
    remarks: &mut Remarks,
) {
    let entries = &reading.entries;
    let mut owned = vec![false; lines.len()];
    let mut holds_tasks = HashSet::new();
    for entry in entries {
        let lines = entry.lines().chain(entry.group);
        for line in lines {
            owned[line] = true;
        }
        holds_tasks.extend(std::iter::successors(settings[entry.line].heading, |at| {
            settings[*at].heading
        }));
    }
    let first = entries.first().map_or(0, |entry| entry.line);
    let known = Known::of(entries);
    let task_level = lines[first].heading().map(|(level, _)| level);
    let is_in_work = |entry: &ListedTask| settings[entry.line].topic.is_work();
    let has_work_section = entries.iter().any(is_in_work);
    if reading.is_loose
        && entries
            .iter()
            .all(|it| is_among_checks(lines, settings, it))
    {
        remarks.doubt(lines, first, "may only be a check, and is taken for a task");
    }
    // A section is named once.
    let mut doubted = HashSet::new();
    let mut left_out = HashSet::new();
    for (index, line) in lines.iter().enumerate() {
        let LineContext {
            topic,
            heading,
            named_at,
        } = settings[index];
        if !topic.rules_out_tasks() && is_miswritten_task(line, owned[index], reading, &known) {
            remarks.doubt(lines, index, "looks like a task, but is not written as one");
        }
        if owned[index] || line.words().is_empty() {
            continue;
        }
        let is_open = line.checkbox().is_some_and(|checkbox| !checkbox.ticked);
        let may_be_work = match topic {
            Topic::Work => true,
            Topic::Unknown | Topic::Approach => index > first,
            _ => false,
        };
        let (is_doubtful, section) = match &line.kind {
            LineKind::Item(_) if is_open && topic.rules_out_tasks() => {
                let title = named_at.unwrap_or(index);
                if left_out.insert(title) {
                    remarks.leave_out(lines, title, "has boxes that are not taken for tasks");
                }
                // "Validation" is also the name of a feature.
                let reads_as_work = begins_as_an_order(line.words())
                    || topic::name(lines[title].words()) == "validation";
                let is_doubtful = topic == Topic::Checks && reading.is_loose && reads_as_work;
                (is_doubtful, heading)
            }
            LineKind::Item(item) if is_open => (!known.names(item.text), heading),
            LineKind::Item(item) => {
                let is_plain = item.checkbox.is_none() && !known.names(item.text);
                (is_plain && reading.is_loose && may_be_work, heading)
            }
            LineKind::Heading(level, title)
                if !holds_tasks.contains(&index) && !known.names(title) =>
            {
                let is_step = Label::of_heading(title).is_some_and(|label| {
                    matches!(label.style, Style::Phase | Style::Step | Style::Story)
                });
                let is_peer = reading.is_loose && reading.by_heading && index > first;
                let counts = is_peer || (is_step && (index > first || reading.is_loose));
                let is_passed_over = if named_at == Some(index) {
                    reading.is_loose && topic.is_work() && !has_work_section
                } else {
                    let is_beside_tasks = reading.is_loose || task_level == Some(*level);
                    let has_box = || section(lines, index).any(|it| it.checkbox().is_some());
                    topic == Topic::Work
                        && is_beside_tasks
                        && heading.is_some_and(|outer| holds_tasks.contains(&outer))
                        && section(lines, index).any(|line| !line.is_blank())
                        && (reading.by_heading || !has_box())
                };
                let is_doubtful = (counts && may_be_work) || is_passed_over;
                (is_doubtful && !says_none(lines, index), Some(index))
            }
            _ => continue,
        };
        if is_doubtful && doubted.insert(section) {
            remarks.doubt(lines, index, MAY_BE_WORK);
        }
    }
}

/// The lines between a heading and the next.
fn section<'a>(
    lines: &'a [PlanLine<'a>],
    heading: usize,
) -> impl Iterator<Item = &'a PlanLine<'a>> {
    let rest = lines[heading + 1..].iter();
    rest.take_while(|line| line.heading().is_none())
}

/// Whether the section under `heading` is one line that says it has no tasks, such as "None: the foundation is merged".
fn says_none(lines: &[PlanLine], heading: usize) -> bool {
    let mut worded = section(lines, heading).filter(|it| it.text.contains(char::is_alphabetic));
    let none = pattern!(r"(?i)^\W*(?:none|n/a|no tasks)(?: needed| required)?\s*(?:$|[^\w\s])");
    worded.next().is_some_and(|line| none.is_match(line.text)) && worded.next().is_none()
}

/// A closing section with such a name holds work in some plans, and only checks in others.
fn is_among_checks(lines: &[PlanLine], settings: &[LineContext], entry: &ListedTask) -> bool {
    settings[entry.line].heading.is_some_and(|heading| {
        let name = topic::name(lines[heading].words());
        let mut earlier = lines[..heading].iter().filter_map(PlanLine::heading);
        pattern!(r"^(?:testing|tests|checks|(?:\w+ )*checklist)$").is_match(&name)
            && earlier.any(|(level, _)| level > 1)
    })
}

/// The tasks' names, which a summary or a table of contents may repeat.
struct Known<'a> {
    ids: HashSet<&'a str>,
    titles: HashSet<String>,
}

impl<'a> Known<'a> {
    fn of(entries: &'a [ListedTask]) -> Self {
        Self {
            ids: HashSet::from_iter(entries.iter().filter_map(|entry| entry.id.as_deref())),
            titles: HashSet::from_iter(entries.iter().map(|entry| entry.title.to_lowercase())),
        }
    }

    fn names(&self, text: &str) -> bool {
        let label = Label::of_heading(text);
        let title = label.as_ref().map_or(text.to_owned(), Label::title);
        self.titles.contains(&title.to_lowercase())
            || label.is_some_and(|label| {
                matches!(label.style, Style::Task | Style::Story) && self.ids.contains(label.id)
            })
    }
}

fn is_miswritten_task(line: &PlanLine, is_owned: bool, reading: &Reading, known: &Known) -> bool {
    match line.kind {
        // Cursor keeps a list of its own in the front matter.
        LineKind::Hidden => line.text == "todos:",
        LineKind::Prose if line.indent <= 1 => {
            let is_box = pattern!(r"^\s*(?:>\s*[-*+]\s+)?(?:\[ ?\]|☐)\s+\S").is_match(line.text);
            let is_heading = || {
                let label = Label::of(line.text.trim_start_matches(['#', ' ']));
                label.is_some_and(|label| {
                    label.style == Style::Task && !known.ids.contains(label.id)
                })
            };
            let is_box = is_box || pattern!(r"^\W*TODO\W+\w").is_match(line.text);
            (is_box && !(is_owned && reading.by_heading)) || (reading.by_heading && is_heading())
        }
        _ => false,
    }
}
