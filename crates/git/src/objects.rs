//! Reads refs and objects, through `git2`.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{ObjectType, Odb, Oid, Repository, Tree};

use super::clone::LARGEST_FILE;
use super::difference::LARGEST_CHANGE;
use super::git::wait_for;
use super::storage::{if_found, oid};
use super::{Repo, lfs};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, TreeId};

/// A regular file as a commit holds it.
#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Repo {
    /// `None` for a branch with no commits.
    pub fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.target_of(&format!("refs/heads/{branch}"))
    }

    /// The commit that a ref of Autobots' own points at, and that commit's parent.
    pub fn kept(&self, name: &str) -> Result<Option<(CommitId, CommitId)>> {
        let Some(id) = self.target_of(name)? else {
            return Ok(None);
        };
        let parent = self.read(|repo| repo.find_commit(oid(id.as_str())?)?.parent_id(0))?;
        Ok(Some((id, CommitId::new(parent.to_string()))))
    }

    /// `None` in a repo with no commits.
    pub async fn head(&self) -> Option<CommitId> {
        self.resolve("HEAD").await
    }

    /// The tree of a commit, ready to be built on: a partial clone fetches its files first.
    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        if self.is_partial() {
            wait_for(self.complete(commit))?;
        }
        self.read(|repo| Ok(TreeId::new(tree(repo, commit)?.id().to_string())))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        self.read_history(|repo| {
            let tip = oid(tip.as_str())?;
            let commit = oid(commit.as_str())?;
            Ok(tip == commit
                || (repo.find_commit(commit).is_ok() && repo.graph_descendant_of(tip, commit)?))
        })
    }

    /// The bytes of a regular file. Its size is looked at first, since git packs a huge one into little.
    pub fn file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        let size = self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(Path::new(path)))?;
            match entry.filter(|entry| entry.kind() == Some(ObjectType::Blob)) {
                Some(entry) => size(repo, &repo.odb()?, entry.id()),
                None => Ok(0),
            }
        })?;
        if size > LARGEST_FILE {
            let path = autobots_core::text::headline(path, 200);
            let commit = commit.short();
            return Err(Error::input(format!(
                "{path} is over 100 MB in commit {commit}, and is not read"
            ))
            .hint("Autobots writes no such file. See who did with `git log`."));
        }
        Ok(self.blob(commit, path)?.map(|blob| blob.bytes))
    }

    pub fn blob(&self, commit: &CommitId, path: &str) -> Result<Option<Blob>> {
        self.read(
            |repo| match if_found(tree(repo, commit)?.get_path(Path::new(path)))? {
                Some(entry) => blob(repo, entry.id(), entry.filemode(), LARGEST_CHANGE),
                None => Ok(None),
            },
        )
    }

    /// The bytes of a file, or where a link leads.
    pub(super) fn stored(&self, commit: &CommitId, path: &Path) -> Result<Option<Vec<u8>>> {
        self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(path))?;
            let entry = entry.filter(|entry| entry.kind() == Some(ObjectType::Blob));
            entry
                .map(|entry| Ok(repo.find_blob(entry.id())?.content().to_vec()))
                .transpose()
        })
    }

    pub(super) fn is_submodule(&self, commit: &CommitId, path: &Path) -> bool {
        self.read(|repo| Ok(tree(repo, commit)?.get_path(path)?.kind()))
            .is_ok_and(|kind| kind == Some(ObjectType::Commit))
    }

    pub fn paths(&self, commit: &CommitId) -> Result<Vec<String>> {
        self.read(|repo| {
            let diff = repo.diff_tree_to_tree(None, Some(&tree(repo, commit)?), None)?;
            Ok(diff
                .deltas()
                .filter_map(|delta| Some(delta.new_file().path()?.to_str()?.to_owned()))
                .collect())
        })
    }

    /// Every path of the commit. A `wanted` one has its text, unless that is too long for hand-written code.
    pub fn texts(
        &self,
        commit: &CommitId,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<BTreeMap<String, String>> {
        const LONGEST: usize = 256 * 1024;
        const IN_ALL: usize = 128 * 1024 * 1024;
        // A partial clone fetches the files in one go.
        self.tree_of(commit)?;
        self.read(|repo| {
            let store = repo.odb()?;
            let diff = repo.diff_tree_to_tree(None, Some(&tree(repo, commit)?), None)?;
            let mut room = IN_ALL;
            let mut read = |id| {
                let (size, _) = store.read_header(id).ok()?;
                room = room.checked_sub(size).filter(|_| size <= LONGEST)?;
                Some(String::from_utf8_lossy(store.read(id).ok()?.data()).into_owned())
            };
            let texts = diff.deltas().filter_map(|delta| {
                let path = delta.new_file().path()?.to_str()?;
                let text = wanted(path).then(|| read(delta.new_file().id())).flatten();
                Some((path.to_owned(), text.unwrap_or_default()))
            });
            Ok(texts.collect())
        })
    }

    /// The commit that a person's words name, such as `main` or `HEAD~2`.
    pub async fn resolve(&self, revision: &str) -> Option<CommitId> {
        let git = self.git().args([
            "rev-parse",
            "-q",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        git.text().await.ok().map(CommitId::new)
    }

    pub async fn merge_base(&self, one: &CommitId, other: &CommitId) -> Option<CommitId> {
        self.git()
            .args(["merge-base", one.as_str(), other.as_str()])
            .text()
            .await
            .ok()
            .map(CommitId::new)
    }

    /// `None` when there is nothing at that path.
    pub fn is_folder(&self, commit: &CommitId, path: &str) -> Result<Option<bool>> {
        self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(Path::new(path)))?;
            Ok(entry.map(|entry| entry.kind() == Some(ObjectType::Tree)))
        })
    }
}

pub(super) fn tree<'a>(repo: &'a Repository, commit: &CommitId) -> Result<Tree<'a>, git2::Error> {
    repo.find_commit(oid(commit.as_str())?)?.tree()
}

/// `None` unless the mode is a regular file's. An LFS pointer gives the file that it stands for,
/// if that is here and has at most `most` bytes.
pub(super) fn blob(
    repo: &Repository,
    id: Oid,
    mode: i32,
    most: u64,
) -> Result<Option<Blob>, git2::Error> {
    let read = || {
        let stored = repo.find_blob(id)?;
        let real = lfs::content(repo, stored.content(), most);
        Ok(Blob {
            bytes: real.unwrap_or_else(|| stored.content().to_vec()),
            executable: mode & 0o100 != 0,
        })
    };
    (mode & 0o170_000 == 0o100_000).then(read).transpose()
}

/// How many bytes `blob` would give.
pub(super) fn size(repo: &Repository, store: &Odb<'_>, id: Oid) -> Result<u64, git2::Error> {
    let (stored, _) = store.read_header(id)?;
    let real = if stored < lfs::LONGEST_POINTER {
        lfs::file_behind(repo, store.read(id)?.data())
    } else {
        None
    };
    let real = real.and_then(|file| file.metadata().ok());
    Ok(real.map_or(stored as u64, |about| about.len()))
}
