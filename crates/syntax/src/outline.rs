//! What a source file defines, where, and inside what.

use tree_sitter::Node;

use super::Language;
use super::language::walk;
use autobots_core::text::headline;

const LONGEST_HEADING: usize = 160;

/// One thing that a file defines, such as a function, a class or a constant, and where it stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// The class, type or module that it belongs to.
    pub owner: Option<String>,
    /// A Rust `impl` holds definitions, and defines no name of its own.
    pub is_holder: bool,
    /// The start of its source, on one line.
    pub heading: String,
    /// Its first and last line, counting from 1.
    pub lines: (usize, usize),
    pub depth: usize,
}

/// The definitions of one file, and whether its grammar met errors in it.
pub struct Outline {
    /// In source order.
    pub definitions: Vec<Definition>,
    pub has_errors: bool,
}

impl Outline {
    pub fn of(language: Language, text: &str) -> Option<Self> {
        let tree = language.parse(text)?;
        let source = |node: Node<'_>| text.get(node.byte_range()).unwrap_or_default();
        let mut definitions = Vec::new();
        let mut around = Vec::<(Node<'_>, String)>::new();
        for node in walk(tree.root_node(), |_| true).filter(Node::is_named) {
            while around
                .last()
                .is_some_and(|(outer, _)| outer.end_byte() <= node.start_byte())
            {
                around.pop();
            }
            let names = names(language, node, around.last().map(|(outer, _)| outer.kind()));
            let names: Vec<_> = names
                .into_iter()
                .map(|name| headline(source(name), 200))
                .collect();
            let Some(first) = names.first().cloned() else {
                continue;
            };
            let receiver = node.child_by_field_name("receiver").and_then(type_name);
            let owner = receiver.map(|name| source(name).to_owned());
            let owner = owner.or_else(|| around.last().map(|(_, name)| name.clone()));
            definitions.extend(names.into_iter().map(|name| Definition {
                name,
                owner: owner.clone(),
                is_holder: node.kind() == "impl_item",
                heading: heading(source(node)),
                lines: (node.start_position().row + 1, node.end_position().row + 1),
                depth: around.len(),
            }));
            around.push((node, first));
        }
        Some(Self {
            definitions,
            has_errors: tree.root_node().has_error(),
        })
    }
}

/// The names that `node` defines. Local variables are left out. `within` is the kind of the definition around it.
fn names<'a>(language: Language, node: Node<'a>, within: Option<&str>) -> Vec<Node<'a>> {
    let field = |name: &str| node.child_by_field_name(name);
    let name = match (language, node.kind()) {
        (Language::Python, "function_definition" | "class_definition") => field("name"),
        (Language::Python, "assignment") if within != Some("function_definition") => {
            field("left").filter(|left| left.kind() == "identifier")
        }
        (Language::Python, "type_alias_statement") => field("left"),
        (Language::Rust, "impl_item") => field("type").map(|of| type_name(of).unwrap_or(of)),
        (
            Language::Rust,
            "function_item"
            | "function_signature_item"
            | "struct_item"
            | "enum_item"
            | "enum_variant"
            | "union_item"
            | "trait_item"
            | "type_item"
            | "associated_type"
            | "const_item"
            | "static_item"
            | "mod_item"
            | "macro_definition",
        )
        | (
            Language::Go,
            "function_declaration"
            | "method_declaration"
            | "method_elem"
            | "type_spec"
            | "type_alias",
        ) => field("name"),
        (Language::Go, "const_spec" | "var_spec") if within.is_none() => {
            let mut cursor = node.walk();
            let names = node.children_by_field_name("name", &mut cursor);
            return names.filter(Node::is_named).collect();
        }
        (Language::JavaScript | Language::TypeScript | Language::Tsx, _) => script_name(node),
        _ => None,
    };
    name.into_iter().collect()
}

fn script_name(node: Node<'_>) -> Option<Node<'_>> {
    let field = |name: &str| node.child_by_field_name(name);
    let is_code = |name: &str| {
        field(name).is_some_and(|value| {
            matches!(
                value.kind(),
                "arrow_function" | "function_expression" | "generator_function" | "class"
            )
        })
    };
    let is_at_top = || {
        let holder = node.parent().and_then(|declaration| declaration.parent());
        holder.is_some_and(|holder| matches!(holder.kind(), "program" | "export_statement"))
    };
    match node.kind() {
        "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "class_declaration"
        | "abstract_class_declaration"
        | "method_definition"
        | "method_signature"
        | "abstract_method_signature"
        | "public_field_definition"
        | "interface_declaration"
        | "type_alias_declaration"
        | "enum_declaration"
        | "internal_module"
        | "module" => field("name"),
        "field_definition" => field("property"),
        "variable_declarator" if is_code("value") || is_at_top() => {
            field("name").filter(|name| name.kind() == "identifier")
        }
        "pair" if is_code("value") => field("key"),
        "assignment_expression" if is_code("right") => {
            field("left").map(|left| left.child_by_field_name("property").unwrap_or(left))
        }
        _ => None,
    }
}

/// `Cart` in `(c *Cart)` and in `shop::Cart<T>`.
fn type_name(node: Node<'_>) -> Option<Node<'_>> {
    walk(node, |_| true).find(|part| part.kind() == "type_identifier")
}

fn heading(source: &str) -> String {
    let start = &source[..source.floor_char_boundary(LONGEST_HEADING * 4)];
    let line = start.lines().next().unwrap_or_default();
    headline(
        line.trim_end_matches([' ', '\t', '{', ':']),
        LONGEST_HEADING,
    )
}
