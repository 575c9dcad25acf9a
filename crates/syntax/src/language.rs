//! The languages that have a grammar.

use std::ops::Range;

use tree_sitter::{Node, Parser, Point, Tree};

/// The deepest syntax tree that is read. Finding a node's parent takes a step for each level, so deeper
/// code could take hours.
pub const DEEPEST: usize = 500;

/// A language whose tree-sitter grammar is built in. Code in any other is read as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Rust,
    Go,
}

impl Language {
    /// A file's language by its ending, or for a file with none, by its `#!` line.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let interpreter = text
            .lines()
            .next()
            .filter(|line| line.starts_with("#!"))
            .unwrap_or_default();
        match name.rsplit_once('.').map(|(_, ending)| ending) {
            Some("py") => Some(Self::Python),
            Some("js" | "mjs" | "cjs" | "jsx") => Some(Self::JavaScript),
            Some("ts" | "mts" | "cts") => Some(Self::TypeScript),
            Some("tsx") => Some(Self::Tsx),
            Some("rs") => Some(Self::Rust),
            Some("go") => Some(Self::Go),
            None if interpreter.contains("python") => Some(Self::Python),
            None if interpreter.contains("node") => Some(Self::JavaScript),
            _ => None,
        }
    }

    /// `None` if its tree is deeper than [`DEEPEST`].
    pub fn parse(self, text: &str) -> Option<Tree> {
        self.parse_within(text, &[])
    }

    /// Reads only `parts` of the text, or with none, all of it.
    pub(crate) fn parse_within(self, text: &str, parts: &[Range<usize>]) -> Option<Tree> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).ok()?;
        let point = |at: usize| {
            let line = text[..at].rsplit('\n').next().unwrap_or_default();
            Point::new(text[..at].matches('\n').count(), line.len())
        };
        let ranges = parts.iter().map(|part| tree_sitter::Range {
            start_byte: part.start,
            end_byte: part.end,
            start_point: point(part.start),
            end_point: point(part.end),
        });
        parser.set_included_ranges(&Vec::from_iter(ranges)).ok()?;
        parser.parse(text, None).filter(|tree| !is_too_deep(tree))
    }
}

fn is_too_deep(tree: &Tree) -> bool {
    let mut left = vec![(tree.root_node(), 0)];
    while let Some((node, depth)) = left.pop() {
        if depth > DEEPEST {
            return true;
        }
        if depth + node.descendant_count() > DEEPEST {
            left.extend(
                node.children(&mut node.walk())
                    .map(|child| (child, depth + 1)),
            );
        }
    }
    false
}

/// `root` and every node under it, in source order, except the insides of those that `enter` refuses.
///
/// It does not recurse, because a model chooses how deep the code nests.
pub fn walk<'a>(
    root: Node<'a>,
    enter: impl Fn(Node<'a>) -> bool,
) -> impl Iterator<Item = Node<'a>> {
    let mut stack = vec![root];
    std::iter::from_fn(move || {
        let node = stack.pop()?;
        if node == root || enter(node) {
            let from = stack.len();
            stack.extend(node.children(&mut node.walk()));
            stack[from..].reverse();
        }
        Some(node)
    })
}

/// Whether this Rust item is only compiled for tests: `#[cfg(test)]`, `#[test]`, `#[tokio::test]` and the like.
pub fn is_rust_test_item(item: Node<'_>, text: &str) -> bool {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling);
    let mut attributes = before
        .take_while(|node| node.kind() == "attribute_item" || node.kind().ends_with("comment"));
    let is_container = matches!(item.kind(), "mod_item" | "use_declaration");
    item.kind() != "attribute_item"
        && attributes.any(|node| {
            let words: String = text[node.byte_range()].split_whitespace().collect();
            let Some(inside) = words.strip_prefix("#[") else {
                return false;
            };
            let path = inside.split(['(', ']']).next().unwrap_or_default();
            inside.starts_with("cfg(test)")
                || inside.starts_with("cfg(all(test,")
                || (!is_container
                    && ["test", "rstest", "test_case"]
                        .contains(&path.rsplit("::").next().unwrap_or(path)))
        })
}
