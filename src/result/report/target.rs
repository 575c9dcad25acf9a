//! The branch that a run's work is to join, which the answer is measured against.

use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_git::Repo;
use autobots_journal::RunSpec;

/// The branch that a run's work would be merged into, and the commit that it is at.
#[derive(Clone)]
pub struct TargetBranch {
    /// `None` in a repo with no other branch, where the run's starting commit stands in.
    pub name: Option<String>,
    pub commit: CommitId,
}

impl TargetBranch {
    /// The branch that the run started from, or else the default branch, here or on `origin`.
    pub async fn of(repo: &Repo, run_spec: &RunSpec) -> Result<Self> {
        let default = repo.branch_to_land_on(&run_spec.branch).await?;
        for name in run_spec.branched_from.iter().chain(&default) {
            if let Some(commit) = repo.tip(name)? {
                return Ok(Self::at(name, commit));
            }
        }
        for branch in ["HEAD", "main", "master", "trunk"] {
            if let Some(target) = Self::on_remote(repo, "origin", branch).await {
                return Ok(target);
            }
        }
        Ok(Self {
            name: None,
            commit: run_spec.start.clone(),
        })
    }

    /// A remote's branch, as it was last fetched.
    pub async fn on_remote(repo: &Repo, remote: &str, branch: &str) -> Option<Self> {
        let name = format!("{remote}/{branch}");
        let commit = repo.resolve(&format!("refs/remotes/{name}")).await?;
        Some(Self::at(&name, commit))
    }

    pub fn at(name: &str, commit: CommitId) -> Self {
        Self {
            name: Some(name.to_owned()),
            commit,
        }
    }

    /// The target's name, fit for the middle of a sentence.
    pub fn words(&self) -> &str {
        self.name.as_deref().unwrap_or("the starting commit")
    }
}
