//! Picks the places in a changed function at which a watched run notes that the code got there.

use super::comparison::operation;
use super::finer::is_plumbing;
use super::inert::is_error;
use super::lines::is_grave;
use super::mutant::Edit;
use super::source::{Source, ancestors, line, parent_kind, parts, quoted};
use super::tokens::Token;
use super::units::{Unit, is_function, passed_to};
use super::watch::{mark_of, note_before};
use crate::Language;
use crate::language::walk;
use autobots_core::text::pattern;
use std::collections::BTreeMap;
use std::ops::Range;
use tree_sitter::Node;

/// A new or changed statement or branch.
#[derive(Debug, Clone)]
pub struct Step {
    /// What a watched run notes when it gets here.
    pub mark: String,
    pub line: usize,
    /// Its start, as it is quoted to a person.
    pub code: String,
    pub role: StepRole,
    pub(super) range: Range<usize>,
    pub(super) note: Vec<Edit>,
}

/// What it would mean if a [`Step`] never ran.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StepRole {
    /// The function itself.
    Entry,
    /// It is on the function's main path or on one side of a new limit, or stores, sends or charges something.
    MainWork,
    Work,
    /// It turns away someone who may not do this.
    Guard,
    /// It reports an error, or does too little to matter.
    Aside,
    /// It swallows a failure of the step with this mark.
    Rescue(String),
}

struct Branch<'a> {
    /// Its code, and the condition that leads to it.
    span: Range<usize>,
    /// A block, a statement or an expression.
    entry: Node<'a>,
}

/// The function's entry, and then its steps in order. Empty if it cannot be watched.
pub fn steps(unit: &Unit<'_>, fresh: &[&Token], marker: &str) -> Vec<Step> {
    let source = unit.source;
    let step = |node: Node<'_>, mark: String, role| {
        Some(Step {
            note: note_before(source, node, &mark, marker)?,
            mark,
            line: line(first_step(node)),
            code: quoted(
                source
                    .of(first_step(node))
                    .lines()
                    .next()
                    .unwrap_or_default(),
            ),
            role,
            range: node.byte_range(),
        })
    };
    let is_const = source.language == Language::Rust
        && pattern!(r"^[^(]*\bconst\s").is_match(source.of(unit.node));
    let mark = format!("{}f", mark_of(source.path, unit.node.start_byte()));
    let Some(entry) = unit
        .body()
        .filter(|_| !is_const)
        .and_then(|body| step(body, mark, StepRole::Entry))
    else {
        return Vec::new();
    };
    let branches = Vec::from_iter(unit.nodes().flat_map(branches));
    let mut places: BTreeMap<(usize, isize), (Node<'_>, StepRole)> = BTreeMap::new();
    let key = |node: Node<'_>| (node.start_byte(), -(node.end_byte() as isize));
    for token in fresh
        .iter()
        .filter(|token| entry.range.contains(&token.range.start))
    {
        let leaf = unit
            .node
            .descendant_for_byte_range(token.range.start, token.range.end);
        let statement = leaf.and_then(|leaf| {
            std::iter::once(leaf)
                .chain(ancestors(leaf))
                .find(|node| is_statement(*node))
        });
        let around = branches
            .iter()
            .filter(|branch| branch.span.contains(&token.range.start));
        let branch = around
            .min_by_key(|branch| branch.span.len())
            .map(|branch| first_step(branch.entry));
        for node in statement
            .into_iter()
            .chain(branch)
            .filter(|node| entry.range.contains(&node.start_byte()))
        {
            places
                .entry(key(node))
                .or_insert_with(|| (node, role_of(source, node, false)));
        }
    }
    let limits = unit
        .nodes()
        .filter(|node| sets_a_limit(source, *node, fresh));
    for side in limits.flat_map(self::branches) {
        let node = first_step(side.entry);
        places.insert(key(node), (node, role_of(source, node, true)));
    }
    let is_fresh = |node: Node<'_>| {
        fresh
            .iter()
            .any(|token| token.is_name() && node.byte_range().contains(&token.range.start))
    };
    for (attempt, tried, rescue) in unit.nodes().filter_map(|node| swallowing(source, node)) {
        if is_fresh(tried) {
            places
                .entry(key(attempt))
                .or_insert((attempt, StepRole::Work));
            let role = StepRole::Rescue(mark_of(source.path, attempt.start_byte()));
            places.insert(key(rescue), (rescue, role));
        }
    }
    let mut marks = Vec::new();
    let steps = places.into_values().filter_map(|(node, role)| {
        // Two steps can start at one place, and each needs its own count.
        let mut mark = mark_of(source.path, node.start_byte());
        while marks.contains(&mark) {
            mark.push('x');
        }
        marks.push(mark.clone());
        step(node, mark, role)
    });
    [entry].into_iter().chain(steps).collect()
}

pub fn is_statement(node: Node<'_>) -> bool {
    let is_listed = match parent_kind(node) {
        "block" | "statement_block" | "statement_list" => true,
        "switch_case" | "switch_default" => {
            node.kind().ends_with("statement") || node.kind().ends_with("declaration")
        }
        _ => false,
    };
    is_listed
        && node.is_named()
        && !matches!(node.kind(), "statement_list" | "case_clause" | "label")
}

/// Whether a choice turns on a new comparison of two values' order. To ask if something is empty sets no limit.
fn sets_a_limit(source: &Source<'_>, choice: Node<'_>, fresh: &[&Token]) -> bool {
    let condition = match choice.kind() {
        "if_statement" | "elif_clause" | "if_expression" | "ternary_expression" => {
            choice.child_by_field_name("condition")
        }
        "conditional_expression" => parts(choice).get(1).copied(),
        _ => None,
    };
    let is_new_limit = |node: Node<'_>| {
        operation(node).is_some_and(|[_, operator, _]| {
            matches!(operator.kind(), "<" | "<=" | ">" | ">=")
                && fresh
                    .iter()
                    .any(|token| token.range == operator.byte_range())
                && !pattern!(r"(?i)\b(?:len|length|size)\b.*[<>]=? *[012]$|index")
                    .is_match(source.of(node))
        })
    };
    condition.is_some_and(|condition| walk(condition, |_| true).any(is_new_limit))
}

fn role_of(source: &Source<'_>, node: Node<'_>, is_at_a_limit: bool) -> StepRole {
    let code = source.of(node);
    let inside = || {
        std::iter::once(node)
            .chain(ancestors(node))
            .take_while(|around| !is_function(*around))
    };
    let branch = inside()
        .find(|around| around.kind().contains("block") || around.kind() == "statement_list")
        .filter(|block| {
            !block.parent().is_some_and(is_function) && source.of(*block).lines().count() <= 5
        });
    let branch = branch.map_or(code, |block| source.of(block));
    let denies = pattern!(r"\b40[13]\b|Forbidden|Unauthori[sz]ed|Permission(?:Denied|Error)");
    let refuses = pattern!(
        r"\b[45]\d\d\b|\bStatus(?:Bad|Not|Internal|Method|Conflict|Unproc)|(?i:err(?:or)?s?\b|Error\w*\(|fatal|usage|invalid|not_?found|exit\([^0]|alert\()|\b(?:raise|throw)\b"
    );
    let is_rescue = inside().any(|around| {
        matches!(
            around.kind(),
            "catch_clause" | "except_clause" | "finally_clause"
        ) || is_plumbing(source, around)
    });
    let is_compound = walk(node, |_| true).skip(1).any(is_statement);
    let acts = pattern!(r"\w\(|[-+*/]=|\s[-+*/]\s|[.\]]\w*\s=\s").is_match(code) && !pattern!(r"^(?:set[A-Z]\w*\([\w'!]*\)|\w+\.(?:preventDefault|stopPropagation|[cC]lose|focus)\(\)|clear(?:Timeout|Interval)\(.*\)|on(?:Close|Cancel)\(\));?$").is_match(code);
    let outer = ancestors(node).find(|around| around.kind() != "statement_list");
    let is_on_main_path = outer.is_some_and(|block| {
        block.kind().contains("block")
            && block.parent().is_some_and(|function| {
                is_function(function) && !ancestors(function).any(is_function)
            })
    });
    let reaches_out = pattern!(
        r"\b(?:fetch|execute|Exec|query|save|create|send\w*|post|setItem)\(|\b(?:INSERT|UPDATE|DELETE|SELECT)\s"
    );
    match () {
        () if is_rescue || is_compound => StepRole::Aside,
        () if denies.is_match(code) => StepRole::Guard,
        () if !(acts || is_at_a_limit)
            || is_error(source, node)
            || refuses.is_match(branch)
            || code.contains("</") =>
        {
            StepRole::Aside
        }
        () if is_on_main_path || is_at_a_limit || reaches_out.is_match(code) || is_grave(code) => {
            StepRole::MainWork
        }
        () => StepRole::Work,
    }
}

/// Where a failure is caught and not passed on: the statement, what it tries, and what runs in its place.
fn swallowing<'a>(source: &Source<'_>, node: Node<'a>) -> Option<(Node<'a>, Node<'a>, Node<'a>)> {
    let (attempt, tried, rescue) = match node.kind() {
        "catch_clause" | "except_clause" => {
            let attempt = node.parent()?;
            (
                attempt,
                attempt.child_by_field_name("body")?,
                parts(node).pop()?,
            )
        }
        _ if is_function(node) => {
            let call = passed_to(node)
                .filter(|call| source.field(*call, "function").ends_with(".catch"))?;
            let attempt = ancestors(call).find(|node| is_statement(*node))?;
            (
                attempt,
                call.child_by_field_name("function")?,
                node.child_by_field_name("body")?,
            )
        }
        _ => return None,
    };
    let passes_it_on = walk(rescue, |_| true).any(|node| is_error(source, node));
    (!passes_it_on && is_statement(attempt)).then_some((attempt, tried, rescue))
}

fn branches(choice: Node<'_>) -> Vec<Branch<'_>> {
    let field = |name| choice.child_by_field_name(name);
    let last = || parts(choice).pop();
    let headed = |entry: Node<'_>| choice.start_byte()..entry.end_byte();
    let (first, second) = match choice.kind() {
        "if_statement" => (
            field("consequence"),
            field("alternative").filter(|n| n.kind() == "block"),
        ),
        "elif_clause" | "if_expression" | "case_clause" => (field("consequence"), None),
        "ternary_expression" => (field("consequence"), field("alternative")),
        "conditional_expression" => (parts(choice).first().copied(), last()),
        "else_clause" | "except_clause" => (last().filter(|n| !n.kind().starts_with("if_")), None),
        "catch_clause" | "for_statement" | "for_in_statement" | "while_statement"
        | "for_expression" | "while_expression" => (field("body"), None),
        "arrow_function" | "lambda" => (None, field("body")),
        "match_arm" => (field("value"), None),
        "let_declaration" => (None, field("alternative")),
        "switch_case" | "switch_default" | "expression_case" | "type_case" | "default_case"
        | "communication_case" => {
            let mut cursor = choice.walk();
            let list = choice
                .children(&mut cursor)
                .find(|n| n.kind() == "statement_list");
            let entry = field("body").or(list).filter(|n| n.kind() != "comment");
            let span = choice.byte_range();
            return Vec::from_iter(entry.map(|entry| Branch { span, entry }));
        }
        _ => (None, None),
    };
    let first = first.map(|entry| Branch {
        span: headed(entry),
        entry,
    });
    let second = second.map(|entry| Branch {
        span: entry.byte_range(),
        entry,
    });
    first.into_iter().chain(second).collect()
}

fn first_step(entry: Node<'_>) -> Node<'_> {
    match entry.kind() {
        "block" | "statement_block" | "statement_list" => {
            parts(entry).first().copied().unwrap_or(entry)
        }
        _ => entry,
    }
}
