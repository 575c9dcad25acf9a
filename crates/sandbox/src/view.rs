//! Which of the host's paths a sandbox may read or write. Every backend enforces the same view.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// What a sandbox may do with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Hidden,
    Read,
    Write,
}

/// The host's files as one sandbox sees them. The rule on the nearest folder above a path decides; with none,
/// the path is hidden.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct View {
    /// By real path. The order of paths puts a folder before what is in it.
    rules: BTreeMap<PathBuf, Access>,
    /// The symbolic links, with their targets, through which visible paths were named.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// Replaces any rule on the same path. A path that does not exist gets no rule.
    pub fn set(&mut self, access: Access, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            let path = path.as_ref();
            let Ok(real) = path.canonicalize() else {
                continue;
            };
            if access != Access::Hidden && real != path {
                self.note_links(path, MAX_LINKS);
            }
            self.rules.insert(real, access);
        }
    }

    /// Makes a path read-only if it is writable now. A model may have made it a link to
    /// something private, which must not become readable.
    pub fn freeze(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && !path.is_symlink()
            && self.access(&real) == Access::Write
        {
            self.rules.insert(real, Access::Read);
        }
    }

    pub fn access(&self, real: &Path) -> Access {
        let nearest = real.ancestors().find_map(|path| self.rules.get(path));
        nearest.copied().unwrap_or(Access::Hidden)
    }

    /// The rules that differ from the folder above them, outermost first.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        let above = |path: &Path| path.parent().map_or(Access::Hidden, |up| self.access(up));
        self.rules
            .iter()
            .map(|(path, access)| (path.as_path(), *access))
            .filter(move |(path, access)| above(path) != *access)
    }

    /// The hidden paths that lie somewhere inside a writable folder.
    pub fn hidden_in_writable(&self) -> impl Iterator<Item = &Path> {
        let is_writable = |folder: &Path| self.access(folder) == Access::Write;
        self.rules()
            .filter(move |(path, access)| {
                *access == Access::Hidden && path.ancestors().any(is_writable)
            })
            .map(|(path, _)| path)
    }

    /// The writable folders above a hidden or read-only path. Renaming one would take that path out of its rule.
    pub fn immovable(&self) -> BTreeSet<&Path> {
        self.rules()
            .filter(|(_, access)| *access != Access::Write)
            .flat_map(|(path, _)| path.ancestors())
            .filter(|folder| self.access(folder) == Access::Write)
            .collect()
    }

    /// The links that lead to something visible but lie in a hidden folder, with their targets.
    pub fn hidden_links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links
            .iter()
            .filter(|(link, _)| self.access(link) == Access::Hidden)
    }

    fn note_links(&mut self, path: &Path, depth: usize) {
        for step in path.ancestors() {
            if let (Ok(target), Some(parent), Some(name)) =
                (step.read_link(), step.parent(), step.file_name())
                && let Ok(parent) = parent.canonicalize()
                && depth > 0
            {
                let next = parent.join(&target);
                if self.links.insert(parent.join(name), target).is_none() {
                    self.note_links(&next, depth - 1);
                }
            }
        }
    }
}
