//! Mutants that show whether any test reaches a changed branch.
//!
//! A trap ends the process. An exception would not do: the code might catch it, or the test expect one.

use super::dialect::{go, python, rust, script};
use super::finer::is_plumbing;
use super::mutant::{Edit, Mutant};
use super::source::{Source, line, parent_kind, parts};
use super::tokens::Token;
use super::units::Unit;
use crate::Language;
use std::ops::Range;
use tree_sitter::Node;

const MOST: usize = 4;

struct Branch<'a> {
    /// Its code, and the condition that leads to it.
    span: Range<usize>,
    /// A block, a statement or an expression.
    entry: Node<'a>,
    /// The whole `if`, loop or case.
    choice: Node<'a>,
}

pub fn traps(unit: &Unit<'_>, fresh: &[&Token], label: &str) -> Vec<Mutant> {
    let source = unit.source;
    let branches: Vec<Branch<'_>> = unit.nodes().flat_map(branches).collect();
    let mut touched: Vec<&Branch<'_>> = fresh
        .iter()
        .filter_map(|token| {
            let around = branches
                .iter()
                .filter(|b| b.span.contains(&token.range.start));
            around.min_by_key(|branch| branch.span.len())
        })
        .collect();
    touched.sort_by_key(|branch| branch.entry.start_byte());
    touched.dedup_by_key(|branch| branch.entry);
    // Reaching a branch proves that those around it were reached.
    let encloses = |outer: &Branch<'_>| {
        touched.iter().any(|inner| {
            inner.entry != outer.entry
                && outer
                    .entry
                    .byte_range()
                    .contains(&inner.choice.start_byte())
        })
    };
    let acts = |branch: &Branch<'_>| {
        unit.content()
            .any(|t| t.range.start >= branch.entry.start_byte() && t.range.start < branch.span.end)
    };
    let mut chosen: Vec<_> = touched
        .iter()
        .filter(|b| acts(b) && !is_plumbing(source, b.choice))
        .collect();
    chosen.sort_by_key(|branch| encloses(branch));
    let mutant = |branch: &&Branch<'_>| {
        let what = format!(
            "made {label} crash if it gets to line {}",
            line(first_step(branch.entry))
        );
        Some(Mutant::new(source.path, what, trap(source, branch.entry)?))
    };
    chosen.into_iter().filter_map(mutant).take(MOST).collect()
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
            return Vec::from_iter(entry.map(|entry| Branch {
                span,
                entry,
                choice,
            }));
        }
        _ => (None, None),
    };
    let first = first.map(|entry| Branch {
        span: headed(entry),
        entry,
        choice,
    });
    let second = second.map(|entry| Branch {
        span: entry.byte_range(),
        entry,
        choice,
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

fn trap(source: &Source<'_>, entry: Node<'_>) -> Option<Vec<Edit>> {
    let step = first_step(entry);
    let range = entry.byte_range();
    let before = |text: String| vec![Edit::insert(step.start_byte(), text)];
    Some(match source.language {
        Language::Python if step == entry => {
            Edit::around(range, format!("({} or (", python::EXIT), "))")
        }
        Language::Python => before(match source.indent(step) {
            Some(indent) => format!("{}\n{indent}", python::EXIT),
            None => format!("{}; ", python::EXIT),
        }),
        Language::Go => vec![
            go::imports(source, &["os"])?,
            Edit::insert(step.start_byte(), go::EXIT),
        ],
        Language::Rust if step == entry => Edit::around(range, format!("{{ {}", rust::EXIT), " }"),
        Language::Rust => before(rust::EXIT.to_owned()),
        _ if step != entry || parent_kind(entry).starts_with("switch") => {
            before(format!("{}; ", script::EXIT))
        }
        _ if entry.kind().ends_with("statement") => {
            Edit::around(range, format!("{{ {}; ", script::EXIT), " }")
        }
        _ => Edit::around(range, format!("({}, ", script::EXIT), ")"),
    })
}
