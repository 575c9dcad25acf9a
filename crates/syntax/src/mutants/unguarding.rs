//! Takes an app's guards away, so that a demonstration of what someone may not do must fail.
//!
//! All else goes on working, so that it cannot fail while it only signs in or prepares.

use tree_sitter::Node;

use super::gutting::{BrokenFiles, applied};
use super::mutant::{Edit, Mutant};
use super::source::{Source, parent_kind, parts};
use super::{Survey, Weight};
use crate::language::walk;
use crate::markup::{Markup, PieceRole, is_markup};
use crate::{FileChange, FileKind, Language};
use autobots_core::text::pattern;

/// Whether code is about who someone is, or what is theirs.
fn is_about_access(code: &str) -> bool {
    pattern!(r"(?i)admin|owner|staff|role|permi|auth|\bcan[A-Z_]|logged|signed|\bmine\b|(?:user|student|account|author|member|customer|tenant|client|person)(?:\b|_?id|_)").is_match(code)
}

/// Whether code asks if someone has more rights than others.
fn is_about_rank(code: &str) -> bool {
    pattern!(r"(?i)admin|owner|staff|role|\bcan[A-Z_]").is_match(code)
}

fn is_negative(condition: &str) -> bool {
    pattern!(r"^\(?(?:!|not\b)|!=|\bis None\b|== (?:nil|null)").is_match(condition)
}

/// Whether a branch does little but refuse.
fn refuses(branch: &str) -> bool {
    let refusal = pattern!(
        r"\b(?:40[0-9]|42[29]|raise|throw|abort|exit|notFound|Err)\b|(?i)forbidden|unauthori|denied|error|\brefuse"
    );
    refusal.is_match(branch) && branch.lines().count() <= 6
}

/// Whether a branch of a middleware hands the request on.
fn lets_through(branch: &str) -> bool {
    pattern!(r"\b(?:next|call_next|get_response)\((?:\)|req)").is_match(branch)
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
            let otherwise = source.field(node, "alternative");
            let is_negative = is_negative(asks);
            let leaves = pattern!(r"\b(?:return|continue)\b|redirect").is_match(then)
                && then.lines().count() <= 5;
            match () {
                () if asks.contains("err != nil") || asks.contains("__main__") => None,
                () if refuses(then) || (leaves && is_negative && is_about_access(asks)) => {
                    forced(condition, false)
                }
                () if refuses(otherwise)
                    || (!is_negative
                        && (is_about_rank(asks)
                            || (lets_through(then) && is_about_access(asks)))) =>
                {
                    forced(condition, true)
                }
                () => None,
            }
        }
        "ternary_expression" | "conditional_expression" => {
            let (condition, then, otherwise) = match parts(node)[..] {
                [then, condition, otherwise] if source.language == Language::Python => {
                    (condition, then, otherwise)
                }
                [condition, then, otherwise] => (condition, then, otherwise),
                _ => return None,
            };
            let asks = source.of(condition);
            let [then, otherwise] = [then, otherwise].map(|branch| source.of(branch));
            let turns_away = |branch: &str| {
                refuses(branch)
                    || (is_about_access(asks)
                        && pattern!(r"(?i)redirect|<Navigate\b").is_match(branch))
            };
            match () {
                () if turns_away(then) != turns_away(otherwise) => {
                    forced(condition, turns_away(otherwise))
                }
                () if is_about_rank(asks) => forced(condition, !is_negative(asks)),
                () => None,
            }
        }
        // `isOwner || refuse()`, or `isOwner && <Controls />`.
        "binary_expression" | "boolean_operator"
            if matches!(
                parent_kind(node),
                "expression_statement" | "jsx_expression" | "arrow_function"
            ) =>
        {
            let left = node.child_by_field_name("left")?;
            let is_and = match source.field(node, "operator") {
                "&&" | "and" => true,
                "||" | "or" => false,
                _ => return None,
            };
            let asks = source.of(left);
            match () {
                () if refuses(source.field(node, "right")) && is_about_access(asks) => {
                    forced(left, !is_and)
                }
                () if is_and
                    && parent_kind(node) == "jsx_expression"
                    && is_about_rank(asks)
                    && !is_negative(asks) =>
                {
                    forced(left, true)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_guard_is_opened() {
        for (path, guard, opened) in [
            (
                "a.js",
                "const only = (req, res, next) => req.user.owner ? next() : res.status(403).send('No');",
                "((req.user.owner) || true)",
            ),
            (
                "a.js",
                "const only = (req, res, next) => !req.user ? res.redirect('/in') : next();",
                "((!req.user) && false)",
            ),
            (
                "a.js",
                "function only(req, res, next) { if (req.user) return next(); res.redirect('/in'); }",
                "(((req.user)) || true)",
            ),
            (
                "a.js",
                "function only(req, res, go) { if (req.key) { go(); } else { res.sendStatus(401); } }",
                "(((req.key)) || true)",
            ),
            (
                "a.js",
                "function only(req) { req.user.owner || forbidden(); }",
                "((req.user.owner) || true)",
            ),
            (
                "a.py",
                "def page(user):\n    return rows() if user.is_staff else abort(403)\n",
                "(user.is_staff) or True",
            ),
        ] {
            let file = FileChange {
                path: path.into(),
                kind: FileKind::Code,
                old: None,
                new: Some(guard.into()),
            };
            let broken = format!("{:?}", unguarded(&[file]));
            assert!(broken.contains(opened), "{broken}");
        }
    }
}
