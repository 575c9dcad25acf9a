//! Lists, reads and writes files in a folder that a model may have written, and follows no link in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use autobots_core::packages::join;
use globset::GlobBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::{Mode, mkdirat};
use nix::unistd::{UnlinkatFlags, unlinkat};
use parking_lot::Mutex;

use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::decode;

const MOST_ENTRIES: usize = 500_000;
const MOST_BYTES: u64 = 32 << 20;

/// Folders whose manifests are not the project's own.
const FOREIGN: &str = "vendor vendored _vendor third_party third-party thirdparty external extern deps \
    fixture fixtures __fixtures__ test-fixtures testdata test_data test tests __tests__ __mocks__ \
    example examples sample samples demo demos template templates playground \
    doc docs bench benches benchmark benchmarks fuzz build dist site-packages";

/// Folders that hold one package of a monorepo each, whatever it is called, such as `apps/docs`.
const PACKAGE_HOMES: [&str; 6] = ["apps", "packages", "services", "sites", "libs", "crates"];

/// The regular files of a folder, by their path from it.
pub struct Tree {
    root: PathBuf,
    files: BTreeSet<String>,
    ignored: Gitignore,
    /// The files that have failed to parse so far, each with the cause.
    malformed: Mutex<BTreeMap<String, String>>,
}

impl Tree {
    pub fn list(root: &Path) -> Self {
        let mut rules = GitignoreBuilder::new("");
        let text = read(root, ".gitignore").unwrap_or_default();
        for line in String::from_utf8_lossy(&text).lines().take(5000) {
            // Git passes over a bad pattern too.
            rules.add_line(None, line).ok();
        }
        let mut tree = Self {
            root: root.to_owned(),
            files: BTreeSet::new(),
            ignored: rules.build().unwrap_or_else(|_| Gitignore::empty()),
            malformed: Mutex::default(),
        };
        let mut folders = std::collections::VecDeque::from([String::new()]);
        let mut budget = MOST_ENTRIES;
        while let Some(folder) = folders.pop_front() {
            let entries = std::fs::read_dir(root.join(&folder)).into_iter().flatten();
            for entry in entries.flatten().take(budget) {
                budget -= 1;
                let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type())
                else {
                    continue;
                };
                let path = join(&folder, &name);
                if name.contains(char::is_control) {
                    continue;
                } else if kind.is_file() {
                    tree.files.insert(path);
                } else if kind.is_dir() && !tree.is_generated(&path) {
                    folders.push_back(path);
                }
            }
        }
        tree
    }

    fn is_generated(&self, dir: &str) -> bool {
        let marked = |marker| self.root.join(dir).join(marker).symlink_metadata().is_ok();
        matches!(name(dir), ".git" | "node_modules" | ".venv" | "__pycache__")
            || marked("pyvenv.cfg")
            || marked("CACHEDIR.TAG")
    }

    pub fn has(&self, dir: &str, name: &str) -> bool {
        self.files.contains(&join(dir, name))
    }

    pub fn is_ignored(&self, path: &str) -> bool {
        self.ignored
            .matched_path_or_any_parents(path, false)
            .is_ignore()
    }

    /// Every file below `dir`, by its path from the root.
    pub fn below(&self, dir: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = join(dir, "");
        let from = self.files.range(prefix.clone()..);
        from.map(String::as_str)
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// Every folder that holds a file of this name, outer ones first.
    pub fn holding(&self, file: &str) -> Vec<&str> {
        let found = self.below("").filter(|path| name(path) == file);
        let mut dirs: Vec<_> = found.map(parent).collect();
        dirs.sort_unstable();
        dirs
    }

    /// Whether a manifest in `dir` is the project's own, and not vendored, a fixture or a submodule's.
    pub fn is_own(&self, dir: &str) -> bool {
        let is_package = |folder: &str| folder == dir && PACKAGE_HOMES.contains(&name(parent(dir)));
        outward(dir).filter(|dir| !dir.is_empty()).all(|dir| {
            !name(dir).starts_with('.')
                && (is_package(dir) || !FOREIGN.split(' ').any(|word| word == name(dir)))
                && !self.has(dir, ".git")
                && !self.ignored.matched(dir, true).is_ignore()
        })
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        read(&self.root, path)
    }

    /// The text of a file, which is empty if the file cannot be read.
    pub fn text(&self, dir: &str, name: &str) -> String {
        decode(&self.bytes(&join(dir, name)).unwrap_or_default())
    }

    /// What `parse` makes of a file. If it fails on one that holds text, its error is kept for the user.
    pub fn parsed<T>(
        &self,
        dir: &str,
        name: &str,
        parse: impl Fn(&str) -> std::result::Result<T, String>,
    ) -> Option<T> {
        let text = self.text(dir, name);
        let keep = |cause| {
            if !text.trim().is_empty() {
                self.malformed.lock().insert(join(dir, name), cause);
            }
        };
        parse(&text).map_err(keep).ok()
    }

    pub fn into_malformed(self) -> BTreeMap<String, String> {
        self.malformed.into_inner()
    }

    pub fn json(&self, dir: &str, name: &str) -> serde_json::Value {
        let parse = |text: &str| serde_json::from_str(text).map_err(|error| error.to_string());
        self.parsed(dir, name, parse).unwrap_or_default()
    }

    /// A TOML file as a JSON value, where a missing key is null.
    pub fn toml(&self, dir: &str, name: &str) -> serde_json::Value {
        // The whole error would quote the line, which may hold a secret.
        let parse = |text: &str| {
            toml::from_str(text).map_err(|error| {
                let before = text.bytes().take(error.span().unwrap_or_default().start);
                let line = before.filter(|byte| *byte == b'\n').count() + 1;
                format!("{} at line {line}", error.message())
            })
        };
        self.parsed(dir, name, parse).unwrap_or_default()
    }
}

/// Opens the folder of `path` one step at a time, so that a link swapped in meanwhile is not followed.
pub fn open_parent(root: &Path, path: &str, create: bool) -> io::Result<OwnedFd> {
    let mut folder = OwnedFd::from(File::open(root)?);
    for step in parent(path).split('/').filter(|step| !step.is_empty()) {
        if step == ".." {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if create {
            // If this fails for any reason but that the folder is there, so does the next step.
            mkdirat(&folder, step, Mode::from_bits_truncate(0o755)).ok();
        }
        let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        folder = openat(&folder, step, flags, Mode::empty())?;
    }
    Ok(folder)
}

/// The content of a regular file of a sane size.
pub fn read(root: &Path, path: &str) -> Option<Vec<u8>> {
    let folder = open_parent(root, path, false).ok()?;
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let file = File::from(openat(&folder, name(path), flags, Mode::empty()).ok()?);
    let about = file.metadata().ok()?;
    if !about.is_file() || about.len() > MOST_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Puts a new file in the place of whatever file or link is at `path`.
pub fn write(root: &Path, path: &str, bytes: &[u8], executable: bool) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let folder = open_parent(root, path, true)?;
        unlinkat(&folder, name(path), UnlinkatFlags::NoRemoveDir).ok();
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let mode = Mode::from_bits_truncate(if executable { 0o755 } else { 0o644 });
        File::from(openat(&folder, name(path), flags, mode)?).write_all(bytes)
    };
    attempt().or_could_not(format_args!("write {}", root.join(path).display()))
}

/// Makes a link at `path`, unless something is there.
pub fn link(root: &Path, path: &str, target: &Path) -> Result<()> {
    let attempt = || -> io::Result<()> {
        match nix::unistd::symlinkat(target, open_parent(root, path, false)?, name(path)) {
            Err(nix::errno::Errno::EEXIST) => Ok(()),
            other => Ok(other?),
        }
    };
    attempt().or_could_not(format_args!("link {}", root.join(path).display()))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `dir` and each folder around it, ending with the root.
pub fn outward(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

/// `path` as seen from `dir`, if it is below it.
pub fn within<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    path.strip_prefix(&join(dir, ""))
        .filter(|rest| !rest.is_empty())
}

/// Where a manifest in `dir` points with `relative`, unless that is outside the tree.
pub fn resolve(dir: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut steps = Vec::new();
    for step in dir.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()?),
            step => steps.push(step),
        }
    }
    Some(steps.join("/"))
}

/// Whether a workspace's patterns take in `path`. One that starts with `!` leaves it out.
pub fn selects(patterns: &[String], path: &str) -> bool {
    let matches = |pattern: &str| {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(pattern).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    };
    let mut exclusions = patterns
        .iter()
        .filter_map(|pattern| pattern.strip_prefix('!'));
    patterns.iter().any(|pattern| matches(pattern)) && !exclusions.any(matches)
}

/// The strings in a manifest's list.
pub fn strings(list: &serde_json::Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items
        .filter_map(|item| item.as_str().map(String::from))
        .collect()
}
