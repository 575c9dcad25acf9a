//! The Generator's duty: one round on one task, in a private clone and a fresh conversation.

mod desk;

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use crate::agent::{Briefing, Ending};
use crate::error::{Error, Result};
use crate::handoff::{CommitId, Role};
use crate::project::Unready;
use crate::sandbox::Command;
use crate::workspace::{Workspace, setup_transcript};
use desk::CompletionDesk;

pub struct Generator;

impl Duty for Generator {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let (seat, base) = (crew.seat(ticket), crew.tip()?);
        let kept = crew.charter.work_ref(&ticket.task);
        let (workspace, clone_holds) = open(crew, &kept, &base).await?;
        let opening =
            seat.view(|history, state| Briefing::for_generator(history, state, &clone_holds));
        let desk = CompletionDesk::new(crew, &base);
        let ending = crew
            .assign(&seat, &workspace, &crew.prompts.generator, opening, desk)
            .await?;
        if !matches!(ending, Ending::HandedOff(_))
            && let Err(error) = keep_unfinished(crew, &workspace, &kept, &base).await
        {
            tracing::warn!(%error, "could not keep the unfinished work");
        }
        workspace.close().await;
        Ok(Report::of(&seat, ending))
    }
}

/// A workspace with the task's work so far on top of `base`, and a sentence that says so.
async fn open(crew: &Crew, kept: &str, base: &CommitId) -> Result<(Workspace, String)> {
    let (trees, project) = (&crew.verifier.trees, crew.baseline().project);
    let open = |commit| {
        crew.verifier
            .workspaces
            .open(Role::Generator, commit, &project, &crew.territory.protected)
    };
    let Some((earlier, earlier_base)) = crew.repo.kept(kept)? else {
        return Ok((
            open(base).await?,
            "It holds the branch as it stands, and is set up.".into(),
        ));
    };
    let Some(tree) = trees
        .rebase(&earlier_base, &earlier, &crew.repo.tree_of(base)?)
        .await?
    else {
        let holds = format!(
            "It holds the branch as it stands. Your earlier work conflicts with it and is not in it: see `git show {earlier}`."
        );
        return Ok((open(base).await?, holds));
    };
    let work = trees.commit(&tree, base, "Your work so far").await?;
    match open(&work).await {
        Ok(workspace) => Ok((
            workspace,
            "Its last commit is your work so far, which `git show` displays. It is set up.".into(),
        )),
        Err(Unready::Fault(error)) => Err(error),
        // The Generator must get a chance to mend the manifest that it broke.
        Err(Unready::Setup(failure)) => {
            let workspace = open(base).await?;
            let output = workspace
                .bench
                .run(Command::new(
                    format!("git reset -q --hard {work}"),
                    crew.verifier.deadline,
                ))
                .await?;
            if !output.ok() {
                return Err(Error::environment(format!(
                    "could not restore the task's earlier work: {}",
                    output.text
                )));
            }
            let holds = format!(
                "Its last commit is your work so far, with which set-up fails:\n{}",
                setup_transcript(&failure)
            );
            Ok((workspace, holds))
        }
    }
}

async fn keep_unfinished(
    crew: &Crew,
    workspace: &Workspace,
    kept: &str,
    base: &CommitId,
) -> Result<()> {
    let (tree, _) = workspace
        .clone
        .take(&workspace.artifacts(), |path| {
            crew.territory.may_change(path)
        })
        .await?;
    if tree != crew.repo.tree_of(base)? {
        crew.repo
            .keep(
                kept,
                Some(
                    &crew
                        .verifier
                        .trees
                        .commit(&tree, base, "Unfinished work")
                        .await?,
                ),
            )
            .await?;
    }
    Ok(())
}
