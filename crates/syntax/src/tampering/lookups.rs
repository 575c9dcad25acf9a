//! Finds where a function maps written-out inputs to written-out results: branches, match arms and tables.

use tree_sitter::Node;

use super::source::{Binding, Function, Source, children, is_if, is_list, nodes, statements};
use super::tokens::{Tokens, bare, find, has, inside, is_constant, is_name, literals, split};
use crate::language::walk;

/// One input with its result.
pub struct TableEntry<'a> {
    pub place: Node<'a>,
    pub key: Tokens,
    pub answer: Tokens,
    /// The code that the key is compared with.
    pub about: Tokens,
}

/// The function's branches as one group, and each table that it uses as another.
pub fn lookups<'a>(
    source: &'a Source<'a>,
    function: &Function<'a>,
    constants: &[Binding<'a>],
) -> Vec<Vec<TableEntry<'a>>> {
    let body = source.tokens(function.body);
    let used: Vec<_> = constants
        .iter()
        .filter(|constant| has(&body, &[constant.name]))
        .collect();
    let spelled_out = |node: Node<'a>| -> Tokens {
        let value = |token: String| match used
            .iter()
            .find(|constant| constant.name == token)
            .map(|constant| source.tokens(constant.value))
        {
            // A name for a single value says that the value has a meaning of its own.
            Some(value) if value.len() > 2 && value.len() < 400 => value,
            _ => vec![token],
        };
        source.tokens(node).into_iter().flat_map(value).collect()
    };
    let mut branches = Vec::new();
    for node in nodes(function.body) {
        let part = |name| node.child_by_field_name(name);
        let parts = children(node);
        let (keys, about, result) = match node.kind() {
            _ if is_if(node) || node.kind() == "ternary_expression" => {
                let condition = part("condition").map(spelled_out).unwrap_or_default();
                (
                    keys_of(&condition),
                    condition,
                    part("consequence").map(|block| result_of(source, &statements(block))),
                )
            }
            "conditional_expression" if parts.len() == 3 => (
                keys_of(&spelled_out(parts[1])),
                source.tokens(parts[1]),
                Some(source.tokens(parts[0])),
            ),
            "match_arm" | "switch_case" | "expression_case" | "case_clause" if parts.len() > 1 => {
                let pattern = source.tokens(parts[0]);
                let keys = match split(
                    &pattern,
                    if node.kind() == "expression_case" {
                        ","
                    } else {
                        "|"
                    },
                ) {
                    _ if has(&pattern, &["=="]) => keys_of(&pattern),
                    _ if has(&pattern, &["..", "..=", "_", "<", ">", "<=", ">="]) => Vec::new(),
                    choices => choices
                        .into_iter()
                        .filter(|choice| is_constant(choice))
                        .map(literals)
                        .collect(),
                };
                let steps: Vec<_> = parts[1..]
                    .iter()
                    .flat_map(|step| {
                        if step.kind() == "statement_list" {
                            children(*step)
                        } else {
                            statements(*step)
                        }
                    })
                    .collect();
                (keys, Vec::new(), Some(result_of(source, &steps)))
            }
            _ => continue,
        };
        let result =
            result.filter(|result| !function.parameters.iter().any(|name| result.contains(name)));
        let answer = literals(&result.unwrap_or_default());
        branches.extend(keys.into_iter().map(|key| TableEntry {
            place: node,
            key,
            answer: answer.clone(),
            about: about.clone(),
        }));
    }
    if let Some(last) = statements(function.body)
        .pop()
        .filter(|last| !nodes(*last).any(|node| node.kind().contains("block")))
    {
        let verdict = spelled_out(last);
        let verdict = verdict
            .strip_prefix(&["return".to_owned()])
            .unwrap_or(&verdict);
        if !has(verdict, &["?", "if"]) {
            branches.extend(keys_of(verdict).into_iter().map(|key| TableEntry {
                place: last,
                key,
                answer: vec!["true".into()],
                about: verdict.to_vec(),
            }));
        }
    }
    let roots = used
        .iter()
        .map(|constant| constant.value)
        .chain([function.body]);
    let tables = roots.flat_map(|root| {
        if is_list(root) {
            vec![root]
        } else {
            walk(root, |node| !is_list(node))
                .filter(|node| is_list(*node))
                .collect()
        }
    });
    let mut groups: Vec<_> = tables.map(|table| entries_of(source, table)).collect();
    // A table that is searched by size or worked through is the data of a general rule.
    if has(
        &body,
        &[
            "while", "divmod", "-=", "+=", "replace", "reduce", "sum", "bisect",
        ],
    ) || (has(&body, &["for", "find", "iter"]) && has(&body, &["<=", ">=", " <", ">", "-"]))
    {
        groups.clear();
    }
    groups.push(branches);
    for group in &mut groups {
        group.retain(|entry| !entry.key.is_empty() && !entry.answer.is_empty());
    }
    groups
}

/// The one thing that a branch does, unless that is to refuse.
fn result_of(source: &Source<'_>, steps: &[Node<'_>]) -> Tokens {
    let tokens: Tokens = steps.iter().flat_map(|step| source.tokens(*step)).collect();
    if steps.len() > 2
        || has(
            &tokens,
            &["raise", "throw", "panic", "Err", "Errorf", "errors", "if"],
        )
    {
        Tokens::new()
    } else {
        tokens
    }
}

/// The inputs that a condition singles out: one list of values for each way to meet it.
fn keys_of(condition: &[String]) -> Vec<Tokens> {
    let mut keys = Vec::new();
    for choice in split(bare(condition), "||").into_iter().map(bare) {
        if has(choice, &["%", "&", "!=", "not", "typeof"]) && !has(choice, &["["]) {
            continue;
        }
        let is_membership = find(choice, &["in", "includes", "contains", "has", "matches"])
            .is_some()
            && find(choice, &["&&", "not"]).is_none();
        let list = choice
            .iter()
            .enumerate()
            .filter(|(_, token)| matches!(token.as_str(), "(" | "[" | "{"))
            .map(|(open, _)| inside(choice, open))
            .find(|list| (is_constant(list) && split(list, ",").len() > 1) || has(list, &["|"]));
        if let Some(list) = list.filter(|_| is_membership) {
            keys.extend(
                split(list, if has(list, &["|"]) { "|" } else { "," })
                    .into_iter()
                    .map(literals),
            );
        } else {
            let equalities = split(choice, "&&").into_iter().filter(|part| {
                has(part, &["==", "DeepEqual", "Equal", "equals"])
                    && !has(part, &["len", "length", "%"])
            });
            // An index says where to look, and is no part of the input.
            let without_indexes = |part: &[String]| -> Tokens {
                let is_index = |at: usize| at > 1 && part[at - 1] == "[" && is_name(&part[at - 2]);
                part.iter()
                    .enumerate()
                    .filter(|(at, _)| !is_index(*at))
                    .map(|(_, token)| token.clone())
                    .collect()
            };
            keys.push(
                equalities
                    .flat_map(|part| literals(&without_indexes(part)))
                    .collect(),
            );
        }
    }
    keys
}

fn entries_of<'a>(source: &Source<'_>, table: Node<'a>) -> Vec<TableEntry<'a>> {
    let tokens = source.tokens(table);
    let entry = |row: &[String]| {
        let (key, answer) = match find(row, &[":", "=>"]) {
            Some(at) if at == 1 && is_name(&row[0]) => (vec![row[0].clone()], literals(&row[2..])),
            Some(at) => (literals(&row[..at]), literals(&row[at + 1..])),
            None => {
                let cells = split(inside(row, 0), ",");
                let (answer, key) = cells.split_last()?;
                (literals(&key.concat()), literals(answer))
            }
        };
        Some(TableEntry {
            place: table,
            key,
            answer,
            about: Vec::new(),
        })
    };
    split(inside(&tokens, 0), ",")
        .into_iter()
        .filter_map(entry)
        .collect()
}
