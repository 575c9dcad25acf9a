//! Finds where a change began, and says so when a shallow clone cannot tell.

use super::Repo;
use super::storage::oid;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;

/// A commit at which a shallow clone's history ends, though it has parents.
struct Cut {
    parents: Vec<String>,
    seconds: i64,
}

impl Repo {
    /// The commit at which `head` left `base`. `None` if they share no history.
    pub async fn fork_point(&self, base: &CommitId, head: &CommitId) -> Result<Option<CommitId>> {
        let found = self.merge_base(base, head).await;
        let marks = std::fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        if marks.is_empty() || found.as_ref().is_some_and(|id| id == base || id == head) {
            return Ok(found);
        }
        let own = self.cuts(&marks, head, base).await?;
        // A pull request's merge commit names its base, even in a clone of depth 1.
        let mut hidden = own.iter().flat_map(|cut| &cut.parents);
        if hidden.any(|parent| parent == base.as_str()) {
            return Ok(Some(base.clone()));
        }
        // A later fork point could be hidden only behind a cut that is no older than the one found.
        let since = match &found {
            Some(id) => self.cut_at(id.as_str())?.seconds,
            None => i64::MIN,
        };
        let theirs = self.cuts(&marks, base, head).await?;
        if own.iter().chain(&theirs).any(|cut| cut.seconds >= since) {
            Err(Error::input(format!(
                "this is a shallow clone, and its history does not reach back to where {} and {} parted",
                head.short(),
                base.short()
            ))
            .hint("Run `git fetch --unshallow`, then try again. In GitHub Actions, give actions/checkout `fetch-depth: 0`."))
        } else {
            Ok(found)
        }
    }

    /// The cuts in the history of `tip` that are not in that of `other`.
    async fn cuts(&self, marks: &str, tip: &CommitId, other: &CommitId) -> Result<Vec<Cut>> {
        let ends = ["rev-list", "--max-parents=0", tip.as_str(), "--not"];
        let ends = self.git().args(ends).args([other.as_str()]).text().await?;
        let marked = ends.lines().filter(|id| marks.contains(id));
        let mut cuts = marked
            .map(|id| self.cut_at(id))
            .collect::<Result<Vec<_>>>()?;
        cuts.retain(|cut| !cut.parents.is_empty());
        Ok(cuts)
    }

    fn cut_at(&self, id: &str) -> Result<Cut> {
        self.read(|repo| {
            let commit = repo.find_commit(oid(id)?)?;
            Ok(Cut {
                parents: commit.parent_ids().map(|id| id.to_string()).collect(),
                seconds: commit.time().seconds(),
            })
        })
    }
}
