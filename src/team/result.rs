//! Where a run's result is, for the commands that use it afterwards.

use crate::error::{Error, Result};
use crate::handoff::CommitId;
use crate::journal::History;
use crate::repo::Repo;

pub fn branch_tip(repo: &Repo, history: &History) -> Result<CommitId> {
    let branch = &history.charter.branch;
    repo.tip(branch)?.ok_or_else(|| {
        let last = history.landed.last().unwrap_or(&history.charter.start);
        Error::environment(format!("the team's branch {branch} is gone"))
            .hint(format!("Bring it back with `git branch {branch} {last}`."))
    })
}
