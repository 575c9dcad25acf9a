//! The small slips that a programmer might make on a changed line.

use super::comparison::operation;
use super::inert::is_error;
use super::mutant::{Edit, Mutant};
use super::source::{Source, ancestors, file_name, line, parent_kind, parts, quoted};
use super::tokens::{Token, is_number, is_text};
use super::units::Unit;
use crate::Language;
use crate::language::walk;
use autobots_core::text::pattern;
use regex::Regex;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;
use tree_sitter::Node;

const MOST: usize = 8;
/// Calls whose arguments tune speed or size, and calls that tidy up: no result shows either.
static TUNING: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?i)(?:^|[.:])(?:make|with_capacity|reserve|grow|sleep|settimeout|lru_cache|close|flush|r?lock|r?unlock)$"
    )
});

pub static SORTS: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^[\w.]*\b(sort(ed|_\w+)?|toSorted|Sort\w*)\b"));

/// A kind of small mistake that a mutant imitates, the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Slip {
    Boundary,
    Arithmetic,
    Logic,
    Condition,
    Constant,
    Statement,
    /// A statement that sorts, left out.
    Sorting,
}

/// Picks the mutants to try: one of each kind of slip before a second of any.
pub fn best(slips: Vec<(Slip, Mutant)>) -> Vec<Mutant> {
    let mut seen: HashMap<Slip, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (slip, mutant) in slips {
        let earlier = seen.entry(slip).or_default();
        ranked.push(((*earlier, slip), mutant));
        *earlier += 1;
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked
        .into_iter()
        .take(MOST)
        .map(|(_, mutant)| mutant)
        .collect()
}

pub fn swap(path: &str, line: usize, range: Range<usize>, was: &str, is: &str) -> Mutant {
    let from = quoted(was);
    let to = quoted(is);
    let file = file_name(path);
    let what = format!("changed {from} to {to} on line {line} of {file}");
    Mutant::new(path, what, vec![Edit::replace(range, is)])
}

pub fn slips(unit: &Unit<'_>, fresh: &[&Token]) -> Vec<(Slip, Mutant)> {
    let source = unit.source;
    let rows: HashSet<usize> = fresh.iter().map(|token| token.row).collect();
    let mut found = Vec::new();
    let mut spared_until = 0;
    for node in unit.nodes() {
        if is_error(source, node) || is_tuning(source, node) || is_plumbing(source, node) {
            spared_until = spared_until.max(node.end_byte());
        }
        if node.start_byte() < spared_until {
            continue;
        }
        if let Some((slip, at, text)) = operator(source, node).or_else(|| value(unit, node))
            && rows.contains(&at.start_position().row)
        {
            found.push((
                slip,
                swap(source.path, line(at), at.byte_range(), source.of(at), &text),
            ));
        }
        if rows.contains(&node.start_position().row) {
            found.extend(negated(source, node).map(|mutant| (Slip::Condition, mutant)));
            let slip = || {
                if SORTS.is_match(source.of(node)) {
                    Slip::Sorting
                } else {
                    Slip::Statement
                }
            };
            found.extend(dropped(unit, node).map(|mutant| (slip(), mutant)));
        }
    }
    found
}

fn is_tuning(source: &Source<'_>, node: Node<'_>) -> bool {
    matches!(node.kind(), "call" | "call_expression")
        && TUNING.is_match(source.field(node, "function"))
}

/// Go's `if err != nil { return ..., err }`, which other languages do not have to write.
pub fn is_plumbing(source: &Source<'_>, node: Node<'_>) -> bool {
    let last = || parts(node.child_by_field_name("consequence")?).pop();
    node.kind() == "if_statement"
        && source.field(node, "condition") == "err != nil"
        && last().is_some_and(|last| source.of(last).trim_end_matches(')').ends_with("err"))
}

fn operator<'a>(source: &Source<'_>, node: Node<'a>) -> Option<(Slip, Node<'a>, String)> {
    let [left, sign, right] = operation(node)?;
    let joins_text = || walk(node, |n| operation(n).is_some()).any(is_text);
    let (slip, other) = match sign.kind() {
        "<" | "<=" if is_clamp(source, node, left, right) => (Slip::Condition, ">"),
        ">" | ">=" if is_clamp(source, node, left, right) => (Slip::Condition, "<"),
        "<" => (Slip::Boundary, "<="),
        "<=" => (Slip::Boundary, "<"),
        ">" => (Slip::Boundary, ">="),
        ">=" => (Slip::Boundary, ">"),
        "==" => (Slip::Condition, "!="),
        "!=" => (Slip::Condition, "=="),
        "===" => (Slip::Condition, "!=="),
        "!==" => (Slip::Condition, "==="),
        "&&" => (Slip::Logic, "||"),
        "||" => (Slip::Logic, "&&"),
        "and" => (Slip::Logic, "or"),
        "or" => (Slip::Logic, "and"),
        _ if joins_text() => return None,
        "+" => (Slip::Arithmetic, "-"),
        "-" => (Slip::Arithmetic, "+"),
        "+=" => (Slip::Arithmetic, "-="),
        "-=" => (Slip::Arithmetic, "+="),
        _ if matches!(source.of(right), "1" | "1.0") => return None,
        "*" => (Slip::Arithmetic, "/"),
        "/" | "//" | "%" => (Slip::Arithmetic, "*"),
        "*=" => (Slip::Arithmetic, "/="),
        "/=" => (Slip::Arithmetic, "*="),
        _ => return None,
    };
    Some((slip, sign, other.to_owned()))
}

/// `if a > b { a = b }` and the like, where both ways give the same when the two are equal.
fn is_clamp(source: &Source<'_>, comparison: Node<'_>, left: Node<'_>, right: Node<'_>) -> bool {
    let choice = ancestors(comparison).find(|node| node.kind() != "parenthesized_expression");
    let chosen = choice.and_then(|choice| match choice.kind() {
        "conditional_expression" => parts(choice).first().copied(),
        _ => choice.child_by_field_name("consequence"),
    });
    chosen.is_some_and(|chosen| {
        let text = source
            .of(chosen)
            .trim_matches(|c: char| "{};".contains(c) || c.is_whitespace());
        let left = source.of(left);
        let right = source.of(right);
        [(left, right), (right, left)].iter().any(|(a, b)| {
            [format!("{a} = {b}"), format!("return {b}"), (*b).to_owned()]
                .iter()
                .any(|form| form == text)
        })
    })
}

fn value<'a>(unit: &Unit<'_>, node: Node<'a>) -> Option<(Slip, Node<'a>, String)> {
    let text = unit.source.of(node);
    let is_called = || unit.source.text[node.end_byte()..].starts_with('(');
    let other = match text {
        _ if is_number(node) && !unit.source.text[..node.start_byte()].ends_with('.') => {
            next_number(text)?
        }
        // In a table the words are the behaviour. In a function they are mostly messages.
        _ if is_text(node) && !unit.is_function && !unit.name.is_empty() => {
            let inside = text.strip_suffix(['"', '\''])?;
            let is_word = inside.len() > 1 && inside.ends_with(char::is_alphanumeric);
            is_word.then(|| format!("{inside}x{}", &text[inside.len()..]))?
        }
        _ if node.child_count() > 0 || parent_kind(node).contains("string") => return None,
        "true" => "false".into(),
        "false" => "true".into(),
        "True" => "False".into(),
        "False" => "True".into(),
        "min" | "max" if is_called() && !unit.locals.contains(text) => {
            let other = if text == "min" { "max" } else { "min" };
            return Some((Slip::Arithmetic, node, other.into()));
        }
        _ => return None,
    };
    Some((Slip::Constant, node, other))
}

pub fn next_number(written: &str) -> Option<String> {
    let digits = written.replace('_', "");
    match digits.parse::<u64>() {
        Ok(whole) => Some(whole.checked_add(1)?.to_string()),
        Err(_) => {
            let decimals = digits.split_once('.')?.1.len().max(1);
            let value = digits
                .parse::<f64>()
                .ok()
                .filter(|_| !digits.contains(['e', 'E']))?;
            Some(format!("{:.decimals$}", value + 1.0))
        }
    }
}

fn negated(source: &Source<'_>, node: Node<'_>) -> Option<Mutant> {
    let mut condition = match node.kind() {
        "if_statement" | "elif_clause" | "if_expression" | "ternary_expression" => {
            node.child_by_field_name("condition")?
        }
        "conditional_expression" => *parts(node).get(1)?,
        "if_clause" => *parts(node).first()?,
        _ => return None,
    };
    if condition.kind() == "parenthesized_expression" {
        condition = *parts(condition).first()?;
    }
    let swapped_already = matches!(operator(source, condition), Some((Slip::Condition, ..)));
    if swapped_already || condition.kind().starts_with("let_") {
        return None;
    }
    let not = if source.language == Language::Python {
        " not ("
    } else {
        "!("
    };
    let what = format!(
        "reversed the condition {} on line {} of {}",
        quoted(source.of(condition)),
        line(condition),
        file_name(source.path)
    );
    Some(Mutant::new(
        source.path,
        what,
        Edit::around(condition.byte_range(), not, ")"),
    ))
}

fn dropped(unit: &Unit<'_>, node: Node<'_>) -> Option<Mutant> {
    let source = unit.source;
    let action = match node.kind() {
        "expression_statement" => *parts(node).first()?,
        "assignment_statement" | "inc_statement" | "dec_statement" => node,
        _ => return None,
    };
    let has_effect = match action.kind() {
        "call" | "call_expression" => {
            !is_tuning(source, action)
                && !is_error(source, action)
                && !source.of(action).starts_with("super")
        }
        // Without a first assignment the name would be unknown, and any test would notice that.
        "assignment" => source.field(action, "left").contains(['.', '[']),
        "await"
        | "await_expression"
        | "try_expression"
        | "augmented_assignment"
        | "assignment_expression"
        | "augmented_assignment_expression"
        | "compound_assignment_expr"
        | "update_expression" => true,
        _ => action == node,
    };
    let in_block = matches!(
        parent_kind(node),
        "block" | "statement_block" | "statement_list" | "module" | "program"
    );
    let is_everything = unit.node == node || unit.body().is_some_and(|body| parts(body) == [node]);
    if !has_effect || !in_block || is_everything {
        return None;
    }
    let edits = match source.language {
        Language::Python => vec![Edit::replace(node.byte_range(), "pass")],
        Language::Rust | Language::Go => Edit::around(node.byte_range(), "if false { ", " }"),
        _ => vec![Edit::replace(node.byte_range(), ";")],
    };
    let what = format!(
        "left out {} on line {} of {}",
        quoted(source.of(node)),
        line(node),
        file_name(source.path)
    );
    Some(Mutant::new(source.path, what, edits))
}
