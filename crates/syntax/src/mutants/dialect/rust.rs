//! Guts and falsifies Rust functions.

use super::rust_values::{Type, Types};
use super::{Breaks, Falsehood, own};
use crate::mutants::mutant::Edit;
use crate::mutants::source::{Source, has_child, parts};
use crate::mutants::units::Unit;
use tree_sitter::Node;

pub fn breaks(
    unit: &Unit<'_>,
    body: Node<'_>,
    sources: &[Source<'_>],
    marker: &str,
) -> Option<Breaks> {
    let source = unit.source;
    let attributes = parts(body)
        .into_iter()
        .rfind(|n| n.kind() == "inner_attribute_item");
    let start = attributes.map_or(body.start_byte() + 1, |last| last.end_byte());
    let inside = start..body.end_byte().checked_sub(1)?;
    let guard = |taken: bool, action: &str| {
        vec![Edit::insert(start, format!(" if {taken} {{ {action}; }}"))]
    };
    let Some(node) = unit.node.child_by_field_name("return_type") else {
        return Some(Breaks {
            idle: vec![guard(true, "return")],
            inert: guard(false, "return"),
            ..Breaks::default()
        });
    };
    let written = source.of(node);
    let result = Type { source, node };
    let is_const = parts(unit.node)
        .iter()
        .any(|n| n.kind() == "function_modifiers" && has_child(*n, "const"));
    let types = Types { unit, sources };
    let mut values = vec![types.empty(result, true, 0), types.empty(result, false, 0)];
    values.dedup();
    let mut idle: Vec<_> = values
        .iter()
        .flatten()
        .map(|value| guard(true, &format!("return {value}")))
        .collect();
    // No second type can be returned beside an `impl Iterator`, but the one can be cut short.
    let iterates =
        written.starts_with("impl Iterator") && own(body, "return_expression").is_empty();
    let adapted = |adapter: &str| Edit::around(inside.clone(), " ({", format!("}}).{adapter} "));
    idle.extend(iterates.then(|| adapted("take(0)")));
    let wrap = |how: Falsehood| {
        if written.contains("impl ") {
            return None;
        }
        let change = if is_const {
            constant(written, how)?
        } else {
            format!(
                "extern crate std as mutant_std; let mut mutant_hit = {}; {} if mutant_hit {{ \
                 static ONCE: mutant_std::sync::Once = mutant_std::sync::Once::new(); \
                 ONCE.call_once(|| {{ let _ = mutant_std::fs::File::create({marker:?}); }}); }}",
                written == "bool",
                types.falsify(result, "mutant_value", how, 0)?
            )
        };
        let before = format!(" {{ let mut mutant_value: {written} = {{");
        let after = format!("}}; {change} mutant_value }} ");
        let mut edits = vec![
            Edit::insert(unit.node.start_byte(), "#[allow(warnings, unused)] "),
            Edit::insert(inside.start, &before),
        ];
        for value in own(body, "return_expression")
            .into_iter()
            .filter_map(|exit| parts(exit).pop())
        {
            edits.extend(Edit::around(value.byte_range(), &before, &after));
        }
        edits.push(Edit::insert(inside.end, after));
        Some(edits)
    };
    let crash = "panic!(\"gutted\")";
    Some(Breaks {
        idle,
        crash: Some(guard(true, crash)),
        inert: guard(false, crash),
        wrong: Falsehood::each(&Falsehood::BY_TYPE, wrap),
        marks: !is_const,
    })
}

/// A `const fn` cannot leave a mark, so it gets only changes that always take effect.
fn constant(written: &str, how: Falsehood) -> Option<String> {
    let (method, sign) = match how {
        Falsehood::High => ("wrapping_add", '+'),
        Falsehood::Low => ("wrapping_sub", '-'),
        _ => return None,
    };
    Some(match written {
        "bool" => format!("mutant_value = {};", how == Falsehood::High),
        "f32" | "f64" => format!("mutant_value {sign}= mutant_value.abs() / 10.0 + 0.02;"),
        _ if super::rust_values::is_integer(written) => {
            format!(
                "mutant_value = mutant_value.{method}(if mutant_value > 10 {{ mutant_value / 10 }} else {{ 1 }});"
            )
        }
        _ => return None,
    })
}
