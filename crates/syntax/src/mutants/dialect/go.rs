//! Guts and falsifies Go functions.

use super::{Breaks, Falsehood, literal, own};
use crate::mutants::mutant::Edit;
use crate::mutants::source::{Source, parts};
use crate::mutants::units::Unit;
use tree_sitter::Node;

pub fn breaks(unit: &Unit<'_>, body: Node<'_>, marker: &str) -> Option<Breaks> {
    let source = unit.source;
    let results = results(unit.node);
    let guard = |taken: bool, action: &str| {
        vec![Edit::insert(
            body.start_byte() + 1,
            format!(" if {taken} {{ {action} }};"),
        )]
    };
    let zeros: Vec<String> = results.iter().map(|kind| zero(source, *kind)).collect();
    let crash = "panic(\"gutted\")";
    let names: Vec<String> = (0..results.len())
        .map(|at| format!("mutant_{at}"))
        .collect();
    // A last `error` or `ok` says whether the other results mean anything.
    let (count, condition) = match (results.last().map(|kind| source.of(*kind)), names.last()) {
        (Some("error"), Some(name)) => (names.len() - 1, format!("{name} == nil")),
        (Some("bool"), Some(name)) if names.len() > 1 => (names.len() - 1, name.clone()),
        _ => (names.len(), "true".to_owned()),
    };
    let receiver = unit
        .node
        .child_by_field_name("receiver")
        .and_then(|list| parts(list).pop());
    let itself = format!(
        "return {}",
        receiver.map_or("", |r| source.field(r, "name"))
    );
    let is_chained = own(body, "return_statement")
        .iter()
        .all(|exit| source.of(*exit) == itself);
    let wrap = |how: Falsehood| {
        let calls: String = names[..count]
            .iter()
            .map(|name| format!("mutant_falsify({}, &{name}); ", how as i8))
            .collect();
        let all = names.join(", ");
        let signature = source.field(unit.node, "result");
        let mut edits = Edit::around(
            body.byte_range(),
            format!("{{ {all} := func() {signature} "),
            format!("(); if {condition} {{ {calls}}}; return {all} }}"),
        );
        edits.push(imports(
            source,
            &[
                "os", "reflect", "regexp", "strings", "sync", "time", "unsafe",
            ],
        )?);
        let program = include_str!("falsify.go.txt").replace("MARKER", &literal(marker));
        edits.push(Edit::insert(source.text.len(), format!("\n{program}")));
        (count > 0 && !is_chained).then_some(edits)
    };
    Some(Breaks {
        idle: vec![guard(true, &format!("return {}", zeros.join(", ")))],
        // A parameter can hide the name of a result's type.
        crash: zeros
            .iter()
            .any(|zero| zero.starts_with('*'))
            .then(|| guard(true, crash)),
        inert: guard(false, if results.is_empty() { "return" } else { crash }),
        wrong: Falsehood::each(&Falsehood::BY_TYPE, wrap),
        marks: true,
    })
}

/// Imports the packages that a mutant needs, under names of their own, and on the `package` line so that no line moves.
pub fn imports(source: &Source<'_>, packages: &[&str]) -> Option<Edit> {
    let clause = parts(source.root())
        .into_iter()
        .find(|node| node.kind() == "package_clause")?;
    let text: String = packages
        .iter()
        .map(|name| format!("; import mutant_{name} \"{name}\""))
        .collect();
    Some(Edit::insert(clause.end_byte(), text))
}

/// The type of each result.
fn results(function: Node<'_>) -> Vec<Node<'_>> {
    match function.child_by_field_name("result") {
        Some(list) if list.kind() == "parameter_list" => parts(list)
            .into_iter()
            .flat_map(|result| {
                let names = result
                    .children_by_field_name("name", &mut result.walk())
                    .count();
                std::iter::repeat_n(result.child_by_field_name("type"), names.max(1)).flatten()
            })
            .collect(),
        single => Vec::from_iter(single),
    }
}

fn zero(source: &Source<'_>, kind: Node<'_>) -> String {
    match (kind.kind(), source.of(kind)) {
        (
            "pointer_type" | "slice_type" | "map_type" | "channel_type" | "function_type"
            | "interface_type",
            _,
        )
        | (_, "error") => "nil".into(),
        (_, "bool") => "false".into(),
        (_, "string") => "\"\"".into(),
        (_, "int" | "int64" | "uint" | "uint64" | "float64") => "0".into(),
        (_, name) => format!("*new({name})"),
    }
}
