//! Replays accepted work on a branch that has moved since the work began.

use super::blocked;
use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use autobots_core::error::Result;
use autobots_core::handoff::{Candidate, CommitId};
use autobots_core::review::{Acceptance, ReviewStep};

const PATHS_NAMED: usize = 20;

pub async fn rebase(
    context: &RunContext,
    assignment: &AssignmentId,
    work: Candidate,
    acceptance: Acceptance,
    tip: CommitId,
) -> Result<ReviewStep> {
    let trees = &context.trees;
    let onto = context.repo.tree_of(&tip)?;
    let gained = context.repo.log(&work.base, &tip)?;
    let overtaken = context.journal.read(|history| {
        gained
            .iter()
            .any(|commit| history.committed.contains(&commit.id))
    });
    let Some(tree) = trees.rebase(&work.base, &work.commit, &onto).await? else {
        // A waiver is for the work as it was, and the user's own commits are theirs to decide on.
        if !overtaken || acceptance == Acceptance::Waived {
            return Ok(blocked(
                "The branch has gained commits that conflict with this task's work.".into(),
                "Should the team build the task again on top of them?",
                "Reply \"yes\". Your commits stay as they are.",
            ));
        }
        let theirs = context.repo.changed_paths(&work.base, &tip)?;
        let mut paths = context.repo.changed_paths(&work.base, &work.commit)?;
        // A file can also clash with a folder or a rename, and then no path is in both.
        if paths.iter().any(|path| theirs.contains(path)) {
            paths.retain(|path| theirs.contains(path));
        }
        paths.truncate(PATHS_NAMED);
        return Ok(ReviewStep::Conflicted { paths });
    };
    let commit = trees.commit(&tree, &tip, "The Generator's work").await?;
    context
        .repo
        .keep(&context.run_spec.work_ref(&assignment.task), Some(&commit))
        .await?;
    let work = Candidate {
        tree: context.code_of(&commit).await?,
        commit,
        base: tip,
        ..work
    };
    Ok(ReviewStep::Rebased { work, overtaken })
}
