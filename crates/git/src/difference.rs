//! The files that differ between two commits, found without entering a folder that is the same in both.
//!
//! `git2`'s own diff visits every file of the repo, however small the change.

use std::collections::BTreeMap;

use git2::{FileMode, ObjectType, Oid, Repository};

use super::clone::LARGEST_FILE;
use super::objects::{blob, size, tree};
use super::storage::oid;
use super::{Blob, Repo};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, TreeId};
use autobots_host::bounded::MB;

pub(super) const LARGEST_CHANGE: u64 = 1024 * MB;

/// One path that differs between two commits, with the file as it was before and after.
pub struct ChangedFile {
    pub path: String,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

/// What is at one path before and after: an object and its mode.
type Sides = [Option<(Oid, i32)>; 2];

impl Repo {
    pub fn changed_paths(&self, from: &CommitId, to: &CommitId) -> Result<Vec<String>> {
        self.read(|repo| Ok(between(repo, from, to)?.map(|(path, _)| path).collect()))
    }

    pub fn changed_between(&self, from: &TreeId, to: &TreeId) -> Result<Vec<String>> {
        self.read(|repo| {
            let from = oid(from.as_str())?;
            let to = oid(to.as_str())?;
            Ok(differing(repo, from, to)?.keys().map(shown).collect())
        })
    }

    /// Refuses a change that the Verifier could not hold, without reading its files.
    pub fn require_checkable(&self, from: &CommitId, to: &CommitId) -> Result<()> {
        let bytes = self.read(|repo| {
            let store = repo.odb()?;
            let mut bytes = 0;
            for (id, mode) in between(repo, from, to)?
                .flat_map(|(_, sides)| sides)
                .flatten()
            {
                if mode != i32::from(FileMode::Commit) {
                    bytes += size(repo, &store, id)?;
                }
            }
            Ok(bytes)
        })?;
        if bytes > LARGEST_CHANGE {
            Err(Error::input(format!(
                "the changed files hold {} MB before and after, and the most that can be verified is {} MB",
                bytes / MB,
                LARGEST_CHANGE / MB
            ))
            .hint("Leave generated files and large data out of git, or make the change in parts."))
        } else {
            Ok(())
        }
    }

    /// Only the `wanted` paths are read. A link or a submodule has no content on either side.
    pub fn changed_files(
        &self,
        from: &CommitId,
        to: &CommitId,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<ChangedFile>> {
        self.read(|repo| {
            let side = |side: Option<(Oid, i32)>| {
                side.map_or(Ok(None), |(id, mode)| blob(repo, id, mode, LARGEST_FILE))
            };
            let file = |(path, [old, new]): (String, Sides)| {
                let old = side(old)?;
                let new = side(new)?;
                Ok(ChangedFile { path, old, new })
            };
            let changed = between(repo, from, to)?;
            changed.filter(|(path, _)| wanted(path)).map(file).collect()
        })
    }
}

fn between(
    repo: &Repository,
    from: &CommitId,
    to: &CommitId,
) -> Result<impl Iterator<Item = (String, Sides)>, git2::Error> {
    let files = differing(repo, tree(repo, from)?.id(), tree(repo, to)?.id())?.into_iter();
    Ok(files.map(|(path, sides)| (shown(path), sides)))
}

fn shown(path: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(path.as_ref()).into_owned()
}

fn differing(
    repo: &Repository,
    from: Oid,
    to: Oid,
) -> Result<BTreeMap<Vec<u8>, Sides>, git2::Error> {
    let mut files = BTreeMap::new();
    let mut folders = vec![(Vec::new(), [Some(from), Some(to)])];
    while let Some((folder, trees)) = folders.pop() {
        // A file and a folder of one name are apart.
        let mut entries: BTreeMap<(Vec<u8>, bool), Sides> = BTreeMap::new();
        for (side, id) in trees.into_iter().enumerate() {
            let Some(id) = id else { continue };
            for entry in &repo.find_tree(id)? {
                let is_folder = entry.kind() == Some(ObjectType::Tree);
                let sides = entries.entry((entry.name_bytes().to_vec(), is_folder));
                sides.or_default()[side] = Some((entry.id(), entry.filemode()));
            }
        }
        entries.retain(|_, [old, new]| old != new);
        for ((name, is_folder), sides) in entries {
            if is_folder {
                let trees = sides.map(|side| side.map(|(id, _)| id));
                folders.push(([&folder[..], &name, b"/"].concat(), trees));
            } else {
                files.insert([&folder[..], &name].concat(), sides);
            }
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[derive(Debug, Clone)]
    enum Node {
        File(u8, i32),
        Folder(BTreeMap<&'static str, Node>),
    }

    fn folder() -> impl Strategy<Value = Node> {
        let modes = vec![0o100_644, 0o100_755, 0o120_000, 0o160_000];
        let file = (0..2_u8, prop::sample::select(modes));
        let file = file.prop_map(|(content, mode)| Node::File(content, mode));
        let holding = |inner| {
            let names = prop::sample::select(vec!["a", "a.b", "a0"]);
            prop::collection::btree_map(names, inner, 0..4).prop_map(Node::Folder)
        };
        holding(file.prop_recursive(3, 12, 3, holding).boxed())
    }

    fn write(repo: &Repository, node: &Node) -> Result<(Oid, i32), git2::Error> {
        match node {
            Node::File(content, mode) => Ok((repo.blob(&[*content])?, *mode)),
            Node::Folder(entries) => {
                let mut builder = repo.treebuilder(None)?;
                for (name, node) in entries {
                    let (id, mode) = write(repo, node)?;
                    builder.insert(name, id, mode)?;
                }
                Ok((builder.write()?, 0o040_000))
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn it_finds_what_a_whole_diff_finds(old in folder(), new in folder()) {
            let dir = tempfile::tempdir()?;
            super::super::storage::allow_extensions();
            let repo = Repository::init_bare(dir.path())?;
            let (old, new) = (write(&repo, &old)?.0, write(&repo, &new)?.0);
            let diff = repo.diff_tree_to_tree(
                Some(&repo.find_tree(old)?),
                Some(&repo.find_tree(new)?),
                Some(git2::DiffOptions::new().include_typechange(true)),
            )?;
            let side = |file: git2::DiffFile<'_>| file.exists().then(|| (file.id(), file.mode().into()));
            let whole = diff.deltas().map(|delta| {
                let path = delta.new_file().path_bytes().unwrap_or_default().to_vec();
                (path, [side(delta.old_file()), side(delta.new_file())])
            });
            prop_assert_eq!(Vec::from_iter(differing(&repo, old, new)?), Vec::from_iter(whole));
        }
    }
}
