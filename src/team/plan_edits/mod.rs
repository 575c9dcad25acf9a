//! Follows the plan's file during a run, so that what the user saves there is built, asked about or named.

mod comparing;
mod listing;

use std::path::{Path, PathBuf};

use super::commit::approval;
use super::context::RunContext;
use autobots_core::error::Result;
use autobots_core::handoff::Block;
use autobots_core::plan;
use autobots_core::plan::TaskId;
use autobots_core::review::{PlanEdit, TaskStatus};
use autobots_git::Repo;
use autobots_host::bounded;
use autobots_journal::{History, JournalEntry, RunFolder, RunSpec};

/// A plan of the run's, as it was when the run took it, and as each copy of it is now.
struct Followed {
    /// The plan's name in the journal: empty for the user's own plan, and its path for the team's.
    plan: String,
    /// The plan's name in messages to the user.
    shown: String,
    then: Vec<u8>,
    now: Vec<Vec<u8>>,
}

/// Records the user's new edits to the plan, and says whether they change the team's work.
pub fn take_up(context: &RunContext) -> Result<bool> {
    let folder = context.journal.folder();
    let edits = context
        .journal
        .read(|history| unrecorded(history, folder, &context.repo))?;
    let mut matters = false;
    for (plan, edit) in edits {
        let changes_work = changes_work(&edit);
        let offered = context.journal.offer(JournalEntry::PlanEdited {
            plan,
            edit: Box::new(edit),
        })?;
        matters |= changes_work && offered.is_ok();
    }
    Ok(matters)
}

pub fn await_the_team(history: &History, folder: &RunFolder, repo: &Repo) -> Result<bool> {
    let edits = unrecorded(history, folder, repo)?;
    Ok(edits.iter().any(|(_, edit)| changes_work(edit)))
}

/// Whether the user's plan, as `now` has it, belongs to this run: it says nothing that the run does not know,
/// or it only adds tasks to ones that a new run would build again.
pub fn continues(history: &History, folder: &RunFolder, now: &[u8]) -> bool {
    let Some(followed) = users_plan(history, folder, vec![now.to_vec()]) else {
        return false;
    };
    let [Ok(_), Ok(plan)] =
        [followed.then.as_slice(), now].map(|bytes| plan::parse(bytes, &followed.shown))
    else {
        return false;
    };
    let edits = comparing::edits(history, &followed);
    if edits.is_empty() {
        return plan.validation == history.run_spec.plan.validation;
    }
    let is_built = |title: &String| {
        history.run.tasks().iter().any(|state| {
            state.task.title == *title && !state.task.done && state.status() == TaskStatus::Accepted
        })
    };
    let mut open = plan.tasks.iter().filter(|task| plan.wants(task));
    let only_adds = |edit: &PlanEdit| matches!(edit, PlanEdit::Added { question: None, .. });
    edits.iter().all(only_adds) && open.any(|task| is_built(&task.title))
}

/// What the human must answer before this task is built.
pub fn open_question(history: &History, id: &TaskId) -> Option<Block> {
    let review = &history.run.get(id)?.review;
    let added = history.lines_of(id).next()?;
    match &added.record.entry {
        JournalEntry::PlanEdited { edit, .. }
            if let PlanEdit::Added { question, .. } = &**edit
                && review.answers.is_empty() =>
        {
            question.clone()
        }
        _ => None,
    }
}

fn changes_work(edit: &PlanEdit) -> bool {
    !matches!(edit, PlanEdit::RemovedLate { .. })
}

fn unrecorded(
    history: &History,
    folder: &RunFolder,
    repo: &Repo,
) -> Result<Vec<(String, PlanEdit)>> {
    // The plan that is being made will say what the tasks are.
    if history.run.open_cycle().is_some() {
        return Ok(Vec::new());
    }
    let users = users_plan(history, folder, read_all(&users_copies(&history.run_spec)));
    // One plan's edits are taken at a time, because a new task's id depends on the ids that the run has by then.
    for followed in users.into_iter().chain(teams_plan(history, repo)?) {
        let edits = comparing::edits(history, &followed);
        if !edits.is_empty() {
            let named = edits.into_iter().map(|edit| (followed.plan.clone(), edit));
            return Ok(named.collect());
        }
    }
    Ok(Vec::new())
}

fn users_plan(history: &History, folder: &RunFolder, now: Vec<Vec<u8>>) -> Option<Followed> {
    let place = &history.run_spec.place;
    if !history.run_spec.has_users_plan() {
        return None;
    }
    Some(Followed {
        plan: String::new(),
        shown: (place.in_repo.clone()).unwrap_or_else(|| place.source.display().to_string()),
        then: std::fs::read(folder.plan()).ok()?,
        now,
    })
}

/// The paths at which the user may edit their plan: where they keep it, and in the team's worktree.
fn users_copies(run_spec: &RunSpec) -> Vec<PathBuf> {
    let place = &run_spec.place;
    if place.in_repo.as_ref() != Some(&place.on_branch) {
        return vec![place.source.clone()];
    }
    // On another branch, the same path holds another version, which is no edit.
    let is_on = |dir: &Path, branch: Option<&String>| {
        Repo::branch_at(dir).map_or(true, |now| now.as_ref() == branch)
    };
    let mut copies = Vec::new();
    if is_on(&run_spec.worktree, Some(&run_spec.branch)) {
        copies.push(run_spec.worktree.join(&place.on_branch));
    }
    if run_spec.checkout != run_spec.worktree
        && is_on(&run_spec.checkout, run_spec.branched_from.as_ref())
    {
        copies.push(place.source.clone());
    }
    copies
}

fn teams_plan(history: &History, repo: &Repo) -> Result<Option<Followed>> {
    let approved = history.in_force();
    let commit = approved.and_then(|(cycle, _)| cycle.commit.as_ref());
    let Some((path, commit)) = approval::in_force(history).zip(commit) else {
        return Ok(None);
    };
    Ok(repo.file(commit, &path)?.map(|then| Followed {
        now: read_all(&[history.run_spec.worktree.join(&path)]),
        shown: path.clone(),
        plan: path,
        then,
    }))
}

/// Reads each copy that can be read. A file that is gone is passed over, and so withdraws no task.
fn read_all(paths: &[PathBuf]) -> Vec<Vec<u8>> {
    let read = |path: &PathBuf| bounded::read(path, plan::MAX_BYTES).ok();
    paths.iter().filter_map(read).collect()
}
