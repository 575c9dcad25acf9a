//! Lists the files of a checkout that no commit could bring back, and those of them that hold secrets.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;

use super::Repo;
use super::first_files::{GENERATED, SECRET, holds_a_secret, is_generated, matcher};
use super::folders::entries;
use autobots_core::error::Result;
use autobots_core::text::{Redactor, pattern};

/// Folders that are build output if git ignores them and they lie beside the file.
const IGNORED_OUTPUT: [(&str, &str); 11] = [
    ("build", "package.json"),
    ("out", "package.json"),
    (".cache", "package.json"),
    (".parcel-cache", "package.json"),
    (".angular", "package.json"),
    (".expo", "package.json"),
    ("build", "pyproject.toml"),
    ("build", "CMakeLists.txt"),
    (".dart_tool", "pubspec.yaml"),
    ("vendor", "composer.json"),
    ("Pods", "Podfile"),
];
/// A file whose name says nothing is read for secrets only if it is this small.
const LARGEST_SETTINGS: u64 = 64 * 1024;
/// The most files that are read for secrets, the shallowest first.
const MOST_SETTINGS: usize = 2000;

/// The files of a checkout that no commit could bring back. All paths are from the checkout's root.
#[derive(Default)]
pub struct UnsavedFiles {
    pub(super) groups: Vec<Group>,
    /// What `git status` shows.
    pub(super) uncommitted: BTreeSet<PathBuf>,
    /// Env files, keys and the like that git does not track.
    pub secrets: Vec<PathBuf>,
}

/// A file, or a folder in which git tracks nothing.
pub(super) struct Group {
    pub path: PathBuf,
    pub files: Vec<PathBuf>,
    pub bytes: u64,
}

impl UnsavedFiles {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}

impl Repo {
    /// Edited, untracked and ignored files, less dependencies and build output.
    pub async fn unsaved_files(&self) -> Result<UnsavedFiles> {
        let status = ["status", "--porcelain", "-z", "--no-renames", "-uall"];
        let (status, others, index) = tokio::try_join!(
            self.git_unfiltered().await.args(status).fields(),
            self.git()
                .args(["ls-files", "-z", "--others", "--directory"])
                .fields(),
            self.git()
                .args(["ls-files", "-z", "-v", "--stage"])
                .fields(),
        )?;
        let mut untracked: BTreeSet<_> = others.iter().map(|path| path_of(path)).collect();
        let mut edited = BTreeSet::new();
        let mut unsaved = UnsavedFiles::default();
        for (state, path) in status.iter().filter_map(|entry| entry.split_at_checked(3)) {
            unsaved.uncommitted.insert(path_of(path));
            edited.extend((state != b"?? ").then(|| path_of(path)));
        }
        for entry in &index {
            let path = entry.splitn(2, |byte| *byte == b'\t').nth(1);
            if entry[1..].starts_with(b" 160000") {
                // Git is not asked about a submodule, whose settings a model may have written.
                untracked.extend(path.map(path_of));
            } else if !entry.starts_with(b"H") {
                // The user has told git not to look at this file, so it may hold edits.
                edited.extend(path.map(path_of));
            }
        }

        let mut walk = Walk {
            root: &self.root,
            uncommitted: &unsaved.uncommitted,
            generated: matcher(&self.root, &GENERATED),
            secret: matcher(&self.root, &SECRET),
            secrets: Vec::new(),
            settings: Vec::new(),
        };
        for path in edited.union(&untracked) {
            let mut group = Group {
                path: path.clone(),
                files: Vec::new(),
                bytes: 0,
            };
            walk.visit(path, untracked.contains(path), &mut group);
            unsaved
                .groups
                .extend((!group.files.is_empty()).then_some(group));
        }
        unsaved.secrets = walk.secrets();
        Ok(unsaved)
    }

    /// The files in which a remote's address or a header may hold a login.
    pub fn config_files(&self) -> Vec<PathBuf> {
        let modules = entries(&self.git_dir.join("modules"));
        let dirs = modules.chain([self.common_dir.clone()]);
        let of_worktrees = self.git_dirs().map(|dir| dir.join("config.worktree"));
        dirs.map(|dir| dir.join("config"))
            .chain(of_worktrees)
            .collect()
    }
}

struct Walk<'a> {
    root: &'a Path,
    uncommitted: &'a BTreeSet<PathBuf>,
    generated: Gitignore,
    secret: Gitignore,
    secrets: Vec<PathBuf>,
    /// Files that only their contents can show to be secret.
    settings: Vec<PathBuf>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path, is_untracked: bool, group: &mut Group) {
        let Ok(about) = self.root.join(path).symlink_metadata() else {
            return;
        };
        if about.is_dir() && self.is_output(path) {
            self.find_copied_secrets(path, 2);
        } else if about.is_dir() {
            for name in self.names_in(path) {
                self.visit(&name, true, group);
            }
        } else if about.is_file() || about.is_symlink() {
            group.files.push(path.to_owned());
            group.bytes += about.len();
            if is_untracked && self.has_secret_name(path) {
                self.secrets.push(path.to_owned());
            } else if is_untracked && may_be_settings(path, &about) {
                self.settings.push(path.to_owned());
            }
        }
    }

    fn is_output(&self, folder: &Path) -> bool {
        let whole = self.root.join(folder);
        let fits = |(name, beside): &(&str, &str)| {
            folder.ends_with(name) && whole.with_file_name(beside).is_file()
        };
        let is_ignored = || !self.uncommitted.iter().any(|path| path.starts_with(folder));
        is_generated(&whole, &self.generated) || (IGNORED_OUTPUT.iter().any(fits) && is_ignored())
    }

    /// Tools put env files in their own folders, as in `.vercel` and `.next/standalone`.
    fn find_copied_secrets(&mut self, folder: &Path, depth: usize) {
        if depth == 0 || folder.ends_with("node_modules") {
            return;
        }
        for path in self.names_in(folder) {
            match self.root.join(&path).symlink_metadata() {
                Ok(about) if about.is_dir() => self.find_copied_secrets(&path, depth - 1),
                _ if self.has_secret_name(&path) => self.secrets.push(path),
                _ => {}
            }
        }
    }

    fn has_secret_name(&self, path: &Path) -> bool {
        self.secret
            .matched_path_or_any_parents(path, false)
            .is_ignore()
            && self.root.join(path).is_file()
    }

    fn names_in(&self, folder: &Path) -> Vec<PathBuf> {
        let inside = entries(&self.root.join(folder));
        inside
            .filter_map(|path| Some(folder.join(path.file_name()?)))
            .collect()
    }

    fn secrets(mut self) -> Vec<PathBuf> {
        let redactor = Redactor::default();
        self.settings.sort_by_key(|path| path.components().count());
        self.settings.truncate(MOST_SETTINGS);
        self.settings
            .retain(|path| holds_a_secret(&self.root.join(path), &redactor));
        self.secrets.append(&mut self.settings);
        self.secrets.sort();
        self.secrets
    }
}

/// Whether a file may be settings, and so is searched for secrets. Code is left readable, whatever it holds.
fn may_be_settings(path: &Path, about: &Metadata) -> bool {
    let kinds = pattern!(r"^(?i:json|ya?ml|toml|ini|txt|cfg|conf|properties|plist|xml|pem)$");
    about.len() <= LARGEST_SETTINGS
        && path
            .extension()
            .is_none_or(|kind| kinds.is_match(&kind.to_string_lossy()))
}

/// Without the slash that git puts after a folder.
fn path_of(bytes: &[u8]) -> PathBuf {
    Path::new(OsStr::from_bytes(bytes)).components().collect()
}
