//! Recognises what cannot change a result: comments, docstrings, annotations, imports, and what is [`Quiet`].

use super::idioms::fetches_the_item;
use super::quiet::Quiet;
use super::source::{Source, parent_kind, parts};
use crate::Language;
use autobots_core::text::pattern;
use regex::Regex;
use std::sync::LazyLock;
use tree_sitter::Node;

static LOGGING: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(
        r"(?x)^(?:
          (?:[\w.]*[._])? (?i:log|logger|logging|slog|logrus|klog|glog|zap|getLogger) (?:\([^()]*\))?
            (?:\.With\w*\([^()]*\))* \??\.
            (?i:(?:debug|info|warn|warning|error|exception|critical|trace|verbose|log|print)(?:f|ln|w|context)?
              |basicConfig|setLevel|addHandler|SetFlags|SetPrefix) \(
        | console\.(?:error|warn|debug|trace|time|timeEnd)\(
        | (?:debug|debuglog|traceback\.print_exc|(?:sys|process)\.stderr\.(?:write|flush))\(
        | print\((?s:.*)file\s*=\s*(?:sys\.)?stderr
        | fmt\.Fprint\w*\(\s*os\.Stderr
        | (?:(?:log|tracing)::)?(?:trace|debug|info|warn|error|eprint|eprintln|dbg|debug_assert\w*)!
        )"
    )
});

pub fn is_inert(source: &Source<'_>, node: Node<'_>) -> bool {
    if !node.is_named() {
        return false;
    }
    match node.kind() {
        _ if Quiet::of_node(source, node).is_some() => true,
        "jsx_closing_element" => true,
        "lexical_declaration" => fetches_the_item(source, node),
        // It is there for the type checker.
        "assert_statement" => source.of(node).starts_with("assert isinstance("),
        "if_statement" | "if_expression" => only_guards_logging(source, node),
        "expression_statement" => match parts(node)[..] {
            [only] if only.kind() == "if_expression" => only_guards_logging(source, only),
            [only] => is_remark(only) || is_logging(source, only),
            _ => false,
        },
        // Vue sends an event whether or not it is declared.
        "arguments" => node
            .parent()
            .is_some_and(|call| source.field(call, "function") == "defineEmits"),
        "call_expression" => parent_kind(node) == "arrow_function" && is_logging(source, node),
        "macro_invocation" => parent_kind(node) == "block" && is_logging(source, node),
        "comment"
        | "line_comment"
        | "block_comment"
        | "hash_bang_line"
        | "shebang"
        | "line_continuation"
        | "pass_statement"
        | "empty_statement"
        | "debugger_statement"
        | "import_statement"
        | "import_from_statement"
        | "future_import_statement"
        | "import_declaration"
        | "use_declaration"
        | "attribute_item"
        | "inner_attribute_item"
        | "type"
        | "type_annotation"
        | "type_predicate_annotation"
        | "asserts_annotation"
        | "type_parameters"
        | "type_parameter_list"
        | "type_alias_declaration"
        | "interface_declaration"
        | "where_clause"
        | "lifetime"
        | "visibility_modifier"
        | "accessibility_modifier"
        | "override_modifier"
        | "mutable_specifier" => true,
        "type_arguments" => source.is_typescript(),
        _ => false,
    }
}

/// The child of `node` that only states a type, in grammars that have no node for annotations.
pub fn annotation<'a>(source: &Source<'_>, node: Node<'a>) -> Option<Node<'a>> {
    match node.kind() {
        "as_expression" | "satisfies_expression" => parts(node).get(1).copied(),
        "function_item" => node.child_by_field_name("return_type"),
        "function_declaration" | "method_declaration" => node.child_by_field_name("result"),
        "parameter"
        | "let_declaration"
        | "const_item"
        | "static_item"
        | "parameter_declaration"
            if matches!(source.language, Language::Rust | Language::Go) =>
        {
            node.child_by_field_name("type")
        }
        _ => None,
    }
}

/// The value in Python's `cast(Type, value)`, or in `bool(a > b)`.
pub fn cast_value<'a>(source: &Source<'_>, node: Node<'a>) -> Option<Node<'a>> {
    if node.kind() == "call" && source.field(node, "function") == "bool" {
        let argument = parts(node.child_by_field_name("arguments")?).pop();
        return argument.filter(|it| it.kind() == "comparison_operator");
    }
    let is_cast = node.kind() == "call"
        && matches!(
            source.field(node, "function"),
            "cast" | "typing.cast" | "t.cast" | "_t.cast"
        );
    is_cast.then(|| {
        parts(node.child_by_field_name("arguments")?)
            .get(1)
            .copied()
    })?
}

/// The call in Go's `if err := call(); err != nil { log(err) }`.
pub fn call_with_logged_error<'a>(source: &Source<'_>, node: Node<'a>) -> Option<Node<'a>> {
    let attempt = node.child_by_field_name("initializer")?;
    let only_logs = node.kind() == "if_statement"
        && source.field(attempt, "left") == "err"
        && source.field(node, "condition") == "err != nil"
        && only_logs(source, node);
    parts(attempt.child_by_field_name("right").filter(|_| only_logs)?).pop()
}

/// A docstring, a directive or `...`, when it is a whole statement.
pub fn is_remark(expression: Node<'_>) -> bool {
    matches!(
        expression.kind(),
        "string" | "concatenated_string" | "ellipsis"
    )
}

pub fn is_logging(source: &Source<'_>, node: Node<'_>) -> bool {
    matches!(node.kind(), "call" | "call_expression" | "macro_invocation")
        && (LOGGING.is_match(source.of(node))
            // In a command, this is the result. In a server, a page or a logger, it is a log.
            || pattern!(r"^console\.(?:log|info)\(").is_match(source.of(node))
                && (pattern!(r"\breq(?:uest)?\b|\.listen\(|</|\bdocument\.").is_match(source.text)
                    || pattern!(r"(?:^|/)log(?:ger|ging)?\.\w+$").is_match(source.path)))
}

/// `if verbose: log(...)`, where asking the question does nothing either.
fn only_guards_logging(source: &Source<'_>, node: Node<'_>) -> bool {
    let condition = source.field(node, "condition").trim_start_matches('(');
    node.child_by_field_name("initializer").is_none()
        && (!condition.contains('(') || condition.to_lowercase().contains("enabled"))
        && only_logs(source, node)
}

/// Whether an `if` has one branch, which does nothing but log.
fn only_logs(source: &Source<'_>, node: Node<'_>) -> bool {
    let Some(body) = node.child_by_field_name("consequence") else {
        return false;
    };
    let statements = match body.kind() {
        "expression_statement" => vec![body],
        _ => match parts(body)[..] {
            [list] if list.kind() == "statement_list" => parts(list),
            _ => parts(body),
        },
    };
    let logs = |statement: &Node<'_>| match statement.kind() {
        "expression_statement" => parts(*statement).iter().all(|e| is_logging(source, *e)),
        _ => is_logging(source, *statement),
    };
    node.child_by_field_name("alternative").is_none()
        && !statements.is_empty()
        && statements.iter().all(logs)
}

/// Whether `node` raises or builds an error.
pub fn is_error(source: &Source<'_>, node: Node<'_>) -> bool {
    match node.kind() {
        "raise_statement" | "throw_statement" => true,
        "macro_invocation" => matches!(source.field(node, "macro"), "panic" | "bail" | "anyhow"),
        "call_expression" => matches!(
            source.field(node, "function"),
            "Err" | "panic" | "errors.New" | "fmt.Errorf" | "Promise.reject"
        ),
        _ => false,
    }
}
