//! `autobots team add` and `team undo`.

use crate::result::past_runs;
use chrono::Utc;
use clap::Args;

use super::start::{self, Options, Place};
use super::{detach, goal};
use crate::cli::{Exit, Session};
use crate::run::attachments;
use crate::run::control::{self, Delivery};
use crate::run::human_commands::HumanCommand;
use crate::ui::EventKind;
use autobots_core::error::Result;
use autobots_core::review::TaskStatus;
use autobots_journal::RunStore;

#[derive(Args)]
pub struct Add {
    /// The change, in your own words; or a file that says it; or - for standard input
    task: String,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Undo {
    /// Its id, as `team status` shows it
    task: String,
    #[command(flatten)]
    options: Options,
}

pub async fn add(
    session: &Session,
    Add {
        task,
        place,
        options,
    }: Add,
) -> Result<Exit> {
    let (words, _) = goal::read(Some(task), None)?;
    if !has_an_open_run(session).await? {
        return start::begin_change(session, words, &place, &options).await;
    }
    ask_for(session, HumanCommand::Add(words.clone()), &words, &options).await
}

pub async fn undo(session: &Session, Undo { task, options }: Undo) -> Result<Exit> {
    let exit = ask_for(session, HumanCommand::Undo(task.clone()), "", &options).await?;
    let history = session.store().await?.require_current()?.history()?;
    let last = history
        .run
        .tasks()
        .iter()
        .filter(|state| state.undoes().is_some())
        .max_by_key(|state| {
            history
                .lines_of(&state.task.id)
                .next()
                .map(|line| line.record.seq)
        });
    if last.is_some_and(|undo| undo.status() == TaskStatus::Skipped) {
        session.console.aside(&format!(
            "Task {task} was not undone, and `autobots team inbox` says what needs it. Undo that first, or have the team take it out with `autobots team add \"remove …\"`."
        ));
        return Ok(Exit::HumanNeeded);
    }
    Ok(exit)
}

/// Gives the errand to the live team, or records it and resumes the run. `input` is what standard input held.
async fn ask_for(
    session: &Session,
    errand: HumanCommand,
    input: &str,
    options: &Options,
) -> Result<Exit> {
    let store = session.store().await?;
    attachments::store(&store.require_current()?, &options.attachments()?)?;
    if options.detach && !store.is_live() {
        return detach::run(session, input, &[]).await;
    }
    match control::deliver(&store, errand).await? {
        Delivery::Stored => start::resume(session, options, false).await,
        Delivery::ToLiveTeam => {
            let text = "The team has it as a task. `autobots team status` shows where it stands.";
            session
                .console
                .event(Utc::now(), EventKind::PlanEdited, None, text);
            Ok(Exit::Done)
        }
    }
}

/// Whether there is a run whose branch is still where more work belongs: one that is neither gone, left nor landed.
async fn has_an_open_run(session: &Session) -> Result<bool> {
    let repo = session.repo_or_planned().await?;
    let store = RunStore::of(&repo.git_dir);
    let Some(folder) = store.current() else {
        return Ok(store.is_live());
    };
    let history = folder.history()?;
    let run_spec = &history.run_spec;
    if repo.tip(&run_spec.branch)?.is_none() {
        return Ok(false);
    }
    if store.is_live() || repo.branch().await.as_ref() == Some(&run_spec.branch) {
        return Ok(true);
    }
    Ok(run_spec.worktree != repo.root && !past_runs::is_landed(&repo, &history).await?)
}
