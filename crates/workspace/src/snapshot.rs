//! Notes what a folder holds, and later makes it hold just that again.
//!
//! Only what differs is touched, so it costs a listing and not a copy. Commands may be running
//! in the folder: a link can mislead the listing, but every read and write follows none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use autobots_sandbox::Sandbox;
use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;

use super::leftovers::WritableArea;
use super::put::put;
use super::tree::{self, name, open_parent};
use autobots_core::text::pattern;

/// How much is copied in case it changes. The smallest files come first.
const SPARE_BYTES: u64 = 16 << 20;
/// How much more is copied of files that are known to change.
const WANTED_BYTES: u64 = 256 << 20;

/// What a folder held at one moment, with copies of as many files as there is room for, to put it back later.
pub struct FolderSnapshot {
    root: PathBuf,
    area: WritableArea,
    /// The same folder beneath its overlays, where it holds only what was changed.
    own: PathBuf,
    known_to_change: BTreeSet<PathBuf>,
    entries: BTreeMap<PathBuf, Entry>,
    room: u64,
}

struct Entry {
    stamp: Stamp,
    content: Option<Vec<u8>>,
    /// When it was last modified. `None` for a file that mutants replace, which a build must see as new.
    modified: Option<SystemTime>,
}

#[derive(PartialEq)]
enum Stamp {
    Folder {
        mode: u32,
    },
    File {
        mode: u32,
        size: u64,
        changed: [i64; 4],
    },
    Link(PathBuf),
    /// A package that shows through an overlay, untouched. What it holds need not be listed.
    Shared,
    /// A socket or a pipe, which cannot be made again.
    Other,
}

impl Stamp {
    fn of(path: &Path, about: &Metadata) -> Self {
        let mode = about.mode() & 0o777;
        if about.is_dir() {
            Self::Folder { mode }
        } else if about.is_file() {
            Self::File {
                mode,
                size: about.len(),
                changed: [
                    about.mtime(),
                    about.mtime_nsec(),
                    about.ctime(),
                    about.ctime_nsec(),
                ],
            }
        } else {
            path.read_link().map_or(Self::Other, Self::Link)
        }
    }
}

impl FolderSnapshot {
    /// Installed dependencies are not copied, unless they are among the paths that are `known_to_change`.
    pub fn take(
        sandbox: &Sandbox,
        folder: PathBuf,
        area: WritableArea,
        known_to_change: &BTreeSet<PathBuf>,
    ) -> Self {
        let root = if area == WritableArea::Clone {
            sandbox.as_seen(&folder)
        } else {
            folder.clone()
        };
        Self::of(root, folder, area, known_to_change)
    }

    fn of(
        root: PathBuf,
        own: PathBuf,
        area: WritableArea,
        known_to_change: &BTreeSet<PathBuf>,
    ) -> Self {
        let mut snapshot = Self {
            root,
            area,
            own,
            known_to_change: known_to_change.clone(),
            entries: BTreeMap::new(),
            room: WANTED_BYTES,
        };
        (snapshot.entries, _) = snapshot.list();
        let is_installed = pattern!(r"(?:^|/)(?:node_modules|\.venv|site-packages)/");
        let files = snapshot
            .entries
            .iter()
            .filter_map(|(path, entry)| match entry.stamp {
                Stamp::File { size, .. } => Some((size, path.to_str()?)),
                _ => None,
            });
        let spare = files.filter(|(_, path)| !is_installed.is_match(path));
        let mut spare: Vec<_> = spare
            .map(|(size, path)| (size, PathBuf::from(path)))
            .collect();
        spare.sort_unstable();
        let mut total = 0;
        spare.retain(|(size, _)| {
            total += size;
            total <= SPARE_BYTES
        });
        for path in spare.iter().map(|(_, path)| path).chain(known_to_change) {
            snapshot.copy(path);
        }
        snapshot
    }

    /// Call it before a file is replaced on purpose.
    pub fn expect_change(&mut self, path: &str) {
        self.copy(Path::new(path));
        if let Some(entry) = self.entries.get_mut(Path::new(path)) {
            entry.modified = None;
        }
    }

    fn copy(&mut self, path: &Path) {
        let Some(entry) = self
            .entries
            .get_mut(path)
            .filter(|entry| entry.content.is_none())
        else {
            return;
        };
        let read = || -> io::Result<Option<Vec<u8>>> {
            let file = open(&self.root, text(path)?)?;
            let about = file.metadata()?;
            if !about.is_file() || about.len() > self.room || Stamp::of(path, &about) != entry.stamp
            {
                return Ok(None);
            }
            let mut bytes = Vec::new();
            file.take(self.room).read_to_end(&mut bytes)?;
            Ok(Some(bytes))
        };
        let content = read().ok().flatten();
        self.room -= content.as_ref().map_or(0, |bytes| bytes.len() as u64);
        entry.content = content;
    }

    /// Gives the paths that it could not put back as they were.
    pub fn restore(&mut self) -> Vec<PathBuf> {
        let (now, around_caches) = self.list();
        let mut lost = Vec::new();
        let mut removed: Option<&Path> = None;
        for path in now.keys() {
            let is_gone = removed.is_some_and(|folder| path.starts_with(folder));
            if is_gone || self.entries.contains_key(path) || around_caches.contains(path) {
                continue;
            }
            removed = Some(path);
            if !text(path).is_ok_and(|path| put(&self.root, path, None).is_ok()) {
                lost.push(path.clone());
            }
        }
        for (path, entry) in &mut self.entries {
            let is_same = now.get(path).is_some_and(|now| now.stamp == entry.stamp);
            if !is_same && entry.put_back(&self.root, path).is_err() {
                lost.push(path.clone());
            }
        }
        lost
    }

    /// Everything under `root` but the tools' caches, and the folders around those.
    fn list(&self) -> (BTreeMap<PathBuf, Entry>, BTreeSet<PathBuf>) {
        let Self { root, area, .. } = self;
        let mut entries = BTreeMap::new();
        let mut around_caches = BTreeSet::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for found in fs::read_dir(root.join(&folder))
                .into_iter()
                .flatten()
                .flatten()
            {
                let path = folder.join(found.file_name());
                if path.to_str().is_some_and(|path| area.is_cache(root, path)) {
                    around_caches.extend(folder.ancestors().map(Path::to_owned));
                } else if let Ok(about) = found.metadata() {
                    let is_shared = about.is_dir() && self.is_shared(&path);
                    folders.extend((about.is_dir() && !is_shared).then(|| path.clone()));
                    let entry = Entry {
                        stamp: if is_shared {
                            Stamp::Shared
                        } else {
                            Stamp::of(&found.path(), &about)
                        },
                        content: None,
                        modified: about.modified().ok(),
                    };
                    entries.insert(path, entry);
                }
            }
        }
        (entries, around_caches)
    }

    /// Tools write to folders such as `.bin` and `.prisma`, so those are listed.
    fn is_shared(&self, folder: &Path) -> bool {
        self.root != self.own
            && folder
                .to_str()
                .is_some_and(|path| pattern!(r"node_modules/(?:.*/)?[^./][^/]*$").is_match(path))
            && !folder
                .ancestors()
                .any(|it| self.known_to_change.contains(it))
            && self.own.join(folder).symlink_metadata().is_err()
    }
}

impl Entry {
    fn put_back(&mut self, root: &Path, path: &Path) -> io::Result<()> {
        let path = text(path)?;
        let replace =
            |content| put(root, path, content).map_err(|error| io::Error::other(error.message));
        match &self.stamp {
            Stamp::Folder { mode } => {
                if !root
                    .join(path)
                    .symlink_metadata()
                    .is_ok_and(|about| about.is_dir())
                {
                    replace(None)?;
                }
                let folder = File::from(open_parent(root, &format!("{path}/"), true)?);
                folder.set_permissions(Permissions::from_mode(*mode))
            }
            Stamp::File { mode, .. } => {
                let content = self.content.as_deref().ok_or(io::ErrorKind::NotFound)?;
                replace(Some((content, false)))?;
                let file = open(root, path)?;
                self.modified
                    .map_or(Ok(()), |time| file.set_modified(time))?;
                file.set_permissions(Permissions::from_mode(*mode))?;
                self.stamp = Stamp::of(Path::new(path), &file.metadata()?);
                Ok(())
            }
            Stamp::Link(target) => {
                replace(None)?;
                tree::link(root, path, target).map_err(|error| io::Error::other(error.message))
            }
            Stamp::Shared => Err(io::ErrorKind::NotFound.into()),
            Stamp::Other => Ok(()),
        }
    }
}

fn text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or(io::ErrorKind::InvalidInput.into())
}

fn open(root: &Path, path: &str) -> io::Result<File> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
    let folder = open_parent(root, path, false)?;
    Ok(openat(&folder, name(path), flags, Mode::empty())?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sh(root: &Path, script: &str) -> String {
        let mut shell = std::process::Command::new("sh");
        let ran = shell
            .args(["-ec", script])
            .current_dir(root)
            .output()
            .unwrap();
        assert!(ran.status.success(), "{ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    }

    #[test]
    fn all_that_a_run_did_is_undone_and_no_link_is_followed() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("clone");
        sh(
            top.path(),
            "mkdir -p outside clone/src clone/empty clone/node_modules/a; echo mine > outside/a",
        );
        sh(
            &root,
            "echo 1 > src/a; echo 2 > dev.db; echo 3 > run; chmod 750 run; ln -s run link; echo 4 > node_modules/a/a.js",
        );
        let state = "find . -type f -perm -100; find . | sort; grep -r . . | sort; readlink link";
        let before = sh(&root, state);
        let mut snapshot = FolderSnapshot::of(
            root.clone(),
            root.clone(),
            WritableArea::Clone,
            &BTreeSet::new(),
        );
        for run in [
            "echo 9 > dev.db; mkdir -p new/deep node_modules/.cache; touch new/deep/a node_modules/.cache/a.db",
            "rm -r src empty link run; ln -s ../outside src; mkdir -p run/a; echo > link; echo > empty",
            "chmod -x run",
        ] {
            sh(&root, run);
            assert_eq!(snapshot.restore(), Vec::<PathBuf>::new());
            assert_eq!(sh(&root, state), before, "{run}");
        }
        assert_eq!(sh(top.path(), "cat outside/*"), "mine\n");

        sh(
            &root,
            "mkdir __pycache__; touch __pycache__/a.pyc __pycache__/a.db; echo 55 > node_modules/a/a.js",
        );
        assert_eq!(snapshot.restore(), [Path::new("node_modules/a/a.js")]);
        assert_eq!(sh(&root, "ls __pycache__"), "a.pyc\n");
    }
}
