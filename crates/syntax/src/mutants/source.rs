//! The two sides of a changed file, and the small questions that mutants ask of their nodes.

use super::hunks;
use crate::language::walk;
use crate::markup::is_markup;
use crate::source::spaced;
use crate::{FileChange, Language};
use tree_sitter::Node;

pub use crate::source::{Source, ancestors, line};
pub(crate) use crate::tampering::file_name;

impl<'a> Source<'a> {
    /// `None` if there is no grammar, or if it cannot read the lines that changed.
    pub fn both_sides(file: &'a FileChange) -> Option<(Option<Self>, Option<Self>)> {
        if is_markup(&file.path) {
            let scripts = |text: &'a Option<String>| Self::of_product(&file.path, text.as_deref()?);
            return Some((scripts(&file.old), scripts(&file.new)));
        }
        let language = Language::of(&file.path, file.new.as_ref().or(file.old.as_ref())?)?;
        let parse =
            |text: &'a Option<String>| Self::parse_as(language, &file.path, text.as_deref()?);
        let old = parse(&file.old);
        let new = parse(&file.new);
        let before = file.old.as_deref().unwrap_or_default();
        let unreadable = (old.is_some(), new.is_some()) != (file.old.is_some(), file.new.is_some())
            || new.as_ref().is_some_and(|new| new.stumbles_since(before));
        (!unreadable).then_some((old, new))
    }

    /// Grammars lag behind their languages, so an error in lines that did not change is borne.
    fn stumbles_since(&self, before: &str) -> bool {
        if !self.root().has_error() {
            return false;
        }
        let changed = hunks::differences(before, self.text);
        walk(self.root(), |node| node.has_error())
            .filter(|node| node.is_error() || node.is_missing())
            .any(|node| {
                let first = node.start_position().row;
                let last = node.end_position().row;
                changed
                    .iter()
                    .any(|(_, new)| new.start <= last && first < new.end)
            })
    }

    /// The blanks before `node`, if it is the first thing on its line.
    pub fn indent(&self, node: Node<'_>) -> Option<&'a str> {
        let lead = self.text[..node.start_byte()].rsplit('\n').next()?;
        lead.trim().is_empty().then_some(lead)
    }

    pub fn is_typescript(&self) -> bool {
        matches!(self.language, Language::TypeScript | Language::Tsx)
    }

    pub fn is_script(&self) -> bool {
        self.is_typescript() || self.language == Language::JavaScript
    }
}

/// The named children without comments. Go's statement lists are opened.
pub fn parts(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.kind().ends_with("comment") && child.kind() != "line_continuation")
        .flat_map(|child| match child.kind() {
            "statement_list" => parts(child),
            _ => vec![child],
        })
        .collect()
}

pub fn parent_kind(node: Node<'_>) -> &str {
    node.parent().map_or("", |parent| parent.kind())
}

pub fn has_child(node: Node<'_>, kind: &str) -> bool {
    node.children(&mut node.walk())
        .any(|child| child.kind() == kind)
}

/// Code as it is quoted to a person: one short line.
pub fn quoted(code: &str) -> String {
    let code = spaced(code);
    match code.char_indices().nth(50) {
        Some((end, _)) => format!("`{}...`", &code[..end]),
        None => format!("`{code}`"),
    }
}
