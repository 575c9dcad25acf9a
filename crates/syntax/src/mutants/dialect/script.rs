//! Guts and falsifies JavaScript and TypeScript functions.

use super::{Breaks, Falsehood, literal, own};
use crate::mutants::handlers::WayOut;
use crate::mutants::inert::is_remark;
use crate::mutants::lines::holds_jsx;
use crate::mutants::mutant::Edit;
use crate::mutants::source::{Source, has_child, parts};
use crate::mutants::units::Unit;
use autobots_core::text::pattern;
use tree_sitter::Node;

pub fn breaks(unit: &Unit<'_>, body: Node<'_>, marker: &str) -> Breaks {
    let source = unit.source;
    let typed = unit.source.is_typescript();
    let is_block = body.kind() == "statement_block";
    let returned = |kind| -> Vec<Node<'_>> {
        own(body, kind)
            .into_iter()
            .filter_map(|exit| parts(exit).pop())
            .collect()
    };
    let mut values = match is_block {
        true if has_child(unit.node, "*") => returned("yield_expression"),
        true => returned("return_statement"),
        false => vec![body],
    };
    let is_constructor = unit.name == "constructor";
    let way_out = WayOut::of(source, unit.node);
    let nothing = WayOut::value(way_out.as_ref(), source);
    let has_result = !values.is_empty() || !source.field(unit.node, "return_type").is_empty();
    let leave = match () {
        // A call that "never returns" stops the compiler from asking for the fields to be set.
        () if typed && is_constructor => {
            "{ const stop: () => never = (() => {}) as never; stop(); return; }".into()
        }
        () if way_out.is_some() || (typed && has_result) => format!("return {nothing};"),
        () => "return;".into(),
    };
    let guard = |taken: bool| {
        // After a plain `true`, TypeScript takes the rest for dead code and stops narrowing types.
        let cast = if typed { " as boolean" } else { "" };
        if is_block {
            Some(vec![Edit::insert(
                start(source, body)?,
                format!("if ({taken}{cast}) {leave} "),
            )])
        } else {
            Some(Edit::around(
                body.byte_range(),
                format!("(({taken}{cast}) ? {nothing} : ("),
                "))",
            ))
        }
    };
    let idle = Vec::from_iter(guard(true));
    let inert = guard(false).unwrap_or_default();
    // What a handler returns, as in `return res.json(x)`, is seldom read by anyone.
    let is_void = matches!(
        source
            .field(unit.node, "return_type")
            .trim_start_matches([':', ' ']),
        "void" | "Promise<void>"
    );
    values.retain(|value| {
        let is_effect = !is_block
            && (value.kind().contains("assignment") || value.kind() == "update_expression");
        let code = source.of(*value);
        let is_reply = (unit.name.is_empty() && is_effect_call(code))
            || (way_out.is_some()
                && pattern!(r"\bnext\(|^(?:res|response|reply)\b").is_match(code));
        // What a component shows is broken piece by piece.
        !is_void
            && !holds_jsx(body)
            && !is_constructor
            && !is_effect
            && !is_reply
            && !matches!(code, "this" | "null" | "undefined")
    });
    // As a string, the falsifier is out of the sight of type checkers, coverage tools and bundlers.
    let program = literal(&include_str!("falsify.js").replace("MARKER", &literal(marker)));
    let cast = if typed {
        " as <T>(how: number, value: T) => T"
    } else {
        ""
    };
    let wrap = |how: Falsehood| {
        let around = |value: &Node<'_>| {
            Edit::around(
                value.byte_range(),
                format!(" (eval({program}){cast})({}, (", how as i8),
                "))",
            )
        };
        Some(values.iter().flat_map(around).collect())
    };
    Breaks {
        idle,
        crash: None,
        inert,
        wrong: Falsehood::each(&Falsehood::AT_RUN_TIME, wrap),
        marks: true,
    }
}

fn is_effect_call(value: &str) -> bool {
    ["res.", "response.", "reply.", "next(", "console."]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Where a mutant's code goes in a body: after directives and `super(...)`, if anything follows them.
pub fn start(source: &Source<'_>, body: Node<'_>) -> Option<usize> {
    let statements = parts(body);
    let calls_super = |statement: &Node<'_>| {
        parts(*statement)
            .first()
            .is_some_and(|call| source.field(*call, "function") == "super")
    };
    let is_directive = |statement: &&Node<'_>| {
        statement.kind() == "expression_statement" && parts(**statement).into_iter().all(is_remark)
    };
    let from = statements
        .iter()
        .position(calls_super)
        .map_or(0, |at| at + 1);
    statements[from..]
        .iter()
        .find(|s| !is_directive(s))
        .map(Node::start_byte)
}
