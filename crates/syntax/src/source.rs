//! A parsed file, and the questions that every reader asks of its nodes.

use tree_sitter::{Node, Tree};

use super::{Language, markup};
use autobots_core::text::pattern;

/// A file's text together with its syntax tree.
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub language: Language,
    tree: Tree,
}

impl<'a> Source<'a> {
    pub fn parse(path: &'a str, text: &'a str) -> Option<Self> {
        Self::parse_as(Language::of(path, text)?, path, text)
    }

    /// As `parse`, and for a page or a component, its scripts.
    pub fn of_product(path: &'a str, text: &'a str) -> Option<Self> {
        if !markup::is_markup(path) {
            return Self::parse(path, text);
        }
        let scripts = Some(markup::scripts(path, text)).filter(|scripts| !scripts.is_empty())?;
        let is_typed =
            path.ends_with(".astro") || pattern!(r#"<script[^>]*lang=["']ts"#).is_match(text);
        let language = if is_typed {
            Language::TypeScript
        } else {
            Language::JavaScript
        };
        let tree = language.parse_within(text, &scripts)?;
        Some(Self {
            path,
            text,
            language,
            tree,
        })
    }

    pub fn parse_as(language: Language, path: &'a str, text: &'a str) -> Option<Self> {
        Some(Self {
            path,
            text,
            language,
            tree: language.parse(text)?,
        })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a field, or nothing.
    pub fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name)
            .map_or("", |child| self.of(child))
    }
}

pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

pub fn line(node: Node<'_>) -> usize {
    node.start_position().row + 1
}

/// The text on one line, with one space between its words.
pub fn spaced(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}
