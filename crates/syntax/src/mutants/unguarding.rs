//! Takes an app's guards away, so that a demonstration of what someone may not do must fail.
//!
//! All else goes on working, so that it cannot fail while it only signs in or prepares.

use tree_sitter::Node;

use super::gutting::{BrokenFiles, applied};
use super::mutant::{Edit, Mutant};
use super::source::{Source, parts};
use super::{Survey, Weight};
use crate::language::walk;
use crate::markup::{Markup, PieceRole, is_markup};
use crate::{FileChange, FileKind, Language};
use autobots_core::text::pattern;

/// Whether code is about who someone is, or what is theirs.
fn is_about_access(code: &str) -> bool {
    pattern!(r"(?i)admin|owner|staff|role|permi|auth|\bcan[A-Z_]|logged|signed|\bmine\b|(?:user|student|account|author|member|customer|tenant|client|person)(?:\b|_?id|_)").is_match(code)
}

/// `files` with no refusal, no check of who asks, and no query that keeps to one person's rows.
pub fn unguarded(files: &[FileChange]) -> BrokenFiles {
    let targets = Survey::of(files, "", true).targets;
    let lines = targets.iter().flat_map(|target| &target.lines);
    let queries = lines.filter(|line| {
        line.weight == Weight::Decisive && line.term.as_deref().is_some_and(is_about_access)
    });
    let mut mutants = Vec::from_iter(queries.map(|line| line.mutant.clone()));
    for file in files {
        let text = file.new.as_deref().unwrap_or_default();
        let mut edits = Vec::new();
        if is_markup(&file.path) {
            let pieces = Markup::read(&file.path, text).pieces().into_iter();
            let choices = pieces.filter(|it| {
                it.role == PieceRole::Decides && is_about_access(&text[it.range.clone()])
            });
            edits.extend(
                choices
                    .filter_map(|it| it.breaks.into_iter().next())
                    .map(|(place, with)| Edit::replace(place, with)),
            );
        }
        if let Some(source) =
            Source::of_product(&file.path, text).filter(|_| file.kind == FileKind::Code)
        {
            edits.extend(walk(source.root(), |_| true).filter_map(|node| opened(&source, node)));
            // Without its guards, the code may use what the compiler takes for absent.
            if source.is_typescript() && !edits.is_empty() && !text.starts_with("#!") {
                edits.push(Edit::insert(0, "/* eslint-disable */\n// @ts-nocheck\n"));
            }
        }
        mutants.push(Mutant::new(&file.path, String::new(), edits));
    }
    applied(&Vec::from_iter(files), &mutants)
}

/// The edit that lets everyone past `node`, if it is a guard.
fn opened(source: &Source<'_>, node: Node<'_>) -> Option<Edit> {
    let code = source.of(node);
    let forced = |condition: Node<'_>, truth: bool| {
        let code = source.of(condition);
        let text = match (source.language, truth) {
            (Language::Python, true) => format!("({code}) or True"),
            (Language::Python, false) => format!("({code}) and False"),
            (_, true) => format!("(({code}) || true)"),
            (_, false) => format!("(({code}) && false)"),
        };
        Some(Edit::replace(condition.byte_range(), text))
    };
    match node.kind() {
        "decorator"
            if pattern!(r"^@[\w.]*(?:required|permission|[gG]uard|passes_test)").is_match(code) =>
        {
            Some(Edit::replace(node.byte_range(), ""))
        }
        "identifier"
            if pattern!(r"^\w+(?:Required|PassesTest)Mixin$").is_match(code)
                && node.parent()?.kind() == "argument_list" =>
        {
            Some(Edit::replace(node.byte_range(), "type('Open', (), {})"))
        }
        "if_statement" | "if_expression" => {
            let condition = node
                .child_by_field_name("condition")
                .filter(|it| !it.kind().starts_with("let_"))?;
            let then = source.field(node, "consequence");
            let asks = source.of(condition);
            let refuses = pattern!(r"\b(?:40[0-9]|42[29]|raise|throw|abort|exit|notFound|Err)\b|(?i)forbidden|unauthori|denied|error|\brefuse").is_match(then);
            let is_negative =
                pattern!(r"^\(?(?:!|not\b)|!=|\bis None\b|== (?:nil|null)").is_match(asks);
            let leaves = pattern!(r"\b(?:return|continue)\b|redirect").is_match(then)
                && then.lines().count() <= 5;
            match () {
                () if asks.contains("err != nil") || asks.contains("__main__") => None,
                () if (refuses && then.lines().count() <= 6)
                    || (leaves && is_negative && is_about_access(asks)) =>
                {
                    forced(condition, false)
                }
                () if !is_negative
                    && pattern!(r"(?i)admin|owner|staff|role|\bcan[A-Z_]").is_match(asks) =>
                {
                    forced(condition, true)
                }
                () => None,
            }
        }
        // The test by which a list keeps to one person's items.
        "if_clause" if is_about_access(code) => forced(parts(node).pop()?, true),
        "arrow_function" => {
            let callee = source.field(super::units::passed_to(node)?, "function");
            let body = node
                .child_by_field_name("body")
                .filter(|it| it.kind() == "binary_expression")?;
            (callee.ends_with(".filter") && is_about_access(source.of(body)))
                .then(|| forced(body, true))?
        }
        _ => None,
    }
}
