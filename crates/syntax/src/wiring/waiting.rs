//! Finds a new call of an async function whose result is used, or needed, and not awaited.

use super::mentions::{Product, places_of};
use crate::language::walk;
use crate::mutants::is_function;
use crate::source::{Source, ancestors, line};
use crate::tampering::{Suspicion, quoted};
use crate::{FileChange, FileTexts, Language};
use autobots_core::text::pattern;
use tree_sitter::Node;

/// In Python such a call never runs. In JavaScript it gives a promise, which is true and has no fields.
pub fn never_awaited(files: &[FileChange], texts: &FileTexts) -> Vec<Suspicion> {
    let product = Product::of(texts);
    let mut found = Vec::new();
    for file in files.iter().filter(|file| file.kind.is_product()) {
        let Some(source) = file
            .new
            .as_deref()
            .and_then(|text| Source::of_product(&file.path, text))
        else {
            continue;
        };
        let old = file.old.as_deref().unwrap_or_default();
        for call in walk(source.root(), |_| true)
            .filter(|node| matches!(node.kind(), "call" | "call_expression"))
        {
            let row = source
                .text
                .lines()
                .nth(line(call) - 1)
                .unwrap_or_default()
                .trim();
            let callee = source.field(call, "function");
            if is_misused(&source, call)
                && !old.lines().any(|old| old.trim() == row)
                && (callee.ends_with(".then") || is_async(callee, &source, &product))
            {
                let effect = if source.language == Language::Python {
                    "so it never runs"
                } else {
                    "so the code goes on with a promise in place of its result"
                };
                let what = format!("nothing awaits {}, {effect}", quoted(source.of(call)));
                found.push(Suspicion::new(
                    &file.path,
                    line(call),
                    true,
                    &what,
                    "Await it, and check its effect in a test.",
                ));
            }
        }
    }
    found
}

fn is_misused(source: &Source<'_>, call: Node<'_>) -> bool {
    let is_python = source.language == Language::Python;
    let mut around = ancestors(call);
    let Some(user) = around.find(|it| !matches!(it.kind(), "list_comprehension" | "list")) else {
        return false;
    };
    // A promise outlives the `try` that was to see it fail or finish.
    let is_tried = || {
        let mut around = ancestors(user).take_while(|node| !is_function(*node));
        around.any(|node| {
            node.parent().and_then(|it| {
                it.child_by_field_name("body")
                    .filter(|_| it.kind() == "try_statement")
            }) == Some(node)
        })
    };
    match user.kind() {
        "expression_statement" => is_python || is_tried(),
        "return_statement" => !is_python && is_tried(),
        "not_operator" | "if_statement" | "boolean_operator" => true,
        "unary_expression" => source.field(user, "operator") == "!",
        "parenthesized_expression" => user
            .parent()
            .is_some_and(|above| above.kind() == "if_statement"),
        "assignment" | "variable_declarator" => {
            let name = source.field(
                user,
                if user.kind() == "assignment" {
                    "left"
                } else {
                    "name"
                },
            );
            let Some(function) = ancestors(user).find(|node| is_function(*node)) else {
                return false;
            };
            let rest = &source.text[user.end_byte()..function.end_byte()];
            let is_tested = |at: usize| {
                pattern!(r"(?:\bif\s*\(?|\bnot |!)$")
                    .is_match(&rest[rest.floor_char_boundary(at.saturating_sub(8))..at])
            };
            let is_awaited = places_of(name, rest).any(|at| {
                rest[..at].ends_with("await ")
                    || pattern!(r"^\s*\.(?:then|catch|finally)").is_match(&rest[at + name.len()..])
            });
            let is_only_counted = |at: usize| rest[..at].ends_with("len(");
            let is_dropped = is_python
                && !name.contains(['.', '['])
                && places_of(name, rest).all(is_only_counted);
            is_dropped || (!is_awaited && places_of(name, rest).any(is_tested))
        }
        _ => false,
    }
}

/// Whether the product defines what is called, and only ever as async.
fn is_async(callee: &str, source: &Source<'_>, product: &Product<'_>) -> bool {
    let name = callee.rsplit('.').next().unwrap_or(callee);
    // A method with a common name may be a library's.
    let is_telling = callee == name
        || callee.starts_with("self.")
        || name.contains(|c: char| c == '_' || c.is_uppercase());
    let definition =
        pattern!(r"(async\s+)?(?:def|function)\s+(\w+)|(?:const|let)\s+(\w+)\s*=\s*(async)?\s*\(");
    let mut kinds = Vec::new();
    for (path, text) in product.files().filter(|(_, text)| text.contains(name)) {
        let module = crate::usage::references::stem(path);
        let is_meant = path == source.path && callee == name
            || source.text.contains(module) && (is_telling || callee == format!("{module}.{name}"))
            || path == source.path && is_telling;
        let own = definition.captures_iter(text).filter(|it| {
            it.get(2)
                .or(it.get(3))
                .is_some_and(|it| it.as_str() == name)
        });
        kinds.extend(
            own.filter(|_| is_meant)
                .map(|it| it.get(1).or(it.get(4)).is_some()),
        );
    }
    !kinds.is_empty() && kinds.iter().all(|is_async| *is_async)
}
