//! `autobots team start` and `resume`.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::Utc;
use clap::Args;
use serde_json::json;

use super::detach;
use crate::cli::session::start_log;
use crate::cli::{Exit, Session, plan};
use crate::config::Folders;
use crate::error::Result;
use crate::journal::{History, Store};
use crate::repo::Repo;
use crate::team::Launch;
use crate::ui::{Console, Snapshot};

#[derive(Args)]
pub struct Options {
    /// Never wait for an answer: do all that can be done, then exit
    #[arg(long)]
    no_wait: bool,
    /// Changes nothing with a plan file, which needs no approval. It waives no check
    #[arg(long = "yes")]
    _yes: bool,
    /// Run in the background, and return once the team is under way
    #[arg(long)]
    detach: bool,
    /// Also show each role's calls, as `team tail` does
    #[arg(long)]
    tail: bool,
}

pub async fn start(
    session: &Session,
    file: PathBuf,
    worktree: bool,
    options: &Options,
) -> Result<Exit> {
    let (plan, bytes) = plan::read(&file)?;
    if options.detach {
        return detach::run(session).await;
    }
    let launch = launch(
        session,
        session.repo().await?,
        session.config.clone(),
        options,
    )
    .await?;
    let source = file.canonicalize().unwrap_or(file);
    Ok(conclude(
        &session.console,
        &launch.start(plan, &source, &bytes, worktree).await?,
    ))
}

pub async fn resume(session: &Session, options: &Options) -> Result<Exit> {
    let charter = session.store().await?.require_current()?.history()?.charter;
    if options.detach {
        return detach::run(session).await;
    }
    let repo = if charter.checkout.is_dir() {
        Repo::discover(&charter.checkout).await?
    } else {
        session.repo().await?
    };
    let launch = launch(
        session,
        repo,
        session.config.clone().or(charter.config),
        options,
    )
    .await?;
    Ok(conclude(&session.console, &launch.resume().await?))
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
    let mut console = session.console.clone();
    console.tails = options.tail;
    Ok(Launch {
        repo,
        folders,
        settings,
        config,
        waits: !options.no_wait,
        audience: Arc::new(console),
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
