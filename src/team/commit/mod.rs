//! Makes the commit for a task's outcome, with its trail and the ticked plan, and puts it on the branch.

pub mod adoption;
pub mod approval;
mod demos;
pub mod leaks;
pub mod rebasing;
pub mod ticking;

use super::assignment::AssignmentId;
use super::context::{RunContext, UiEvent};
use super::roles::evaluator::screenshots;
use crate::failpoint;
use crate::run::worktree;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{Block, CommitId, Role, TreeId};
use autobots_core::plan;
use autobots_core::plan::Task;
use autobots_core::review::{ReviewStep, RunEvent, TaskOutcome};
use autobots_core::text::decode;
use autobots_git::{AdvanceOutcome, BranchAdvance};
use autobots_host::activity::outage::while_busy;
use autobots_host::bounded;
use autobots_journal::JournalEntry;
use autobots_journal::trail;
use autobots_verify::PendingCommit;

#[tracing::instrument(skip_all)]
pub async fn commit(context: &RunContext, assignment: &AssignmentId) -> Result<JournalEntry> {
    failpoint::pass("decided");
    let rebuilt = worktree::restore(
        &context.repo,
        &context.journal.folder().store(),
        &context.run_spec,
    )
    .await?;
    if let Some(warning) = rebuilt {
        context.reporter.tell(UiEvent::Warning(warning));
    }
    let trees = &context.trees;
    let tip = context.tip()?;
    let outcome = outcome_of(context, assignment)?;
    let tip_tree = context.repo.tree_of(&tip)?;
    let (tree, subject, accepted) = match &outcome {
        TaskOutcome::Accepted(acceptance) => {
            let work = context.work_on(assignment)?;
            // The work is searched again, since a secret may have been set after the
            // hand-off. No waiver excuses a leak.
            if let Some(places) = leaks::find(context, &work.base, &work.commit, "").await? {
                let block = leaks::block(&places);
                return Ok(assignment.entry(ReviewStep::Blocked {
                    role: Role::Lead,
                    block,
                }));
            }
            if work.base != tip
                && context.code_of(&work.base).await? != context.code_of(&tip).await?
            {
                return rebasing::rebase(context, assignment, work, *acceptance, tip)
                    .await
                    .map(|step| assignment.entry(step));
            }
            let tree = trees
                .graft(
                    &context.repo.tree_of(&work.commit)?,
                    &context.territory.records,
                    Some(&tip_tree),
                )
                .await?;
            let tree = demos::updated(context, &assignment.task, &tip, &tree).await?;
            (tree, work.message, accepted_tasks(context, assignment))
        }
        TaskOutcome::Skipped { .. } => (
            tip_tree,
            format!("docs: record why task {} was skipped", assignment.task),
            Vec::new(),
        ),
        TaskOutcome::Blocked(_) => (
            tip_tree,
            format!("docs: record why task {} is blocked", assignment.task),
            Vec::new(),
        ),
        TaskOutcome::Proposed { .. } => (
            tip_tree,
            format!("docs: propose {}", assignment.task),
            Vec::new(),
        ),
        TaskOutcome::Approved => (
            tip_tree,
            format!("docs: record the approval of {}", assignment.task),
            Vec::new(),
        ),
        TaskOutcome::Walked => (
            tip_tree,
            "docs: record the walk-through of the product".into(),
            Vec::new(),
        ),
    };
    let mut files = trails(context, assignment, &tip, &accepted)?;
    files.extend(
        context.journal.read(|history| {
            screenshots::files(history, context.journal.folder(), &assignment.task)
        })?,
    );
    files.extend(approval::versions(context, &assignment.task, &tip)?);
    files.extend(ticked_plans(context, &tip, &accepted).await?);

    let mut trailers: Vec<String> = accepted
        .iter()
        .map(|task| format!("Autobots-Task: {}", task.id))
        .collect();
    if let TaskOutcome::Accepted(acceptance) = outcome {
        trailers.push(format!("Autobots-Outcome: {}", acceptance.label()));
    }
    let tree = trees.write(&tree, &files).await?;
    trailers.extend(trail::seal::trailers(
        &context.repo,
        &context.run_spec,
        &tip,
        &tree,
    )?);
    trailers.push(format!("Autobots-Run: {}", context.run_spec.run));
    let message = message_for(context, &tip, &tree, &subject, &trailers).await?;
    let commit = while_busy("commit", || {
        context.repo.commit(&tree, Some(&tip), &message)
    })
    .await?;
    failpoint::pass("commit-made");
    Ok(JournalEntry::decided(
        &assignment.task,
        RunEvent::CommitMade {
            commit,
            parent: tip,
        },
    ))
}

#[tracing::instrument(skip_all, fields(commit = commit.short()))]
pub async fn advance_branch(
    context: &RunContext,
    assignment: &AssignmentId,
    commit: &CommitId,
    parent: &CommitId,
) -> Result<Vec<JournalEntry>> {
    let accepted = matches!(outcome_of(context, assignment)?, TaskOutcome::Accepted(_));
    failpoint::pass("commit-recorded");
    let restoring = restoring_message(context, commit).await?;
    let advance = || BranchAdvance {
        branch: context.run_spec.branch.clone(),
        parent: parent.clone(),
        commit: commit.clone(),
        restoring: restoring.clone(),
        reached: failpoint::pass,
    };
    let attempt = || context.repo.advance_branch(&context.trees, advance());
    let instead = match while_busy("commit", attempt).await? {
        AdvanceOutcome::Done(warnings) => {
            for warning in warnings {
                context.reporter.tell(UiEvent::Warning(warning));
            }
            failpoint::pass("landed");
            if accepted {
                context
                    .repo
                    .keep(&context.run_spec.work_ref(&assignment.task), None)
                    .await?;
                tick_edited_plans(context, assignment, parent, commit)?;
            }
            approval::restore_typed_over(context, &assignment.task, commit)?;
            failpoint::pass("work-dropped");
            return Ok(vec![JournalEntry::decided(
                &assignment.task,
                RunEvent::Committed {
                    commit: commit.clone(),
                },
            )]);
        }
        AdvanceOutcome::BranchMoved => {
            assignment.interrupted("the branch moved just as the commit was made".into())
        }
        AdvanceOutcome::Overlap(paths) if accepted => assignment.entry(blocked(
            format!(
                "The work was accepted, but it would overwrite uncommitted changes of yours: \
                 {paths}. They are untouched."
            ),
            "Commit those changes or move them aside. Should the team then go on?",
            "Move aside what git ignores, commit the rest, then reply \"go on\".",
        )),
        AdvanceOutcome::Overlap(paths) => {
            let message =
                format!("the trail cannot be committed over uncommitted changes of yours: {paths}");
            let hint = "Commit them or move them aside, then run `autobots team resume`.";
            return Err(Error::environment(message).resume_hint(hint));
        }
    };
    Ok(vec![
        JournalEntry::decided(&assignment.task, RunEvent::CommitDropped),
        instead,
    ])
}

fn outcome_of(context: &RunContext, assignment: &AssignmentId) -> Result<TaskOutcome> {
    let outcome = context
        .journal
        .read(|history| history.run.get(&assignment.task)?.review.outcome().cloned());
    outcome.ok_or_else(|| {
        Error::environment(format!("task {} has no outcome to commit", assignment.task))
    })
}

pub fn blocked(reason: String, question: &str, advice: &str) -> ReviewStep {
    ReviewStep::Blocked {
        role: Role::Lead,
        block: Block::new(reason, question).recommending(advice),
    }
}

/// The assignment's task, then those that it covers.
fn accepted_tasks(context: &RunContext, assignment: &AssignmentId) -> Vec<Task> {
    context.journal.read(|history| {
        let own = history.run.get(&assignment.task);
        let covered = own.iter().flat_map(|own| history.run.covered_by(own));
        own.into_iter()
            .chain(covered)
            .map(|state| state.task.clone())
            .collect()
    })
}

fn trails(
    context: &RunContext,
    assignment: &AssignmentId,
    tip: &CommitId,
    accepted: &[Task],
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for id in [&assignment.task]
        .into_iter()
        .chain(accepted.iter().skip(1).map(|task| &task.id))
    {
        let path = trail::path(&context.run_spec.run, id);
        let written = String::from_utf8_lossy(&context.repo.file(tip, &path)?.unwrap_or_default())
            .into_owned();
        let text = context.journal.read(|history| {
            trail::extend(
                &written,
                history,
                id,
                &assignment.task,
                context.journal.redactor(),
            )
        });
        files.push((path, text.into_bytes()));
    }
    Ok(files)
}

/// The plan files to commit, with `accepted` ticked: the user's own plan, if they gave
/// one, and the team's plan in force.
async fn ticked_plans(
    context: &RunContext,
    tip: &CommitId,
    accepted: &[Task],
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut plans = Vec::from_iter(users_plan(context, tip)?);
    if let Some(path) = context.journal.read(approval::in_force) {
        plans.extend(context.repo.file(tip, &path)?.map(|bytes| (path, bytes)));
    }
    for (path, bytes) in &mut plans {
        // A plan with uncommitted edits stays unticked here, since a commit that changed it could not go over them.
        let saved = bounded::read(&context.repo.root.join(&*path), plan::MAX_BYTES);
        let differs = saved.is_ok_and(|saved| saved != *bytes);
        if !(differs && context.repo.uncommitted().await?.contains(path)) {
            ticking::tick_all(bytes, path, accepted, context.journal.redactor());
        }
    }
    Ok(plans)
}

/// Puts the ticks that `commit` had to leave out into the file that the user is editing.
fn tick_edited_plans(
    context: &RunContext,
    assignment: &AssignmentId,
    parent: &CommitId,
    commit: &CommitId,
) -> Result<()> {
    let users = Some(context.run_spec.place.on_branch.clone())
        .filter(|_| context.run_spec.has_users_plan());
    for path in users
        .into_iter()
        .chain(context.journal.read(approval::in_force))
    {
        let committed = context.repo.file(commit, &path)?;
        let file = context.repo.root.join(&path);
        if committed.is_some()
            && committed == context.repo.file(parent, &path)?
            && let Ok(saved) = bounded::read(&file, plan::MAX_BYTES)
        {
            let mut ticked = saved.clone();
            let accepted = accepted_tasks(context, assignment);
            ticking::tick_all(&mut ticked, &path, &accepted, context.journal.redactor());
            if ticked != saved && Some(&saved) != committed.as_ref() {
                std::fs::write(file, ticked).or_could_not(format!("tick {path}"))?;
            }
        }
    }
    Ok(())
}

fn users_plan(context: &RunContext, tip: &CommitId) -> Result<Option<(String, Vec<u8>)>> {
    let place = &context.run_spec.place;
    let redactor = context.journal.redactor();
    if !context.run_spec.has_users_plan() || place.stays_private() {
        return Ok(None);
    }
    let bytes = match context.repo.file(tip, &place.on_branch)? {
        Some(bytes) => bytes,
        // The user has since removed their own plan from the branch, and it stays removed.
        None if place.in_repo.as_ref() == Some(&place.on_branch) => return Ok(None),
        None => {
            let bytes = std::fs::read(context.journal.folder().plan())
                .or_could_not("read the run's copy of the plan")?;
            let text = decode(&bytes);
            let redacted = redactor.redact(&text);
            if redacted == text {
                bytes
            } else {
                redacted.into_bytes()
            }
        }
    };
    Ok(Some((place.on_branch.clone(), bytes)))
}

/// The whole message of a commit of `tree` on `parent`, as the repo's git hooks want it.
async fn message_for(
    context: &RunContext,
    parent: &CommitId,
    tree: &TreeId,
    text: &str,
    trailers: &[String],
) -> Result<String> {
    let hooks = context
        .git_hooks
        .as_ref()
        .map(|it| (it, &context.run_spec.start));
    let pending = PendingCommit {
        parent,
        tree,
        text,
        trailers,
    };
    context
        .verifier
        .commit_message(
            hooks,
            &context.baseline(),
            pending,
            context.journal.redactor(),
        )
        .await
}

/// The message of the commit that would bring back the work of `commit`. Only a commit on top of that one can have
/// undone it, so the git hooks are not run until there is one.
async fn restoring_message(context: &RunContext, commit: &CommitId) -> Result<String> {
    let text = format!(
        "Bring back the work of commit {}\n\nA later commit was made from files that had not caught up with it.",
        commit.short()
    );
    let trailer = format!("Autobots-Run: {}", context.run_spec.run);
    match context.repo.tip(&context.run_spec.branch)? {
        Some(tip) if tip != *commit && context.repo.contains(&tip, commit)? => {
            message_for(
                context,
                &tip,
                &context.repo.tree_of(commit)?,
                &text,
                &[trailer],
            )
            .await
        }
        _ => Ok(format!("{text}\n\n{trailer}\n")),
    }
}
