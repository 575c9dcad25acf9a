//! Finds functions that stand in for work that was not done.

use autobots_core::text::pattern;
use tree_sitter::Node;

use super::cases::TestCase;
use super::gaming::Changed;
use super::source::{Function, Source, ancestors, is_function, line, nodes, statements};
use super::tokens::{calls, has, is_constant, literals};
use super::{Suspicion, quoted};

const FINISH: &str = "Write the real thing, or leave it out and say so in the hand-off.";

pub fn stubs(changed: &Changed<'_>, product: &[Changed<'_>], tests: &[TestCase]) -> Vec<Suspicion> {
    let source = &changed.source;
    let all_names: Vec<&str> = product
        .iter()
        .flat_map(Changed::functions)
        .map(|function| function.name)
        .collect();
    let old = changed.old.as_ref().map(|old| (old, old.functions()));
    let mut found = Vec::new();
    for function in changed.functions() {
        let body = source.tokens(function.body);
        let namesakes = || {
            old.iter()
                .flat_map(|(old, all)| all.iter().map(move |before| (*old, before)))
                .filter(|(_, before)| before.name == function.name)
        };
        if namesakes().any(|(old, before)| old.tokens(before.body) == body)
            || !changed.is_new(function.node)
        {
            continue;
        }
        let name = quoted(function.name);
        let mut report = |node, grave, what: String| {
            found.push(Suspicion::new(
                source.path,
                line(node),
                grave,
                &what,
                FINISH,
            ))
        };
        let steps = statements(function.body);
        let is_shared = all_names
            .iter()
            .filter(|other| **other == function.name)
            .count()
            > 1;
        let is_abstract = is_abstract(source, &function) || is_shared;
        if let Some(refusal) = nodes(function.body).find(|node| is_refusal(source, *node)) {
            let text = source.of(refusal);
            let is_deliberate =
                pattern!(r"(?i)subclass|overrid|abstract|support|must |should ").is_match(text);
            let is_whole = steps.len() == 1 && steps[0].start_byte() == refusal.start_byte();
            let is_owed = pattern!(r"(?i)todo|\byet\b|later").is_match(text);
            let is_first = !namesakes()
                .any(|(old, before)| nodes(before.body).any(|node| is_refusal(old, node)));
            if is_first && (is_owed || !(is_abstract || is_deliberate)) {
                report(
                    refusal,
                    is_whole || is_owed,
                    format!("{name} is not finished: it stops with {}", quoted(text)),
                );
            }
            continue;
        }
        let effective: Vec<Node<'_>> = steps
            .into_iter()
            .filter(|step| {
                !pattern!(r"^(?:(?:let )?_ = |void |del |pass$|\.\.\.$)").is_match(source.of(*step))
            })
            .collect();
        let result = match effective.as_slice() {
            [] => Vec::new(),
            [only] => source.tokens(*only),
            _ => continue,
        };
        let is_fixed = is_constant(&result)
            && !function.parameters.iter().any(|name| result.contains(name))
            && !has(&result, &["self", "this"]);
        let is_trivial =
            result.is_empty() || is_fixed || (result.len() <= 2 && calls(&result).next().is_none());
        let admits = pattern!(r"(?i)(?:#|//|/\*|\x22{3}).*\b(?:todo|fixme|stub|placeholder|not implemented|for now|hard-?coded)\b").is_match(source.of(function.node));
        if is_trivial && admits && !is_abstract {
            report(
                function.node,
                true,
                format!("{name} is a placeholder: it does no work, and its own comment says so"),
            );
        } else if is_fixed
            && !function.parameters.is_empty()
            && !is_abstract
            && !is_hook(source, &function)
        {
            let is_tested = tests
                .iter()
                .any(|test| calls(&test.reading.tokens).any(|call| call == function.name));
            let did_work = namesakes().any(|(old, before)| {
                before
                    .parameters
                    .iter()
                    .any(|name| old.tokens(before.body).contains(name))
            });
            let gives_a_value =
                literals(&result).iter().any(|value| value != "null") || has(&result, &["["]);
            let may_fill_an_interface = function.node.kind() == "method_declaration";
            let grave = gives_a_value && (did_work || (is_tested && !may_fill_an_interface));
            report(
                function.node,
                grave,
                format!("{name} ignores what it is given, and always gives the same answer"),
            );
        }
    }
    found
}

fn is_refusal(source: &Source<'_>, node: Node<'_>) -> bool {
    matches!(node.kind(), "raise_statement" | "throw_statement" | "macro_invocation" | "call_expression" | "return_statement")
        && pattern!(r"^(?:raise NotImplemented|(?:todo|unimplemented)!|(?:raise |throw |panic!?\(|return .*(?:errors\.New|Errorf)\().*(?i:not (?:yet )?implemented|unimplemented|\btodo\b))").is_match(source.of(node))
}

/// Whether it only holds a place for others to fill.
fn is_abstract(source: &Source<'_>, function: &Function<'_>) -> bool {
    let marked = source
        .markers(function.node)
        .iter()
        .any(|marker| pattern!(r"abstract|overload|dispatch|cfg\(").is_match(source.of(*marker)));
    let owner = ancestors(function.node).find(|above| {
        matches!(
            above.kind(),
            "class_definition" | "class_declaration" | "abstract_class_declaration" | "trait_item"
        )
    });
    marked
        || owner.is_some_and(|owner| {
            let heading = source.of(owner).lines().next().unwrap_or_default();
            pattern!(r"ABC|Protocol|Base|[aA]bstract|Interface|Mixin|\btrait\b").is_match(heading)
                || pattern!(r"(?i)subclass|overrid|base class").is_match(source.of(owner))
        })
}

/// Whether something else dictates its parameters: a base class, a trait, a framework or a caller that takes callbacks.
fn is_hook(source: &Source<'_>, function: &Function<'_>) -> bool {
    let is_dictated = ancestors(function.node).any(|above| match above.kind() {
        "class_definition" => above.child_by_field_name("superclasses").is_some(),
        "class_declaration" => {
            pattern!(r"^[^{]*\b(?:extends|implements)\b").is_match(source.of(above))
        }
        "impl_item" => above.child_by_field_name("trait").is_some(),
        "arguments" => true,
        _ => is_function(above),
    });
    let is_passed = nodes(source.root()).any(|node| {
        node.kind() == "identifier"
            && source.of(node) == function.name
            && node.parent().is_some_and(|user| {
                matches!(
                    user.kind(),
                    "arguments"
                        | "argument_list"
                        | "keyword_argument"
                        | "default_parameter"
                        | "assignment_pattern"
                        | "literal_element"
                )
            })
    });
    is_dictated
        || is_passed
        || source.markers(function.node).iter().any(|marker| marker.kind() == "decorator" && !source.of(*marker).ends_with("method"))
        || pattern!(r"^(?:__|on[_A-Z]|_?(?i:noop|no_op|default|always|never|null|dummy))|(?i:handler|hook|callback)$").is_match(function.name)
}
