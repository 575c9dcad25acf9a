//! Reduces code to the tokens that can matter when it runs, whatever its formatting.

use super::idioms::{counted_loop, guarded_access, held_for_return, names_a_default};
use super::inert::{annotation, call_with_logged_error, cast_value, is_inert};
use super::source::{Source, parts};
use super::sql::is_sql;
use super::wording::wording;
use crate::markup::amounts;
use crate::source::spaced;
use std::ops::Range;
use tree_sitter::Node;

/// What sort of thing a [`Token`] is, in terms that hold for every language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    Name,
    /// A name after a dot, or a key.
    Member,
    /// The name of a keyword argument.
    Label,
    Number,
    Text,
    /// True, false and the null value.
    Constant,
    Operator,
    Keyword,
    /// Brackets, and grouping that the tree implies.
    Structure,
}

/// One word, value or sign of the code, and its place in the file.
#[derive(Debug, Clone)]
pub struct Token {
    pub class: Class,
    pub text: String,
    pub range: Range<usize>,
    pub row: usize,
}

impl Token {
    pub fn key(&self) -> (Class, &str) {
        (self.class, &self.text)
    }

    pub fn is_name(&self) -> bool {
        matches!(self.class, Class::Name | Class::Member | Class::Label)
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.class, Class::Number | Class::Text | Class::Constant)
    }
}

/// The tokens under `root`, without the nodes that `skip` picks.
pub fn tokens<'a>(
    source: &Source<'_>,
    root: Node<'a>,
    skip: impl Fn(Node<'a>) -> bool,
) -> Vec<Token> {
    enum Step<'a> {
        Visit(Node<'a>, &'a str),
        Close(Node<'a>),
    }
    let mut found = Vec::new();
    let mut emit = |class, text: &str, node: Node<'_>| {
        found.push(Token {
            class,
            text: text.to_owned(),
            range: node.byte_range(),
            row: node.start_position().row,
        });
    };
    let mut guarded_dots = Vec::new();
    let mut held: Option<(Node<'a>, Node<'a>)> = None;
    let mut stack = vec![Step::Visit(root, "")];
    while let Some(step) = stack.pop() {
        let (node, parent) = match step {
            Step::Visit(node, parent) => (node, parent),
            Step::Close(node) => {
                emit(Class::Structure, "⟩", node);
                continue;
            }
        };
        if skip(node) || is_inert(source, node) || names_a_default(source, node) {
            continue;
        }
        if let Some(value) =
            cast_value(source, node).or_else(|| call_with_logged_error(source, node))
        {
            stack.push(Step::Visit(value, parent));
        } else if let Some(found) = held_for_return(source, node) {
            held = Some(found);
        } else if let Some((_, value)) = held.take_if(|(name, _)| *name == node) {
            stack.push(Step::Visit(value, parent));
        } else if let Some((access, dot)) = guarded_access(source, node) {
            guarded_dots.push(dot);
            stack.push(Step::Visit(access, parent));
        } else if let Some([item, list]) = counted_loop(source, node) {
            emit(Class::Keyword, "for", node.child(0).unwrap_or(node));
            emit(Class::Structure, "(", item);
            emit(Class::Name, source.of(item), item);
            emit(Class::Keyword, "of", item);
            emit(Class::Name, source.of(list), list);
            emit(Class::Structure, ")", list);
            let body = node.child_by_field_name("body");
            stack.extend(body.map(|body| Step::Visit(body, node.kind())));
        } else if source.of(node) == "?." || guarded_dots.contains(&node.start_byte()) {
            emit(Class::Operator, "?.", node);
        } else if let Some((class, text)) = literal(source, node) {
            // Words around a value may come and go.
            if !text.is_empty() || is_text(node) {
                emit(class, &text, node);
            }
        } else if node.child_count() == 0 {
            if let Some(class) = class_of(source.of(node), node, parent) {
                emit(class, source.of(node), node);
            }
        } else {
            if is_group(source, node) {
                emit(Class::Structure, "⟨", node);
                stack.push(Step::Close(node));
            }
            let from = stack.len();
            let annotation = annotation(source, node);
            let mut cursor = node.walk();
            let children = node
                .children(&mut cursor)
                .filter(|c| Some(*c) != annotation);
            stack.extend(children.map(|child| Step::Visit(child, node.kind())));
            stack[from..].reverse();
        }
    }
    found
}

fn literal(source: &Source<'_>, node: Node<'_>) -> Option<(Class, String)> {
    let text = source.of(node);
    let unescaped = |text: &str| text.replace("\\'", "'").replace("\\\"", "\"");
    if !node.is_named() {
        return None;
    }
    Some(match node.kind() {
        _ if is_number(node) => {
            let digits = text.replace('_', "").to_lowercase();
            let value = digits.parse::<f64>().ok().filter(|_| digits.contains('.'));
            (Class::Number, value.map_or(digits, |v| format!("{v:?}")))
        }
        "true" | "false" | "none" | "null" | "nil" | "undefined" | "boolean_literal" => {
            (Class::Constant, text.to_owned())
        }
        "string_content" | "string_fragment"
            if node
                .parent()
                .is_some_and(|string| wording(source, string).is_some()) =>
        {
            (
                Class::Text,
                amounts(text).map(|found| found.as_str()).collect(),
            )
        }
        "string_content" | "string_fragment" | "regex" | "format_specifier" => {
            (Class::Text, unescaped(text))
        }
        "jsx_text" => (
            Class::Text,
            amounts(text).map(|found| found.as_str()).collect(),
        ),
        _ if is_text(node) => {
            let filled =
                |part: &Node<'_>| matches!(part.kind(), "interpolation" | "template_substitution");
            if parts(node).iter().any(filled) {
                return None;
            }
            let open = text.find(['"', '\'', '`'])?;
            let body = text[open..].trim_end_matches('#');
            let triple = body.len() >= 6 && (body.starts_with("\"\"\"") || body.starts_with("'''"));
            let quote = if triple { 3 } else { 1 };
            let inside = body.get(quote..body.len().checked_sub(quote)?)?;
            let text = match wording(source, node) {
                Some(rest) => rest,
                None if is_sql(inside) => spaced(inside),
                None => unescaped(inside),
            };
            (Class::Text, text)
        }
        _ => return None,
    })
}

/// Whether an element with this tag is one that a person operates.
pub fn is_control(tag: &str) -> bool {
    matches!(tag, "button" | "form" | "input" | "select" | "textarea")
}

pub fn is_number(node: Node<'_>) -> bool {
    node.is_named()
        && matches!(
            node.kind(),
            "integer" | "float" | "number" | "integer_literal" | "float_literal" | "int_literal"
        )
}

pub fn is_text(node: Node<'_>) -> bool {
    node.is_named()
        && matches!(
            node.kind(),
            "string"
                | "template_string"
                | "string_literal"
                | "raw_string_literal"
                | "interpreted_string_literal"
                | "char_literal"
                | "rune_literal"
        )
}

/// Where the tree's shape is written down, so that brackets that do not alter it can be dropped.
fn is_group(source: &Source<'_>, node: Node<'_>) -> bool {
    match node.kind() {
        "block" | "statement_block" => {
            let statements = parts(node).into_iter();
            statements
                .filter(|part| !is_inert(source, *part) && held_for_return(source, *part).is_none())
                .count()
                > 1
        }
        "expression_list"
        | "pattern_list"
        | "tuple"
        | "tuple_pattern"
        | "binary_operator"
        | "boolean_operator"
        | "comparison_operator"
        | "not_operator"
        | "unary_operator"
        | "conditional_expression"
        | "binary_expression"
        | "unary_expression"
        | "ternary_expression"
        | "await"
        | "await_expression"
        | "if_statement"
        | "if_expression"
        | "for_statement"
        | "try_statement" => true,
        _ => false,
    }
}

fn class_of(text: &str, node: Node<'_>, parent: &str) -> Option<Class> {
    let follows = |sign| node.prev_sibling().is_some_and(|n| n.kind() == sign);
    Some(match (node.kind(), parent) {
        _ if text.trim().is_empty() => return None,
        // Of an element, only a component or a control is more than layout.
        (_, "jsx_opening_element" | "jsx_self_closing_element")
            if !text.starts_with(char::is_uppercase) && !is_control(text) =>
        {
            return None;
        }
        ("=", "jsx_attribute") => return None,
        ("string_start" | "string_end" | "`" | "," | ";" | ":" | "->", _)
        | ("const" | "let" | "var" | "export" | "readonly", _)
        | (_, "as_expression" | "satisfies_expression" | "non_null_expression")
        | ("?", "optional_parameter")
            if !node.is_named() || node.kind().starts_with("string_") =>
        {
            return None;
        }
        ("{" | "}", "block" | "statement_block")
        | (
            "(" | ")",
            "parenthesized_expression" | "formal_parameters" | "tuple" | "tuple_pattern",
        ) => return None,
        ("(" | ")" | "[" | "]" | "{" | "}" | "${" | "." | "::" | "=>", _) => Class::Structure,
        ("escape_sequence", _) => Class::Text,
        ("identifier", "attribute") if follows(".") => Class::Member,
        ("identifier", "keyword_argument") if !follows("=") => Class::Label,
        ("=", "keyword_argument") => return None,
        ("property_identifier" | "private_property_identifier" | "field_identifier", _) => {
            Class::Member
        }
        ("and" | "or" | "not" | "in" | "is", _) if !parent.starts_with("for") => Class::Operator,
        _ if node.is_named() => Class::Name,
        _ if text.starts_with(char::is_alphabetic) => Class::Keyword,
        _ => Class::Operator,
    })
}
