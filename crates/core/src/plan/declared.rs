//! Reads what a markdown task says that it depends on.

use std::collections::{HashMap, HashSet};

use super::draft::{Draft, Place, PlanFault};
use super::lines::{LineKind, PlanLine};
use super::markdown::ListedTask;
use crate::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// Ranges such as `T001-T900` let a small file declare a vast number.
const MOST_DEPENDENCIES: usize = 2_000_000;

/// The words that introduce a task's dependencies. They must open a clause: in "Task 4 depends on
/// this", the subject is another task.
static PHRASE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?:^[*_>\s]*(?:Depends on|(?i:depends[ _]on|blocked by|depends|dependencies|prerequisites?)[*_]*:)|(?:[(\[|]|[.;,–—]\s|\s-\s)[*_\s]*(?i:depends on|blocked by|depends:|dependencies:))[*_:\s]*"
    )
});
static NOTHING: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^(?i:none|nothing|n/a|[-–—]\s*$|\[\])[*_\s]*(?:$|[.,;()\]–—-])"));
static REFERENCE: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"^[*_`\[\s]*((?i:tasks?|steps?|iterations?)\s+)?(#)?([A-Za-z]{0,6}-?[0-9]{1,9}[a-z]?(?:\.[0-9]{1,9}[a-z]?){0,4})(?:_|(?-u:\b))[*_`]*"
    )
});
static JOINT: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"^(?:\s*\([^()]{0,200}\))?(?:(\.{2,3}|[-–…]|\s+(?:[-–]|to|through)\s)|\s*(?:,?\s*and\s|[,&+/]))"
    )
});
static NAMED_TASK: LazyLock<&Regex> = LazyLock::new(|| pattern!(r"(?-u:\b)(?:[Tt]asks? |T)[0-9]"));

/// What a task says of its dependencies: nothing at all, that it has none, or which tasks they are, by position.
pub enum Declaration {
    Silent,
    Nothing,
    Tasks(Vec<usize>),
}

/// Looks up a plan's tasks by the ways that people write their ids.
pub struct Ids {
    exact: HashMap<String, usize>,
    loose: HashMap<String, usize>,
    /// `2` stands for `2.1`, `2.2` and so on.
    groups: HashMap<String, Vec<usize>>,
    prefixes: HashSet<String>,
    declared: usize,
}

/// `T003`, `t3` and `3` are one id.
fn loose(id: &str) -> String {
    id.to_uppercase()
        .trim_start_matches('T')
        .trim_start_matches('0')
        .to_owned()
}

fn prefix(id: &str) -> String {
    loose(id)
        .chars()
        .take_while(char::is_ascii_alphabetic)
        .collect()
}

impl Ids {
    pub fn new(tasks: &[Draft], exact: HashMap<String, usize>) -> Self {
        let mut ids = Self {
            exact,
            loose: HashMap::new(),
            groups: HashMap::new(),
            prefixes: HashSet::new(),
            declared: 0,
        };
        for (position, task) in tasks.iter().enumerate() {
            let id = loose(&task.id);
            if let Some((group, _)) = id.split_once('.') {
                ids.groups
                    .entry(group.to_owned())
                    .or_default()
                    .push(position);
            }
            ids.prefixes.insert(prefix(&id));
            ids.loose.entry(id).or_insert(position);
        }
        ids
    }

    pub fn declared_by(
        &mut self,
        task: usize,
        id: &str,
        entry: &ListedTask,
        lines: &[PlanLine],
    ) -> Result<Declaration, PlanFault> {
        let mut needs = Vec::new();
        let mut says_nothing = false;
        for index in entry.lines() {
            let text = match &lines[index].kind {
                // A step's own dependencies are on other steps.
                LineKind::Item(item) if item.checkbox.is_some() && index != entry.line => continue,
                LineKind::Item(item) => item.text,
                LineKind::Heading(_, title) => title,
                LineKind::Prose => lines[index].text,
                _ => continue,
            };
            for found in PHRASE.find_iter(text) {
                let rest = &text[found.end()..];
                // "Dependencies: none" is as often about libraries, so it frees nothing.
                let phrase = found.as_str().to_lowercase();
                let about_tasks =
                    !phrase.contains("dependencies") && !phrase.contains("prerequisite");
                if NOTHING.is_match(rest) {
                    says_nothing |= about_tasks;
                    continue;
                }
                // "Depends on: the parser (Task 2)"
                let clause = rest[..rest.floor_char_boundary(120)]
                    .split(['.', ';'])
                    .next()
                    .unwrap_or_default();
                let list = match NAMED_TASK.find(clause) {
                    Some(named)
                        if about_tasks && phrase.contains(':') && !REFERENCE.is_match(rest) =>
                    {
                        &rest[named.start()..]
                    }
                    _ => rest,
                };
                self.read_list(task, id, list, &mut needs)
                    .map_err(|fault| fault.at(Place::Line(index + 1)))?;
            }
        }
        needs.sort_unstable();
        needs.dedup();
        Ok(match (needs.is_empty(), says_nothing) {
            (false, _) => Declaration::Tasks(needs),
            (true, true) => Declaration::Nothing,
            (true, false) => Declaration::Silent,
        })
    }

    /// Reads ids from the start of `list`, until it turns into prose.
    fn read_list(
        &mut self,
        task: usize,
        id: &str,
        mut list: &str,
        needs: &mut Vec<usize>,
    ) -> Result<(), PlanFault> {
        let mut range_from = None;
        while let Some(found) = REFERENCE.captures(list) {
            let name = &found[3];
            list = &list[found[0].len()..];
            let joint = JOINT.captures(list);
            let is_bare = found.get(1).is_none() && name.starts_with(|c: char| c.is_ascii_digit());
            // "3 other services", "3-way merge"
            let counts_something = match &joint {
                Some(joint) => &joint[0] == "-" && !REFERENCE.is_match(&list[1..]),
                None => list
                    .trim_start()
                    .starts_with(|c: char| c.is_alphanumeric() || c == '%'),
            };
            if is_bare && counts_something {
                break;
            }
            let before = needs.len();
            let direct = self
                .exact
                .get(name)
                .or_else(|| self.loose.get(&loose(name)))
                .copied();
            let parent = name
                .split_once('.')
                .and_then(|(parent, _)| self.loose.get(&loose(parent)));
            match (direct, range_from) {
                (Some(last), Some(first)) if first < last => {
                    needs.extend((first + 1..=last).filter(|&need| need != task))
                }
                (Some(need), _) => needs.push(need),
                (None, _) => match (self.groups.get(&loose(name)), parent) {
                    (Some(group), _) => needs.extend(group.iter().filter(|&&need| need != task)),
                    (None, Some(&parent)) => {
                        needs.extend(Some(parent).filter(|&need| need != task))
                    }
                    // "#412" is a pull request, and "FR-3" a requirement.
                    _ if found.get(2).is_some() || !self.prefixes.contains(&prefix(name)) => {}
                    _ => return Err(PlanFault::unknown_dependency(id, name)),
                },
            }
            self.declared += needs.len() - before;
            if self.declared > MOST_DEPENDENCIES {
                return Err(PlanFault::new(
                    "the plan declares too many dependencies",
                    "Name only the last task of each range that a task waits for.",
                ));
            }
            let Some(joint) = joint else { break };
            range_from = direct.filter(|_| joint.get(1).is_some());
            list = &list[joint[0].len()..];
        }
        Ok(())
    }
}
