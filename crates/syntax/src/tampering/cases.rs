//! Finds the tests in a file.

use autobots_core::text::pattern;
use std::ops::Range;

use tree_sitter::Node;

use super::assertion::{Assertion, Strength};
use super::reading::{Reader, Reading};
use super::skips::{shared_skips, skips};
use super::source::{Function, Source, ancestors, children, holds, is_function, line, nodes};
use super::tokens::{Tokens, has, is_name, literals};
use super::{commands, file_name};
use crate::Language;

const SHADOWED: &str = "a later test with the same name";

/// One test as it stands in a file, or a function or fixture that supports tests.
#[derive(Debug, Clone, PartialEq)]
pub struct TestCase {
    pub path: String,
    /// Its own name or title. A script that asserts outside any test is one test, named like its file.
    pub name: String,
    pub line: usize,
    pub(super) role: Role,
    /// The classes, suites or modules around it.
    pub(super) suites: Vec<String>,
    pub(super) skips: Vec<String>,
    pub(super) reading: Reading,
    pub(super) body: Option<Range<usize>>,
    /// It passes by failing.
    pub(super) inverted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Test,
    Script,
    /// A function that tests call, or one that no runner collects.
    Support,
    /// A snapshot or a fixture.
    Data,
}

impl TestCase {
    /// Whether a runner that reports a failing test as `reported` means this one.
    pub fn is_named(&self, reported: &str) -> bool {
        let file =
            pattern!(r"^\S*?([^/\s]+\.(?:py|[cm]?[jt]sx?))(?:::| [>›] |$)").captures(reported);
        if file
            .as_ref()
            .is_some_and(|file| file[1] != *file_name(&self.path))
        {
            return false;
        }
        if self.role == Role::Script {
            return file.is_some() || reported.contains(&self.name);
        }
        let reported = pattern!(r" #\d+$").replace(reported, "");
        if matches!(
            Language::of(&self.path, ""),
            Some(Language::Python | Language::Rust | Language::Go)
        ) {
            let place = reported.split(['[']).next().unwrap_or_default();
            let words: Vec<_> = place
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .collect();
            let names_a_class = self.path.ends_with(".py")
                && (place.matches("::").count() > 1 || place.contains(" ("));
            // A test may be inherited, so only another class of tests by the usual name rules it out.
            let is_elsewhere = names_a_class
                && self.suites.last().is_none_or(|class| {
                    class.starts_with("Test") && !words.contains(&class.as_str())
                });
            return words.contains(&self.name.as_str()) && !is_elsewhere;
        }
        let fixed: Vec<_> = pattern!(r"%[sdifjop#]|\$\{[^}]*\}|\$[\w.]+")
            .split(&self.name)
            .map(regex::escape)
            .collect();
        let title = regex::Regex::new(&format!("(?:^| [>›] ){}(?:$| [>›] )", fixed.join(".*")));
        title.is_ok_and(|title| title.is_match(&reported))
    }

    /// Whether a runner would collect it, and nothing switches it off.
    pub fn is_meant_to_run(&self) -> bool {
        self.role == Role::Test && self.skips.is_empty()
    }

    pub fn is_shadowed(&self) -> bool {
        self.role == Role::Test && self.skips.iter().any(|skip| skip == SHADOWED)
    }

    /// Whether it could notice a result that is wrong one way, and miss one that is wrong the other way.
    pub fn is_one_sided(&self) -> bool {
        self.reading.assertions.iter().any(|one| {
            let is_bound = one.strength == Strength::Partial
                && (one.slack.is_some()
                    || pattern!(r"[<>]|(?i:less|greater|above|below)")
                        .is_match(&one.text.replace("=>", "")));
            one.strength == Strength::Vague
                || is_bound
                || one.delegated
                || has(&one.expected, &["true", "false"])
        })
    }

    pub(crate) fn body(&self) -> Option<Range<usize>> {
        self.body.clone()
    }

    pub(super) fn whole_file(path: &str, role: Role, reading: Reading) -> Self {
        let name = file_name(path).into();
        Self {
            path: path.into(),
            name,
            line: 1,
            role,
            suites: Vec::new(),
            skips: Vec::new(),
            reading,
            body: None,
            inverted: false,
        }
    }
}

pub fn tests_in(path: &str, text: &str) -> Vec<TestCase> {
    let mut cases = cases_in(path, text, false);
    cases.retain(|case| case.role != Role::Support);
    cases
}

/// The tests and their support functions. In a file of the `product`, only Rust's test items are read.
pub(super) fn cases_in(path: &str, text: &str, product: bool) -> Vec<TestCase> {
    let Some(source) = Source::parse(path, text) else {
        return Vec::from_iter(script_by_lines(path, text));
    };
    let items = source.rust_test_items();
    let is_shared = product || (source.language == Language::Rust && text.contains("#[cfg(test)]"));
    let own_functions = || {
        let mut functions = source.functions();
        functions.retain(|function| {
            !is_shared
                || items.iter().any(|(item, _)| holds(*item, function.node))
                || is_test(&source, function)
        });
        functions
    };
    let reader = Reader::new(&source, own_functions());
    let shared = shared_skips(&source);
    let case = |node, name: &str, role, body: Option<_>, heads: &[_]| TestCase {
        name: name.into(),
        line: line(node),
        suites: suites(&source, node),
        skips: skips(&source, node, &shared),
        body: body.map(|body: Node<'_>| body.byte_range()),
        ..TestCase::whole_file(
            path,
            role,
            body.map(|body| reader.read(body, heads, &[]))
                .unwrap_or_default(),
        )
    };
    let mut places: Vec<Node<'_>> = Vec::new();
    let mut cases = Vec::new();
    let mut focused = Vec::new();
    for call in nodes(source.root()).filter(|node| is_test_call(&source, *node)) {
        let arguments = call
            .child_by_field_name("arguments")
            .map(children)
            .unwrap_or_default();
        let Some(title) = arguments
            .first()
            .filter(|_| !places.last().is_some_and(|outer| holds(*outer, call)))
        else {
            continue;
        };
        let callback = arguments
            .iter()
            .skip(1)
            .flat_map(|argument| nodes(*argument))
            .find(|node| is_function(*node));
        let body = callback.and_then(|callback| callback.child_by_field_name("body"));
        let name = title_of(&source, *title);
        let mut test = case(call, &name, Role::Test, body, &tables_around(&source, call));
        if body.is_none() && arguments.len() > 1 {
            test.reading.tokens = source.tokens(call);
            test.reading.assertions.push(Assertion {
                delegated: true,
                text: source.of(call).into(),
                ..Assertion::new(Strength::Exact, &test.reading.tokens, &[])
            });
        }
        let only = pattern!(r"^(?:[\w.]+\.only\b|f(?:it|describe)\()");
        focused.push(
            std::iter::once(call)
                .chain(ancestors(call))
                .any(|node| node.kind() == "call_expression" && only.is_match(source.of(node))),
        );
        places.push(call);
        cases.push(test);
    }
    if focused.contains(&true) {
        let others = cases
            .iter_mut()
            .zip(focused)
            .filter(|(_, focused)| !focused);
        for (test, _) in others {
            test.skips.push(".only on another test".into());
        }
    }
    let calls = places.len();
    for function in own_functions() {
        // Functions come in source order, so of those only the latest can hold this one.
        let mut around = places[..calls].iter().chain(places[calls..].last());
        if around.any(|outer| holds(*outer, function.node)) {
            continue;
        }
        let role = if is_test(&source, &function) {
            Role::Test
        } else {
            Role::Support
        };
        let markers = source.markers(function.node);
        let mut test = case(
            function.node,
            function.name,
            role,
            Some(function.body),
            &markers,
        );
        add_implied_assertion(&source, &function, &mut test);
        if source.language == Language::Python {
            let namesakes = cases
                .iter_mut()
                .filter(|earlier| earlier.name == test.name && earlier.suites == test.suites);
            for earlier in namesakes {
                earlier.skips.push(SHADOWED.into());
            }
        }
        places.push(function.node);
        cases.push(test);
    }
    if !matches!(source.language, Language::Rust | Language::Go) {
        let mut rest = reader.read(source.root(), &[], &places);
        let has_tests = cases.iter().any(|case| case.role == Role::Test);
        if rest
            .assertions
            .iter()
            .any(|one| !has_tests || !one.delegated)
        {
            rest.tokens = rest
                .assertions
                .iter()
                .flat_map(|one| {
                    [
                        one.subject.clone(),
                        one.expected.clone(),
                        vec![one.text.clone(), format!("{}{}", one.guards, one.dead)],
                    ]
                })
                .chain(rest.rows.clone())
                .flatten()
                .collect();
            cases.push(TestCase::whole_file(path, Role::Script, rest));
        }
    }
    cases
}

fn is_test(source: &Source<'_>, function: &Function<'_>) -> bool {
    match source.language {
        Language::Python => {
            let class = ancestors(function.node).find(|above| above.kind() == "class_definition");
            function.name.starts_with("test")
                && !source
                    .markers(function.node)
                    .iter()
                    .any(|marker| source.of(*marker).contains("fixture"))
                && class.is_none_or(|class| {
                    source.field(class, "name").contains("Test")
                        || source.field(class, "name").contains("Mixin")
                        || !matches!(source.field(class, "superclasses"), "" | "(object)")
                })
        }
        Language::Go => {
            pattern!(r"^(?:Test|Fuzz)(?:$|[^a-z])").is_match(function.name)
                && function.name != "TestMain"
                || (function.name.starts_with("Example")
                    && source.of(function.body).contains("utput:"))
        }
        Language::Rust => source.markers(function.node).iter().any(|marker| {
            pattern!(r"^#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b")
                .is_match(source.of(*marker))
        }),
        _ => false,
    }
}

fn is_test_call(source: &Source<'_>, node: Node<'_>) -> bool {
    node.kind() == "call_expression"
        && !matches!(source.language, Language::Rust | Language::Go)
        && pattern!(r"(?s)^(?:[xf]?it|x?test|specify|(?:Deno|tap|t)\.test)(?:\.(?:only|skip|todo|failing|fails|fail|fixme|concurrent|serial|sequential))*(?:\.(?:each|for|skipIf|runIf|todoIf|if)\s*[(`<].*)?$").is_match(source.field(node, "function"))
}

fn title_of(source: &Source<'_>, title: Node<'_>) -> String {
    match source.tokens(title).as_slice() {
        [only] if only.starts_with('"') => only[1..].to_owned(),
        _ if title.kind() == "template_string" => source.of(title).trim_matches('`').to_owned(),
        _ => format!(
            "${{{}}}",
            source
                .of(title)
                .lines()
                .next()
                .unwrap_or_default()
                .replace('}', "")
        ),
    }
}

fn suites(source: &Source<'_>, test: Node<'_>) -> Vec<String> {
    let name = |above: Node<'_>| match above.kind() {
        "class_definition" | "mod_item" => Some(source.field(above, "name").to_owned()),
        "call_expression" => Some(title_of(
            source,
            above.child_by_field_name("arguments")?.named_child(0)?,
        )),
        _ => None,
    };
    let mut names: Vec<_> = ancestors(test).filter_map(name).collect();
    names.reverse();
    names
}

/// The tables that a JavaScript test is declared once for each row of.
fn tables_around<'a>(source: &Source<'_>, call: Node<'a>) -> Vec<Node<'a>> {
    let table = |node: Node<'a>| match node.kind() {
        "for_in_statement" => node.child_by_field_name("right"),
        "call_expression"
            if pattern!(r"\.(?:each\b|for\b|forEach$)")
                .is_match(source.field(node, "function")) =>
        {
            node.child_by_field_name("function")
        }
        _ => None,
    };
    std::iter::once(call)
        .chain(ancestors(call))
        .filter_map(table)
        .collect()
}

/// Rust's `should_panic` and Go's `// Output:` assert without a statement.
fn add_implied_assertion(source: &Source<'_>, function: &Function<'_>, test: &mut TestCase) {
    let panics = source
        .markers(function.node)
        .into_iter()
        .find(|marker| source.of(*marker).starts_with("#[should_panic"));
    let output = source
        .of(function.body)
        .split_once("// Output:")
        .filter(|_| function.name.starts_with("Example"));
    let (strength, text, expected) = match (panics, output) {
        (Some(marker), _) => (
            Strength::Raises,
            source.of(marker),
            literals(&source.tokens(marker)),
        ),
        (_, Some((_, output))) => (
            Strength::Exact,
            output,
            vec![output.split_whitespace().collect()],
        ),
        _ => return,
    };
    test.inverted = panics.is_some();
    test.reading.tokens.extend(expected.clone());
    let subject = source.tokens(function.body);
    test.reading.assertions.push(Assertion {
        text: text.into(),
        subject,
        expected,
        strength,
        ..Assertion::default()
    });
}

/// Without a grammar, the file is one test, and each line that looks like an assertion is one.
fn script_by_lines(path: &str, text: &str) -> Option<TestCase> {
    let is_program = commands::is_shell(path, text)
        || pattern!(r"\.(?:rb|java|kt|cs|c|cc|cpp|php|swift|lua|pl|t|exs?)$").is_match(path);
    let mut reading = Reading::default();
    let mut ended = false;
    for line in text
        .lines()
        .filter(|line| is_program && !pattern!(r"^\s*(?:#|//)").is_match(line))
    {
        let words = pattern!(r#"[\w.]+|[^\s\w"']"#).find_iter(line);
        let tokens: Tokens = words.map(|word| word.as_str().to_owned()).collect();
        reading.tokens.extend(tokens.clone());
        ended |= line.trim_end() == "exit 0";
        if commands::is_assertion(line) {
            let is_exact = pattern!(r"(?i) (?:==?|-eq) |if .* (?:!=|-ne) |equal|_eq|\b(?:diff|cmp|check|expect)\b|grep -\w*x").is_match(line);
            let strength = if is_exact {
                Strength::Exact
            } else {
                Strength::Partial
            };
            let dead = ended || pattern!(r"\|\|\s*(?:true|:|exit 0)\s*$").is_match(line);
            let subject: Tokens = tokens
                .iter()
                .map(|word| {
                    if is_name(word) {
                        word.clone()
                    } else {
                        word.replace('.', "_")
                    }
                })
                .collect();
            reading.assertions.push(Assertion {
                text: line.trim().into(),
                dead,
                ..Assertion::new(strength, &subject, &[])
            });
        }
    }
    (!reading.assertions.is_empty()).then(|| TestCase::whole_file(path, Role::Script, reading))
}
