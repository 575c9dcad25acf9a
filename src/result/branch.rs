//! Where a run's result is, for the commands that use it afterwards.

use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_git::Repo;
use autobots_journal::History;

pub fn branch_tip(repo: &Repo, history: &History) -> Result<CommitId> {
    let branch = &history.run_spec.branch;
    repo.tip(branch)?.ok_or_else(|| {
        let last = history.committed.last().unwrap_or(&history.run_spec.start);
        Error::environment(format!("the team's branch {branch} is gone"))
            .hint(format!("Bring it back with `git branch {branch} {last}`."))
    })
}
