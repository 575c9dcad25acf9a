//! `autobots web`, and the page that a run at a terminal starts in the background.

use std::convert::Infallible;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use clap::Args;
use serde_json::json;
use tokio::time::sleep;

use super::{Exit, Session};
use crate::run::preflight::consented_sandbox;
use crate::ui::Console;
use crate::web::{AddressFile, Site, address_of};
use autobots_config::UserFolders;
use autobots_core::error::{Error, Result};
use autobots_git::Repo;
use autobots_model::Models;

/// A page in the background ends when nobody has used it for this long.
const IDLE: Duration = Duration::from_secs(24 * 3600);
const LOOK_AGAIN: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Options {
    /// Print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[arg(long, hide = true)]
    background: bool,
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    let repo = session.repo_or_planned().await?;
    let Some(file) = AddressFile::take(&repo.root)? else {
        let url = address_soon(&repo).await.ok_or_else(|| {
            Error::environment("another `autobots web` is starting here")
                .hint("Try again in a moment.")
        })?;
        return announce(session, options, &repo, &url, "").map(|()| Exit::Done);
    };
    let (site, serving) = Site::open(
        repo.clone(),
        session.config.clone(),
        session.console.redactor().clone(),
    )
    .await?;
    file.publish(&site.url())?;
    announce(
        session,
        options,
        &repo,
        &site.url(),
        "\nPress Ctrl-C to close it. A team carries on without it.",
    )?;
    let is_wanted = || repo.root.exists() && !(options.background && site.idle_for() > IDLE);
    let unwanted = async {
        while is_wanted() {
            sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        served = serving => served?,
        never = look_for_what_is_missing(session, &repo, &site) => match never {},
        () = unwanted => {}
        // The browser is still owed the answer to that button.
        () = site.quit.notified() => sleep(Duration::from_millis(200)).await,
        _ = tokio::signal::ctrl_c() => {}
    }
    Ok(Exit::Done)
}

fn announce(
    session: &Session,
    options: &Options,
    repo: &Repo,
    url: &str,
    more: &str,
) -> Result<()> {
    session.console.show(&json!({"url": url}), || {
        format!("The page is at {url}{more}")
    });
    session.console.flush();
    if !options.no_open {
        let mut opener = Command::new(if cfg!(target_os = "macos") {
            "open"
        } else {
            "xdg-open"
        });
        if apart(opener.arg(AddressFile::signpost(&repo.root, url)?)).is_err() {
            session
                .console
                .aside("note: no browser could be opened, so open that address yourself.");
        }
    }
    Ok(())
}

/// Looks until nothing is missing.
async fn look_for_what_is_missing(session: &Session, repo: &Repo, site: &Site) -> Infallible {
    loop {
        let look = async {
            let folders = UserFolders::find()?;
            let sources =
                super::session::sources(&folders, Some(repo), session.config.as_deref()).await;
            let settings = autobots_config::load(&sources)?.settings;
            let model = Models::resolve(&settings)
                .await
                .and_then(|models| models.require_planning());
            // A console that writes JSON asks for no consent.
            let sandbox = consented_sandbox(&settings, &folders, &Console::new(true)).await;
            Ok(Vec::from_iter(model.err().into_iter().chain(sandbox.err())))
        };
        let missing = look.await.unwrap_or_else(|error: Error| vec![error]);
        let is_ready = missing.is_empty();
        *site.missing.lock() = missing;
        if is_ready {
            return std::future::pending().await;
        }
        sleep(LOOK_AGAIN).await;
    }
}

/// At a terminal, makes sure that the page is served, and says where. A run does not depend on it.
pub async fn offer(session: &Session) -> Option<()> {
    session.console.can_ask().then_some(())?;
    let repo = session.repo().await.ok()?;
    if address_of(&repo.root).is_none() {
        let mut command = Command::new(std::env::current_exe().ok()?);
        for file in session.config.iter() {
            command.arg("--config").arg(file);
        }
        apart(command.args(["web", "--no-open", "--background"])).ok()?;
    }
    let url = address_soon(&repo).await?;
    // It is not redacted, since a token looks like a secret.
    session
        .console
        .relay(&format!("Follow and answer it in your browser: {url}"));
    Some(())
}

async fn address_soon(repo: &Repo) -> Option<String> {
    for _ in 0..150 {
        if let Some(url) = address_of(&repo.root) {
            return Some(url);
        }
        sleep(Duration::from_millis(20)).await;
    }
    None
}

/// Starts a program that outlives this terminal.
fn apart(command: &mut Command) -> std::io::Result<()> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: setsid is async-signal-safe.
    let mut child = unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }.spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
