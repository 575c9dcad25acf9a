//! What a piece of code is called, and which names it declares.

use super::source::{Source, ancestors, parts};
use super::tokens::{Class, Token, is_text};
use super::units::{is_function, passed_to};
use crate::Language;
use crate::language::walk;
use std::collections::HashSet;
use tree_sitter::Node;

/// Its name and its owner. Either may be empty.
pub fn identify(source: &Source<'_>, node: Node<'_>, is_function: bool) -> (String, String) {
    let name = if is_function {
        function_name(source, node)
    } else {
        declared_name(source, node)
    };
    let owner = match passed_to(node).filter(|_| name.is_empty()) {
        Some(call) => {
            let callee = source.field(call, "function").rsplit(')').next();
            let first = node.parent().and_then(|list| parts(list).first().copied());
            let first = first.filter(|first| is_text(*first));
            let callee = callee.unwrap_or_default().trim().trim_start_matches('.');
            format!("{callee}({})", first.map_or("", |first| source.of(first)))
        }
        None => owner(source, node).to_owned(),
    };
    (name.to_owned(), owner)
}

fn function_name<'a>(source: &Source<'a>, function: Node<'_>) -> &'a str {
    let own = source.field(function, "name");
    if !own.is_empty() {
        return own;
    }
    // Through `const save = debounce(() => ...)` too.
    let passes = |node: &Node<'_>| {
        matches!(
            node.kind(),
            "parenthesized_expression"
                | "as_expression"
                | "satisfies_expression"
                | "expression_list"
                | "arguments"
                | "call_expression"
        )
    };
    let holder = ancestors(function).find(|node| !passes(node));
    let named = holder.and_then(|holder| {
        ["name", "left", "key", "property"]
            .iter()
            .find_map(|field| holder.child_by_field_name(field))
    });
    let name = named.map_or("", |name| source.of(name));
    let last = name.rsplit('.').next().unwrap_or(name);
    last.trim_matches(['"', '\''])
}

fn declared_name<'a>(source: &Source<'a>, statement: Node<'_>) -> &'a str {
    let opens = |node: Node<'_>| {
        matches!(
            node.kind(),
            "export_statement" | "lexical_declaration" | "variable_declaration" | "var_spec_list"
        )
    };
    let is_simple = !statement.kind().ends_with("_statement")
        || matches!(
            statement.kind(),
            "expression_statement" | "export_statement"
        );
    walk(statement, opens)
        .filter(|_| is_simple)
        .find_map(|node| match node.kind() {
            "assignment" | "assignment_expression" => node.child_by_field_name("left"),
            "field_definition" => node.child_by_field_name("property"),
            _ => node.child_by_field_name("name"),
        })
        .map_or("", |name| source.of(name))
}

fn owner<'a>(source: &Source<'a>, node: Node<'_>) -> &'a str {
    let receiver = node.child_by_field_name("receiver");
    let written = match receiver.and_then(|list| parts(list).first().copied()) {
        Some(receiver) => source.field(receiver, "type"),
        None => ancestors(node)
            .find_map(|around| match around.kind() {
                "impl_item" => Some(source.field(around, "type")),
                "class_definition"
                | "class_declaration"
                | "abstract_class_declaration"
                | "class"
                | "trait_item" => Some(source.field(around, "name")),
                _ => None,
            })
            .unwrap_or_default(),
    };
    let bare = written.split(['<', '[']).next().unwrap_or(written);
    bare.trim_start_matches(['*', '&'])
}

/// The variables and parameters that are bound under `root`.
pub fn bound<'a>(source: &Source<'a>, root: Node<'_>) -> HashSet<&'a str> {
    let mut names = HashSet::new();
    for node in walk(root, |_| true) {
        let field = |name| node.child_by_field_name(name).into_iter().collect();
        let places: Vec<Node<'_>> = match node.kind() {
            "parameters" | "lambda_parameters" | "formal_parameters" | "closure_parameters"
            | "as_pattern_target" | "typed_parameter" => parts(node),
            "assignment"
            | "for_statement"
            | "for_in_clause"
            | "for_in_statement"
            | "short_var_declaration"
            | "range_clause" => field("left"),
            "default_parameter"
            | "typed_default_parameter"
            | "named_expression"
            | "variable_declarator" => field("name"),
            "assignment_pattern" => field("left"),
            "arrow_function" | "catch_clause" => field("parameter"),
            "parameter_declaration"
            | "variadic_parameter_declaration"
            | "var_spec"
            | "const_spec" => node
                .children_by_field_name("name", &mut node.walk())
                .collect(),
            _ if node != root && is_function(node) => field("name"),
            _ => field("pattern"),
        };
        let opens = |node: Node<'_>| {
            node.kind().contains("pattern") || matches!(node.kind(), "expression_list" | "tuple")
        };
        for place in places
            .into_iter()
            .filter(|p| p.child_count() == 0 || opens(*p))
        {
            let found = walk(place, opens).filter(|node| {
                matches!(
                    node.kind(),
                    "identifier" | "shorthand_property_identifier_pattern"
                )
            });
            // In a Rust pattern, a capital marks a variant, which binds nothing.
            names.extend(found.map(|node| source.of(node)).filter(|name| {
                source.language != Language::Rust || !name.starts_with(char::is_uppercase)
            }));
        }
    }
    names
}

/// Every declaration in a file of a name that other code can use, repeats included.
pub fn declared<'a>(source: &'a Source<'a>) -> impl Iterator<Item = &'a str> {
    walk(source.root(), |_| true).filter_map(|node| {
        let name = match node.kind() {
            "assignment" | "assignment_expression" => {
                let left = node.child_by_field_name("left")?;
                let member = |field| left.child_by_field_name(field);
                member("attribute").or(member("property")).unwrap_or(left)
            }
            "aliased_import" | "import_specifier" | "use_as_clause" => {
                node.child_by_field_name("alias")?
            }
            "field_definition" => node.child_by_field_name("property")?,
            kind if [
                "_definition",
                "_declaration",
                "_declarator",
                "_item",
                "_spec",
                "_signature",
                "_variant",
                "_parameter",
            ]
            .iter()
            .any(|ending| kind.ends_with(ending)) =>
            {
                node.child_by_field_name("name")?
            }
            _ => return None,
        };
        Some(source.of(name))
    })
}

/// Whether `node` only says which module a name lives in: `prices` in `prices.total()`.
pub fn is_qualifier(
    source: &Source<'_>,
    node: Node<'_>,
    modules: &HashSet<&str>,
    locals: &HashSet<&str>,
) -> bool {
    if !matches!(node.kind(), "identifier" | "crate" | "super") {
        return false;
    }
    let name = source.of(node);
    let is_module =
        node.kind() != "identifier" || (modules.contains(name) && !locals.contains(name));
    let sign = if source.language == Language::Rust {
        "::"
    } else {
        "."
    };
    is_module
        && source.text[node.end_byte()..].starts_with(sign)
        && !source.text[..node.start_byte()].ends_with('.')
}

/// Drops the dot that a skipped qualifier leaves behind.
pub fn unqualify(source: &Source<'_>, tokens: &mut Vec<Token>) {
    let mut end = 0;
    let mut dropped = false;
    tokens.retain_mut(|token| {
        if std::mem::take(&mut dropped) && token.class == Class::Member {
            token.class = Class::Name;
        }
        let is_dot = token.class == Class::Structure && matches!(&*token.text, "." | "::");
        dropped = is_dot
            && end != token.range.start
            && source.text[..token.range.start].ends_with(|c: char| c.is_alphanumeric());
        if token.class != Class::Structure {
            end = token.range.end;
        }
        !dropped
    });
}
