//! Replays accepted work on a branch that has moved since the work began.

use super::crew::Crew;
use super::job::Ticket;
use super::landing::blocked;
use crate::error::Result;
use crate::handoff::{Candidate, CommitId};
use crate::review::{Acceptance, Step};

const PATHS_NAMED: usize = 20;

pub async fn rebase(
    crew: &Crew,
    ticket: &Ticket,
    work: Candidate,
    acceptance: Acceptance,
    tip: CommitId,
) -> Result<Step> {
    let (trees, onto) = (&crew.verifier.trees, crew.repo.tree_of(&tip)?);
    let gained = crew.repo.log(&work.base, &tip)?;
    let overtaken = crew.journal.read(|history| {
        gained
            .iter()
            .any(|commit| history.landed.contains(&commit.id))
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
        let theirs = crew.repo.changed_paths(&work.base, &tip)?;
        let mut paths = crew.repo.changed_paths(&work.base, &work.commit)?;
        // A file can also clash with a folder or a rename, and then no path is in both.
        if paths.iter().any(|path| theirs.contains(path)) {
            paths.retain(|path| theirs.contains(path));
        }
        paths.truncate(PATHS_NAMED);
        return Ok(Step::Conflicted { paths });
    };
    let commit = trees.commit(&tree, &tip, "The Generator's work").await?;
    crew.repo
        .keep(&crew.charter.work_ref(&ticket.task), Some(&commit))
        .await?;
    let work = Candidate {
        tree: crew.code_of(&commit).await?,
        commit,
        base: tip,
        ..work
    };
    Ok(Step::Rebased { work, overtaken })
}
