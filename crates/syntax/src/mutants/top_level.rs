//! Makes targets of changed constants, tables and statements outside any function.

use super::mutant::{Edit, Mutant};
use super::novelty::Judge;
use super::pairing::{Change, Pairing};
use super::source::{file_name, line};
use super::units::Unit;
use super::{MutationTarget, Novelty, TargetShape, finer};
use crate::Language;
use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// The usual line that starts a program. What it calls is a target already.
static ENTRY: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^if\W+(?:__name__\W+__main__\W+|require\.main\W+module\W+)[^\n]*[\s}]*$")
});

pub fn targets(pairing: &Pairing<'_>, judge: &Judge<'_>) -> Vec<MutationTarget> {
    let mut groups: Vec<(Novelty, Vec<Change<'_>>)> = Vec::new();
    for change in pairing.changes().filter(|change| !change.new.is_function) {
        let unit = change.new;
        // Breaking the handler that a new statement installs tests the statement too.
        let installs = pairing
            .changes()
            .any(|other| unit.inner.contains(&other.new.node));
        if change.old.is_none() && (installs || ENTRY.is_match(unit.source.of(unit.node))) {
            continue;
        }
        let novelty = judge.novelty(change);
        let group = groups.iter_mut().find(|(kind, members)| {
            let last = members.last().filter(|last| last.old.is_none());
            change.old.is_none()
                && *kind == novelty
                && last.is_some_and(|last| belong_together(last.new, unit))
        });
        match group {
            Some((_, members)) => members.push(change),
            None => groups.push((novelty, vec![change])),
        }
    }
    groups
        .into_iter()
        .filter_map(|(novelty, members)| target(novelty, &members))
        .collect()
}

/// A file's new declarations are one target, and so is each run of new statements: a test run apiece would be too dear.
fn belong_together(earlier: &Unit<'_>, later: &Unit<'_>) -> bool {
    earlier.source.path == later.source.path
        && earlier.name.is_empty() == later.name.is_empty()
        && (!later.name.is_empty() || line(later.node) <= earlier.node.end_position().row + 4)
}

fn target(novelty: Novelty, members: &[Change<'_>]) -> Option<MutationTarget> {
    let first = members.first()?;
    let unit = first.new;
    let source = first.new.source;
    let file = file_name(source.path);
    let label = match (members.len(), unit.name.as_str()) {
        (1, "") => format!("line {} of {file}", line(unit.node)),
        (1, name) if !name.contains(char::is_whitespace) => format!("{name} in {file}"),
        _ => format!("the top of {file}"),
    };
    let mutant = |what, edits| Mutant::new(source.path, what, edits);
    let nothing = if source.language == Language::Python {
        "pass"
    } else {
        ""
    };
    let removals = members
        .iter()
        .map(|member| Edit::replace(member.new.node.byte_range(), nothing));
    let removed = mutant(format!("took out {label}"), removals.collect());
    let revert = match first.old {
        Some(_) => first
            .reversal()
            .map(|edit| mutant(format!("put {label} back as it was"), vec![edit])),
        None => (novelty == Novelty::New).then(|| removed.clone()),
    };
    let slips = members
        .iter()
        .flat_map(|member| finer::slips(member.new, &member.fresh()));
    Some(MutationTarget {
        path: source.path.to_owned(),
        name: String::new(),
        line: line(unit.node),
        shape: TargetShape::TopLevel,
        novelty,
        gut: vec![removed],
        wrong: Vec::new(),
        revert,
        passages: Vec::new(),
        traps: Vec::new(),
        finer: finer::best(slips.collect()),
        inert: vec![Edit::insert(source.text.len(), "\n")],
        label,
    })
}
