//! Cuts a file into the functions and top-level statements that are compared and broken one by one.

use super::inert::is_inert;
use super::naming;
use super::platform::{is_foreign_go, is_foreign_rust};
use super::source::{Source, ancestors, parent_kind, parts};
use super::tokens::{Class, Token, is_number, is_text, tokens};
use crate::Language;
use crate::language::{is_rust_test_item, walk};
use autobots_core::text::pattern;
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;
use tree_sitter::Node;

/// Top-level statements that bring in or describe names, and hold no behaviour of their own.
static BOOKKEEPING: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r#"(?x)^(?:
          (?:(?:export|pub(?:\(\w+\))?|const|let|var|static)\s+)*
            (?: (?:__\w+__|_|(?i:(?:\w+_)?version(?:_info)?|_*log|_*logger))\s*(?:[:=]|\+=|\s[\w.]+\s*=)
              | [^=(]+=\s*(?:await\ import|require|createRequire)\([^()]*\)[\w.]*(?:\(['"][^()]*\))?;?$ )
        | \w+\s*(?::\s*[\w.]*TypeAlias\s*=|=\s*(?:\w+\.)?(?:TypeVar|ParamSpec|NewType|TypedDict|Union|Optional|Literal|Callable|Dict|List|Tuple|dict|list|tuple)(?:\[|\(["']))
        | if\s+(?:\w+\.)?TYPE_CHECKING
        | try:\s+(?:import|from)\s
        | Object\.defineProperty\(exports,\s*["']__esModule
        )"#
    )
});
static EXPORT: LazyLock<&Regex> =
    LazyLock::new(|| pattern!(r"^(?:module\.exports|exports\.|export\s+default|export\s*=)"));

/// A function or a top-level statement: the piece of a file that is compared and broken as one.
pub struct Unit<'a> {
    pub source: &'a Source<'a>,
    /// The function itself, or the statement.
    pub node: Node<'a>,
    /// With its decorators.
    pub outer: Node<'a>,
    pub is_function: bool,
    /// What it defines. May be empty.
    pub name: String,
    /// Its class or type, or for a handler the call that it is passed to.
    pub owner: String,
    pub tokens: Vec<Token>,
    /// The names that it binds.
    pub locals: HashSet<&'a str>,
    /// Functions inside it that are units of their own.
    pub inner: Vec<Node<'a>>,
}

impl<'a> Unit<'a> {
    /// Its nodes, without what is inert and what belongs to another unit.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'a>> {
        let own = |node| !self.inner.contains(&node) && !is_inert(self.source, node);
        walk(self.outer, own).filter(move |node| own(*node))
    }

    pub fn body(&self) -> Option<Node<'a>> {
        self.node.child_by_field_name("body")
    }

    /// The tokens of a function's body, or of a whole statement.
    pub fn content(&self) -> impl Iterator<Item = &Token> {
        let body = self.body().filter(|_| self.is_function);
        let from = body.map_or(0, |body| body.start_byte());
        let tokens = self.tokens.iter();
        tokens.filter(move |token| token.range.start >= from && token.class != Class::Structure)
    }

    pub fn binds(&self, token: &Token) -> bool {
        token.class == Class::Name && self.locals.contains(token.text.as_str())
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.content().any(|t| t.is_name() && t.text == name)
    }
}

/// `modules` are the names of changed modules: moving a function to one adds it to the calls.
pub fn units<'a>(source: &'a Source<'a>, modules: &HashSet<&str>) -> Vec<Unit<'a>> {
    let hidden = |node| is_hidden(source, node);
    if hidden(source.root()) {
        return Vec::new();
    }
    let functions: Vec<Node<'a>> = walk(source.root(), |node| !hidden(node))
        .filter(|node| is_function(*node) && !hidden(*node) && stands_alone(source, *node))
        .collect();
    let unit = |node: Node<'a>, is_function: bool| {
        let decorated = |parent: &Node<'_>| parent.kind() == "decorated_definition";
        let outer = node.parent().filter(decorated).unwrap_or(node);
        let from = |byte| functions.partition_point(|f| f.start_byte() < byte);
        let mut inner = functions[from(outer.start_byte())..from(outer.end_byte())].to_vec();
        inner.retain(|f| !is_function || *f != node);
        let own_name = node.child_by_field_name("name").filter(|_| is_function);
        let locals = naming::bound(source, outer);
        let qualifies = |node: Node<'_>| naming::is_qualifier(source, node, modules, &locals);
        let skip = |node| Some(node) == own_name || inner.contains(&node) || qualifies(node);
        let mut tokens = tokens(source, outer, skip);
        naming::unqualify(source, &mut tokens);
        let (name, owner) = naming::identify(source, node, is_function);
        Unit {
            source,
            node,
            outer,
            is_function,
            name,
            owner,
            tokens,
            locals,
            inner,
        }
    };
    let statements = statements(source).into_iter().map(|node| unit(node, false));
    let functions = functions.iter().map(|node| unit(*node, true));
    functions
        .chain(statements.filter(holds_behaviour))
        .collect()
}

fn is_hidden(source: &Source<'_>, node: Node<'_>) -> bool {
    match (source.language, node.kind()) {
        (Language::Go, "source_file") => is_foreign_go(source),
        (Language::Rust, "attribute_item") => false,
        (Language::Rust, kind)
            if kind.ends_with("_item")
                || matches!(
                    kind,
                    "source_file"
                        | "macro_definition"
                        | "macro_invocation"
                        | "expression_statement"
                ) =>
        {
            is_rust_test_item(node, source.text) || is_foreign_rust(source, node)
        }
        _ => false,
    }
}

/// Whether a `return` inside it ends it.
pub fn is_function(node: Node<'_>) -> bool {
    matches!(
        node.kind(),
        "function_definition"
            | "lambda"
            | "function_declaration"
            | "generator_function_declaration"
            | "function_expression"
            | "generator_function"
            | "arrow_function"
            | "method_definition"
            | "function_item"
            | "closure_expression"
            | "method_declaration"
            | "func_literal"
    ) && node.child_by_field_name("body").is_some()
}

fn stands_alone(source: &Source<'_>, function: Node<'_>) -> bool {
    let mut around = ancestors(function);
    if around.any(|node| is_function(node) && !is_wrapper(source, node)) {
        // The methods of a class or an object that a factory hands out.
        let mut holders = ancestors(function).map(|node| node.kind());
        let holder = holders.find(|kind| *kind != "pair");
        let used = holders.next();
        return holder == Some("class_body")
            || (holder == Some("object")
                && matches!(used, Some("return_statement" | "parenthesized_expression")));
    }
    match function.kind() {
        "closure_expression" => false,
        "lambda" => matches!(parent_kind(function), "assignment" | "pair"),
        _ => {
            let callee = passed_to(function).map_or("", |call| source.field(call, "function"));
            let builds_a_value = matches!(
                callee.rsplit('.').next(),
                Some(
                    "map" | "flatMap" | "filter" | "reduce" | "sort" | "find" | "from" | "forEach"
                )
            );
            !builds_a_value && !is_wrapper(source, function)
        }
    }
}

/// The call that has `function` as an argument.
pub fn passed_to(function: Node<'_>) -> Option<Node<'_>> {
    let list = function.parent()?;
    matches!(list.kind(), "arguments" | "argument_list").then(|| list.parent())?
}

/// A function that only gives a module its scope: called on the spot, or handed to a loader.
fn is_wrapper(source: &Source<'_>, function: Node<'_>) -> bool {
    if !source.is_script() {
        return false;
    }
    let mut around = ancestors(function).map(|node| node.kind());
    let used =
        around.find(|kind| !matches!(*kind, "parenthesized_expression" | "member_expression"));
    let loaded = passed_to(function).is_some_and(|call| {
        let callee = source.field(call, "function");
        callee == "define" || callee.starts_with('(') || callee.starts_with("function")
    });
    (loaded || used == Some("call_expression"))
        && function
            .child_by_field_name("body")
            .is_some_and(|body| body.kind() == "statement_block")
}

fn statements<'a>(source: &'a Source<'a>) -> Vec<Node<'a>> {
    let mut found = Vec::new();
    let mut pending = parts(source.root());
    while let Some(node) = pending.pop() {
        if is_inert(source, node) || is_hidden(source, node) || is_function(node) {
            continue;
        }
        let declared = ["definition", "declaration"]
            .iter()
            .find_map(|field| node.child_by_field_name(field))
            .unwrap_or(node);
        match declared.kind() {
            "class_definition"
            | "class_declaration"
            | "abstract_class_declaration"
            | "impl_item"
            | "trait_item"
            | "mod_item" => {
                pending.extend(
                    declared
                        .child_by_field_name("body")
                        .into_iter()
                        .flat_map(parts),
                );
            }
            "lexical_declaration" | "variable_declaration" | "expression_statement"
                if source.is_script() =>
            {
                let wrappers = walk(node, |node| !is_function(node))
                    .filter(|node| is_function(*node) && is_wrapper(source, *node));
                // Of a loader and the module that it loads, the module comes last.
                match wrappers.last().and_then(|f| f.child_by_field_name("body")) {
                    Some(body) => pending.extend(parts(body)),
                    None => found.push(node),
                }
            }
            "const_item"
            | "static_item"
            | "macro_definition"
            | "macro_invocation"
            | "const_declaration"
            | "var_declaration"
            | "field_definition"
            | "public_field_definition"
            | "class_static_block" => found.push(node),
            "enum_declaration" if source.of(node).contains('=') => found.push(node),
            "type_alias_statement" => {}
            kind if kind.ends_with("_statement") => found.push(node),
            _ => {}
        }
    }
    found.sort_by_key(Node::start_byte);
    found
}

fn holds_behaviour(unit: &Unit<'_>) -> bool {
    let text = unit.source.of(unit.node);
    let calls = || {
        unit.nodes()
            .any(|n| matches!(n.kind(), "call" | "call_expression" | "new_expression"))
    };
    let has_value = || calls() || unit.nodes().any(|node| is_text(node) || is_number(node));
    if BOOKKEEPING.is_match(text) {
        return false;
    }
    if EXPORT.is_match(text) || unit.node.kind() == "return_statement" {
        return has_value() && !text.contains("require(");
    }
    if unit.node.kind() == "export_statement" && unit.name.is_empty() {
        return false;
    }
    if unit.name.is_empty() {
        return true;
    }
    // A declaration: more than a bare name, a name for a function, or a `Field` that only describes it.
    let assigns = unit.tokens.iter().position(|t| t.class == Class::Operator);
    let value = assigns.map_or(&[][..], |at| &unit.tokens[at + 1..]);
    !value.is_empty()
        && !value
            .iter()
            .all(|t| matches!(&*t.text, "Field" | "(" | ")" | "⟨" | "⟩"))
}
