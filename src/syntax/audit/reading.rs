//! Reads the body of a test: its assertions, whether each can take effect, and the rows of its tables.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::assertion::{Assertion, Strength};
use super::source::{
    Binding, Function, Source, ancestors, children, holds, is_call, is_function, is_if, is_list,
    nodes,
};
use super::tokens::{
    Tokens, bare, calls, has, inside, is_constant, is_name, last_call, literals, split,
};
use crate::syntax::Language;
use crate::syntax::language::walk;

/// Keeps a chain of variables that each use the last one twice from growing without end.
const LONGEST_VALUE: usize = 400;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub assertions: Vec<Assertion>,
    pub rows: Vec<Tokens>,
    /// The values that are written outside the assertions.
    pub inputs: Tokens,
    /// All of it, with the constants that it uses.
    pub tokens: Tokens,
}

pub struct Reader<'a> {
    source: &'a Source<'a>,
    constants: Vec<Binding<'a>>,
    functions: Vec<Function<'a>>,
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
            asserting: BTreeMap::new(),
        };
        let all = source.tokens(source.root());
        let mut uses = BTreeMap::new();
        all.iter()
            .for_each(|token| *uses.entry(token.as_str()).or_insert(0) += 1);
        // Twice, for those that assert through another.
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
        let own: Vec<Node<'a>> = walk(body, |node| !excluded.contains(&node)).collect();
        let mut tokens: Tokens = heads
            .iter()
            .chain([&body])
            .flat_map(|node| source.tokens(*node))
            .collect();
        let used: Vec<_> = self
            .constants
            .iter()
            .filter(|constant| has(&tokens, &[constant.name]) && !holds(body, constant.value))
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
            if is_nested || excluded.contains(&node) {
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
                acted |= !node.kind().starts_with("import") && children(node).iter().any(is_action);
            } else if node.child_count() == 0 || super::source::is_string(node) {
                inputs.extend(literals(&source.tokens(node)));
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
            tables.extend(used.iter().map(|constant| constant.value));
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
                assertions
                    .iter_mut()
                    .filter(|one| one.subject.is_empty())
                    .for_each(|one| one.subject = subject.clone());
            }
            return Some((node, assertions));
        }
        let stands_alone = ancestors(node)
            .find(|above| above.kind() != "await_expression")
            .is_some_and(|above| {
                matches!(
                    above.kind(),
                    "expression_statement" | "return_statement" | "block" | "arrow_function"
                )
            });
        let is_given_the_test = arguments.first().is_some_and(|first| *first == ["t"]);
        let strength = match self.asserting.get(name) {
            Some(strength) if is_own => *strength,
            _ if is_own || !stands_alone => return None,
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
        Some((
            node,
            vec![Assertion {
                delegated: true,
                ..Assertion::new(strength, &call, &[])
            }],
        ))
    }

    /// How many conditions stand before the assertion at `node`, and whether it can never count.
    fn obstacles(
        &self,
        node: Node<'a>,
        body: Node<'a>,
        assertions: &[Node<'a>],
        exits: &[Node<'a>],
    ) -> (usize, bool) {
        let source = self.source;
        let asserts = |part: Node<'a>| assertions.iter().any(|one| holds(part, *one));
        let (mut guards, mut dead) = (0, false);
        let mut is_own_condition = !pattern!(r"^(?:await )?(?:\w+\.)*(?:assert|expect|require)")
            .is_match(source.of(node))
            && pattern!(r"^(?:raise|throw|panic|unreachable|[\w.]*(?:Error|Fatal|[fF]ail|exit))")
                .is_match(source.of(node));
        for above in ancestors(node).take_while(|above| holds(body, *above) && *above != body) {
            let part = |name| above.child_by_field_name(name);
            if is_if(above) {
                let condition = part("condition")
                    .map(|condition| source.tokens(condition))
                    .unwrap_or_default();
                let is_first_branch = part("consequence").is_some_and(|branch| holds(branch, node));
                dead |= is_first_branch
                    && matches!(bare(&condition), [first, rest @ ..] if (first == "false" || first == "0") && rest.first().is_none_or(|next| next == "&&"));
                let both_assert = part("alternative").is_some_and(asserts)
                    && part("consequence").is_some_and(asserts);
                guards += usize::from(!std::mem::take(&mut is_own_condition) && !both_assert);
            } else if above.kind() == "try_statement"
                && part("body").is_some_and(|tried| holds(tried, node))
            {
                for handler in children(above)
                    .into_iter()
                    .filter(|child| matches!(child.kind(), "except_clause" | "catch_clause"))
                {
                    if !asserts(handler)
                        && !has(
                            &source.tokens(handler),
                            &[
                                "raise", "throw", "done", "reject", "exit", "exitCode", "append",
                                "push", "+=", "++",
                            ],
                        )
                    {
                        guards += 1;
                        dead |= pattern!(r"^(?:catch|except\s*:|except[^:]*\b(?:AssertionError|(?:Base)?Exception)\b)").is_match(source.of(handler));
                    }
                }
            } else if above.kind() == "with_statement"
                && part("body").is_some_and(|block| holds(block, node))
            {
                dead |=
                    pattern!(r"^with [\w.]*(?:suppress|[rR]aises)\((?:AssertionError|Exception)")
                        .is_match(source.of(above));
            } else if above.kind().starts_with("for_") {
                dead |= matches!(source.field(above, "right"), "[]" | "()" | "range(0)");
            } else if matches!(
                above.kind(),
                "function_definition" | "function_declaration" | "function_item"
            ) && source.markers(above).is_empty()
            {
                dead |= source.of(body).matches(source.field(above, "name")).count() == 1;
            }
        }
        let function = |node| ancestors(node).find(|above| is_function(*above));
        for &exit in exits
            .iter()
            .filter(|exit| exit.end_byte() <= node.start_byte())
        {
            let Some(block) = ancestors(exit).find(|above| above.kind() != "expression_statement")
            else {
                continue;
            };
            let scope = if exit.kind().starts_with("continue") {
                ancestors(exit).find(|above| above.kind().starts_with("for_"))
            } else {
                function(exit)
            };
            if scope.is_some_and(|scope| holds(scope, node)) {
                dead |= holds(block, node) && !is_if(block);
                guards += usize::from(!asserts(block));
            }
        }
        (guards, dead)
    }

    /// The names that the test, or its whole file, replaces with mocks.
    fn mocked(&self, body: Node<'a>, heads: &[Node<'a>]) -> Vec<&'a str> {
        let source = self.source;
        let patch = pattern!(
            r#"(?:patch(?:\.object)?|setattr|mock\.method|stub)\(\s*(?:[\w.]+,\s*)?["'](?:[\w.]+\.)?(\w+)["']|spyOn\([\w.]+,\s*["'](\w+)["']\)\s*\.mock|\.(\w+) = (?:lambda|(?:\w+\.)?(?:Magic)?Mock\(|(?:jest|vi)\.fn|\([\w, ]*\) =>)|(\w+)\)?\.mock(?:Return|Resolved)Value"#
        );
        let found = heads
            .iter()
            .chain([&body])
            .flat_map(|node| patch.captures_iter(source.of(*node)));
        let mut names: Vec<_> = found
            .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
            .collect();
        for call in children(source.root())
            .into_iter()
            .filter(|call| pattern!(r"^(?:jest|vi)\.mock\(").is_match(source.of(*call)))
        {
            names.extend(
                nodes(call)
                    .filter(|node| node.kind() == "pair")
                    .map(|pair| source.field(pair, "key")),
            );
        }
        names
    }

    fn mark_stand_in(&self, assertion: &mut Assertion, mocked: &[&str]) {
        let subject = &assertion.subject;
        let Some((name, _)) = last_call(subject).filter(|_| !assertion.delegated) else {
            return;
        };
        let is_a_mock = calls(subject)
            .next()
            .is_some_and(|first| matches!(first, "Mock" | "MagicMock" | "fn"));
        let is_its_result = subject.last().is_some_and(|last| last == ")")
            && !pattern!(r"^(?:\w*Mock|fn|mock\w+)$").is_match(name);
        let is_called_again = subject.windows(2).any(|pair| pair == [")", "("]);
        assertion.mocked =
            mocked.contains(&name) || (is_a_mock && (is_its_result || is_called_again));
        let is_copy = |function: &Function<'a>| {
            function.name == name
                && subject[0] == name
                && !has(&self.source.tokens(function.body), &[name])
        };
        assertion.copy = self.functions.iter().any(is_copy).then(|| name.to_owned());
    }

    fn rows(&self, root: Node<'a>, assertions: &[Node<'a>], excluded: &[Node<'a>]) -> Vec<Tokens> {
        let source = self.source;
        if root.kind() == "attribute_item" {
            let is_row = pattern!(r"^#\[(?:case|test_case)\b").is_match(source.of(root));
            return Vec::from_iter(is_row.then(|| source.tokens(root)));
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
                split(inside(&tokens, 0), ",")
                    .into_iter()
                    .map(<[String]>::to_vec)
                    .collect::<Vec<_>>()
            });
        rows.filter(|row| !literals(row).is_empty()).collect()
    }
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
    let may_have_changed = acted
        && written
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| values.contains_key(word));
    if assertion.delegated
        || assertion.strength == Strength::Raises
        || subject.is_empty()
        || may_have_changed
    {
        return false;
    }
    let is_fixed = |side: &[String]| !side.iter().any(|token| is_name(token));
    let tests_equality = calls(subject).next().is_some_and(|name| {
        name == "new"
            || name == "hash"
            || (name.starts_with(char::is_uppercase) && !written.starts_with("if "))
    });
    (is_fixed(subject) && is_fixed(expected))
        || (subject == expected && !tests_equality && !has(subject, &["new"]))
}
