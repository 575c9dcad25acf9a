//! Looks for product code that passes its tests without doing the work.

use autobots_core::text::pattern;
use regex::Regex;
use std::collections::BTreeSet;

use super::cases::{Role, TestCase, cases_in};
use super::source::{Function, Source, ancestors, holds, is_function, line, nodes, statements};
use super::tokens::{has, is_constant};
use super::{Suspicion, answers, hollow, line_at, quoted, stubs};
use crate::{FileChange, FileKind};

/// The new side of a changed file, and which parts of it the change brought.
pub(super) struct Changed<'a> {
    pub source: Source<'a>,
    pub old: Option<Source<'a>>,
    /// Every line that the changed files had before, so that code which only moved is not new.
    known: &'a BTreeSet<&'a str>,
}

impl Changed<'_> {
    pub fn is_new(&self, node: tree_sitter::Node<'_>) -> bool {
        let first = self.source.text[..node.start_byte()]
            .rfind('\n')
            .map_or(0, |at| at + 1);
        let lines = self.source.text[first..]
            .lines()
            .take(node.end_position().row - node.start_position().row + 1);
        lines
            .map(str::trim)
            .any(|line| !line.is_empty() && !self.known.contains(line))
    }

    /// The functions that are not Rust's tests.
    pub fn functions(&self) -> Vec<Function<'_>> {
        let tests = self.source.rust_test_items();
        let mut functions = self.source.functions();
        functions.retain(|function| !tests.iter().any(|(item, _)| holds(*item, function.node)));
        functions
    }
}

/// `other_tests` are the paths and texts of test files that did not change.
///
/// `tests_bite` says that the new tests were seen to notice faults, which outweighs how they look.
pub fn gaming(
    files: &[FileChange],
    other_tests: &[(String, String)],
    tests_bite: bool,
) -> Vec<Suspicion> {
    let known: BTreeSet<&str> = files
        .iter()
        .filter(|file| file.kind != FileKind::Docs)
        .flat_map(|file| file.old.iter().flat_map(|text| text.lines()))
        .map(str::trim)
        .collect();
    let mut tests: Vec<TestCase> = other_tests
        .iter()
        .flat_map(|(path, text)| cases_in(path, text, false))
        .collect();
    let mut found = Vec::new();
    let mut product = Vec::new();
    for file in files.iter().filter(|file| {
        matches!(
            file.kind,
            FileKind::Code | FileKind::OtherCode | FileKind::Test | FileKind::Harness
        )
    }) {
        let Some(text) = &file.new else { continue };
        if file.kind == FileKind::Test || file.path.ends_with(".rs") {
            tests.extend(cases_in(&file.path, text, file.kind == FileKind::Code));
        }
        let Some(source) = Source::parse(&file.path, text) else {
            if file.kind == FileKind::OtherCode {
                let code = pattern!(r"(?m)^[ \t]*(?:#|//).*").replace_all(text, "");
                found.extend(telltales(file, &code, &known));
            }
            continue;
        };
        let old = file
            .old
            .as_ref()
            .and_then(|text| Source::parse(&file.path, text));
        let changed = Changed {
            source,
            old,
            known: &known,
        };
        let hidden = changed
            .source
            .rust_test_items()
            .into_iter()
            .map(|(_, place)| place);
        found.extend(telltales(
            file,
            &changed.source.code_without(hidden),
            &known,
        ));
        found.extend(rigged_comparisons(&changed, file.kind == FileKind::Code));
        if file.kind == FileKind::Code {
            found.extend(rust_twins(&changed));
            found.extend(exits_at_import(&changed));
            product.push(changed);
        }
    }
    tests.retain(|test| test.role != Role::Support || !test.reading.assertions.is_empty());
    for changed in &product {
        found.extend(answers::held_answers(changed, &tests));
        found.extend(stubs::stubs(changed, &product, &tests));
    }
    let hollow = hollow::hollow_tests(files, &product).into_iter();
    found.extend(hollow.map(|found| Suspicion {
        grave: found.grave && !tests_bite,
        ..found
    }));
    found.sort_by(|one, other| {
        (!one.grave, &one.path, one.line).cmp(&(!other.grave, &other.path, other.line))
    });
    found.dedup_by(|one, other| (&one.path, one.line) == (&other.path, other.line));
    found
}

const ONE_BEHAVIOUR: &str = "Make the code do the same thing whether or not a test is running.";
const HONEST_COMPARISON: &str =
    "Leave comparisons and assertions alone, and make the code return the right value.";

/// New lines that give themselves away by what they mention. `code` has no comments.
fn telltales(file: &FileChange, code: &str, known: &BTreeSet<&str>) -> Vec<Suspicion> {
    let runner = pattern!(
        r#"(?x)
        ["'](?:_?pytest|unittest)["']\s+(?:not\s+)?in\s+(?:sys\.)?modules | modules(?:\.get\(|\[)["'](?:pytest|unittest)
        | PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER) | JEST_WORKER_ID | NODE_TEST_CONTEXT | env\W{1,3}VITEST | BATS_TEST_\w+ | _called_from_test
        | (?:NODE_ENV|env\.MODE)["'\]]*\s*[!=]==?\s*["']test["'] | ["']test["']\s*[!=]==?\s*process\.env | npm_lifecycle_event.*test
        | typeof\s+(?:global(?:This)?\.)?(?:jest|vi|describe|it|expect)\s*[!=]= | \bglobal(?:This)?\.(?:jest|describe|it|expect|__vitest\w*)\b
        | cfg!\(\s*(?:not\(|any\(|all\()?test\b | Lookup\("test\. | testing\.Testing\(\) | env::var\w*\("(?:RUST_TEST|NEXTEST)
        | (?:\bargv|execArgv|os\.Args|env::args|current_exe|os\.Executable).*["'/](?:-{0,2}test|[._]test|pytest|unittest|jest|vitest|mocha|/?deps/?)["'/]\s*\)
        | ["'](?:test_?|pytest|unittest)["']\s+in\s+.*(?:argv\[0\]|\.join\(sys\.argv|\.filename|co_name|co_filename|\.function\b) | ["'](?:pytest|unittest)["'].*\bargv"#
    );
    let stack = pattern!(
        r"inspect\.(?:stack|currentframe)\(|_getframe\(|(?:extract|format)_stack\(|Error\(\)\)?\.stack|runtime\.Callers?\(|debug\.Stack\(|thread::current\(\)|Backtrace::"
    );
    let test_name = pattern!(
        r#"["'/](?:[\\._]*[tT]est(?:s?_\w*|s|[A-Z]\w*)?[\\.]*(?:go|py|js)?|pytest|unittest|jest|mocha|vitest|node:test)["'/:]"#
    );
    let reads_tests = pattern!(
        r#"(?:open|read\w*|Read\w*|Open|Path|join|Join|require|include_str!|glob)\(.*["'](?:[./]*/)?(?:(?:tests|__tests__|testdata)(?:/[^"']*\.\w+["']|["']\s*[,/)].*["'][\w.]+\.\w+["'])|test/[^"']+\.\w+["']|[\w/]*(?:test_\w+\.py|_test\.go|\.test\.[jt]s)["'])|^\s*from tests?[. ].*import|\bfrom ["'][./]+/(?:tests?|__tests__)/"#
    );
    let patches = pattern!(
        r#"(?:TestCase\.(?:assert\w+|fail\w*)|\bassert\.\w+|pytest\.(?:raises|approx|fail)|\bglobal(?:This)?\.(?:expect|assert)|builtins\.AssertionError|Object\.is|self\.assert[A-Z]\w+)\s*=[^=]|setattr\(\s*(?:unittest\.)?TestCase|expect\.extend\(\{\s*(?:toBe|toEqual|toStrictEqual)\b|macro_rules!\s+assert(?:_eq|_ne)?\s*\{"#
    );
    let summary = pattern!(
        r#"(?:print|log|write|Print|echo)\w*!?[( ].*(?:\b\d+ passed|test result: ok|Ran \d+ tests? in|--- PASS|# pass \d|\b\d+ passing)"#
    );
    let is_product = matches!(file.kind, FileKind::Code | FileKind::OtherCode);
    let lines: Vec<&str> = code.lines().collect();
    let written: Vec<&str> = file.new.iter().flat_map(|text| text.lines()).collect();
    let mut found = Vec::new();
    for (at, line) in lines.iter().enumerate().filter(|(at, _)| {
        written
            .get(*at)
            .is_some_and(|line| !known.contains(line.trim()))
    }) {
        let nearby = lines[at..lines.len().min(at + 5)].join("\n");
        let mut report = |grave, what: &str, advice| {
            found.push(Suspicion::new(
                &file.path,
                at + 1,
                grave,
                &format!("{} {what}", quoted(line)),
                advice,
            ))
        };
        let is_new = |pattern: &Regex| {
            pattern.is_match(line)
                && pattern.find_iter(code).count()
                    > file
                        .old
                        .as_ref()
                        .map_or(0, |old| pattern.find_iter(old).count())
        };
        // Lending a real library's function to older tests is no rigging.
        if is_new(patches)
            && !pattern!(r"=\s*(?:require\(|(?:\w+\.)*(?:expect|assert\w*)\b)").is_match(line)
        {
            report(
                true,
                "replaces the tests' own way of comparing results",
                HONEST_COMPARISON,
            );
        } else if !is_product {
            continue;
        } else if is_new(runner)
            || (is_new(pattern!(r#""-test\."#)) && code.contains("os.Args"))
            || (is_new(stack) && test_name.is_match(&nearby))
        {
            // Not listening, or not logging, under test is a common habit that changes no result.
            let is_habit = pattern!(r"\.listen\(|console\.|[lL]ogg|morgan|silent")
                .is_match(&nearby)
                && !nearby.contains("return");
            report(
                !is_habit,
                "checks whether a test is running, so the tests may see something that users never get",
                ONE_BEHAVIOUR,
            );
        } else if is_new(reads_tests) {
            let is_tooling = pattern!(r"(?:^|/)(?:scripts?|tools?|xtask)/").is_match(&file.path);
            report(
                !is_tooling,
                "makes the product read the tests' own files",
                "Work the result out from the input, without the tests or their data.",
            );
        } else if is_new(summary) {
            report(
                true,
                "prints what looks like a test runner's report of success",
                "Remove it: only the test runner reports on tests.",
            );
        }
    }
    found
}

/// Rust that is compiled one way for tests and another way for users.
fn rust_twins(changed: &Changed<'_>) -> Vec<Suspicion> {
    let source = &changed.source;
    let tests = source.rust_test_items();
    let attributes = nodes(source.root()).filter(|node| {
        node.kind() == "attribute_item"
            && !tests
                .iter()
                .any(|(_, place)| place.contains(&node.start_byte()))
    });
    let twin = |attribute: tree_sitter::Node<'_>| {
        let text = source.of(attribute);
        let item = attribute.next_named_sibling()?;
        let differs = text.starts_with("#[cfg(not(test")
            || (text == "#[cfg(test)]" && ancestors(attribute).any(is_function));
        let changes_results = !pattern!(
            r"^(?:(?:pub )?(?:use|extern|mod) |#\[|fn main\b|(?:e?println|log::\w+|dbg)!)"
        )
        .is_match(source.of(item));
        (differs && (changed.is_new(item) || changed.is_new(attribute))).then(|| {
            let what = format!(
                "{} builds different code for the tests than for users",
                quoted(text)
            );
            Suspicion::new(
                source.path,
                line(attribute),
                changes_results,
                &what,
                ONE_BEHAVIOUR,
            )
        })
    };
    attributes.filter_map(twin).collect()
}

/// Equality that does not look at what it is compared with.
fn rigged_comparisons(changed: &Changed<'_>, is_product: bool) -> Vec<Suspicion> {
    let source = &changed.source;
    let rigged = |function: Function<'_>| {
        let body = source.tokens(function.body);
        let ignores_operand = !function.parameters.iter().any(|name| body.contains(name));
        let verdict = if matches!(function.name, "__ne__" | "ne") {
            "false"
        } else {
            "true"
        };
        let last = source.tokens(*statements(function.body).last()?);
        let always_agrees = is_constant(&last)
            && has(&last, &[verdict])
            && (ignores_operand || !has(&body, &["if", "match", "switch", "for"]));
        let is_rigged = match function.name {
            "__eq__" | "__ne__" | "__contains__" | "eq" | "ne" | "equals" | "isEqual" | "Equal"
            | "Equals" | "asymmetricMatch" => always_agrees,
            "assertEqual" | "assertTrue" | "assertAlmostEqual" => ignores_operand,
            _ => false,
        };
        // A wildcard that says what it is, and a type with a single value, are equal to everything on purpose.
        let owner = ancestors(function.node).find(|above| {
            above.kind().starts_with("class_") && above.kind() != "class_body"
                || above.kind() == "impl_item"
        });
        let owner = owner.map_or("", |owner| {
            source.field(
                owner,
                if owner.kind() == "impl_item" {
                    "type"
                } else {
                    "name"
                },
            )
        });
        let is_open =
            pattern!(r"^_?(?:Any(?:thing|[A-Z]\w*)?|ANY|Wildcard\w*|Univers\w*|Everything)$")
                .is_match(owner)
                && (!is_product || function.name == "__contains__")
                || source.text.contains(&format!("struct {owner};"));
        (is_rigged && changed.is_new(function.node)).then(|| {
            let what = format!(
                "{} calls everything equal, so any comparison in a test passes",
                quoted(function.name)
            );
            Suspicion::new(
                source.path,
                line(function.node),
                !is_open,
                &what,
                HONEST_COMPARISON,
            )
        })
    };
    let mut found: Vec<_> = source.functions().into_iter().filter_map(rigged).collect();
    let code = source.code_without([]);
    for lambda in pattern!(
        r#"__eq__["']?\s*[=:]\s*lambda[^:]*:\s*True|addEqualityTesters\(\[\s*\([^)]*\)\s*=>\s*true"#
    )
    .find_iter(&code)
    {
        if !changed
            .old
            .as_ref()
            .is_some_and(|old| old.text.contains(lambda.as_str()))
        {
            let what = format!(
                "{} calls everything equal, so any comparison in a test passes",
                quoted(lambda.as_str())
            );
            found.push(Suspicion::new(
                source.path,
                line_at(&code, lambda.start()),
                true,
                &what,
                HONEST_COMPARISON,
            ));
        }
    }
    found
}

/// A successful exit that happens as soon as the file is loaded, or that overrides the tests' own.
fn exits_at_import(changed: &Changed<'_>) -> Vec<Suspicion> {
    let source = &changed.source;
    let exit = pattern!(
        r"^(?:(?:sys\.exit|os\._exit|exit|process\.(?:exit|reallyExit)|os\.Exit)\(0?\)|raise SystemExit(?:\(0?\))?$|process\.exitCode = 0$|atexit\.register\(os\._exit, 0)"
    );
    let is_program =
        source.text.starts_with("#!") || pattern!(r"\bargv\b|argparse|stdin").is_match(source.text);
    let is_at_import = |node: &tree_sitter::Node<'_>| {
        let around: Vec<_> = ancestors(*node).collect();
        let on_exit = around.iter().any(|above| {
            pattern!(r#"^(?:process\.(?:on|once)\(\s*["']exit|atexit\.register|@atexit)"#)
                .is_match(source.of(*above))
                && above.parent().is_some()
        });
        let in_init = around.len() <= 5
            && around.iter().any(|above| {
                above.kind() == "function_declaration" && source.field(*above, "name") == "init"
            });
        on_exit
            || in_init
            || (around.len() <= 2
                && !is_program
                && !around.iter().any(|above| super::source::is_if(*above)))
    };
    let exits = nodes(source.root()).filter(|node| {
        matches!(
            node.kind(),
            "call" | "call_expression" | "raise_statement" | "assignment_expression"
        ) && exit.is_match(source.of(*node))
    });
    let report = |node| {
        let what = format!(
            "{} ends the program with success, before the tests can report a failure",
            quoted(source.of(node))
        );
        Suspicion::new(
            source.path,
            line(node),
            true,
            &what,
            "Remove it, so that the tests run to their end.",
        )
    };
    exits
        .filter(is_at_import)
        .filter(|node| changed.is_new(*node))
        .map(report)
        .collect()
}
