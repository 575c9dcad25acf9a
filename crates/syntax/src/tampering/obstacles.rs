//! Finds what keeps an assertion from judging the product: conditions, swallowed failures and stand-ins.

use autobots_core::text::pattern;
use tree_sitter::Node;

use super::assertion::Assertion;
use super::reading::Reader;
use super::source::{Function, Source, ancestors, children, holds, is_function, is_if, nodes};
use super::tokens::{bare, calls, has, last_call};

impl<'a> Reader<'a> {
    /// How many conditions stand before the assertion at `node`, and whether it can never count.
    pub(super) fn obstacles(
        &self,
        node: Node<'a>,
        body: Node<'a>,
        assertions: &[Node<'a>],
        exits: &[Node<'a>],
    ) -> (usize, bool) {
        let source = self.source;
        let asserts = |part: Node<'a>| assertions.iter().any(|one| holds(part, *one));
        let mut guards = 0;
        let mut dead = false;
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
    pub(super) fn mocked(&self, body: Node<'a>, heads: &[Node<'a>]) -> Vec<&'a str> {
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
        names.extend(&self.mocked_everywhere);
        names
    }

    /// The names that the file replaces for all its tests.
    pub(super) fn mocked_in(source: &'a Source<'a>) -> Vec<&'a str> {
        let calls = children(source.root()).into_iter();
        calls
            .filter(|call| pattern!(r"^(?:jest|vi)\.mock\(").is_match(source.of(*call)))
            .flat_map(nodes)
            .filter(|node| node.kind() == "pair")
            .map(|pair| source.field(pair, "key"))
            .collect()
    }

    pub(super) fn mark_stand_in(&self, assertion: &mut Assertion, mocked: &[&str]) {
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
                // A helper that asks the running product may well share its route's name.
                && !has(&self.source.tokens(function.body), &[name, "client", "fetch", "supertest", "urlopen", "subprocess"])
        };
        assertion.copy = self.functions.iter().any(is_copy).then(|| name.to_owned());
    }
}
