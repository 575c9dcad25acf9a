//! Hands commits to another machine through a git remote, under refs that last only as long as one job.

use std::fs::{self, File};
use std::path::Path;

use super::Repo;
use super::git::Git;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;

const JOBS: &str = "refs/autobots/jobs";

/// A commit or a tag, and the ref that holds it in the remote.
pub type JobRef = (String, String);

impl Repo {
    /// What the repo has at this commit that a worker could not fetch, if anything.
    pub async fn beyond_workers(&self, commit: &CommitId) -> Result<Option<&'static str>> {
        let modules = self.blob(commit, ".gitmodules")?;
        Ok(if modules.is_some_and(|file| !file.bytes.is_empty()) {
            Some("submodules")
        } else if self.uses_lfs(commit).await {
            Some("files in Git LFS")
        } else {
            (self.object_format()? != "sha1").then_some("SHA-256 ids")
        })
    }

    /// The commits, and the tag that `git describe` would name.
    pub async fn job_refs(&self, job: &str, commits: &[&CommitId]) -> Result<Vec<JobRef>> {
        let mut job_refs = Vec::new();
        for (at, commit) in commits.iter().enumerate() {
            job_refs.push((commit.to_string(), format!("{JOBS}/{job}/commits/{at}")));
            let describe = ["describe", "--tags", "--abbrev=0", commit.as_str()];
            if let Some(tag) = self.git().args(describe).text_unless(&[128]).await? {
                job_refs.push((
                    format!("refs/tags/{tag}"),
                    format!("{JOBS}/{job}/tags/{tag}"),
                ));
            }
        }
        job_refs.sort();
        job_refs.dedup();
        Ok(job_refs)
    }

    pub async fn hand_over(&self, remote: &str, job_refs: &[JobRef]) -> Result<()> {
        let specs = job_refs.iter().map(|(what, name)| format!("{what}:{name}"));
        self.pushing_to(remote).args(specs).run().await
    }

    /// Deletes a job's refs from the remote. A ref that is not there is passed over.
    pub async fn take_back(&self, remote: &str, job_refs: &[JobRef]) -> Result<()> {
        let ours = job_refs.iter().filter(|(_, name)| name.starts_with(JOBS));
        let specs: Vec<_> = ours.map(|(_, name)| format!(":{name}")).collect();
        // With no ref named, git would push the branch.
        if specs.is_empty() {
            Ok(())
        } else {
            self.pushing_to(remote).args(specs).run().await
        }
    }

    pub async fn try_remote(&self, remote: &str) -> Result<()> {
        Git::inside(&self.git_dir)
            .args(["ls-remote", "--", remote, "HEAD"])
            .run()
            .await
    }

    /// A repo with no files, which keeps what earlier jobs fetched. The lock keeps other fetches out.
    pub async fn exchange_repo(dir: &Path) -> Result<(Self, File)> {
        fs::create_dir_all(dir).or_could_not(format!("create {}", dir.display()))?;
        let lock = File::create(dir.with_extension("lock")).or_could_not("lock a repo")?;
        let locked = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
        let lock = locked
            .await
            .or_could_not("lock a repo")?
            .or_could_not("lock a repo")?;
        Git::isolated(dir)
            .args(["init", "-q", "--template=", "."])
            .run()
            .await?;
        Ok((Self::discover(dir).await?, lock))
    }

    /// Fetches a job's commits from the remote. The refs that stay behind let the next fetch ask only for what is new.
    pub async fn collect(&self, remote: &str, job: &str) -> Result<()> {
        Git::inside(&self.git_dir)
            .args([
                "fetch",
                "-q",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-gc",
                "--no-recurse-submodules",
                "--update-shallow",
                "--",
                remote,
            ])
            .args([
                format!("+{JOBS}/{job}/commits/*:refs/latest/*"),
                format!("+{JOBS}/{job}/tags/*:refs/tags/*"),
            ])
            .run()
            .await
    }

    fn pushing_to(&self, remote: &str) -> Git {
        Git::inside(&self.git_dir).args([
            "push",
            "-q",
            "--no-verify",
            "--no-follow-tags",
            "--recurse-submodules=no",
            "--",
            remote,
        ])
    }
}
