//! Decides whether a branch may go to the remote, and sends it.

use super::Forge;
use super::scan::Scan;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::{headline, listed, shell_word};
use autobots_git::Repo;

/// A branch that is about to be pushed, and the base that its pull request merges into.
pub struct PendingPush<'a> {
    pub repo: &'a Repo,
    pub branch: &'a str,
    pub tip: &'a CommitId,
    pub base: &'a str,
    /// The ids of the secret scan's hits that the user has passed with `--allow`.
    pub allowed: &'a [String],
}

impl Forge {
    /// Scans the branch for secrets, pushes it, and gives any warnings. `None`, and no push, if the
    /// base has all of the branch.
    pub async fn push(
        &self,
        PendingPush {
            repo,
            branch,
            tip,
            base,
            allowed,
        }: PendingPush<'_>,
    ) -> Result<Option<Vec<String>>> {
        let remote = &self.remote;
        let name = &self.remote.name;
        let words = format!("{} {}", shell_word(name), shell_word(branch));
        if branch == base || branch == self.default_branch() {
            return Err(Error::input(format!(
                "the team worked on {branch}, so a push would skip the pull request"
            ))
            .hint("Start the team on another branch, or with --worktree."));
        }
        let theirs = repo.branches_of(remote).await?;
        let base_tip = theirs.get(base).ok_or_else(|| {
            Error::input(format!("{name} has no branch {base} to merge into"))
                .hint("Push that branch first, or choose another with --base.")
        })?;
        for (branch, commit) in [branch, base]
            .iter()
            .filter_map(|name| theirs.get_key_value(*name))
        {
            if repo.resolve(commit.as_str()).await.is_none() {
                repo.download(remote, &format!("heads/{branch}")).await?;
            }
        }
        if repo.contains(base_tip, tip)? {
            return Ok(None);
        }
        if repo.merge_base(base_tip, tip).await.is_none()
            && repo.fork_point(base_tip, tip).await?.is_none()
        {
            return Err(
                Error::input(format!("{branch} shares no history with {base} on {name}"))
                    .hint("Choose another with --base or --remote."),
            );
        }
        if let Some(pushed) = theirs.get(branch)
            && !repo.contains(tip, pushed)?
        {
            return Err(Error::pause(format!("nothing was pushed, because {branch} on {name} has commits that yours lacks")).resume_hint(format!(
                "Autobots never overwrites them. Bring them in with `git -C {} pull --no-rebase {words}`, check the result with `autobots team resume`, then run `autobots team pr` again.",
                shell_word(&repo.root.to_string_lossy())
            )));
        }
        let mut scan = Scan::default();
        let large = repo.each_outgoing(tip, theirs.values(), |outgoing| {
            scan.look(&outgoing, &self.redactor)
        })?;
        scan.require_clean(allowed)?;
        repo.upload(remote, &large).await?;
        repo.push(remote, tip, branch).await?;
        let gaps = [
            (
                large.absent,
                "are not on this machine, so they were neither scanned nor sent",
            ),
            (
                large.unread,
                "are over 100 MB, so they were sent without a scan for secrets",
            ),
        ];
        let gaps = gaps.into_iter().filter(|(paths, _)| !paths.is_empty());
        let warnings = gaps.map(|(paths, what)| {
            let named = listed(paths.iter().take(10).map(|path| headline(path, 200)));
            format!("Some files in Git LFS {what}: {named}.")
        });
        Ok(Some(warnings.collect()))
    }
}
