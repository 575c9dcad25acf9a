//! Writes the code of a watched run: it behaves as the change does, and notes each step that it gets to.
//!
//! A language's own coverage tool would need installing, and would not follow a test into a server or a
//! command that it starts. Each note is a line in the marker file: a mark, a tab, and the file of the test
//! that was running, if that can be told.

use std::cmp::Reverse;

use super::MutationTarget;
use super::dialect::{go, literal, script};
use super::inert::is_remark;
use super::mutant::{Edit, edited};
use super::source::{Source, parts};
use super::steps::is_statement;
use crate::language::walk;
use crate::tampering::TestCase;
use crate::{FileChange, Language};
use autobots_core::text::digest;
use tree_sitter::Node;

/// How many times a process notes one mark. After that, it notes only a new test that gets there.
pub const COUNTED: u32 = 100;

/// What every mark in the file at `path` starts with. By itself, it notes that the file was loaded.
pub fn mark_of_file(path: &str) -> String {
    digest(path)[..8].to_owned()
}

pub(super) fn mark_of(path: &str, byte: usize) -> String {
    format!("{}.{byte}", mark_of_file(path))
}

/// The changed files, with notes in them.
pub struct Watch {
    pub texts: Vec<(String, String)>,
    /// For each of the tests that were given, the mark that it leaves when it starts.
    pub tests: Vec<Option<String>>,
}

impl Watch {
    /// It also holds every edit of [`super::control`].
    pub fn of(
        files: &[FileChange],
        targets: &[MutationTarget],
        tests: &[&TestCase],
        marker: &str,
    ) -> Self {
        let mut watch = Self {
            texts: Vec::new(),
            tests: vec![None; tests.len()],
        };
        for (file, text) in files
            .iter()
            .filter_map(|file| Some((file, file.new.as_deref()?)))
        {
            let here = || targets.iter().filter(|target| target.path == file.path);
            let steps = here().flat_map(|target| &target.steps);
            let mut notes =
                Vec::from_iter(steps.map(|step| (step.range.clone(), step.note.clone())));
            let mut edits = Vec::from_iter(here().flat_map(|target| target.inert.clone()));
            edits.dedup();
            let has_tests = tests.iter().any(|test| test.path == file.path);
            let source =
                (has_tests || !notes.is_empty()).then(|| Source::of_product(&file.path, text));
            if let Some(source) = source.flatten() {
                for (test, mark) in tests
                    .iter()
                    .zip(&mut watch.tests)
                    .filter(|(test, _)| test.path == file.path)
                {
                    let Some(place) = test.body() else { continue };
                    let body =
                        walk(source.root(), |_| true).find(|node| node.byte_range() == place);
                    let own = mark_of(&file.path, place.start);
                    if let Some(note) =
                        body.and_then(|body| note_before(&source, body, &own, marker))
                    {
                        notes.push((place, note));
                        *mark = Some(own);
                    }
                }
                // What opens first closes last.
                notes.sort_by_key(|(place, _)| (place.start, Reverse(place.end)));
                edits.extend(notes.iter().filter_map(|(_, note)| note.first().cloned()));
                edits.extend(
                    notes
                        .iter()
                        .rev()
                        .filter_map(|(_, note)| note.get(1).cloned()),
                );
                edits.extend(preamble(&source, marker));
            }
            if !edits.is_empty() {
                watch.texts.push((file.path.clone(), edited(text, &edits)));
            }
        }
        watch
    }
}

/// What a file needs once: the note that it was loaded, or the function that takes its notes.
fn preamble(source: &Source<'_>, marker: &str) -> Vec<Edit> {
    let file = mark_of_file(source.path);
    let end = source.root().end_byte();
    match source.language {
        Language::Go => {
            let program = include_str!("dialect/watch.go.txt")
                .replace("MARKER", &literal(marker))
                .replace("FILE", &file);
            let imports = go::imports(source, &["os", "sync"]);
            imports
                .into_iter()
                .chain([Edit::insert(source.text.len(), format!("\n{program}"))])
                .collect()
        }
        Language::Rust => Vec::new(),
        Language::Python => vec![Edit::insert(
            source.text.len(),
            format!("\n{}\n", call(source, &file, marker)),
        )],
        _ => vec![Edit::insert(
            end,
            format!("\n;{};\n", call(source, &file, marker)),
        )],
    }
}

fn call(source: &Source<'_>, mark: &str, marker: &str) -> String {
    match source.language {
        Language::Python => {
            let program =
                literal(&include_str!("dialect/watch.py").replace("'MARKER'", &literal(marker)));
            format!(
                "(__import__('sys').__dict__.get('_watch') or __import__('builtins').exec({program}, {{}}) or __import__('sys')._watch)('{mark}')"
            )
        }
        Language::Go => format!("mutant_watch_{}(\"{mark}\")", mark_of_file(source.path)),
        Language::Rust => format!(
            "{{ extern crate std as mutant_std; static SEEN: mutant_std::sync::Once = mutant_std::sync::Once::new(); SEEN.call_once(|| {{ \
             if let mutant_std::result::Result::Ok(mut file) = mutant_std::fs::OpenOptions::new().create(true).append(true).open({marker:?}) {{ \
             let _ = mutant_std::io::Write::write_all(&mut file, b\"{mark}\\t\\n\"); }} }}); }}"
        ),
        _ => {
            let program =
                literal(&include_str!("dialect/watch.js").replace("MARKER", &literal(marker)));
            let global = if source.is_typescript() {
                "(globalThis as any)"
            } else {
                "globalThis"
            };
            format!("({global}.autobotsWatch || eval({program}))('{mark}')")
        }
    }
}

/// The edits that note `mark` when a block, a statement or an expression starts: one, or one for each end.
pub(super) fn note_before(
    source: &Source<'_>,
    node: Node<'_>,
    mark: &str,
    marker: &str,
) -> Option<Vec<Edit>> {
    let call = call(source, mark, marker);
    let range = node.byte_range();
    let is_block = matches!(node.kind(), "block" | "statement_block");
    let insert = |at: usize, text: String| Some(vec![Edit::insert(at, text)]);
    match source.language {
        Language::Python if is_block || is_statement(node) => {
            let is_doc = |it: &Node<'_>| {
                it.kind() == "expression_statement" && parts(*it).into_iter().all(is_remark)
            };
            let first = if is_block {
                parts(node).into_iter().find(|it| !is_doc(it))?
            } else {
                node
            };
            let gap = source
                .indent(first)
                .map_or("; ".into(), |indent| format!("\n{indent}"));
            insert(first.start_byte(), call + &gap)
        }
        Language::Python => Some(Edit::around(range, format!("({call} or ("), "))")),
        Language::Go if is_block => insert(range.start + 1, format!(" {call};")),
        Language::Go => {
            is_statement(node).then(|| vec![Edit::insert(range.start, format!("{call}; "))])
        }
        Language::Rust if is_block => insert(range.start + 1, format!(" {call};"))
            .filter(|_| !source.of(node).contains("#![")),
        Language::Rust if is_statement(node) => {
            let is_marked = node.kind().ends_with("_item")
                || node
                    .prev_named_sibling()
                    .is_some_and(|it| it.kind() == "attribute_item");
            insert(range.start, format!("{call}; ")).filter(|_| !is_marked)
        }
        Language::Rust => Some(Edit::around(range, format!("{{ {call}; "), " }")),
        _ if is_block => insert(
            script::start(source, node).unwrap_or(range.end - 1),
            format!(";{call}; "),
        ),
        _ if source.of(node).starts_with("super(") => None,
        _ if is_statement(node) => insert(range.start, format!(";{call}; ")),
        _ if node.kind().ends_with("statement") => {
            Some(Edit::around(range, format!("{{ {call}; "), " }"))
        }
        _ => Some(Edit::around(range, format!("({call}, "), ")")),
    }
}
