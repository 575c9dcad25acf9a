//! The commits that a branch has gained, through `git2`.

use git2::Sort;
use serde::{Deserialize, Serialize};

use super::Repo;
use super::storage::oid;
use crate::error::Result;
use crate::handoff::CommitId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedCommit {
    pub id: CommitId,
    pub author: String,
    pub subject: String,
    #[serde(skip)]
    trailers: Vec<(String, String)>,
}

impl LoggedCommit {
    pub fn trailers<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.trailers.iter().filter(move |(name, _)| name == key);
        named.map(|(_, value)| value.as_str())
    }
}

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
