//! Recognises code that is only compiled for another system, which no test here can reach.

use super::source::{Source, file_name, parts};
use std::env::consts::{ARCH, FAMILY, OS};
use tree_sitter::Node;

const GO_SYSTEMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd \
    openbsd plan9 solaris wasip1 windows zos";
const GO_MACHINES: &str =
    "386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm";
/// Longer conditions are not read, which bounds the recursion.
const LONGEST: usize = 400;

/// Whether a `#[cfg]` before or inside this item is false here.
pub fn is_foreign_rust(source: &Source<'_>, item: Node<'_>) -> bool {
    let outer = std::iter::successors(item.prev_sibling(), Node::prev_sibling)
        .take_while(|node| node.kind() == "attribute_item" || node.kind().ends_with("comment"));
    let inner = parts(item).into_iter();
    outer
        .chain(inner.filter(|node| node.kind() == "inner_attribute_item"))
        .any(|attribute| {
            let text: String = source.of(attribute).split_whitespace().collect();
            let condition = text.trim_start_matches(['#', '!']).strip_prefix("[cfg(");
            let condition = condition.and_then(|rest| rest.strip_suffix(")]"));
            condition.filter(|c| c.len() < LONGEST).and_then(cfg) == Some(false)
        })
}

/// `None` where it depends on more than the system.
fn cfg(condition: &str) -> Option<bool> {
    if let Some((operator, rest)) = condition.split_once('(') {
        let terms = split(rest.strip_suffix(')')?, ",");
        return match operator {
            "not" => cfg(terms.first()?).map(|holds| !holds),
            _ => combine(operator == "any", terms.into_iter().map(cfg)),
        };
    }
    match condition.replace('"', "").split_once('=') {
        Some(("target_os", name)) => Some(name == OS),
        Some(("target_family", name)) => Some(name == FAMILY),
        Some(("target_arch", name)) => Some(name == ARCH),
        None if matches!(condition, "unix" | "windows") => Some(condition == FAMILY),
        _ => None,
    }
}

pub fn is_foreign_go(source: &Source<'_>) -> bool {
    let stem = file_name(source.path).trim_end_matches(".go");
    let endings: Vec<&str> = stem.split('_').skip(1).collect();
    let mut named = endings.iter().rev().take(2).map_while(|tag| go_tag(tag));
    let header = source
        .text
        .lines()
        .take_while(|l| !l.starts_with("package "));
    named.any(|holds| !holds)
        || header
            .filter_map(|line| line.strip_prefix("//go:build "))
            .any(|line| line.len() < LONGEST && constraint(line) == Some(false))
}

fn constraint(text: &str) -> Option<bool> {
    let text = text.trim();
    for operator in ["||", "&&"] {
        let terms = split(text, operator);
        if terms.len() > 1 {
            return combine(operator == "||", terms.into_iter().map(constraint));
        }
    }
    match (text.strip_prefix('!'), text.strip_prefix('(')) {
        (Some(rest), _) => constraint(rest).map(|holds| !holds),
        (_, Some(rest)) => constraint(rest.strip_suffix(')')?),
        _ if text == "ignore" => Some(false),
        _ if text == "unix" => Some(FAMILY == "unix"),
        _ => go_tag(text),
    }
}

fn go_tag(tag: &str) -> Option<bool> {
    let here = match tag {
        "darwin" => "macos",
        "amd64" => "x86_64",
        "arm64" => "aarch64",
        other => other,
    };
    let mut known = GO_SYSTEMS.split(' ').chain(GO_MACHINES.split(' '));
    known
        .any(|name| name == tag)
        .then_some(here == OS || here == ARCH)
}

/// "Any" when `decisive` is true, and "all" when it is false.
fn combine(decisive: bool, terms: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let terms: Vec<_> = terms.collect();
    if terms.contains(&Some(decisive)) {
        return Some(decisive);
    }
    (!terms.contains(&None)).then_some(!decisive)
}

/// Splits outside brackets.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut terms = Vec::new();
    let mut from = 0;
    for (at, _) in text.match_indices(separator) {
        if text[..at].matches('(').count() == text[..at].matches(')').count() {
            terms.push(&text[from..at]);
            from = at + separator.len();
        }
    }
    terms.extend(Some(&text[from..]).filter(|last| !last.is_empty()));
    terms
}
