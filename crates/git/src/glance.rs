//! Quick looks at a repo, for what a model is told of it.

use std::path::Path;

use git2::{Index, Repository};

use super::Repo;
use super::git::{Git, wait_for};
use super::storage::{allow_extensions, oid};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;

impl Repo {
    /// The id and subject of `tip` and of the commits just before it, the newest first.
    pub fn latest(&self, tip: &CommitId, count: usize) -> Result<Vec<(CommitId, String)>> {
        self.read_history(|repo| {
            let tip = repo.find_commit(oid(tip.as_str())?)?;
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
    allow_extensions();
    let Ok(repo) = Repository::open(root) else {
        return true;
    };
    // `git2` cannot read a split or sparse index.
    let _ = Index::new_ext(repo.object_format()).and_then(|mut none| repo.set_index(&mut none));
    let is_tracked = || {
        let git = Git::within(root).args(["ls-files", "--error-unmatch", "--"]);
        wait_for(git.args([path]).run()).is_ok()
    };
    repo.is_path_ignored(path).unwrap_or(true) && !is_tracked()
}
