//! Breaks the functions of a shell script while they can still be called.
//!
//! Taking a function's lines away is noticed by a test that only calls it.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::WrongResult;
use super::mutant::{Edit, Mutant};
use crate::language::walk;
use crate::tampering::commands::is_shell;

/// A function of a shell script, and where a mutant can be put into it.
pub struct Function {
    name: String,
    pub rows: Range<usize>,
    /// Just inside the bracket that opens its body.
    entry: usize,
}

/// The script's functions that do more than log. A file that the grammar cannot read has none.
pub fn functions(path: &str, text: &str) -> Vec<Function> {
    let mut parser = Parser::new();
    let grammar = tree_sitter_bash::LANGUAGE.into();
    let is_ready = is_shell(path, text) && parser.set_language(&grammar).is_ok();
    let tree = is_ready.then(|| parser.parse(text, None)).flatten();
    tree.iter()
        .filter(|tree| !tree.root_node().has_error())
        .flat_map(|tree| walk(tree.root_node(), |_| true))
        .filter(|node| node.kind() == "function_definition")
        .filter_map(|node| function(node, text))
        .collect()
}

fn function(node: Node<'_>, text: &str) -> Option<Function> {
    let name = node.child_by_field_name("name")?;
    let body = node.child_by_field_name("body")?;
    let opening = body.child(0)?;
    let does_something = |statement: Node<'_>| {
        let words = &text[statement.byte_range()];
        let only_logs = statement.kind() == "redirected_statement"
            && (words.starts_with("echo ") || words.starts_with("printf "))
            && words.ends_with(">&2")
            && statement
                .child(0)
                .is_some_and(|first| first.kind() == "command");
        statement.kind() != "comment" && !only_logs && !matches!(words, ":" | "true")
    };
    let has_effect = body.named_children(&mut body.walk()).any(does_something);
    (has_effect && matches!(opening.kind(), "{" | "(")).then(|| Function {
        name: text[name.byte_range()].to_owned(),
        rows: node.start_position().row..node.end_position().row + 1,
        entry: opening.end_byte(),
    })
}

impl Function {
    pub fn breaks(&self, path: &str) -> [WrongResult; 2] {
        let ways = [
            ("do nothing", ""),
            ("print a wrong answer", "echo 987654; "),
        ];
        ways.map(|(how, first)| WrongResult {
            mild: Mutant::new(
                path,
                format!("made {}() {how}", self.name),
                vec![self.leaving_if("true", first)],
            ),
            extreme: None,
            is_mirror: false,
        })
    }

    pub fn control(&self) -> Edit {
        self.leaving_if("false", "")
    }

    fn leaving_if(&self, condition: &str, first: &str) -> Edit {
        let text = format!(" if {condition}; then {first}return 0; fi; ");
        Edit::insert(self.entry, text)
    }
}
