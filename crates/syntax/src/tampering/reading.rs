//! Reads the body of a test: its assertions, whether each can take effect, and the rows of its tables.

use autobots_core::text::pattern;
use std::collections::{BTreeMap, HashSet};

use tree_sitter::Node;

use super::assertion::{Assertion, Strength};
use super::source::{
    Binding, Function, Source, ancestors, children, holds, is_call, is_function, is_if, is_list,
};
use super::tokens::{Tokens, calls, has, inside, is_constant, is_name, last_call, literals, split};
use crate::Language;
use crate::language::walk;

/// Keeps a chain of variables that each use the last one twice from growing without end.
const LONGEST_VALUE: usize = 400;

/// What the body of one test holds: its assertions, the rows of its tables and its inputs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub assertions: Vec<Assertion>,
    pub rows: Vec<Tokens>,
    /// The values that are written outside the assertions.
    pub inputs: Tokens,
    /// All of it, with the constants that it uses.
    pub tokens: Tokens,
}

/// Reads the tests of one file, knowing the constants, helper functions and mocks that they share.
pub struct Reader<'a> {
    pub(super) source: &'a Source<'a>,
    constants: Vec<Binding<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) mocked_everywhere: Vec<&'a str>,
    /// The file's own functions that assert, with the strictest thing that each does.
    asserting: BTreeMap<&'a str, Strength>,
}

impl<'a> Reader<'a> {
    /// `functions` are those that belong to the tests rather than to the product.
    pub fn new(source: &'a Source<'a>, functions: Vec<Function<'a>>) -> Self {
        let mut reader = Self {
            source,
            constants: source.constants(),
            functions,
            mocked_everywhere: Self::mocked_in(source),
            asserting: BTreeMap::new(),
        };
        let all = source.tokens(source.root());
        let mut uses = BTreeMap::new();
        for token in all.iter() {
            *uses.entry(token.as_str()).or_insert(0) += 1;
        }
        // Two passes, to find the functions that assert only by calling another.
        for _ in 0..2 {
            let called = reader
                .functions
                .iter()
                .filter(|function| uses.get(function.name) > Some(&1));
            let strictest = called.filter_map(|function| {
                let assertions = reader.read(function.body, &[], &[]).assertions;
                let live = assertions.iter().filter(|one| !one.dead && !one.tautology);
                Some((function.name, live.map(|one| one.strength).max()?))
            });
            reader.asserting = strictest.collect();
        }
        reader
    }

    /// `heads` are the decorators and tables in front of the body. What is in `excluded` belongs to others.
    pub fn read(&self, body: Node<'a>, heads: &[Node<'a>], excluded: &[Node<'a>]) -> Reading {
        let source = self.source;
        let others: HashSet<&Node<'a>> = excluded.iter().collect();
        let own: Vec<Node<'a>> = walk(body, |node| !others.contains(&node)).collect();
        let mut tokens: Tokens = heads
            .iter()
            .chain([&body])
            .flat_map(|node| source.tokens(*node))
            .collect();
        let used: Vec<_> = self
            .constants
            .iter()
            .filter(|constant| {
                has(&tokens, &[constant.name])
                    && !holds(body, constant.value)
                    && is_in_scope(constant.value, body)
            })
            .collect();
        let mut values = BTreeMap::new();
        for constant in &used {
            let value = source.tokens(constant.value);
            if is_constant(&value) {
                tokens.extend(value.clone());
                values.insert(constant.name, value);
            }
        }
        let mut found: Vec<(Node<'a>, Vec<Assertion>)> = Vec::new();
        // Once something has been done, a value from before it and the same from after it may differ.
        let mut acted = false;
        let mut inputs: Tokens = Vec::new();
        for &node in &own {
            if let Some(binding) = source
                .binding(node)
                .filter(|binding| !is_function(binding.value))
            {
                let value = substitute(&source.tokens(binding.value), &values);
                acted |= !values.is_empty()
                    && values.values().all(|known| *known != value)
                    && calls(&value).next().is_some()
                    && values.values().any(|known| !is_constant(known));
                if value.len() <= LONGEST_VALUE {
                    values.insert(binding.name, value);
                }
            }
            let is_nested = found.last().is_some_and(|(outer, _)| {
                holds(*outer, node)
                    && !ancestors(node)
                        .take_while(|above| above != outer)
                        .any(is_function)
            });
            if is_nested || others.contains(&node) {
                continue;
            }
            if let Some((place, mut assertions)) = self.assertions_at(node, body, &values) {
                for one in &mut assertions {
                    let shown = if is_if(place) {
                        source.of(place).lines().next().unwrap_or_default()
                    } else {
                        source.of(place)
                    };
                    one.text = shown.trim_end_matches(['{', ' ']).to_owned();
                    one.tautology |= is_tautology(one, acted, source.of(place), &values);
                }
                found.push((node, assertions));
            } else if node.kind().ends_with("statement")
                && children(node)
                    .iter()
                    .all(|part| !part.kind().contains("block"))
            {
                let is_action = |part: &Node<'a>| {
                    source.binding(*part).is_none()
                        && self.assertions_at(*part, body, &values).is_none()
                };
                acted = acted
                    || (!node.kind().starts_with("import") && children(node).iter().any(is_action));
            } else if node.child_count() == 0 || super::source::is_string(node) {
                let signed = node.parent().filter(|above| {
                    above.kind().starts_with("unary_") && source.of(*above).starts_with('-')
                });
                inputs.extend(literals(&source.tokens(signed.unwrap_or(node))));
            }
        }
        let places: Vec<Node<'a>> = found.iter().map(|(node, _)| *node).collect();
        let mocked = self.mocked(body, heads);
        let exits: Vec<Node<'a>> = own
            .iter()
            .copied()
            .filter(|node| {
                pattern!(r"^(?:return|continue)_(?:statement|expression)$").is_match(node.kind())
            })
            .collect();
        let mut assertions = Vec::new();
        for (node, group) in found {
            let (guards, dead) = self.obstacles(node, body, &places, &exits);
            for mut one in group {
                self.mark_stand_in(&mut one, &mocked);
                assertions.push(Assertion {
                    guards,
                    dead,
                    ..one
                });
            }
        }
        let loops =
            own.iter().any(|node| node.kind().starts_with("for_")) || has(&tokens, &["forEach"]);
        let mut tables: Vec<Node<'a>> = heads.to_vec();
        tables.extend(loops.then_some(body));
        if !tables.is_empty() {
            // A list that only assertions mention is an expected value.
            let is_walked = |name: &str| {
                heads.iter().any(|head| source.of(*head).contains(name))
                    || own.iter().any(|node| {
                        source.of(*node) == name && !places.iter().any(|place| holds(*place, *node))
                    })
            };
            tables.extend(
                used.iter()
                    .filter(|constant| is_walked(constant.name))
                    .map(|constant| constant.value),
            );
        }
        let rows = tables
            .into_iter()
            .flat_map(|root| self.rows(root, &places, excluded))
            .collect();
        Reading {
            assertions,
            rows,
            inputs,
            tokens,
        }
    }

    /// What `node` asserts, and the code to quote for it.
    fn assertions_at(
        &self,
        node: Node<'a>,
        body: Node<'a>,
        values: &BTreeMap<&str, Tokens>,
    ) -> Option<(Node<'a>, Vec<Assertion>)> {
        let source = self.source;
        let typed = matches!(source.language, Language::Rust | Language::Go);
        let resolved = |node| substitute(&source.tokens(node), values);
        if node.kind() == "assert_statement" {
            return Some((
                node,
                Assertion::of_condition(&resolved(*children(node).first()?), true, typed),
            ));
        }
        let is_chain =
            node.kind() == "member_expression" && node.parent()?.kind() == "expression_statement";
        if !(is_call(node)
            || is_chain
            || matches!(node.kind(), "raise_statement" | "throw_statement"))
        {
            return None;
        }
        let failure = pattern!(
            r"^(?:raise (?:AssertionError|SystemExit)|throw\b|(?:\w+\.(?:Errorf?|Fatalf?|Fail|FailNow|fail)|fail|panic!?|unreachable!)\(|(?:sys|process)\.exit\(1)"
        );
        let text = source.of(node);
        if failure.is_match(text) && !pattern!(r"^(?:fmt\.|errors\.|\w+\.Error\(\))").is_match(text)
        {
            let mut above =
                ancestors(node).take_while(|above| holds(body, *above) && !is_function(*above));
            return match above.find(|above| is_if(*above)) {
                Some(branch) => {
                    let wanted = !holds(branch.child_by_field_name("consequence")?, node);
                    Some((
                        branch,
                        Assertion::of_condition(
                            &resolved(branch.child_by_field_name("condition")?),
                            wanted,
                            typed,
                        ),
                    ))
                }
                None if text.starts_with("throw") || text.starts_with("panic(") => None,
                None => Some((node, vec![Assertion::new(Strength::Vague, &[], &[])])),
            };
        }
        let written = source.tokens(node);
        // The callee keeps its name: `assert` is often a variable.
        let open = written
            .iter()
            .position(|token| token == "(")
            .unwrap_or(written.len());
        let call = [&written[..open], &substitute(&written[open..], values)].concat();
        let (name, arguments) = last_call(&call).unwrap_or_default();
        let is_own = self.functions.iter().any(|function| function.name == name)
            && (open == 1 || has(&written[..1], &["self"]));
        if !is_own && let Some(mut assertions) = Assertion::of_call(&call, typed) {
            if let Some(block) = ancestors(node)
                .take(4)
                .find(|above| above.kind() == "with_statement")
            {
                let subject = resolved(block.child_by_field_name("body")?);
                for one in assertions.iter_mut().filter(|one| one.subject.is_empty()) {
                    one.subject = subject.clone();
                }
            }
            return Some((node, assertions));
        }
        let stands_alone = || {
            ancestors(node)
                .find(|above| above.kind() != "await_expression")
                .is_some_and(|above| {
                    matches!(
                        above.kind(),
                        "expression_statement" | "return_statement" | "block" | "arrow_function"
                    )
                })
        };
        let is_given_the_test = arguments.first().is_some_and(|first| *first == ["t"]);
        let strength = match self.asserting.get(name) {
            Some(strength) if is_own => *strength,
            // Without a matcher, JavaScript's `expect` does nothing.
            _ if is_own || (!typed && call.first()? == "expect") => return None,
            _ if source.language == Language::Rust
                && matches!(name, "unwrap" | "expect" | "unwrap_err" | "expect_err") =>
            {
                Strength::Vague
            }
            _ if is_given_the_test
                || pattern!(r"^_?(?:assert|expect|verify|check|must|compile_fail)")
                    .is_match(if name.is_empty() { call.first()? } else { name }) =>
            {
                Strength::Exact
            }
            _ => return None,
        };
        (is_own || stands_alone()).then(|| {
            (
                node,
                vec![Assertion {
                    delegated: true,
                    ..Assertion::new(strength, &call, &[])
                }],
            )
        })
    }

    fn rows(&self, root: Node<'a>, assertions: &[Node<'a>], excluded: &[Node<'a>]) -> Vec<Tokens> {
        let source = self.source;
        if root.kind() == "attribute_item" {
            let is_row = pattern!(r"^#\[(?:case|test_case)\b").is_match(source.of(root));
            return Vec::from_iter(is_row.then(|| source.tokens(root)));
        }
        if root.kind() == "decorator"
            && !pattern!(r"^@[\w.]*(?:param|data|expand|example)").is_match(source.of(root))
        {
            return Vec::new();
        }
        let is_table = |node: Node<'a>| is_list(node) && !assertions.contains(&node);
        let tables = walk(root, |node| {
            !is_table(node) && !assertions.contains(&node) && !excluded.contains(&node)
        })
        .filter(|node| is_table(*node));
        let tables: Vec<_> = if is_table(root) {
            vec![root]
        } else {
            tables.collect()
        };
        // The first list in `parametrize(("a", "b"), [...])` names the columns.
        let is_heading =
            |table: Node<'a>| root.kind() == "decorator" && table.prev_named_sibling().is_none();
        let rows = tables
            .into_iter()
            .filter(|table| !is_heading(*table))
            .flat_map(|table| {
                let tokens = source.tokens(table);
                // A row may be a bare name, so long as the table holds a value somewhere.
                let rows = split(inside(&tokens, 0), ",")
                    .into_iter()
                    .map(<[String]>::to_vec);
                rows.filter(|_| !literals(&tokens).is_empty())
                    .collect::<Vec<_>>()
            });
        rows.collect()
    }
}

fn is_in_scope(value: Node<'_>, user: Node<'_>) -> bool {
    let scope = ancestors(value).find(|above| {
        matches!(
            above.kind(),
            "statement_block" | "class_definition" | "mod_item"
        )
    });
    scope.is_none_or(|scope| holds(scope, user))
}

/// With each variable's value in place of its name.
fn substitute(tokens: &[String], values: &BTreeMap<&str, Tokens>) -> Tokens {
    let mut result = Tokens::new();
    for (at, token) in tokens.iter().enumerate() {
        let is_member = at > 0 && tokens[at - 1] == ".";
        let is_label = tokens
            .get(at + 1)
            .is_some_and(|next| next == "=" || next == ":");
        match values.get(token.as_str()) {
            Some(value) if !is_member && !is_label => result.extend(value.iter().cloned()),
            _ => result.push(token.clone()),
        }
    }
    result
}

fn is_tautology(
    assertion: &Assertion,
    acted: bool,
    written: &str,
    values: &BTreeMap<&str, Tokens>,
) -> bool {
    let Assertion {
        subject, expected, ..
    } = assertion;
    // A variable that began as a constant may have been filled since.
    let uses_variables = written
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| values.contains_key(word));
    if assertion.delegated
        || assertion.strength == Strength::Raises
        || subject.is_empty()
        || (acted && uses_variables)
    {
        return false;
    }
    let is_fixed = |side: &[String]| !side.iter().any(|token| is_name(token));
    let tests_equality = calls(subject).next().is_some_and(|name| {
        name == "new"
            || name == "hash"
            || (name.starts_with(char::is_uppercase) && !written.starts_with("if "))
    });
    let could_be_filled =
        uses_variables && values.values().any(|value| calls(value).next().is_some());
    if is_fixed(subject) {
        return is_fixed(expected) && !could_be_filled;
    }
    subject == expected && !tests_equality && !has(subject, &["new"])
}
