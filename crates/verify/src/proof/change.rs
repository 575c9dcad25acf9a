//! The files that differ between two commits, and the mixtures of old and new that the checks run on.

use std::collections::{BTreeMap, BTreeSet};

use super::Claim;
use super::command::scripts_behind;
use super::selection::Selector;
use autobots_core::error::Result;
use autobots_core::places::DOCS;
use autobots_core::text::{headline, pattern, plain};
use autobots_git::{Blob, ChangedFile, Repo};
use autobots_syntax::tampering::{self, TestCase, TestChange};
use autobots_syntax::wiring;
use autobots_syntax::{DEEPEST, FileChange, FileKind, FileTexts, FileUsage, Language};

/// Larger files are swapped whole, and never parsed.
const LARGEST_TEXT: usize = 1024 * 1024;
/// How many unchanged files of tests are read.
const OTHER_TESTS: usize = 60;

/// Files to put in place of the head's. `None` removes one.
pub type Overlay = BTreeMap<String, Option<Blob>>;

/// The change under proof: its files before and after, sorted into code, tests and the rest.
pub struct Change {
    pub blobs: Vec<(FileKind, ChangedFile)>,
    /// The changed files that are text.
    pub files: Vec<FileChange>,
    pub tests: Vec<TestChange>,
    /// The check command, and the shell text that it leads to.
    pub scripts: Vec<String>,
    /// Unchanged files that hold tests, those nearest to the check first.
    pub other_tests: Vec<(String, String)>,
    /// For each file of code or tests that is past a limit, what was not done with it.
    pub unread: Vec<String>,
    /// The head's files, if any of the product's changed.
    pub texts: FileTexts,
    pub is_application: bool,
    /// The path of every file that may hold tests.
    pub test_files: Vec<String>,
    /// The change's own tests, to tell what they call directly.
    pub test_text: String,
}

impl Change {
    /// Whether the project had no code before the change, so that nothing can have worked then.
    pub fn is_first_code(&self) -> bool {
        let is_code = |path: &&String| {
            FileKind::of(path, "", &[]) == FileKind::Code || path.ends_with(".html")
        };
        let mut paths = self.texts.keys().filter(is_code).peekable();
        paths.peek().is_some()
            && paths.all(|path| self.file(path).is_some_and(|file| file.old.is_none()))
    }

    /// Whether any file of tests is older than the change.
    pub fn had_tests(&self) -> bool {
        let mut paths = self.test_files.iter();
        paths.any(|path| self.file(path).is_none_or(|file| file.old.is_some()))
    }

    pub fn read(repo: &Repo, claim: &Claim) -> Result<Self> {
        repo.require_checkable(&claim.base, &claim.head)?;
        let read = |path: &str| text(&repo.file(&claim.head, path).ok()??);
        let scripts = scripts_behind(&claim.check, read);
        let mut blobs = Vec::new();
        let mut files = Vec::new();
        let mut unread = Vec::new();
        let is_work = |path: &str| !path.starts_with(&format!("{DOCS}/"));
        let changed = repo.changed_files(&claim.base, &claim.head, is_work)?;
        let kinds = kinds_of(repo, claim, &changed, &scripts)?;
        for (file, kind) in changed.into_iter().zip(kinds) {
            let [old, new] =
                [&file.old, &file.new].map(|side| side.as_ref().and_then(|blob| text(&blob.bytes)));
            let is_text =
                (old.is_some(), new.is_some()) == (file.old.is_some(), file.new.is_some());
            let language = Language::of(&file.path, new.as_deref().unwrap_or_default());
            if let (FileKind::Code | FileKind::Test, Some(language), Some(_)) =
                (kind, language, &file.new)
            {
                let path = headline(&file.path, 200);
                if !is_text {
                    unread.push(format!(
                        "reading {path}, which is or was over 1 MB or not UTF-8 text"
                    ));
                } else if old
                    .iter()
                    .chain(&new)
                    .any(|text| language.parse(text).is_none())
                {
                    unread.push(format!(
                        "reading {path}, whose code nests over {DEEPEST} deep"
                    ));
                }
            }
            if is_text {
                files.push(FileChange {
                    path: file.path.clone(),
                    kind,
                    old,
                    new,
                });
            }
            blobs.push((kind, file));
        }

        let mut paths = repo.paths(&claim.head)?;
        let is_test = |path: &&String| {
            Language::of(path, "").is_some() && FileKind::of(path, "", &scripts) == FileKind::Test
        };
        let test_files = paths.iter().filter(is_test).cloned().collect();
        let texts = if files.iter().any(|file| file.kind.is_product()) {
            repo.texts(&claim.head, |path| {
                wiring::reads(path) || path.ends_with(".sql")
            })?
        } else {
            FileTexts::new()
        };
        let changed: BTreeSet<&String> = blobs.iter().map(|(_, file)| &file.path).collect();
        paths.retain(|path| Language::of(path, "").is_some() && !changed.contains(path));
        paths.retain(|path| {
            path.ends_with(".rs") || FileKind::of(path, "", &scripts) == FileKind::Test
        });
        let words = |text: &str| {
            text.split(['/', '.', '_', '-', ' ', ':'])
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let near: BTreeSet<String> = blobs
            .iter()
            .flat_map(|(_, file)| words(&file.path))
            .chain(words(&claim.check))
            .collect();
        paths.sort_by_cached_key(|path| {
            words(path)
                .iter()
                .filter(|word| !near.contains(*word))
                .count()
        });
        let with_text = paths
            .into_iter()
            .take(OTHER_TESTS * 3)
            .filter_map(|path| read(&path).map(|text| (path, text)));
        let other_tests = with_text
            .filter(|(path, text)| !path.ends_with(".rs") || text.contains("test]"))
            .take(OTHER_TESTS)
            .collect();
        Ok(Self {
            tests: tampering::test_changes(&files),
            is_application: wiring::is_application(&files, &texts),
            test_text: files.iter().map(tampering::test_text).collect(),
            texts,
            test_files,
            blobs,
            files,
            scripts,
            other_tests,
            unread,
        })
    }

    pub fn file(&self, path: &str) -> Option<&FileChange> {
        self.files.iter().find(|file| file.path == path)
    }

    pub fn new_text(&self, path: &str) -> &str {
        let file = self.file(path);
        file.and_then(|file| file.new.as_deref())
            .unwrap_or_default()
    }

    pub fn selector<'a>(&'a self, check: &'a str) -> Selector<'a> {
        Selector {
            check,
            scripts: &self.scripts,
            test_files: &self.test_files,
        }
    }

    /// The tests that the change adds or edits.
    pub fn own_tests(&self) -> Vec<&TestCase> {
        let tests = self.tests.iter().flat_map(|test| &test.new);
        tests.filter(|test| test.is_meant_to_run()).collect()
    }

    /// Whether any file that runs has more of these words than it had.
    pub fn says_more(&self, words: &regex::Regex) -> bool {
        let count =
            |text: &Option<String>| words.find_iter(text.as_deref().unwrap_or_default()).count();
        let mut files = self.files.iter().filter(|file| file.kind != FileKind::Docs);
        files.any(|file| count(&file.new) > count(&file.old))
    }

    /// Whether it adds an example to a docstring, which the old code lacks along with the change.
    pub fn adds_doctests(&self) -> bool {
        let mut texts = self.scripts.iter().chain(self.texts.values());
        self.says_more(pattern!(">>> ")) && texts.any(|text| text.contains("doctest"))
    }

    pub fn overlay_of(
        &self,
        texts: impl IntoIterator<Item = (String, impl Into<Option<String>>)>,
    ) -> Overlay {
        let blob = |path: &str, text: String| {
            let mut sides = self
                .blobs
                .iter()
                .filter(|(_, file)| file.path == path)
                .flat_map(|(_, file)| file.new.iter().chain(&file.old));
            Blob {
                bytes: text.into_bytes(),
                executable: sides.next().is_some_and(|blob| blob.executable),
            }
        };
        texts
            .into_iter()
            .map(|(path, text)| (path.clone(), text.into().map(|text| blob(&path, text))))
            .collect()
    }

    /// The overlay that puts every changed file back as it is in the base.
    pub fn all_old(&self) -> Overlay {
        self.old_where(|_, _| true)
    }

    /// The new tests, with the old code.
    pub fn old_code(&self) -> Overlay {
        let mut overlay = self.old_where(|kind, file| {
            kind.is_product()
                || (kind == FileKind::Docs && !self.new_text(&file.path).contains(">>> "))
        });
        overlay.extend(self.overlay_of(self.rust().map(|file| {
            (
                file.path.clone(),
                tampering::rust_with_tests(file.old.as_deref(), file.new.as_deref()),
            )
        })));
        self.echoing(overlay)
    }

    /// Keeps, as comments, the head's lines that `overlay` takes out of code, so that a test
    /// which only searches the source cannot pass for one that misses the behaviour.
    pub fn echoing(&self, mut overlay: Overlay) -> Overlay {
        for (path, blob) in &mut overlay {
            let head = self
                .file(path)
                .filter(|file| file.kind == FileKind::Code)
                .and_then(|file| file.new.as_deref());
            let (Some(blob), Some(head)) = (blob, head) else {
                continue;
            };
            let mark = if Language::of(path, head) == Some(Language::Python) {
                "#"
            } else {
                "//"
            };
            let text = String::from_utf8_lossy(&blob.bytes).into_owned();
            let kept: BTreeSet<&str> = text.lines().collect();
            for line in head.lines().filter(|line| !kept.contains(line)) {
                blob.bytes
                    .extend(format!("\n{mark} {}\n", plain(line).replace('\n', " ")).bytes());
            }
        }
        overlay
    }

    /// The new code, with the base's tests and check scripts. New tests stay, since the check may name them.
    pub fn old_tests(&self) -> Overlay {
        let is_named = |path: &str| {
            self.scripts.iter().any(|script| script.contains(path)) || path.ends_with("Makefile")
        };
        let mut overlay = self.old_where(|kind, file| match kind {
            FileKind::Test => file.old.is_some(),
            FileKind::Harness => file.old.is_some() || !is_named(&file.path),
            _ => false,
        });
        let old_inline = self.rust().filter(|file| {
            self.tests
                .iter()
                .any(|test| test.old.as_ref().is_some_and(|old| old.path == file.path))
        });
        let old_inline = old_inline.filter(|file| file.new.is_some());
        overlay.extend(self.overlay_of(old_inline.map(|file| {
            (
                file.path.clone(),
                tampering::rust_with_tests(file.new.as_deref(), file.old.as_deref()),
            )
        })));
        let manifests = self.files.iter().filter(|file| {
            file.kind == FileKind::Manifest
                && file.old.is_some()
                && tampering::runner_settings_changed(file)
        });
        overlay.extend(self.overlay_of(manifests.filter_map(|file| {
            Some((
                file.path.clone(),
                tampering::with_old_runner_settings(file)?,
            ))
        })));
        overlay
    }

    pub fn touches_harness(&self) -> bool {
        self.files.iter().any(|file| {
            file.kind == FileKind::Harness
                || (file.kind == FileKind::Manifest && tampering::runner_settings_changed(file))
        })
    }

    fn rust(&self) -> impl Iterator<Item = &FileChange> {
        self.files
            .iter()
            .filter(|file| file.kind == FileKind::Code && file.path.ends_with(".rs"))
    }

    fn old_where(&self, wanted: impl Fn(FileKind, &ChangedFile) -> bool) -> Overlay {
        self.blobs
            .iter()
            .filter(|(kind, file)| wanted(*kind, file))
            .map(|(_, file)| (file.path.clone(), file.old.clone()))
            .collect()
    }
}

/// The rest of a commit is read only if a changed file's name leaves a doubt.
fn kinds_of(
    repo: &Repo,
    claim: &Claim,
    changed: &[ChangedFile],
    scripts: &[String],
) -> Result<Vec<FileKind>> {
    let mut kinds = Vec::new();
    let mut doubts: BTreeMap<bool, Vec<(usize, String)>> = BTreeMap::new();
    for (at, file) in changed.iter().enumerate() {
        let mut sides = file.new.iter().chain(&file.old);
        let latest = sides.find_map(|blob| text(&blob.bytes)).unwrap_or_default();
        let kind = FileKind::of(&file.path, &latest, scripts);
        kinds.push(kind);
        // A script that is a test because the check runs it is one wherever it lies.
        if kind == FileKind::of(&file.path, &latest, &[])
            && FileUsage::is_in_doubt(&file.path, &latest, kind)
        {
            doubts
                .entry(file.new.is_none())
                .or_default()
                .push((at, latest));
        }
    }
    for (is_deleted, doubts) in doubts {
        let commit = if is_deleted { &claim.base } else { &claim.head };
        let texts: FileTexts = repo.texts(commit, FileUsage::reads)?;
        let usage = FileUsage::of(&texts, scripts);
        for (at, latest) in doubts {
            kinds[at] = usage.kind(&changed[at].path, &latest, kinds[at]);
        }
    }
    Ok(kinds)
}

fn text(bytes: &[u8]) -> Option<String> {
    (bytes.len() <= LARGEST_TEXT && !bytes.contains(&0))
        .then(|| String::from_utf8(bytes.to_vec()).ok())?
}
