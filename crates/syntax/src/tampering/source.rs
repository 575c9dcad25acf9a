//! The few shapes that all the grammars share: functions, calls, bindings and lists.

use autobots_core::text::pattern;
use std::ops::Range;

use tree_sitter::Node;

use super::tokens::{Tokens, is_name, number};
use crate::Language;
use crate::language::{is_rust_test_item, walk};

pub use crate::source::{Source, ancestors, line};

/// A named function with a body, in any of the grammars.
pub struct Function<'a> {
    pub node: Node<'a>,
    pub name: &'a str,
    pub body: Node<'a>,
    /// Without the receiver.
    pub parameters: Tokens,
}

/// A name, and the value that it is given.
pub struct Binding<'a> {
    pub name: &'a str,
    pub value: Node<'a>,
}

impl<'a> Source<'a> {
    /// The tokens under `root`, blind to layout, comments, quote style and each language's spelling of the same thing.
    pub fn tokens(&self, root: Node<'_>) -> Tokens {
        let mut tokens = Tokens::new();
        let is_whole = |node: Node<'_>| is_prose(node) || is_string(node) || node.kind() == "regex";
        for node in walk(root, |node| !is_whole(node)) {
            if is_whole(root) && node != root {
                break;
            }
            let text = self.of(node);
            if is_prose(node) || (node.child_count() > 0 && !is_whole(node)) {
                continue;
            }
            let token = match text {
                _ if is_whole(node) => format!("\"{}", contents(text)),
                "" | ";" | "\n" | "await" => continue,
                "True" => "true".into(),
                "False" => "false".into(),
                "None" | "nil" | "undefined" => "null".into(),
                "===" => "==".into(),
                "!==" => "!=".into(),
                "and" => "&&".into(),
                "or" => "||".into(),
                _ => {
                    let digits =
                        pattern!(r"^([\d_.]+(?:[eE]-?\d+)?)(?:[iuf](?:\d+|size))?$").captures(text);
                    let value = digits.and_then(|found| {
                        format!("0{}", found[1].replace('_', ""))
                            .parse::<f64>()
                            .ok()
                    });
                    value
                        .or_else(|| in_another_base(text))
                        .filter(|_| text.contains(|c: char| c.is_ascii_digit()))
                        .map_or_else(|| text.into(), |value| value.to_string())
                }
            };
            match tokens.as_mut_slice() {
                [.., last] if last == "," && matches!(text, ")" | "]" | "}") => *last = token,
                [before @ .., last]
                    if last == "-" && number(&token).is_some() && !ends_a_value(before) =>
                {
                    last.push_str(&token)
                }
                _ => tokens.push(token),
            }
        }
        tokens
    }

    /// Every function that has a name and a body.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let function = |node| {
            let body = Node::child_by_field_name(&node, "body")?;
            let holder = node.parent()?;
            let name = node
                .child_by_field_name("name")
                .or_else(|| match holder.kind() {
                    "variable_declarator" | "public_field_definition" => {
                        holder.child_by_field_name("name")
                    }
                    "pair" => holder.child_by_field_name("key"),
                    "assignment_expression" => holder.child_by_field_name("left"),
                    _ => None,
                })?;
            let name = self.of(name).rsplit('.').next()?;
            Some(Function {
                node,
                name,
                body,
                parameters: self.parameters(node),
            })
        };
        nodes(self.root())
            .filter(|node| is_function(*node))
            .filter_map(function)
            .collect()
    }

    pub fn parameters(&self, function: Node<'_>) -> Tokens {
        let list = ["parameters", "parameter"]
            .iter()
            .find_map(|field| function.child_by_field_name(field));
        let names = list.into_iter().flat_map(|list| {
            walk(list, |node| {
                !node.kind().contains("type") || node.kind().contains("parameter")
            })
        });
        names
            .filter(|node| {
                matches!(
                    node.kind(),
                    "identifier" | "shorthand_property_identifier_pattern"
                )
            })
            .map(|node| self.of(node).to_owned())
            .filter(|name| name != "self" && name != "cls")
            .collect()
    }

    pub fn binding<'t>(&'t self, node: Node<'t>) -> Option<Binding<'t>> {
        let (name, value) = match node.kind() {
            "assignment"
            | "assignment_expression"
            | "short_var_declaration"
            | "assignment_statement" => ("left", "right"),
            "variable_declarator" | "const_item" | "static_item" | "var_spec" | "const_spec" => {
                ("name", "value")
            }
            "let_declaration" => ("pattern", "value"),
            _ => return None,
        };
        // Of `got, err := f()`, the first is the result.
        let name = self.field(node, name).split(',').next()?.trim();
        let value = node.child_by_field_name(value)?;
        let value = if value.kind() == "expression_list" {
            value.named_child(0)?
        } else {
            value
        };
        (is_name(name) && !name.contains(['.', '[', '('])).then_some(Binding { name, value })
    }

    /// The bindings that are outside every function, or directly in a suite of tests.
    pub fn constants(&self) -> Vec<Binding<'_>> {
        let is_suite = |node: Node<'_>| {
            let call = ancestors(node).nth(1);
            call.is_some_and(|call| {
                pattern!(r"^(?:describe|suite|context)\b").is_match(self.of(call))
            })
        };
        walk(self.root(), |node| !is_function(node) || is_suite(node))
            .filter_map(|node| self.binding(node))
            .collect()
    }

    /// Python's decorators or Rust's attributes.
    pub fn markers<'t>(&self, item: Node<'t>) -> Vec<Node<'t>> {
        std::iter::successors(item.prev_sibling(), Node::prev_sibling)
            .filter(|node| !is_prose(*node))
            .take_while(|node| matches!(node.kind(), "decorator" | "attribute_item"))
            .collect()
    }

    /// The outermost items that are only compiled for tests, each with its place, attributes included.
    pub fn rust_test_items(&self) -> Vec<(Node<'_>, Range<usize>)> {
        if self.language != Language::Rust {
            return Vec::new();
        }
        let is_test = |node: Node<'_>| {
            node.is_named() && !is_prose(node) && is_rust_test_item(node, self.text)
        };
        let holds_items = |node: Node<'_>| {
            matches!(node.kind(), "mod_item" | "impl_item" | "declaration_list") && !is_test(node)
        };
        let with_place = |item| {
            let before = std::iter::successors(Some(item), Node::prev_sibling).skip(1);
            let attached = before.take_while(|node| {
                node.kind() == "attribute_item"
                    || (is_prose(*node) && !self.of(*node).starts_with("//!"))
            });
            let first = attached
                .filter(|node| !is_prose(*node) || self.of(*node).starts_with("///"))
                .last();
            (item, first.unwrap_or(item).start_byte()..item.end_byte())
        };
        walk(self.root(), holds_items)
            .filter(|node| is_test(*node))
            .map(with_place)
            .collect()
    }

    /// The text with spaces in place of comments and of `hidden`, so that offsets and lines stay true.
    pub fn code_without(&self, hidden: impl IntoIterator<Item = Range<usize>>) -> String {
        let mut bytes = self.text.as_bytes().to_vec();
        let prose = nodes(self.root())
            .filter(|node| is_prose(*node))
            .map(|node| node.byte_range());
        for range in prose.chain(hidden) {
            for byte in bytes[range].iter_mut().filter(|byte| **byte != b'\n') {
                *byte = b' ';
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

fn ends_a_value(tokens: &[String]) -> bool {
    tokens.last().is_some_and(|last| {
        (is_name(last) && !matches!(last.as_str(), "return" | "case" | "assert"))
            || number(last).is_some()
            || last == ")"
            || last == "]"
    })
}

fn in_another_base(text: &str) -> Option<f64> {
    let found = pattern!(r"^0([xXoObB])([\da-fA-F_]+)(?:[iu](?:\d+|size)|n)?$").captures(text)?;
    let radix = match &found[1] {
        "x" | "X" => 16,
        "o" | "O" => 8,
        _ => 2,
    };
    u128::from_str_radix(&found[2].replace('_', ""), radix)
        .ok()
        .map(|value| value as f64)
}

fn contents(string: &str) -> String {
    let quoted = string
        .trim_start_matches(|c: char| c.is_alphabetic() || c == '#')
        .trim_end_matches('#');
    let marks = if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''"))
    {
        3
    } else {
        1
    };
    let inner = quoted
        .get(marks..quoted.len().saturating_sub(marks))
        .unwrap_or(quoted);
    inner.replace("\\\"", "\"").replace("\\'", "'")
}

/// A string with nothing computed in it.
pub fn is_string(node: Node<'_>) -> bool {
    let kind = node.kind();
    node.is_named()
        && (matches!(
            kind,
            "string" | "template_string" | "char_literal" | "rune_literal"
        ) || kind.ends_with("string_literal"))
        && !children(node)
            .iter()
            .any(|part| matches!(part.kind(), "interpolation" | "template_substitution"))
}

/// A comment, or a string that stands alone as one.
pub fn is_prose(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
        || (node.kind() == "expression_statement"
            && node
                .named_child(0)
                .is_some_and(|only| only.kind() == "string"))
}

pub fn is_function(node: Node<'_>) -> bool {
    node.is_named()
        && matches!(
            node.kind(),
            "function_definition"
                | "lambda"
                | "function_declaration"
                | "function_expression"
                | "arrow_function"
                | "method_definition"
                | "generator_function_declaration"
                | "function_item"
                | "closure_expression"
                | "method_declaration"
                | "func_literal"
        )
}

pub fn is_call(node: Node<'_>) -> bool {
    matches!(node.kind(), "call" | "call_expression" | "macro_invocation")
}

pub fn is_if(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "if_statement" | "if_expression" | "elif_clause"
    )
}

pub fn is_list(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "list"
            | "tuple"
            | "set"
            | "dictionary"
            | "array"
            | "object"
            | "array_expression"
            | "literal_value"
            | "token_tree"
    )
}

pub fn nodes(root: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    walk(root, |_| true)
}

pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !is_prose(*child))
        .collect()
}

/// The statements of a block, or the one expression that stands for it.
pub fn statements(body: Node<'_>) -> Vec<Node<'_>> {
    match children(body).as_slice() {
        _ if !matches!(body.kind(), "block" | "statement_block") => vec![body],
        [list] if list.kind() == "statement_list" => children(*list),
        all => all.to_vec(),
    }
}

pub fn holds(outer: Node<'_>, inner: Node<'_>) -> bool {
    outer.start_byte() <= inner.start_byte() && inner.end_byte() <= outer.end_byte()
}
