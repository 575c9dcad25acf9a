//! Makes the commit for a task's outcome, with its trail and the ticked plan, and puts it on the branch.

use super::crew::{Crew, News};
use super::job::Ticket;
use super::{approval, failpoint, leaks, placing, rebasing, screenshots, ticking};
use crate::activity::outage::while_busy;
use crate::bounded;
use crate::error::{Context, Error, Result};
use crate::handoff::{Block, CommitId, Role, TreeId};
use crate::journal::Entry;
use crate::plan::{self, Task};
use crate::repo::{Advance, Landing};
use crate::review::{Event, Outcome, Step};
use crate::text::decode;
use crate::trail;
use crate::verify::PendingCommit;

pub async fn commit(crew: &Crew, ticket: &Ticket) -> Result<Entry> {
    failpoint::pass("decided");
    let rebuilt =
        placing::restore(&crew.repo, &crew.journal.folder().store(), &crew.charter).await?;
    rebuilt
        .into_iter()
        .for_each(|warning| crew.audience.tell(News::Warning(warning)));
    let (trees, tip, outcome) = (&crew.verifier.trees, crew.tip()?, outcome_of(crew, ticket)?);
    let tip_tree = crew.repo.tree_of(&tip)?;
    let (tree, subject, accepted) = match &outcome {
        Outcome::Accepted(acceptance) => {
            let work = crew.work_on(ticket)?;
            // A secret may have been set since the hand-off, and no waiver excuses one.
            if let Some(places) = leaks::find(crew, &work.base, &work.commit, "").await? {
                let block = leaks::block(&places);
                return Ok(ticket.entry(Step::Blocked {
                    role: Role::Lead,
                    block,
                }));
            }
            if work.base != tip && crew.code_of(&work.base).await? != crew.code_of(&tip).await? {
                return rebasing::rebase(crew, ticket, work, *acceptance, tip)
                    .await
                    .map(|step| ticket.entry(step));
            }
            let tree = trees
                .graft(
                    &crew.repo.tree_of(&work.commit)?,
                    &crew.territory.records,
                    Some(&tip_tree),
                )
                .await?;
            (tree, work.message, accepted_tasks(crew, ticket))
        }
        Outcome::Skipped { .. } => (
            tip_tree,
            format!("docs: record why task {} was skipped", ticket.task),
            Vec::new(),
        ),
        Outcome::Blocked(_) => (
            tip_tree,
            format!("docs: record why task {} is blocked", ticket.task),
            Vec::new(),
        ),
        Outcome::Proposed { .. } => (
            tip_tree,
            format!("docs: propose {}", ticket.task),
            Vec::new(),
        ),
        Outcome::Approved => (
            tip_tree,
            format!("docs: record the approval of {}", ticket.task),
            Vec::new(),
        ),
        Outcome::Walked => (
            tip_tree,
            "docs: record the walk-through of the product".into(),
            Vec::new(),
        ),
    };
    let mut files = trails(crew, ticket, &tip, &accepted)?;
    files.extend(
        crew.journal
            .read(|history| screenshots::files(history, crew.journal.folder(), &ticket.task))?,
    );
    files.extend(approval::versions(crew, &ticket.task, &tip)?);
    files.extend(ticked_plans(crew, &tip, &accepted).await?);

    let mut trailers: Vec<String> = accepted
        .iter()
        .map(|task| format!("Autobots-Task: {}", task.id))
        .collect();
    if let Outcome::Accepted(acceptance) = outcome {
        trailers.push(format!("Autobots-Outcome: {}", acceptance.label()));
    }
    let tree = trees.write(&tree, &files).await?;
    trailers.extend(trail::seal::trailers(
        &crew.repo,
        &crew.charter,
        &tip,
        &tree,
    )?);
    trailers.push(format!("Autobots-Run: {}", crew.charter.run));
    let message = message_for(crew, &tip, &tree, &subject, &trailers).await?;
    let commit = while_busy("commit", || crew.repo.commit(&tree, Some(&tip), &message)).await?;
    failpoint::pass("commit-made");
    Ok(Entry::decided(
        &ticket.task,
        Event::CommitMade {
            commit,
            parent: tip,
        },
    ))
}

pub async fn land(
    crew: &Crew,
    ticket: &Ticket,
    commit: &CommitId,
    parent: &CommitId,
) -> Result<Vec<Entry>> {
    let accepted = matches!(outcome_of(crew, ticket)?, Outcome::Accepted(_));
    failpoint::pass("commit-recorded");
    let restoring = restoring_message(crew, commit).await?;
    let advance = || Advance {
        branch: crew.charter.branch.clone(),
        parent: parent.clone(),
        commit: commit.clone(),
        restoring: restoring.clone(),
        reached: failpoint::pass,
    };
    let attempt = || crew.repo.land(&crew.verifier.trees, advance());
    let instead = match while_busy("commit", attempt).await? {
        Landing::Done(warnings) => {
            warnings.into_iter().for_each(|warning| crew.audience.tell(News::Warning(warning)));
            failpoint::pass("landed");
            if accepted {
                crew.repo.keep(&crew.charter.work_ref(&ticket.task), None).await?;
                tick_edited_plans(crew, ticket, parent, commit)?;
            }
            approval::restore_typed_over(crew, &ticket.task, commit)?;
 failpoint::pass("work-dropped");
            return Ok(vec![Entry::decided(&ticket.task, Event::Landed { commit: commit.clone() })]);
        }
        Landing::BranchMoved => ticket.interrupted("the branch moved just as the commit was to land".into()),
        Landing::Overlap(paths) if accepted => ticket.entry(blocked(
            format!("The work was accepted, but it would overwrite uncommitted changes of yours: {paths}. They are untouched."),
            "Commit those changes or move them aside. Should the team then go on?",
            "Move aside what git ignores, commit the rest, then reply \"go on\".",
        )),
        Landing::Overlap(paths) => {
            return Err(Error::environment(format!("the trail cannot be committed over uncommitted changes of yours: {paths}"))
                .hint("Commit them or move them aside, then run `autobots team resume`."));
        }
    };
    Ok(vec![
        Entry::decided(&ticket.task, Event::CommitDropped),
        instead,
    ])
}

fn outcome_of(crew: &Crew, ticket: &Ticket) -> Result<Outcome> {
    let outcome = crew
        .journal
        .read(|history| history.run.get(&ticket.task)?.review.outcome().cloned());
    outcome
        .ok_or_else(|| Error::environment(format!("task {} has no outcome to commit", ticket.task)))
}

pub fn blocked(reason: String, question: &str, advice: &str) -> Step {
    Step::Blocked {
        role: Role::Lead,
        block: Block::new(reason, question).recommending(advice),
    }
}

/// The ticket's task, then those that it covers.
fn accepted_tasks(crew: &Crew, ticket: &Ticket) -> Vec<Task> {
    crew.journal.read(|history| {
        let own = history.run.get(&ticket.task);
        let covered = own.iter().flat_map(|own| history.run.covered_by(own));
        own.into_iter()
            .chain(covered)
            .map(|state| state.task.clone())
            .collect()
    })
}

fn trails(
    crew: &Crew,
    ticket: &Ticket,
    tip: &CommitId,
    accepted: &[Task],
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for id in [&ticket.task]
        .into_iter()
        .chain(accepted.iter().skip(1).map(|task| &task.id))
    {
        let path = trail::path(&crew.charter.run, id);
        let written =
            String::from_utf8_lossy(&crew.repo.file(tip, &path)?.unwrap_or_default()).into_owned();
        let text = crew.journal.read(|history| {
            trail::extend(&written, history, id, &ticket.task, crew.journal.redactor())
        });
        files.push((path, text.into_bytes()));
    }
    Ok(files)
}

/// The user's own plan, if they gave one, and the team's plan that is in force.
async fn ticked_plans(
    crew: &Crew,
    tip: &CommitId,
    accepted: &[Task],
) -> Result<Vec<(String, Vec<u8>)>> {
    let mut plans = Vec::from_iter(users_plan(crew, tip)?);
    if let Some(path) = crew.journal.read(approval::in_force) {
        plans.extend(crew.repo.file(tip, &path)?.map(|bytes| (path, bytes)));
    }
    for (path, bytes) in &mut plans {
        // A commit that changed the file could not land over the user's edit.
        let saved = bounded::read(&crew.repo.root.join(&*path), plan::MAX_BYTES);
        let differs = saved.is_ok_and(|saved| saved != *bytes);
        if !(differs && crew.repo.uncommitted().await?.contains(path)) {
            ticking::tick_all(bytes, path, accepted, crew.journal.redactor());
        }
    }
    Ok(plans)
}

/// Puts the ticks that `commit` had to leave out into the file that the user is editing.
fn tick_edited_plans(
    crew: &Crew,
    ticket: &Ticket,
    parent: &CommitId,
    commit: &CommitId,
) -> Result<()> {
    let users = Some(crew.charter.place.on_branch.clone()).filter(|_| crew.charter.wish.is_none());
    for path in users
        .into_iter()
        .chain(crew.journal.read(approval::in_force))
    {
        let committed = crew.repo.file(commit, &path)?;
        let file = crew.repo.root.join(&path);
        if committed.is_some()
            && committed == crew.repo.file(parent, &path)?
            && let Ok(saved) = bounded::read(&file, plan::MAX_BYTES)
        {
            let mut ticked = saved.clone();
            let accepted = accepted_tasks(crew, ticket);
            ticking::tick_all(&mut ticked, &path, &accepted, crew.journal.redactor());
            if ticked != saved && Some(&saved) != committed.as_ref() {
                std::fs::write(file, ticked).or_could_not(format!("tick {path}"))?;
            }
        }
    }
    Ok(())
}

fn users_plan(crew: &Crew, tip: &CommitId) -> Result<Option<(String, Vec<u8>)>> {
    let (place, redactor) = (&crew.charter.place, crew.journal.redactor());
    if crew.charter.wish.is_some() || place.stays_private() {
        return Ok(None);
    }
    let bytes = match crew.repo.file(tip, &place.on_branch)? {
        Some(bytes) => bytes,
        // The user has since removed their own plan from the branch, and it stays removed.
        None if place.in_repo.as_ref() == Some(&place.on_branch) => return Ok(None),
        None => {
            let bytes = std::fs::read(crew.journal.folder().plan())
                .or_could_not("read the run's copy of the plan")?;
            let (text, redacted) = (decode(&bytes), redactor.redact(&decode(&bytes)));
            if redacted == text {
                bytes
            } else {
                redacted.into_bytes()
            }
        }
    };
    Ok(Some((place.on_branch.clone(), bytes)))
}

/// The whole message of a commit of `tree` on `parent`, as the repo's hooks want it.
async fn message_for(
    crew: &Crew,
    parent: &CommitId,
    tree: &TreeId,
    text: &str,
    trailers: &[String],
) -> Result<String> {
    let hooks = crew.hooks.as_ref().map(|it| (it, &crew.charter.start));
    let pending = PendingCommit {
        parent,
        tree,
        text,
        trailers,
    };
    crew.verifier
        .commit_message(hooks, &crew.baseline(), pending, crew.journal.redactor())
        .await
}

/// The message of the commit that would bring back the work of `commit`. Only a commit on top of
/// that one can have undone it, so the hooks are spared until there is one.
async fn restoring_message(crew: &Crew, commit: &CommitId) -> Result<String> {
    let text = format!(
        "Bring back the work of commit {}\n\nA later commit was made from files that had not caught up with it.",
        commit.short()
    );
    let trailer = format!("Autobots-Run: {}", crew.charter.run);
    match crew.repo.tip(&crew.charter.branch)? {
        Some(tip) if tip != *commit && crew.repo.contains(&tip, commit)? => {
            message_for(crew, &tip, &crew.repo.tree_of(commit)?, &text, &[trailer]).await
        }
        _ => Ok(format!("{text}\n\n{trailer}\n")),
    }
}
