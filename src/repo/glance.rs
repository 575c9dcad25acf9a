//! Quick looks at a repo, for what a model is told of it.

use std::path::Path;

use git2::{Oid, Repository};

use super::Repo;
use crate::error::Result;
use crate::handoff::CommitId;

impl Repo {
    /// The id and subject of `tip` and of the commits just before it, the newest first.
    pub fn latest(&self, tip: &CommitId, count: usize) -> Result<Vec<(CommitId, String)>> {
        self.read_history(|repo| {
            let tip = repo.find_commit(Oid::from_str(tip.as_str())?)?;
            let line = std::iter::successors(Some(tip), |commit| commit.parent(0).ok());
            let shown = line.take(count).map(|commit| {
                let subject = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
                (CommitId::new(commit.id().to_string()), subject.into_owned())
            });
            Ok(shown.collect())
        })
    }
}

/// Whether git ignores `path`, which is relative to the worktree at `root`. In doubt, it does.
pub fn is_ignored(root: &Path, path: &Path) -> bool {
    let Ok(repo) = Repository::open(root) else {
        return true;
    };
    let is_tracked = || {
        repo.index()
            .is_ok_and(|index| index.get_path(path, 0).is_some())
    };
    repo.is_path_ignored(path).unwrap_or(true) && !is_tracked()
}
