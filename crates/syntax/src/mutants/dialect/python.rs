//! Guts and falsifies Python functions.

use super::{Breaks, Falsehood, literal, own};
use crate::mutants::inert::is_remark;
use crate::mutants::mutant::Edit;
use crate::mutants::source::parts;
use crate::mutants::units::Unit;
use autobots_core::text::pattern;
use tree_sitter::Node;

pub fn breaks(unit: &Unit<'_>, body: Node<'_>, marker: &str) -> Option<Breaks> {
    let source = unit.source;
    let is_lambda = unit.node.kind() == "lambda";
    let yields = own(body, "yield");
    let exits = if yields.is_empty() {
        own(body, "return_statement")
    } else {
        yields
    };
    let mut values: Vec<Node<'_>> = if is_lambda {
        vec![body]
    } else {
        exits
            .into_iter()
            .filter_map(|exit| parts(exit).pop())
            .collect()
    };
    // Django's replies are objects that cannot be falsified, and each try would cost a run.
    let is_reply = pattern!(r"^(?:render|redirect|(?:Http|Json)Response\w*)\(");
    let is_django = pattern!(r"(?m)^from django\.(?:shortcuts|http) import").is_match(source.text);
    values.retain(|value| {
        let code = source.of(*value);
        !(matches!(code, "None" | "self" | "cls" | "NotImplemented")
            || (is_django && is_reply.is_match(code)))
    });
    let (idle, inert) = if is_lambda {
        let guard = |taken| Edit::around(body.byte_range(), format!("None if {taken} else ("), ")");
        (guard("True"), guard("False"))
    } else {
        let statements = parts(body);
        let is_preamble = |statement: &&Node<'_>| {
            source.of(**statement).starts_with("super().__init__(")
                || (statement.kind() == "expression_statement"
                    && parts(**statement).into_iter().all(is_remark))
        };
        let first = *statements
            .iter()
            .find(|s| !is_preamble(s))
            .or(statements.last())?;
        let insert = |text: String| vec![Edit::insert(first.start_byte(), text)];
        match source.indent(first) {
            // A bare `return` is valid in an async generator too.
            Some(indent) => (
                insert(format!("if True: return\n{indent}")),
                insert(format!("if False: return\n{indent}")),
            ),
            None => (insert("return; ".into()), insert("pass; ".into())),
        }
    };
    let program = literal(&include_str!("falsify.py").replace("'MARKER'", &literal(marker)));
    let falsifier = format!(
        "(__import__('sys').__dict__.get('_falsify') or __import__('builtins').exec({program}, {{}}) or __import__('sys')._falsify)"
    );
    let wrap = |how: Falsehood| {
        let around = |value: &Node<'_>| {
            Edit::around(
                value.byte_range(),
                format!(" {falsifier}({}, (", how as i8),
                "))",
            )
        };
        Some(values.iter().flat_map(around).collect())
    };
    Some(Breaks {
        idle: vec![idle],
        crash: None,
        inert,
        wrong: Falsehood::each(&Falsehood::AT_RUN_TIME, wrap),
        marks: true,
    })
}
