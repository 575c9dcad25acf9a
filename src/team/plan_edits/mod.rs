//! Follows the plan's file during a run, so that what the user saves there is built, asked about or named.

mod comparing;
mod listing;

use std::path::{Path, PathBuf};

use super::approval;
use super::crew::Crew;
use crate::bounded;
use crate::error::Result;
use crate::handoff::Block;
use crate::journal::{Charter, Entry, History, RunFolder};
use crate::plan::{self, TaskId};
use crate::repo::Repo;
use crate::review::{PlanEdit, Status};

/// A plan of the run's, as it was when the run took it, and as each copy of it is now.
struct Followed {
    /// Its name in the journal.
    plan: String,
    /// Its name for the user.
    shown: String,
    then: Vec<u8>,
    now: Vec<Vec<u8>>,
}

/// Records what has changed, and says whether the team has more or less to do for it.
pub fn take_up(crew: &Crew) -> Result<bool> {
    let folder = crew.journal.folder();
    let edits = crew
        .journal
        .read(|history| unrecorded(history, folder, &crew.repo))?;
    let mut matters = false;
    for (plan, edit) in edits {
        let changes_work = changes_work(&edit);
        let offered = crew.journal.offer(Entry::PlanEdited { plan, edit })?;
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
        return plan.validation == history.charter.plan.validation;
    }
    let is_built = |title: &String| {
        history.run.tasks().iter().any(|state| {
            state.task.title == *title && !state.task.done && state.status() == Status::Accepted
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
        Entry::PlanEdited {
            edit: PlanEdit::Added { question, .. },
            ..
        } if review.answers.is_empty() => question.clone(),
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
    let users = users_plan(history, folder, read_all(&users_copies(&history.charter)));
    // An id is chosen by what the run has, so the second plan waits for the next look.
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
    let place = &history.charter.place;
    if history.charter.wish.is_some() {
        return None;
    }
    Some(Followed {
        plan: String::new(),
        shown: (place.in_repo.clone()).unwrap_or_else(|| place.source.display().to_string()),
        then: std::fs::read(folder.plan()).ok()?,
        now,
    })
}

/// The file where the user keeps it, and in the team's worktree.
fn users_copies(charter: &Charter) -> Vec<PathBuf> {
    let place = &charter.place;
    if place.in_repo.as_ref() != Some(&place.on_branch) {
        return vec![place.source.clone()];
    }
    // On another branch, the same path holds another version, which is no edit.
    let is_on = |dir: &Path, branch: Option<&String>| {
        Repo::branch_at(dir).map_or(true, |now| now.as_ref() == branch)
    };
    let mut copies = Vec::new();
    if is_on(&charter.worktree, Some(&charter.branch)) {
        copies.push(charter.worktree.join(&place.on_branch));
    }
    if charter.checkout != charter.worktree
        && is_on(&charter.checkout, charter.branched_from.as_ref())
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
        now: read_all(&[history.charter.worktree.join(&path)]),
        shown: path.clone(),
        plan: path,
        then,
    }))
}

/// A file that is gone takes no task away.
fn read_all(paths: &[PathBuf]) -> Vec<Vec<u8>> {
    let read = |path: &PathBuf| bounded::read(path, plan::MAX_BYTES).ok();
    paths.iter().filter_map(read).collect()
}
