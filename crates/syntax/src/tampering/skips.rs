//! Finds the markers that keep a test from running, or its failure from counting.

use autobots_core::text::pattern;
use tree_sitter::Node;

use super::source::{Source, ancestors, children, is_call, is_function, is_if, is_prose, nodes};
use crate::Language;
use crate::language::walk;

/// The skip markers that apply to a whole Python module or class, each with what it applies to.
pub fn shared_skips<'a>(source: &'a Source<'_>) -> Vec<(Node<'a>, Node<'a>)> {
    let is_shared = |node| {
        !is_function(node)
            || source
                .field(node, "name")
                .to_lowercase()
                .starts_with("setup")
    };
    let owner = |marker| {
        ancestors(marker).find(|above| matches!(above.kind(), "class_definition" | "module"))
    };
    let markers = walk(source.root(), is_shared).filter(|node| is_skip(source, *node));
    markers
        .filter_map(|marker| Some((owner(marker)?, marker)))
        .collect()
}

/// The skip markers on `test`, inside it and on whatever holds it.
pub fn skips(source: &Source<'_>, test: Node<'_>, shared: &[(Node<'_>, Node<'_>)]) -> Vec<String> {
    let marker = pattern!(
        r"^(?:@[\w.]*(?:skip|xfail|expectedFailure)|#\[(?:ignore|cfg\(|cfg_attr\(.*ignore))"
    );
    let mut found: Vec<&str> = Vec::new();
    for holder in std::iter::once(test).chain(ancestors(test)) {
        let markers = source
            .markers(holder)
            .into_iter()
            .map(|node| source.of(node));
        found.extend(markers.filter(|text| marker.is_match(text) && *text != "#[cfg(test)]"));
        if holder.kind() == "call_expression" {
            let callee = source.field(holder, "function");
            found.extend(pattern!(r"^x(?:it|test|describe|context)\b|^[\w.]+\.(?:skip|todo|failing|fails|skipIf|runIf|todoIf|fixme)\b|^(?:test|it|describe)\.(?:fail|if)\b").find(callee).map(|name| name.as_str()));
            let arguments = holder
                .child_by_field_name("arguments")
                .map(children)
                .unwrap_or_default();
            let options = arguments
                .into_iter()
                .filter(|argument| argument.kind() == "object")
                .flat_map(children);
            found.extend(options.map(|option| source.of(option)).filter(|option| {
                pattern!(r"^(?:skip|todo)\b").is_match(option) && !option.ends_with("false")
            }));
        } else if is_if(holder) && !source.field(holder, "condition").contains("__name__") {
            found.extend(source.of(holder).lines().next());
        } else if matches!(holder.kind(), "class_definition" | "module") {
            let own = shared.iter().filter(|(owner, _)| *owner == holder);
            found.extend(own.map(|(_, marker)| source.of(*marker)));
        }
    }
    found.extend(
        nodes(test)
            .skip(1)
            .filter(|node| is_skip(source, *node))
            .map(|node| source.of(node)),
    );
    let heading = std::iter::successors(source.root().child(0), Node::next_sibling);
    let heading = heading
        .take_while(|node| is_prose(*node) || node.kind() == "inner_attribute_item")
        .map(|node| source.of(node));
    found.extend(
        heading
            .filter(|text| {
                pattern!(r"^(?://go:build|// \+build|#!\[cfg\()").is_match(text)
                    && *text != "#![cfg(test)]"
            })
            .take(1),
    );
    let mut found: Vec<String> = found.into_iter().map(str::to_owned).collect();
    if source.language == Language::Python
        && !pattern!(r"(?:^|/)test[^/]*$|_tests?\.py$").is_match(source.path)
        && !source.text.contains("__main__")
    {
        found.push(format!("the file name {}", super::file_name(source.path)));
    }
    found
}

fn is_skip(source: &Source<'_>, node: Node<'_>) -> bool {
    let text = source.of(node);
    match node.kind() {
        "assignment" => pattern!(r"(?s)^(?:pytestmark\b.*(?:skip|xfail)|__test__\s*=\s*False)").is_match(text),
        "raise_statement" => text.contains("SkipTest"),
        _ => is_call(node) && pattern!(r"^(?:pytest\.(?:skip|xfail|importorskip)|self\.skipTest|(?:t|this|ctx|context)\.(?:skip|todo)|test(?:Info)?\.(?:skip|fixme|fail)|\w+\.Skip(?:f|Now)|[tb]\.Skip)\(").is_match(text),
    }
}
