//! The commits that a branch has gained, through `git2`.

use git2::Sort;

use super::Repo;
use super::storage::oid;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::logged_commit::LoggedCommit;

impl Repo {
    /// What `tip` has and `since` has not, the oldest first.
    pub fn log(&self, since: &CommitId, tip: &CommitId) -> Result<Vec<LoggedCommit>> {
        self.read_history(|repo| {
            let mut walk = repo.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
            walk.push(oid(tip.as_str())?)?;
            walk.hide(oid(since.as_str())?)?;
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
            walk.map(|id| {
                let commit = repo.find_commit(id?)?;
                let trailers = git2::message_trailers_bytes(commit.message_bytes());
                let trailers = trailers.iter().flat_map(|trailers| trailers.iter());
                Ok(LoggedCommit {
                    id: CommitId::new(commit.id().to_string()),
                    author: text(commit.author().name_bytes()),
                    subject: text(commit.summary_bytes().unwrap_or_default()),
                    trailers: trailers
                        .map(|(key, value)| (text(key), text(value)))
                        .collect(),
                })
            })
            .collect()
        })
    }
}
