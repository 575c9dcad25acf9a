//! Tells product code by its use, where a name suggests tests or docs. In doubt, it is product code.

mod folders;
pub(crate) mod references;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::FileKind;
use super::kind::{is_named_a_test, is_prose};
use crate::tampering::file_name;
use autobots_core::text::pattern;
use folders::{FolderHint, named_folders};
use references::{parent, references, stem};

/// Every path of one commit. Those that [`FileUsage::reads`] have their text.
pub type FileTexts = BTreeMap<String, String>;

/// Who uses each of a commit's files that is named like a test or a doc.
pub struct FileUsage<'a> {
    texts: &'a FileTexts,
    scripts: &'a [String],
    /// By the words under which they can be referred to: their stem, and their folder's.
    files: BTreeMap<&'a str, Vec<&'a str>>,
    used_by_product: BTreeSet<&'a str>,
    used_by_tests: BTreeSet<&'a str>,
}

impl<'a> FileUsage<'a> {
    /// Whether only its use can say what this file is.
    pub fn is_in_doubt(path: &str, text: &str, kind: FileKind) -> bool {
        matches!(kind, FileKind::Test | FileKind::Docs)
            && FileKind::as_product(path, text).is_some()
            && !(is_named_a_test(path) && is_a_test(text))
    }

    /// Whether the file could refer to others.
    pub fn reads(path: &str) -> bool {
        names_entry_points(path)
            || !file_name(path).contains('.')
            || matches!(FileKind::of(path, "", &[]), FileKind::Harness)
            || matches!(
                FileKind::as_product(path, ""),
                Some(FileKind::Code | FileKind::OtherCode)
            )
            || path.ends_with(".html")
    }

    /// `scripts` are the check command and the shell text that it leads to.
    pub fn of(texts: &'a FileTexts, scripts: &'a [String]) -> Self {
        let mut usage = Self {
            texts,
            scripts,
            files: BTreeMap::new(),
            used_by_product: BTreeSet::new(),
            used_by_tests: BTreeSet::new(),
        };
        let mut product = Vec::new();
        let mut tests = Vec::new();
        for (path, text) in texts {
            for word in BTreeSet::from([stem(path), stem(parent(path))]) {
                usage.files.entry(word).or_default().push(path);
            }
            if text.is_empty() {
                continue;
            }
            let (own, inline_tests) = without_inline_tests(path, text);
            match FileKind::of(path, text, &[]) {
                FileKind::Code | FileKind::OtherCode | FileKind::Data if !is_tooling(path) => {
                    product.push((path.as_str(), own));
                    tests.push((path.as_str(), inline_tests));
                }
                FileKind::Manifest
                    if names_entry_points(path) && named_folders(path).next().is_none() =>
                {
                    product.push((path.as_str(), entry_points(path, text)));
                }
                FileKind::Test | FileKind::Docs if is_placed_as_product(path, text) => {
                    usage.used_by_product.insert(path);
                    product.push((path.as_str(), own));
                }
                FileKind::Harness => tests.push((path.as_str(), text.clone())),
                FileKind::Test if is_a_test(text) || is_named_a_test(path) => {
                    tests.push((path.as_str(), text.clone()))
                }
                _ => {}
            }
        }
        let reached = usage.reach(product, false);
        usage.used_by_product.extend(reached);
        usage.used_by_tests = usage.reach(tests, true);
        usage
    }

    /// The files named like tests or docs that these texts lead to, directly or through each other.
    fn reach(&self, mut users: Vec<(&'a str, String)>, are_tests: bool) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let folders = self.texts.keys().flat_map(|path| named_folders(path));
        let mut fixtures = BTreeSet::from_iter(folders);
        fixtures.retain(|folder| are_tests && FolderHint::of(folder) == Some(FolderHint::Fixtures));
        while let Some((user, text)) = users.pop() {
            let is_inside = named_folders(user).next().is_some();
            // Most of a project is passed over here, unread.
            let words = [
                "test",
                "Test",
                "spec",
                "e2e",
                "fixtures",
                "snapshots",
                "mocks",
                "doc",
                "ample",
                "bench",
            ];
            if !is_inside && !words.iter().any(|word| text.contains(word)) {
                continue;
            }
            let mut files = self.used_by(user, &text);
            if !fixtures.is_empty() {
                let references = references(user, &text);
                let is_opened =
                    |folder: &&str| references.iter().any(|each| each.opens(folder, user));
                for folder in Vec::from_iter(fixtures.extract_if(.., is_opened)) {
                    files.extend(self.below(folder).map(|(path, _)| path));
                }
            }
            for file in files {
                let text = self.text(file);
                let is_aside = matches!(
                    FileKind::of(file, text, &[]),
                    FileKind::Test | FileKind::Docs
                );
                // An app loads its mocks of the network while it is developed.
                let is_followed = are_tests || !pattern!(r#"["']msw["'/]"#).is_match(text);
                if is_aside && is_followed && reached.insert(file) {
                    users.push((file, without_inline_tests(file, text).0));
                }
            }
        }
        reached
    }

    fn used_by(&self, user: &str, text: &str) -> BTreeSet<&'a str> {
        let mut used = BTreeSet::new();
        for reference in references(user, text) {
            let namesakes = self.files.get(stem(&reference.path)).into_iter().flatten();
            used.extend(
                namesakes.filter(|file| **file != user && reference.leads_to(file, user, text)),
            );
        }
        used
    }

    /// The kind of a file that [`Self::is_in_doubt`], whose name suggests `named`.
    pub fn kind(&self, path: &str, text: &str, named: FileKind) -> FileKind {
        match FileKind::as_product(path, text) {
            Some(kind) if self.is_product(path, text, kind) => kind,
            _ => named,
        }
    }

    fn is_product(&self, path: &str, text: &str, kind: FileKind) -> bool {
        if self.used_by_product.contains(path) {
            return true;
        }
        let folders: Vec<&str> = named_folders(path).collect();
        if folders.is_empty()
            || path.starts_with(".github/")
            || is_named_a_test(path)
            || is_a_test(text)
            || folders
                .iter()
                .any(|folder| self.belongs_to_tests(folder, text))
        {
            return false;
        }
        if kind != FileKind::Data && self.has_its_own_test(path) {
            return true;
        }
        if folders
            .iter()
            .any(|folder| self.is_as_named(folder, path, text, kind))
        {
            return false;
        }
        let is_helper = self.used_by_tests.contains(path)
            && FileKind::of(path, text, &[]) == FileKind::Test
            && !self
                .used_by_product
                .iter()
                .any(|other| parent(other) == parent(path));
        !is_helper || (kind == FileKind::Code && self.is_all_that_a_test_uses(path))
    }

    /// Whether the folder is plainly the tests' own, for a file in it with this text.
    fn belongs_to_tests(&self, folder: &str, text: &str) -> bool {
        match FolderHint::of(folder) {
            Some(FolderHint::OnlyForTests) => true,
            Some(FolderHint::Tests) => {
                let is_usual = file_name(folder) == "tests";
                let is_at_top = self.is_at_top(folder);
                let is_checked = || {
                    self.scripts
                        .iter()
                        .any(|script| script.contains(&format!("{folder}/")))
                };
                (is_usual && is_at_top)
                    || ((is_usual || is_at_top) && self.holds_tests(folder))
                    || (is_at_top && is_checked())
                    || pattern!(r"(?i)\bassert").is_match(text)
            }
            _ => false,
        }
    }

    /// Whether the folder, or this file in it, looks like what the folder's name suggests.
    fn is_as_named(&self, folder: &str, path: &str, text: &str, kind: FileKind) -> bool {
        let is_data = kind == FileKind::Data;
        let is_package = self.texts.contains_key(&format!("{folder}/__init__.py"));
        let has_prose = || self.below(folder).any(|(path, _)| is_prose(path));
        match FolderHint::of(folder) {
            Some(FolderHint::Docs) => {
                is_data || file_name(path) == "conf.py" || (self.is_at_top(folder) && has_prose())
            }
            Some(FolderHint::Examples) => {
                let uses_or_runs = pattern!(
                    r"(?m)\b(?:import|require|use|using|include|main|print\w*|puts|echo|console)\b|^[\w.]+\("
                );
                is_data
                    || (self.is_at_top(folder)
                        && (has_prose() || (!is_package && uses_or_runs.is_match(text))))
            }
            Some(FolderHint::Tests) => {
                self.holds_tests(folder) || (is_data && self.is_at_top(folder))
            }
            // Go's tools pass over this folder.
            _ if file_name(folder) == "testdata" && (is_data || path.ends_with(".go")) => true,
            _ => is_data && self.is_at_top(folder),
        }
    }

    /// Directly in the repo or in a package, or beside a package's `src/main`.
    fn is_at_top(&self, folder: &str) -> bool {
        let mut above = parent(folder);
        if file_name(above) == "src"
            && self
                .below(above)
                .any(|(path, _)| path.contains("src/main/"))
        {
            above = parent(above);
        }
        let manifests = "package.json pyproject.toml setup.py requirements.txt Cargo.toml go.mod pom.xml build.gradle build.gradle.kts Gemfile composer.json mix.exs CMakeLists.txt";
        above.is_empty()
            || manifests
                .split(' ')
                .any(|name| self.texts.contains_key(&format!("{above}/{name}")))
    }

    fn holds_tests(&self, folder: &str) -> bool {
        self.below(folder)
            .any(|(path, text)| is_named_a_test(path) || is_a_test(text))
    }

    /// The files named as tests that use the file at `path`, each with all that it uses.
    fn tests_of(&self, path: &str) -> impl Iterator<Item = (&'a str, BTreeSet<&'a str>)> {
        let tests = self.texts.iter().filter(move |(test, text)| {
            (text.contains(stem(path)) || text.contains(stem(parent(path))))
                && is_named_a_test(test)
        });
        let uses = tests.map(|(test, text)| (test.as_str(), self.used_by(test, text)));
        uses.filter(move |(_, used)| used.contains(path))
    }

    fn has_its_own_test(&self, path: &str) -> bool {
        let affix = pattern!(r"^test[_-]|[_-](?:tests?|spec)$|Tests?$");
        self.tests_of(path)
            .any(|(test, _)| affix.replace(stem(test), "") == stem(path))
    }

    /// A test that imports no other code of the project can only be a test of this file.
    fn is_all_that_a_test_uses(&self, path: &str) -> bool {
        let runs_the_product = pattern!(
            r"playwright|cypress|subprocess|child_process|execa|fetch\(|requests|httpx|django|Client\b"
        );
        !path.ends_with(".go")
            && !path.ends_with(".rs")
            && self.tests_of(path).any(|(test, used)| {
                let is_other_code = |other: &&str| {
                    FileKind::of(other, "", &[]) == FileKind::Code
                        && !self.text(other).trim().is_empty()
                };
                !used.iter().any(is_other_code) && !runs_the_product.is_match(self.text(test))
            })
    }

    fn below(&self, folder: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let start = format!("{folder}/");
        let after = self.texts.range(start.clone()..);
        after
            .take_while(move |(path, _)| path.starts_with(&start))
            .map(|(path, text)| (path.as_str(), text.as_str()))
    }

    fn text(&self, path: &str) -> &'a str {
        self.texts.get(path).map_or("", String::as_str)
    }
}

/// Whether it declares tests, or imports a library that only tests use.
fn is_a_test(text: &str) -> bool {
    pattern!(
        r#"(?mx)
        ^\s*(?:import|from)\s+(?:[\w.]+,\s*)*(?:pytest|unittest|hypothesis|factory|django\.test|org\.junit|org\.mockito|XCTest|Testing)\b
        | (?:from|import|require)\s*\(?\s*["'](?:node:test|bun:test|vitest|@jest/|@testing-library/|@playwright/test|ava["']|tape?["']|chai|sinon|supertest|msw|minitest|rspec|spec_helper|test_helper)
        | ^\s*(?:import\s+)?"(?:testing|\S+/gomock|\S+/testify/\w+)"
        | ^\s*(?:RSpec\.)?(?:it|test|describe)(?:\.\w+)?[\x20(]\s*["'`]
        | \b(?:jest|vi)\.(?:fn|mock|spyOn)\b | ^(?:async\x20)?def\x20test_ | ^\#\[(?:\w+::)?test\] | ^\s*@Test\b | \bPHPUnit\b | ^\s*\[(?:Fact|Test|TestMethod)\]"#
    )
    .is_match(text)
}

/// Whether a framework or a build takes the file into the product by its place alone.
fn is_placed_as_product(path: &str, text: &str) -> bool {
    let outer = named_folders(path).next().map_or(parent(path), parent);
    let is_under = |names: &[&str]| outer.split('/').any(|step| names.contains(&step));
    let name = file_name(path);
    let is_special = pattern!(r"^\+?(?:route|page|layout|server|loading|error|not-found|template|default)(?:\.server)?\.(?:[cm]?[jt]sx?|svelte)$").is_match(name);
    let answers = || {
        pattern!(r"\.(?:vue|svelte|astro)$").is_match(name)
            || pattern!(r"(?m)^export\s+(?:default\b|(?:async\s+)?(?:const|function)\s+(?:GET|POST|PUT|PATCH|DELETE|loader|action|handler|Route)\b)").is_match(text)
    };
    let is_placed = format!("/{outer}/").contains("/src/main/")
        || (is_under(&["app", "routes"]) && is_special)
        || ((is_under(&["pages", "routes"]) || outer.contains("server/api")) && answers());
    is_placed
        && !is_a_test(text)
        && !named_folders(path)
            .any(|folder| FolderHint::of(folder) == Some(FolderHint::OnlyForTests))
}

/// What the developers run for themselves may use the tests' helpers.
pub(crate) fn is_tooling(path: &str) -> bool {
    pattern!(r"(?:^|/)(?:scripts?|tools|\.\w+|stories)/|\.(?:stories|config)\.|(?:^|/)(?:Rakefile|gulpfile\.\w+)$").is_match(path)
}

fn names_entry_points(path: &str) -> bool {
    matches!(file_name(path), "package.json" | "pyproject.toml")
}

/// The paths through which a manifest says that the product is started or imported, each quoted.
fn entry_points(path: &str, text: &str) -> String {
    if path.ends_with(".toml") {
        let programs = pattern!(r#"["'][\w.]+:\w+["']"#).find_iter(text);
        return programs.map(|program| program.as_str()).collect();
    }
    let manifest: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let entries = ["/main", "/module", "/bin", "/exports", "/scripts/start"].into_iter();
    let entries = entries.filter_map(|entry| manifest.pointer(entry));
    entries
        .map(|entry| entry.to_string().replace(' ', "\" \""))
        .collect()
}

/// A Rust file's own code, and the part that is compiled only for tests.
pub(crate) fn without_inline_tests(path: &str, text: &str) -> (String, String) {
    if !path.ends_with(".rs") {
        return (text.to_owned(), String::new());
    }
    let for_tests =
        pattern!(r"(?s)#\[cfg\(test\)\]\s*(?:#\[[^\]]*\]\s*)*(?:pub\S*\s+)?mod\s+\w+\s*(?:;|\{.*)");
    let tests = for_tests.find_iter(text).map(|part| part.as_str());
    (
        for_tests.replace_all(text, "").into_owned(),
        tests.collect(),
    )
}
