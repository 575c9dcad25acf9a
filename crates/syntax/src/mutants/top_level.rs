//! Makes targets of changed constants, tables and statements outside any function.

use super::mutant::{Edit, Mutant};
use super::pairing::Change;
use super::source::{file_name, line};
use super::units::Unit;
use super::{Context, MutationTarget, Need, Novelty, TargetShape, finer, lines};
use crate::Language;
use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;

/// The usual line that starts a program. What it calls is a target already.
static ENTRY: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"^if\W+(?:__name__\W+__main__\W+|require\.main\W+module\W+)[^\n]*[\s}]*$")
});

pub fn targets(changes: &[Change<'_>], context: &Context<'_>) -> Vec<MutationTarget> {
    let mut groups: Vec<(Novelty, Vec<Change<'_>>)> = Vec::new();
    for change in changes
        .iter()
        .copied()
        .filter(|change| !change.new.is_function)
    {
        let unit = change.new;
        // Breaking the handler that a new statement installs tests the statement too.
        let installs = context
            .pairing
            .changes()
            .any(|other| unit.inner.contains(&other.new.node));
        if change.old.is_none() && (installs || ENTRY.is_match(unit.source.of(unit.node))) {
            continue;
        }
        let novelty = context.judge.novelty(change);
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
        .filter_map(|(novelty, members)| target(novelty, &members, context))
        .collect()
}

/// A file's new declarations are one target, and so is each run of new statements: a test run apiece would be too dear.
fn belong_together(earlier: &Unit<'_>, later: &Unit<'_>) -> bool {
    earlier.source.path == later.source.path
        && earlier.name.is_empty() == later.name.is_empty()
        && (!later.name.is_empty() || line(later.node) <= earlier.node.end_position().row + 4)
}

fn target(
    novelty: Novelty,
    members: &[Change<'_>],
    context: &Context<'_>,
) -> Option<MutationTarget> {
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
    let mut lines = Vec::new();
    let mut inert = vec![Edit::insert(source.root().end_byte(), "\n")];
    for member in members {
        let (more, respaced) = lines::breaks(*member, &member.fresh(), &[], false);
        lines.extend(more);
        inert.extend(respaced);
    }
    let is_wiring = |member: &Change<'_>| {
        context
            .brought
            .is_wired_by(*member, &member.fresh(), context.in_application)
    };
    let need = match () {
        () if members.iter().all(is_declaration) => Need::Nothing,
        () if members.iter().all(is_wiring) => Need::Wiring,
        () => Need::Test,
    };
    Some(MutationTarget {
        need,
        gut: vec![removed],
        revert,
        lines,
        finer: finer::best(slips.collect()),
        inert,
        ..MutationTarget::bare(
            source.path,
            label,
            line(unit.node),
            TargetShape::TopLevel,
            novelty,
        )
    })
}

/// Whether it only adds a column to a model or a setting that the environment gives, or lays out a page of Django's admin site.
fn is_declaration(change: &Change<'_>) -> bool {
    let source = change.new.source;
    let code = source.of(change.new.node);
    let is_column =
        pattern!(r"^\w+(?::[^=]+)?\s*=\s*(?:models\.\w+|(?:\w+\.)?Column|mapped_column)\(")
            .is_match(code);
    let lays_out = pattern!(r"^(?:list_\w+|search_fields|fieldsets|ordering|date_hierarchy)\s*=")
        .is_match(code);
    let is_given = pattern!(
        r#"^[A-Z_]+\s*=\s*os\.(?:environ\.get|getenv)\(["']\w+["'](?:,\s*["'][^"']*["'])?\)$"#
    )
    .is_match(code)
        && !lines::is_grave(code);
    ((is_column || is_given) && change.old.is_none())
        || (lays_out && file_name(source.path) == "admin.py")
}
