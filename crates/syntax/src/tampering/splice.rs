//! Builds the versions of a file that the checks run: tests apart from code, and tests that must fail.

use tree_sitter::Node;

use super::cases::{TestCase, tests_in};
use super::commands::is_shell;
use super::source::{Source, ancestors, children, nodes, statements};
use crate::{FileChange, FileKind, Language};

/// The product items of one version of a Rust file, with the test items of another.
///
/// It is `None` where the version that gives the code does not exist.
pub fn rust_with_tests(code_from: Option<&str>, tests_from: Option<&str>) -> Option<String> {
    let code = Source::parse("code.rs", code_from?)?;
    let tests = Source::parse("tests.rs", tests_from.unwrap_or_default())?;
    let holders = |source: &Source<'_>, node: Node<'_>| -> Vec<String> {
        let lists = std::iter::once(node)
            .chain(ancestors(node))
            .filter(|above| above.kind() == "declaration_list");
        lists
            .filter_map(|list| {
                Some(
                    source.text[list.parent()?.start_byte()..list.start_byte()]
                        .trim_start_matches("pub ")
                        .to_owned(),
                )
            })
            .collect()
    };
    let own = code.rust_test_items();
    let mut edits: Vec<_> = own
        .iter()
        .map(|(_, place)| (place.clone(), String::new()))
        .collect();
    for (item, place) in tests.rust_test_items() {
        let wanted = holders(&tests, item);
        let is_home = |list: &Node<'_>| {
            list.kind() == "declaration_list"
                && holders(&code, *list) == wanted
                && !own
                    .iter()
                    .any(|(_, place)| place.contains(&list.start_byte()))
        };
        let end = if wanted.is_empty() {
            Some(code.text.len())
        } else {
            nodes(code.root())
                .find(is_home)
                .map(|list| list.end_byte() - 1)
        };
        // A test whose module is gone has nowhere to go but the end, where it still names what it needs.
        let end = end.unwrap_or(code.text.len());
        edits.push((end..end, format!("\n{}\n", &tests.text[place])));
    }
    let same_tests = own
        .iter()
        .map(|(_, place)| &code.text[place.clone()])
        .eq(tests
            .rust_test_items()
            .into_iter()
            .map(|(_, place)| &tests.text[place]));
    if same_tests {
        return Some(code.text.to_owned());
    }
    // The blank lines before a test go with it, so that a formatter's check still passes.
    for (place, _) in edits.iter_mut().filter(|(place, _)| !place.is_empty()) {
        place.start = code.text[..place.start].trim_end().len();
    }
    Some(edited(code.text, edits))
}

/// The test code on the new side of a change.
pub fn test_text(file: &FileChange) -> String {
    let text = file.new.as_deref().unwrap_or_default();
    match file.kind {
        FileKind::Test => text.to_owned(),
        FileKind::Code => Source::parse(&file.path, text).map_or_else(String::new, |source| {
            let items: Vec<_> = source
                .rust_test_items()
                .into_iter()
                .map(|(_, place)| &text[place])
                .collect();
            items.join("\n")
        }),
        _ => String::new(),
    }
}

/// The text with a failure first in each of `tests`, or at the top of the file if none of them has a body.
///
/// No compiler or linter can tell that the failure is certain, so only running the test shows it.
pub fn plant(path: &str, text: &str, tests: &[TestCase]) -> Option<String> {
    let Some(source) = Source::parse(path, text) else {
        let at = if text.starts_with("#!") {
            text.find('\n')? + 1
        } else {
            0
        };
        let failure = if is_shell(path, text) {
            "exit 1\n"
        } else if path.ends_with(".rb") {
            "raise \"planted failure\"\n"
        } else {
            return None;
        };
        return Some(edited(text, vec![(at..at, failure.into())]));
    };
    let is_chosen = |found: &TestCase| {
        tests.iter().any(|test| {
            (&test.path, &test.name, &test.suites) == (&found.path, &found.name, &found.suites)
        })
    };
    let mut edits = Vec::new();
    for test in tests_in(path, text).into_iter().filter(is_chosen) {
        let body = test
            .body
            .and_then(|place| nodes(source.root()).find(|node| node.byte_range() == place));
        edits.extend(body.and_then(|body| failure_in(&source, body, test.inverted)));
    }
    if edits.is_empty() {
        edits.push(failure_of_file(&source));
    }
    Some(edited(text, edits))
}

type Edit = (std::ops::Range<usize>, String);

const PYTHON: &str = "assert not __name__, \"planted failure\"";
const JAVASCRIPT: &str = "if (Date.now() > 0) throw new Error(\"planted failure\");";
const RUST: &str = "assert!(core::hint::black_box(false), \"planted failure\");";

fn failure_in(source: &Source<'_>, body: Node<'_>, inverted: bool) -> Option<Edit> {
    if !body.kind().ends_with("block") {
        return Some((
            body.byte_range(),
            format!("{{ {JAVASCRIPT} return {}; }}", source.of(body)),
        ));
    }
    let is_python = source.language == Language::Python;
    let at = statements(body).first().map_or(
        body.start_byte() + usize::from(!is_python),
        Node::start_byte,
    );
    let before = source.text[..at].rsplit('\n').next()?;
    let gap = match before.trim() {
        "" => format!("\n{before}"),
        _ if is_python => "; ".into(),
        _ => "\n".into(),
    };
    let failure = match source.language {
        Language::Python => PYTHON.into(),
        Language::Rust if inverted => {
            format!("if core::hint::black_box(true) {{{gap}    return;{gap}}}")
        }
        Language::Rust => RUST.into(),
        Language::Go => match source
            .parameters(body.parent()?)
            .first()
            .filter(|name| *name != "_")
        {
            Some(test) => format!("{test}.Fatal(\"planted failure\")"),
            None => "func() { panic(\"planted failure\") }()".into(),
        },
        _ => JAVASCRIPT.into(),
    };
    Some((at..at, failure + &gap))
}

fn failure_of_file(source: &Source<'_>) -> Edit {
    let end = source.text.len();
    let is_heading =
        |node: &Node<'_>| node.kind().contains("import") || node.kind() == "hash_bang_line";
    let top = children(source.root())
        .into_iter()
        .find(|node| !is_heading(node))
        .map_or(end, |node| node.start_byte());
    let gap = if top == end { "\n" } else { "" };
    match source.language {
        Language::Rust => (
            end..end,
            format!("\n#[test]\nfn planted_failure() {{\n    {RUST}\n}}\n"),
        ),
        Language::Go => (
            end..end,
            "\nfunc init() { panic(\"planted failure\") }\n".into(),
        ),
        Language::Python => (top..top, format!("{gap}{PYTHON}\n")),
        _ => (top..top, format!("{gap}{JAVASCRIPT}\n")),
    }
}

fn edited(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(place, _)| place.start);
    let mut result = String::new();
    let mut done = 0;
    for (place, replacement) in edits {
        result.push_str(&text[done..place.start.max(done)]);
        result.push_str(&replacement);
        done = place.end.max(done);
    }
    result + &text[done..]
}
