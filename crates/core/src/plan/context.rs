//! Gathers what a markdown plan says outside its tasks: its goal, and each task's phase.

use super::draft::{opening, paragraphs};
use super::lines::{PlanLine, join};
use super::markdown::ListedTask;
use super::topic::{LineContext, Topic};

/// A phase's text is copied into each of its tasks, so it is bounded for one task and for all.
const PHASE_BYTES: usize = 3000;
const ALL_PHASES_BYTES: usize = 32 * 1024 * 1024;

/// A heading and the lines under it that no task owns.
struct Section<'a> {
    level: usize,
    title: &'a str,
    /// The line of its heading.
    start: usize,
    parent: Option<usize>,
    lines: Vec<&'a PlanLine<'a>>,
    holds_tasks: bool,
}

/// The text of a plan that lies outside its tasks: the goal, and the phase that each task belongs to.
pub struct Context {
    pub goal: String,
    /// For each task, the number of the heading that it stands under.
    pub headings: Vec<usize>,
    phases: Vec<String>,
}

impl Context {
    pub fn gather(lines: &[PlanLine], settings: &[LineContext], entries: &[ListedTask]) -> Self {
        let (sections, headings) = sections(lines, entries);
        let limit = PHASE_BYTES.min(ALL_PHASES_BYTES / entries.len().max(1));
        let first = headings.first().copied().unwrap_or(0);
        let mut goal = Vec::new();
        let mut phases: Vec<String> = Vec::with_capacity(sections.len());
        for (number, section) in sections.iter().enumerate() {
            let text = join(section.lines.iter().copied());
            let is_top = number == 0 || (number == 1 && section.level == 1);
            // These bear on every task, even when they come after the last.
            let is_aim = match settings[section.start].topic {
                Topic::Checks | Topic::Excluded | Topic::Background | Topic::Reference => {
                    !section.holds_tasks
                }
                Topic::Work | Topic::Approach | Topic::Unknown => false,
            };
            let is_preface =
                number < first && !section.holds_tasks && !section.title.starts_with("Format:");
            let in_goal = is_top || is_aim || is_preface;
            phases.push(if section.holds_tasks && !in_goal {
                let outer = section
                    .parent
                    .map(|parent| opening(&phases[parent], limit * 2 / 3));
                opening(&paragraphs(outer.into_iter().chain([text.clone()])), limit)
            } else {
                String::new()
            });
            if in_goal {
                goal.push(text);
            }
        }
        Self {
            goal: paragraphs(goal),
            headings,
            phases,
        }
    }

    /// The headings above a task, with what they say.
    pub fn phase(&self, position: usize) -> &str {
        &self.phases[self.headings[position]]
    }
}

fn sections<'a>(
    lines: &'a [PlanLine<'a>],
    entries: &[ListedTask],
) -> (Vec<Section<'a>>, Vec<usize>) {
    let mut owned = vec![false; lines.len()];
    for line in entries.iter().flat_map(ListedTask::lines) {
        owned[line] = true;
    }
    let section = |level, title, start, parent| Section {
        level,
        title,
        start,
        parent,
        lines: Vec::new(),
        holds_tasks: false,
    };
    let mut sections = vec![section(0, "", 0, None)];
    let mut open = vec![0];
    let mut headings = Vec::with_capacity(entries.len());
    for (index, line) in lines.iter().enumerate() {
        let opens_task = entries
            .get(headings.len())
            .is_some_and(|entry| entry.line == index);
        if let Some((level, title)) = line.heading().filter(|_| opens_task || !owned[index]) {
            open.retain(|&outer| sections[outer].level < level);
            if !opens_task {
                sections.push(section(level, title, index, open.last().copied()));
                open.push(sections.len() - 1);
            }
        }
        let current = open.last().copied().unwrap_or(0);
        if opens_task {
            headings.push(current);
            for &outer in open.iter() {
                sections[outer].holds_tasks = true;
            }
        } else if !owned[index] && !addresses_another_tool(line) {
            sections[current].lines.push(line);
        }
    }
    (sections, headings)
}

/// Superpowers opens a plan by ordering the use of skills that the team does not have.
fn addresses_another_tool(line: &PlanLine) -> bool {
    line.text.starts_with("> **For ") && line.text.contains("REQUIRED")
}
