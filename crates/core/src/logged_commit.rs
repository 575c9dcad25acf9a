//! A commit as the journal stores it.

use serde::{Deserialize, Serialize};

use crate::handoff::CommitId;

/// One line of a branch's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoggedCommit {
    pub id: CommitId,
    pub author: String,
    pub subject: String,
    #[serde(skip)]
    pub trailers: Vec<(String, String)>,
}

impl LoggedCommit {
    pub fn trailers<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let named = self.trailers.iter().filter(move |(name, _)| name == key);
        named.map(|(_, value)| value.as_str())
    }
}
