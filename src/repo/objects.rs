//! Reads refs and objects, through `git2`.

use std::path::Path;

use git2::{ErrorCode, ObjectType, Oid, Repository, Tree};

use super::Repo;
use super::clone::LARGEST_FILE;
use crate::error::{Context, Error, Result};
use crate::handoff::{CommitId, TreeId};

#[derive(Debug, Clone, PartialEq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Repo {
    pub(super) fn read<T>(
        &self,
        look: impl FnOnce(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        Repository::open_bare(&self.common_dir)
            .and_then(|repo| look(&repo))
            .or_could_not("read the repo")
    }

    /// `None` for a branch with no commits.
    pub fn tip(&self, branch: &str) -> Result<Option<CommitId>> {
        self.read(|repo| {
            Ok(if_found(repo.refname_to_id(&format!("refs/heads/{branch}")))?.map(commit_id))
        })
    }

    /// The commit that a ref of Autobots' own points at, and that commit's parent.
    pub fn kept(&self, name: &str) -> Result<Option<(CommitId, CommitId)>> {
        self.read(|repo| {
            let Some(id) = if_found(repo.refname_to_id(name))? else {
                return Ok(None);
            };
            Ok(Some((
                commit_id(id),
                commit_id(repo.find_commit(id)?.parent_id(0)?),
            )))
        })
    }

    /// `None` in a repo with no commits.
    pub async fn head(&self) -> Option<CommitId> {
        self.resolve("HEAD").await
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.read(|repo| Ok(TreeId::new(tree(repo, commit)?.id().to_string())))
    }

    /// Like `read`, for a look that follows commits to their parents.
    pub(super) fn read_history<T>(
        &self,
        look: impl FnOnce(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        // Only when opened this way does it know where a shallow clone's history ends.
        let flags = git2::RepositoryOpenFlags::NO_SEARCH | git2::RepositoryOpenFlags::BARE;
        Repository::open_ext(&self.common_dir, flags, [""; 0])
            // That way refuses a repo that another user owns.
            .or_else(|_| Repository::open_bare(&self.common_dir))
            .and_then(|repo| look(&repo))
            .or_could_not("read the repo")
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        self.read_history(|repo| {
            let (tip, commit) = (
                Oid::from_str(tip.as_str())?,
                Oid::from_str(commit.as_str())?,
            );
            Ok(tip == commit
                || (repo.find_commit(commit).is_ok() && repo.graph_descendant_of(tip, commit)?))
        })
    }

    /// The bytes of a regular file. Its size is looked at first, since git packs a huge one into little.
    pub fn file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        let size = self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(Path::new(path)))?;
            match entry.filter(|entry| entry.kind() == Some(ObjectType::Blob)) {
                Some(entry) => Ok(repo.odb()?.read_header(entry.id())?.0),
                None => Ok(0),
            }
        })?;
        if size as u64 > LARGEST_FILE {
            let (path, commit) = (crate::text::headline(path, 200), commit.short());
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
                Some(entry) => blob(repo, entry.id(), entry.filemode()),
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
    repo.find_commit(Oid::from_str(commit.as_str())?)?.tree()
}

/// `None` unless the mode is a regular file's.
pub(super) fn blob(repo: &Repository, id: Oid, mode: i32) -> Result<Option<Blob>, git2::Error> {
    let read = || {
        Ok(Blob {
            bytes: repo.find_blob(id)?.content().to_vec(),
            executable: mode & 0o100 != 0,
        })
    };
    (mode & 0o170_000 == 0o100_000).then(read).transpose()
}

fn commit_id(oid: Oid) -> CommitId {
    CommitId::new(oid.to_string())
}

fn if_found<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        result => result.map(Some),
    }
}
