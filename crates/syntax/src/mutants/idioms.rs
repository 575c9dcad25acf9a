//! Recognises longer spellings of the same code, so that a change from one to the other is none.

use super::source::{Source, parts};
use crate::language::walk;
use autobots_core::text::pattern;
use tree_sitter::Node;

/// For `x = f()` just before `return x` or `return x > 0`, which say what `return f()` does: that `x`, and `f()`.
pub fn held_for_return<'a>(
    source: &Source<'_>,
    statement: Node<'a>,
) -> Option<(Node<'a>, Node<'a>)> {
    let is_binding = matches!(
        statement.kind(),
        "expression_statement" | "lexical_declaration"
    ) && statement.named_child_count() == 1;
    let binding = statement
        .named_child(0)
        .filter(|it| is_binding && matches!(it.kind(), "assignment" | "variable_declarator"))?;
    let exit = std::iter::successors(statement.next_named_sibling(), Node::next_named_sibling)
        .find(|it| it.kind() != "comment")
        .filter(|it| it.kind() == "return_statement")?;
    let [name, value] = [["left", "name"], ["right", "value"]].map(|fields| {
        fields
            .iter()
            .find_map(|field| binding.child_by_field_name(field))
    });
    let returned =
        pattern!(r"^return (?:bool\()?(\w+)(?: [<>=!]=* \d+\)?)?;?$").captures(source.of(exit))?;
    let mut shared = pattern!(r"\b(?:global|nonlocal) ([\w, ]+)").captures_iter(source.text);
    let is_shared = shared.any(|names| names[1].split([',', ' ']).any(|name| *name == returned[1]));
    let name = name
        .map(|name| source.of(name))
        .filter(|name| **name == returned[1] && !is_shared)?;
    let used = walk(exit, |_| true)
        .find(|node| node.kind() == "identifier" && source.of(*node) == name)?;
    Some((used, value?))
}

/// Whether it is the label in `Field(default=1)`, which says what `Field(1)` does.
pub fn names_a_default(source: &Source<'_>, node: Node<'_>) -> bool {
    source.of(node) == "default" && source.text[..node.start_byte()].ends_with("Field(")
}

/// The right side of `a && a.b`, which says what `a?.b` does, and the place of its dot.
pub fn guarded_access<'a>(source: &Source<'_>, node: Node<'a>) -> Option<(Node<'a>, usize)> {
    let is_guard = source.is_script()
        && node.kind() == "binary_expression"
        && source.field(node, "operator") == "&&";
    let access = node
        .child_by_field_name("right")
        .filter(|it| is_guard && matches!(it.kind(), "member_expression" | "call_expression"))?;
    let guard = source.field(node, "left");
    let rest = source.of(access).strip_prefix(guard)?;
    rest.starts_with('.')
        .then(|| (access, access.start_byte() + guard.len()))
}

/// For a loop whose counter only fetches each item, which says what `for (item of list)` does: those two names.
pub fn counted_loop<'a>(source: &Source<'_>, node: Node<'a>) -> Option<[Node<'a>; 2]> {
    let body = node
        .child_by_field_name("body")
        .filter(|_| source.is_script() && node.kind() == "for_statement")?;
    let head = pattern!(r"^for ?\(let (\w+) = 0; (\w+) < (\w+)\.length; (\w+)\+\+\) ?$")
        .captures(&source.text[node.start_byte()..body.start_byte()])?;
    let (counter, list) = (&head[1], &head[3]);
    let fetch = *parts(body)
        .first()
        .filter(|it| it.kind() == "lexical_declaration" && it.named_child_count() == 1)?;
    let binding = fetch.named_child(0)?;
    let item = binding
        .child_by_field_name("name")
        .filter(|it| it.kind() == "identifier")?;
    let value = binding.child_by_field_name("value")?;
    let uses = walk(body, |_| true).filter(|it| it.child_count() == 0 && source.of(*it) == counter);
    let is_plain = [&head[2], &head[4]] == [counter; 2]
        && source.of(value) == format!("{list}[{counter}]")
        && uses.count() == 1;
    Some([item, value.named_child(0).filter(|_| is_plain)?])
}

/// Whether it is the statement that fetches the item of a [`counted_loop`].
pub fn fetches_the_item(source: &Source<'_>, statement: Node<'_>) -> bool {
    let around = statement.parent().and_then(|body| body.parent());
    let names = around.and_then(|node| counted_loop(source, node));
    names.is_some_and(|[item, _]| statement.byte_range().contains(&item.start_byte()))
}
