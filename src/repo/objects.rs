//! Reads refs and objects, through `git2`.

use std::path::Path;

use git2::{ErrorCode, ObjectType, Oid, Repository, Tree};

use super::Repo;
use crate::error::{Context, Result};
use crate::handoff::{CommitId, TreeId};

impl Repo {
    fn read<T>(&self, look: impl FnOnce(&Repository) -> Result<T, git2::Error>) -> Result<T> {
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
        self.git()
            .args(["rev-parse", "-q", "--verify", "HEAD^{commit}"])
            .text()
            .await
            .ok()
            .map(CommitId::new)
    }

    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.read(|repo| Ok(TreeId::new(tree(repo, commit)?.id().to_string())))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        self.read(|repo| {
            let (tip, commit) = (
                Oid::from_str(tip.as_str())?,
                Oid::from_str(commit.as_str())?,
            );
            Ok(tip == commit
                || (repo.find_commit(commit).is_ok() && repo.graph_descendant_of(tip, commit)?))
        })
    }

    /// The bytes of a regular file.
    pub fn file(&self, commit: &CommitId, path: &str) -> Result<Option<Vec<u8>>> {
        self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(Path::new(path)))?;
            let regular = entry.filter(|entry| entry.filemode() & 0o170_000 == 0o100_000);
            regular
                .map(|entry| Ok(repo.find_blob(entry.id())?.content().to_vec()))
                .transpose()
        })
    }

    /// `None` when there is nothing at that path.
    pub fn is_folder(&self, commit: &CommitId, path: &str) -> Result<Option<bool>> {
        self.read(|repo| {
            let entry = if_found(tree(repo, commit)?.get_path(Path::new(path)))?;
            Ok(entry.map(|entry| entry.kind() == Some(ObjectType::Tree)))
        })
    }
}

fn tree<'a>(repo: &'a Repository, commit: &CommitId) -> Result<Tree<'a>, git2::Error> {
    repo.find_commit(Oid::from_str(commit.as_str())?)?.tree()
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
