//! `autobots team`.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::Utc;
use clap::{Args, Subcommand};
use serde_json::json;

use super::session::start_log;
use super::{Exit, Session};
use crate::config::Folders;
use crate::error::Result;
use crate::journal::{History, Store};
use crate::repo::Repo;
use crate::team::{self, Answer, Delivery, Launch};
use crate::ui::{self, Console, Item, Snapshot};

#[derive(Subcommand)]
pub enum Command {
    /// Build a plan, one verified and reviewed commit for each task
    Start {
        /// The plan: a markdown checklist, or the tasks file of a planning tool
        #[arg(long, value_name = "FILE")]
        plan: PathBuf,
        /// Work on a new branch in a separate worktree, even if this one would do
        #[arg(long)]
        worktree: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Carry on with the last run, however it ended
    Resume(Options),
    /// Show where each task stands
    Status,
    /// Show the team's questions and messages
    Inbox,
    /// Answer a blocked task's question, which gives the task new rounds
    Reply {
        id: String,
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// Accept a blocked task's last hand-off as it is, on your word
    Waive { id: String },
    /// Go on without a blocked task
    Skip { id: String },
}

#[derive(Args)]
pub struct Options {
    /// Never wait for an answer: do all that can be done, then exit
    #[arg(long)]
    no_wait: bool,
    /// Changes nothing with a plan file, which needs no approval. It waives no check
    #[arg(long = "yes")]
    _yes: bool,
}

pub async fn run(session: &Session, command: Command) -> Result<Exit> {
    let console = &session.console;
    match command {
        Command::Start {
            plan: file,
            worktree,
            options,
        } => {
            let (plan, bytes) = super::plan::read(&file)?;
            let launch = launch(
                session,
                session.repo().await?,
                session.config.clone(),
                &options,
            )
            .await?;
            let source = file.canonicalize().unwrap_or(file);
            Ok(conclude(
                console,
                &launch.start(plan, &source, &bytes, worktree).await?,
            ))
        }
        Command::Resume(options) => {
            let charter = session.store().await?.require_current()?.history()?.charter;
            let repo = if charter.checkout.is_dir() {
                Repo::discover(&charter.checkout).await?
            } else {
                session.repo().await?
            };
            let launch = launch(
                session,
                repo,
                session.config.clone().or(charter.config),
                &options,
            )
            .await?;
            Ok(conclude(console, &launch.resume().await?))
        }
        Command::Status => {
            let store = session.store().await?;
            let live = store.is_live();
            let snapshot = Snapshot::of(&store.require_current()?.history()?, live);
            console.show(&snapshot, || snapshot.to_string());
            Ok(Exit::Done)
        }
        Command::Inbox => {
            let items = ui::items(&session.store().await?.require_current()?.history()?);
            console.show(&items, || inbox_text(&items));
            Ok(Exit::Done)
        }
        Command::Reply { id, text } => answer(session, &id, Answer::Reply(text)).await,
        Command::Waive { id } => answer(session, &id, Answer::Waive).await,
        Command::Skip { id } => answer(session, &id, Answer::Skip).await,
    }
}

async fn launch(
    session: &Session,
    repo: Repo,
    config: Option<PathBuf>,
    options: &Options,
) -> Result<Launch> {
    start_log(&Store::of(&repo.git_dir))?;
    let folders = Folders::find()?;
    let settings = session
        .settings(&folders, Some(&repo), config.as_deref())
        .await?;
    Ok(Launch {
        repo,
        folders,
        settings,
        config,
        waits: !options.no_wait,
        audience: Arc::new(session.console.clone()),
    })
}

pub fn conclude(console: &Console, history: &History) -> Exit {
    let snapshot = Snapshot::of(history, false);
    let mut last_line = json!(snapshot);
    last_line["at"] = json!(Utc::now());
    last_line["kind"] = json!("run_ended");
    console.show(&last_line, || format!("\n{snapshot}"));
    if history.run.is_done() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    }
}

fn inbox_text(items: &[Item]) -> String {
    if items.is_empty() {
        return "The inbox is empty.".into();
    }
    items
        .iter()
        .map(|item| item.text.as_str())
        .collect::<Vec<_>>()
        .join("\n\n")
}

async fn answer(session: &Session, id: &str, answer: Answer) -> Result<Exit> {
    let live = matches!(
        team::answer(&session.store().await?, id, answer).await?,
        Delivery::ToLiveTeam
    );
    let text = if live {
        "The team has your answer, and carries on."
    } else {
        "Your answer is recorded. Run `autobots team resume` to carry on."
    };
    session
        .console
        .show(&json!({"id": id, "running": live}), || text.into());
    Ok(Exit::Done)
}
