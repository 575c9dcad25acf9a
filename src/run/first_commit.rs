//! The commit that a run starts from, in a repo that has none.

use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, TreeId};
use autobots_core::text::{Redactor, counted};
use autobots_git::FirstFiles;
use autobots_verify::{PendingCommit, Verifier};

const TEXT: &str = "Start the project";

/// Commits the folder's own files to the user's branch, and says what it did.
pub async fn of_files(verifier: &Verifier, files: &FirstFiles) -> Result<String> {
    let repo = &verifier.repo;
    let commit = root(verifier, &repo.tree_of_files(files).await?, &[]).await?;
    repo.begin_with(&commit, files).await?;
    let place = repo.root.display();
    Ok(match files.taken.len() {
        0 => format!("{place} is now a git repo, with an empty first commit."),
        count => format!(
            "{place} is now a git repo, with {} in its first commit.",
            counted(count, "file")
        ),
    })
}

/// A commit with no parent, which no branch holds yet.
pub async fn root(verifier: &Verifier, tree: &TreeId, trailers: &[String]) -> Result<CommitId> {
    let repo = &verifier.repo;
    // Git hooks run in a clone, which needs a commit to check out.
    let stand_in = verifier.trees.root_commit(tree).await?;
    let hooks = verifier.hooks_at(&stand_in).await?;
    let pending = PendingCommit {
        parent: &stand_in,
        tree,
        text: TEXT,
        trailers,
    };
    let hooks = hooks.as_ref().map(|hooks| (hooks, &stand_in));
    let message = verifier
        .commit_message(hooks, &Baseline::default(), pending, &Redactor::default())
        .await?;
    repo.commit(tree, None, &message).await
}
