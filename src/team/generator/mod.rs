//! The Generator's duty: one round on one task, in a private clone and a fresh conversation.

mod desk;
mod left_out;

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use crate::agent::{Briefing, Conversation, Ending};
use crate::error::{Error, Result};
use crate::handoff::{CommitId, Role, TreeId};
use crate::project::Unready;
use crate::review::Step;
use crate::sandbox::Command;
use crate::workspace::{Workspace, setup_transcript};
use desk::CompletionDesk;

pub struct Generator;

impl Duty for Generator {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let (seat, base) = (crew.seat(ticket), crew.tip()?);
        let kept = crew.charter.work_ref(&ticket.task);
        let prompt = seat.view(|_, state| crew.prompts.for_generator(state));
        let system = crew.system(&prompt, &seat)?;
        let mut conversation = Conversation::open(&seat, &system)?;
        // The files may be a turn ahead of the conversation. Git may have pruned those of a very old one.
        if conversation.turns() > 0
            && crew
                .repo
                .keep(&kept, conversation.draft.files.as_ref())
                .await
                .is_err()
        {
            conversation.forget();
        }
        let so_far = crew.repo.kept(&kept)?.map(|(commit, _)| commit);
        let (workspace, clone_holds) = open(crew, &kept, &base).await?;
        let opening =
            seat.view(|history, state| Briefing::for_generator(history, state, &clone_holds));
        conversation.begin(opening, &format!("Your clone is new. {clone_holds}"));
        conversation.draft.files = so_far;
        if conversation.turns() == 0 {
            conversation.draft.first_files = conversation.draft.files.clone();
        }
        let first_files = conversation.draft.first_files.clone();
        let ending = crew
            .converse(
                &seat,
                &workspace,
                conversation,
                CompletionDesk::new(crew, &base, &workspace).await,
            )
            .await?;
        match &ending {
            // What was tried on the way to a skip is no part of the task's work.
            Ending::HandedOff(Step::SkipProposed { .. }) => {
                crew.repo.keep(&kept, first_files.as_ref()).await?
            }
            Ending::HandedOff(_) => {}
            _ => drop(keep_unfinished(crew, &workspace, &kept, &base).await?),
        }
        workspace.close().await;
        Ok(Report::of(&seat, ending))
    }
}

/// A workspace with the task's work so far on top of `base`, and a sentence that says so.
async fn open(crew: &Crew, kept: &str, base: &CommitId) -> Result<(Workspace, String)> {
    let (trees, project) = (&crew.verifier.trees, crew.baseline().project);
    let workspaces = &crew.verifier.workspaces;
    let open = |commit, other| {
        let protected = &crew.territory.protected;
        workspaces.open_for_model(Role::Generator, (commit, other), &project, protected)
    };
    let Some((earlier, earlier_base)) = crew.repo.kept(kept)? else {
        return Ok((
            open(base, None).await?,
            "It holds the branch as it stands, and is set up.".into(),
        ));
    };
    let Some(tree) = trees
        .rebase(&earlier_base, &earlier, &crew.repo.tree_of(base)?)
        .await?
    else {
        let name = workspaces.clones.name_of(&earlier);
        let holds = format!(
            "It holds the branch as it stands. Your earlier work conflicts with it and is not in it: see `git show {name}`. \
             `git cherry-pick -n {name}` brings it in, with the conflicts marked."
        );
        return Ok((open(base, Some(&earlier)).await?, holds));
    };
    // A rule may have been added since that work was done.
    let tree = crew.verifier.without_denied_changes(base, &tree).await?;
    let work = trees.commit(&tree, base, "Your work so far").await?;
    match open(&work, None).await {
        Ok(workspace) => Ok((
            workspace,
            "Its last commit is your work so far, which `git show` displays. It is set up.".into(),
        )),
        Err(Unready::Fault(error)) => Err(error),
        // The Generator must get a chance to mend the manifest that it broke.
        Err(Unready::Setup(failure)) => {
            let workspace = open(base, Some(&work)).await?;
            let output = workspace
                .bench
                .run(Command::new(
                    format!("git reset -q --hard {}", workspaces.clones.name_of(&work)),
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

/// The clone's files, and the changes that were left out. The inner error may be the Generator's to mend.
async fn take_files(crew: &Crew, workspace: &Workspace) -> Result<Result<(TreeId, Vec<String>)>> {
    let may_change = |path: &str| crew.territory.may_change(path);
    let taken = workspace
        .clone
        .take(&workspace.artifacts(), may_change)
        .await;
    workspace.require_intact()?;
    Ok(taken)
}

/// Points `kept` at the clone's files, and gives what it then points at.
async fn keep_unfinished(
    crew: &Crew,
    workspace: &Workspace,
    kept: &str,
    base: &CommitId,
) -> Result<Option<CommitId>> {
    let before = crew.repo.kept(kept)?.map(|(commit, _)| commit);
    let taken = take_files(crew, workspace).await?;
    let tree = match taken {
        Ok((tree, _)) => tree,
        Err(error) if error.halts_the_run() => return Err(error),
        // The Generator can mend this, and is told at its hand-off.
        Err(error) => {
            tracing::warn!(%error, "could not keep the unfinished work");
            return Ok(before);
        }
    };
    if tree == crew.repo.tree_of(before.as_ref().unwrap_or(base))? {
        return Ok(before);
    }
    let commit = crew
        .verifier
        .trees
        .commit(&tree, base, "Unfinished work")
        .await?;
    crew.repo.keep(kept, Some(&commit)).await?;
    Ok(Some(commit))
}
