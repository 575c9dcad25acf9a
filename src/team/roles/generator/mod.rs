//! The Generator's work: one round on one task, in a private clone and a fresh conversation.

mod hand_off;
mod left_out;
mod look;
mod scope;
mod undo;

use std::time::Duration;

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{Build, GeneratorHandOff, HandOff, Reply};
use crate::team::role::RoleWork;
use crate::team::roles::briefing::Briefing;
use autobots_agent::{AssignmentEnd, Conversation};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Role, TreeId};
use autobots_sandbox::SandboxCommand;
use autobots_workspace::SetupError;
use autobots_workspace::{Workspace, setup_transcript};
use hand_off::CompletionHandler;
use std::convert::Infallible;

/// The role that writes a task's code and tests, and answers the findings on them.
pub struct Generator;

impl RoleWork for Generator {
    const ROLE: Role = Role::Generator;
    const SIGN: fn(GeneratorHandOff) -> HandOff = HandOff::Generator;
    type Request = Build;
    type HandOff = GeneratorHandOff;
    type Query = Infallible;

    async fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        _: Build,
    ) -> Result<Reply<GeneratorHandOff>> {
        if let Some(hand_off) = undo::revert(context, &assignment.task).await? {
            return Ok(Reply::HandedOff {
                hand_off,
                model: None,
            });
        }
        let agent = context.agent(assignment);
        let base = context.tip()?;
        let kept = context.run_spec.work_ref(&assignment.task);
        let prompt = agent.view(|_, state| context.prompts.for_generator(state));
        let system = context.system(&prompt, &agent, None)?;
        let mut conversation = Conversation::open(&agent, &system)?;
        // A resumed conversation gets the files that it last saw, since the kept ones may be a turn ahead. If git has
        // pruned those, the conversation starts afresh.
        if conversation.turns() > 0
            && context
                .repo
                .keep(&kept, conversation.draft.files.as_ref())
                .await
                .is_err()
        {
            conversation.forget();
        }
        let so_far = context.repo.kept(&kept)?.map(|(commit, _)| commit);
        let (workspace, clone_holds) = open(context, &kept, &base).await?;
        // Its conversation is opened before its clone, whose folder may differ after a resume.
        let clone_holds = format!("It is {}. {clone_holds}", workspace.clone.dir.display());
        let opening =
            agent.view(|history, state| Briefing::for_generator(history, state, &clone_holds));
        conversation.begin(opening, &format!("Your clone is new. {clone_holds}"));
        conversation.draft.files = so_far;
        if conversation.turns() == 0 {
            conversation.draft.first_files = conversation.draft.files.clone();
        }
        let first_files = conversation.draft.first_files.clone();
        let ending = context
            .converse(
                &agent,
                &workspace,
                conversation,
                CompletionHandler::new(
                    context,
                    &base,
                    &workspace,
                    agent.view(|_, state| state.task.errand.is_some()),
                )
                .await,
            )
            .await?;
        match &ending {
            // What was tried on the way to a skip is no part of the task's work.
            AssignmentEnd::HandedOff(GeneratorHandOff::SkipProposed { .. }) => {
                context.repo.keep(&kept, first_files.as_ref()).await?
            }
            AssignmentEnd::HandedOff(_) => {}
            _ => drop(keep_unfinished(context, &workspace, &kept, &base).await?),
        }
        workspace.close().await;
        Ok(Reply::of(&agent, ending))
    }
}

/// A workspace with the task's work so far on top of `base`, and a sentence that says so.
async fn open(context: &RunContext, kept: &str, base: &CommitId) -> Result<(Workspace, String)> {
    let trees = &context.trees;
    let project = context.baseline().project;
    let workspaces = &context.workspaces;
    let open = |commit, other| {
        let protected = &context.territory.protected;
        workspaces.open_for_model(Role::Generator, (commit, other), &project, protected)
    };
    let Some((earlier, earlier_base)) = context.repo.kept(kept)? else {
        return Ok((
            open(base, None).await?,
            "It holds the branch as it stands, and is set up.".into(),
        ));
    };
    let Some(tree) = trees
        .rebase(&earlier_base, &earlier, &context.repo.tree_of(base)?)
        .await?
    else {
        let name = workspaces.clones.name_of(&earlier);
        let holds = format!(
            "It holds the branch as it stands. Your earlier work conflicts with it and is not in it: see `git show {name}`. \
             `git cherry-pick -n {name}` brings it in, with the conflicts marked."
        );
        return Ok((open(base, Some(&earlier)).await?, holds));
    };
    // A deny rule may have been added since that work was done.
    let tree = context.verifier.without_denied_changes(base, &tree).await?;
    let work = trees.commit(&tree, base, "Your work so far").await?;
    match open(&work, None).await {
        Ok(workspace) => Ok((
            workspace,
            "Its last commit is your work so far, which `git show` displays. It is set up.".into(),
        )),
        Err(SetupError::Fault(error)) => Err(error),
        // The Generator must get a chance to mend the manifest that it broke.
        Err(SetupError::Setup(failure)) => {
            let workspace = open(base, Some(&work)).await?;
            let output = workspace
                .prepared
                .run(SandboxCommand::new(
                    format!("git reset -q --hard {}", workspaces.clones.name_of(&work)),
                    Duration::from_secs(context.limits.command_secs),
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
async fn take_files(
    context: &RunContext,
    workspace: &Workspace,
) -> Result<Result<(TreeId, Vec<String>)>> {
    let may_change = |path: &str| context.territory.may_change(path);
    let taken = workspace
        .clone
        .take(&workspace.artifacts(), may_change)
        .await;
    workspace.require_intact()?;
    Ok(taken)
}

/// Points `kept` at the clone's files, and gives what it then points at.
async fn keep_unfinished(
    context: &RunContext,
    workspace: &Workspace,
    kept: &str,
    base: &CommitId,
) -> Result<Option<CommitId>> {
    let before = context.repo.kept(kept)?.map(|(commit, _)| commit);
    let taken = take_files(context, workspace).await?;
    let tree = match taken {
        Ok((tree, _)) => tree,
        Err(error) if error.halts_the_run() => return Err(error),
        // Any other failure is the Generator's to mend, and it is told at its hand-off.
        Err(error) => {
            tracing::warn!(%error, "could not keep the unfinished work");
            return Ok(before);
        }
    };
    if tree == context.repo.tree_of(before.as_ref().unwrap_or(base))? {
        return Ok(before);
    }
    let commit = context.trees.commit(&tree, base, "Unfinished work").await?;
    context.repo.keep(kept, Some(&commit)).await?;
    Ok(Some(commit))
}
