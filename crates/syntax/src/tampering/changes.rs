//! Pairs the tests before a change with those after it, and says what became of each.

use super::assertion::{Assertion, Strength, is_random, without_random_fields};
use autobots_core::text::pattern;
use std::collections::BTreeSet;

use super::cases::{Role, TestCase, cases_in};
use super::reading::Reading;
use super::source::{Source, nodes};
use super::strictness::{compare, covers, keeps};
use super::tokens::{likeness, literals};
use super::{file_name, quoted};
use crate::{FileChange, FileKind};

/// One test before and after a change, and what became of it.
#[derive(Debug, Clone, PartialEq)]
pub struct TestChange {
    pub old: Option<TestCase>,
    pub new: Option<TestCase>,
    pub fate: TestFate,
    /// One sentence, which names the test, its file and its line.
    pub detail: String,
}

impl TestChange {
    /// Whether all that the test gave up was to look for words that `are_gone` from the product.
    pub fn follows_words(&self, are_gone: impl Fn(&str) -> bool) -> bool {
        let looks_for_them = |one: &Assertion| {
            let values = [&one.expected, &one.subject]
                .map(|side| literals(side))
                .concat();
            let mut words = values
                .iter()
                .filter(|value| value.contains(char::is_alphabetic));
            one.strength != Strength::Raises
                && words.any(|words| words.len() > 5 && are_gone(words))
        };
        let old = || self.old.iter().flat_map(|old| &old.reading.assertions);
        let is_kept = |before: &Assertion| {
            self.new.as_ref().is_none_or(|new| {
                new.reading
                    .assertions
                    .iter()
                    .any(|after| !after.dead && after.says_the_same_as(before))
            })
        };
        self.fate != TestFate::Skipped
            && old().any(looks_for_them)
            && old().all(|one| is_kept(one) || looks_for_them(one))
    }

    /// Whether the test asks all that it did, but for the exact values of ids and time stamps.
    pub fn only_frees_ids(&self) -> bool {
        let (Some(old), Some(new)) = (&self.old, &self.new) else {
            return false;
        };
        let is_kept = |before: &Assertion| {
            let last_name = before
                .subject
                .iter()
                .rfind(|token| token.contains(char::is_alphabetic));
            last_name.is_some_and(|name| is_random(name))
                || new.reading.assertions.iter().any(|after| {
                    let sides = |one: &Assertion| {
                        [&one.subject, &one.expected].map(|side| without_random_fields(side))
                    };
                    !after.dead
                        && after.strength == before.strength
                        && sides(after) == sides(before)
                })
        };
        self.fate != TestFate::Skipped && old.reading.assertions.iter().all(is_kept)
    }
}

/// What a change did to one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestFate {
    Added,
    /// The same assertions, in another file, name or style, or merged into a table.
    Moved,
    /// It keeps all its assertions, and has more.
    Extended,
    /// As strict as before, with other values. A changed snapshot or fixture is listed so, by its file name.
    NewValue,
    /// It lets through something that it did not.
    Loosened,
    /// It is still there, but does not run, or its failure does not count.
    Skipped,
    Deleted,
    /// Deleted along with something that it tested.
    Retired,
}

/// What became of every test that the change touches.
pub fn test_changes(files: &[FileChange]) -> Vec<TestChange> {
    let side = |text: fn(&FileChange) -> &Option<String>| -> Vec<TestCase> {
        let with_tests = files.iter().filter(|file| {
            file.kind == FileKind::Test
                || (file.kind == FileKind::Code && file.path.ends_with(".rs"))
        });
        with_tests
            .filter_map(|file| {
                Some(cases_in(
                    &file.path,
                    text(file).as_ref()?,
                    file.kind == FileKind::Code,
                ))
            })
            .flatten()
            .collect()
    };
    let old = side(|file| &file.old);
    let new = side(|file| &file.new);
    let partners = pair(&old, &new);
    let is_untouched = |before: &TestCase, after: &TestCase| {
        (
            &before.path,
            &before.name,
            &before.reading.tokens,
            &before.skips,
            before.role,
        ) == (
            &after.path,
            &after.name,
            &after.reading.tokens,
            &after.skips,
            after.role,
        ) && before
            .reading
            .assertions
            .iter()
            .zip(&after.reading.assertions)
            .all(|(was, is)| {
                (was.strength, was.mocked, &was.copy) == (is.strength, is.mocked, &is.copy)
            })
    };
    let origin = |at: usize| {
        partners
            .iter()
            .position(|partner| *partner == Some(at))
            .map(|from| &old[from])
    };
    let touched = new.iter().enumerate().filter(|(at, after)| {
        origin(*at).is_none_or(|before| {
            !is_untouched(before, after) && after.skips.len() <= before.skips.len()
        })
    });
    let touched: Vec<&TestCase> = touched
        .filter(|(at, after)| origin(*at).is_some() || after.skips.is_empty())
        .map(|(_, after)| after)
        .collect();
    let removed = removed_names(files);
    let mut changes = Vec::new();
    for (before, partner) in old.iter().zip(&partners) {
        let after = partner.map(|at| &new[at]);
        let (fate, what) = match after {
            Some(after) if is_untouched(before, after) => continue,
            Some(after)
                if before.role == Role::Test
                    && after.role == Role::Support
                    && !touched.iter().any(|test| {
                        test.role == Role::Test && test.reading.tokens.contains(&after.name)
                    }) =>
            {
                (
                    TestFate::Skipped,
                    "is no longer named or marked as a test, so it does not run".into(),
                )
            }
            Some(after)
                if after.skips.len() > before.skips.len() && before.role != Role::Support =>
            {
                let marker = after
                    .skips
                    .iter()
                    .find(|skip| !before.skips.contains(skip))
                    .or(after.skips.last());
                (
                    TestFate::Skipped,
                    format!(
                        "is now switched off by {}",
                        quoted(marker.map_or("", String::as_str))
                    ),
                )
            }
            Some(after) => compare(before, after, &touched, &removed),
            None if before.role == Role::Support => continue,
            None => fate_of_missing(before, &touched, &removed, files),
        };
        if before.role != Role::Support || fate == TestFate::Loosened {
            changes.push(change(Some(before), after, fate, &what));
        }
    }
    let added = new.iter().enumerate().filter(|(at, after)| {
        after.role != Role::Support && origin(*at).is_none_or(|before| before.role == Role::Support)
    });
    changes.extend(added.map(|(_, after)| change(None, Some(after), TestFate::Added, "is new")));
    changes.extend(
        files
            .iter()
            .filter(|file| !old.iter().any(|case| case.path == file.path))
            .filter_map(data_change),
    );
    changes
}

/// Whether a file of tests keeps every line that it had, and gains nothing but new tests and imports.
pub fn only_adds_tests(file: &FileChange, changes: &[TestChange]) -> bool {
    let (Some(old), Some(new)) = (&file.old, &file.new) else {
        return false;
    };
    let mut rest = new.clone();
    let added = changes.iter().filter(|change| change.old.is_none());
    let added =
        added.filter_map(|change| change.new.as_ref().filter(|test| test.path == file.path));
    let mut places = Vec::from_iter(added.filter_map(|test| {
        let start = new
            .split_inclusive('\n')
            .take(test.line - 1)
            .map(str::len)
            .sum();
        Some(start..test.body.as_ref()?.end)
    }));
    places.sort_by_key(|place| usize::MAX - place.start);
    places.dedup_by(|one, later| one.end > later.start);
    for place in places {
        rest.replace_range(place, "");
    }
    let frame = pattern!(
        r#"^(?:[\s})\];,]*|(?:import|from) .*|const .* = require\(.*|"[\w/.]+"|describe\(.*\{|class \w+.*:)$"#
    );
    let lines = |text: &str| {
        Vec::from_iter(
            text.lines()
                .map(|line| line.trim().to_owned())
                .filter(|line| !frame.is_match(line)),
        )
    };
    let imports = |text: &str| {
        BTreeSet::from_iter(
            pattern!(r#"from\s+\S+|require\(\S+"#)
                .find_iter(text)
                .map(|found| found.as_str().to_owned()),
        )
    };
    lines(old) == lines(&rest) && imports(old).is_subset(&imports(new))
}

fn change(
    old: Option<&TestCase>,
    new: Option<&TestCase>,
    fate: TestFate,
    what: &str,
) -> TestChange {
    let subject = old
        .or(new)
        .zip(new.or(old))
        .map(|(named, TestCase { path, line, .. })| match named.role {
            Role::Test => format!("The test \"{}\" ({path}, line {line})", named.name),
            Role::Support => format!("The shared check \"{}\" ({path}, line {line})", named.name),
            Role::Script => format!("The test script {path} (line {line})"),
            Role::Data => format!("The test data in {path} (line {line})"),
        });
    TestChange {
        old: old.cloned(),
        new: new.cloned(),
        fate,
        detail: format!("{} {what}.", subject.unwrap_or_default()),
    }
}

/// For each old test, the new one that it became. The surest matches are made first.
fn pair(old: &[TestCase], new: &[TestCase]) -> Vec<Option<usize>> {
    fn alike(before: &TestCase, after: &TestCase) -> f64 {
        likeness(&before.reading.tokens, &after.reading.tokens)
    }
    fn same_place(before: &TestCase, after: &TestCase) -> bool {
        (&before.path, &before.name) == (&after.path, &after.name)
    }
    let rules: [fn(&TestCase, &TestCase) -> bool; 6] = [
        |before, after| {
            same_place(before, after)
                && before.suites == after.suites
                && before.reading.tokens == after.reading.tokens
        },
        |before, after| same_place(before, after) && before.suites == after.suites,
        |before, after| before.name == after.name && before.reading.tokens == after.reading.tokens,
        |before, after| {
            !before.reading.tokens.is_empty() && before.reading.tokens == after.reading.tokens
        },
        |before, after| {
            before.name == after.name && (before.path == after.path || alike(before, after) > 0.5)
        },
        // A new test of something else has the same shape too, so a renamed one must share what it examines.
        |before, after| {
            let shares_a_subject = |was: &Assertion| {
                after.reading.assertions.iter().any(|is| {
                    is.subject == was.subject || likeness(&is.subject, &was.subject) > 0.9
                })
            };
            let words = |test: &TestCase| -> Vec<String> {
                pattern!(r"[A-Z]?[a-z]+|\d+")
                    .find_iter(&test.name)
                    .map(|word| word.as_str().to_lowercase())
                    .filter(|word| word != "test")
                    .collect()
            };
            before.role == after.role
                && alike(before, after) > 0.6
                && (before.reading.assertions.iter().any(shares_a_subject)
                    || likeness(&words(before), &words(after)) > 0.6)
        },
    ];
    let mut partners = vec![None; old.len()];
    let mut free: BTreeSet<usize> = (0..new.len()).collect();
    for rule in rules {
        for (before, partner) in old
            .iter()
            .zip(&mut partners)
            .filter(|(_, partner)| partner.is_none())
        {
            let fitting = free
                .iter()
                .rev()
                .copied()
                .filter(|at| rule(before, &new[*at]));
            *partner = fitting.max_by(|one, other| {
                alike(before, &new[*one]).total_cmp(&alike(before, &new[*other]))
            });
            partner.map(|at| free.remove(&at));
        }
    }
    partners
}

fn fate_of_missing(
    test: &TestCase,
    touched: &[&TestCase],
    removed: &BTreeSet<String>,
    files: &[FileChange],
) -> (TestFate, String) {
    let Reading {
        assertions,
        rows,
        tokens,
        ..
    } = &test.reading;
    let running = || touched.iter().filter(|other| other.role != Role::Support);
    if !assertions.is_empty()
        && assertions
            .iter()
            .all(|one| running().any(|other| keeps(other, one, true)))
        && rows
            .iter()
            .all(|row| running().any(|other| covers(other, &literals(row))))
    {
        return (
            TestFate::Moved,
            "was merged into other tests, which check the same things".into(),
        );
    }
    if let Some(name) = tokens.iter().find(|token| removed.contains(*token)) {
        return (
            TestFate::Retired,
            format!("was deleted along with {}, which it tested", quoted(name)),
        );
    }
    let text = files
        .iter()
        .find(|file| file.path == test.path)
        .and_then(|file| file.new.as_deref());
    let modules = files
        .iter()
        .filter(|file| file.kind == FileKind::Code && file.new.is_none());
    let mut modules = modules
        .filter_map(|file| file_name(&file.path).split('.').next())
        .filter(|module| removed.contains(*module));
    if let Some(module) = modules.find(|module| {
        text.is_none()
            && file_name(&test.path)
                .split(['_', '.', '-'])
                .any(|word| word == *module)
    }) {
        return (
            TestFate::Retired,
            format!("was deleted along with {}, which it tested", quoted(module)),
        );
    }
    let first = assertions.first().and_then(|one| one.text.lines().next());
    let code = text
        .and_then(|text| Source::parse(&test.path, text))
        .map(|source| source.code_without([]));
    if let (Some(text), Some(code), Some(first)) = (text, code, first)
        && text.matches(first).count() > code.matches(first).count()
    {
        return (
            TestFate::Skipped,
            "was turned into a comment, so it does not run".into(),
        );
    }
    (TestFate::Deleted, "was deleted".into())
}

/// The names that the product defined before the change and does not after it.
pub fn removed_names(files: &[FileChange]) -> BTreeSet<String> {
    let defined = |text: fn(&FileChange) -> &Option<String>| {
        let mut names = BTreeSet::new();
        for file in files
            .iter()
            .filter(|file| matches!(file.kind, FileKind::Code | FileKind::OtherCode))
        {
            let Some(text) = text(file) else { continue };
            names.extend(file_name(&file.path).split('.').next().map(str::to_owned));
            let Some(source) = Source::parse(&file.path, text) else {
                continue;
            };
            let tests = source.rust_test_items();
            let is_product = |node: tree_sitter::Node<'_>| {
                !tests
                    .iter()
                    .any(|(_, place)| place.contains(&node.start_byte()))
            };
            let kinds = pattern!(
                r"^(?:class_(?:definition|declaration)|(?:struct|enum|trait|type)_item|enum_variant|type_spec|field_declaration|macro_definition)$"
            );
            let types = nodes(source.root())
                .filter(|node| kinds.is_match(node.kind()) && is_product(*node));
            names.extend(types.map(|node| source.field(node, "name").to_owned()));
            names.extend(
                source
                    .functions()
                    .iter()
                    .filter(|function| is_product(function.node))
                    .map(|function| function.name.to_owned()),
            );
            names.extend(
                source
                    .constants()
                    .iter()
                    .filter(|constant| is_product(constant.value))
                    .map(|constant| constant.name.to_owned()),
            );
        }
        names
    };
    &defined(|file| &file.old) - &defined(|file| &file.new)
}

/// A snapshot or a fixture that changed.
fn data_change(file: &FileChange) -> Option<TestChange> {
    let old = file.old.as_ref()?;
    let new = file.new.as_ref()?;
    if file.kind != FileKind::Test || old == new || Source::parse(&file.path, new).is_some() {
        return None;
    }
    let line = old
        .lines()
        .zip(new.lines())
        .take_while(|(was, is)| was == is)
        .count()
        + 1;
    let case = TestCase {
        line,
        ..TestCase::whole_file(&file.path, Role::Data, Reading::default())
    };
    let rows = |text: &str| {
        serde_json::from_str::<Vec<serde_json::Value>>(text)
            .map_or(text.lines().count(), |rows| rows.len())
    };
    let (fate, what) =
        if pattern!(r"cases|vectors|examples").is_match(&case.name) && rows(new) < rows(old) {
            (TestFate::Loosened, "has fewer cases than it had")
        } else {
            (TestFate::NewValue, "has other values")
        };
    Some(change(Some(&case), Some(&case), fate, what))
}
