//! `autobots trust`.

use clap::Args;
use serde_json::json;

use super::session::sources;
use super::{Exit, Session};
use autobots_agent::mcp;
use autobots_config::{SandboxSettings, UserFolders};
use autobots_core::error::{Error, Result};
use autobots_core::text::headline;
use autobots_sandbox::SandboxLauncher;
use autobots_sandbox::proxy::host_of;

#[derive(Args)]
pub struct Options {
    /// Instead, accept the weaker sandbox that this machine has
    #[arg(long)]
    sandbox: bool,
    /// Instead, let this repo's sandboxes download from a host
    #[arg(long, value_name = "HOST", conflicts_with = "sandbox")]
    host: Vec<String>,
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    let folders = UserFolders::find()?;
    let (heading, lines) = if options.sandbox {
        let backend = SandboxLauncher::probe(&SandboxSettings::default(), &folders)
            .await?
            .backend();
        if !backend.gaps().is_empty() {
            autobots_config::give_consent(&folders, &backend.consent())?;
        }
        (
            format!("You have accepted the {backend} sandbox, with these gaps:"),
            backend.gaps().into_iter().map(Into::into).collect(),
        )
    } else if !options.host.is_empty() {
        let repo = session.repo().await?;
        let hosts = options.host.iter().map(|given| host(given));
        let hosts = hosts.collect::<Result<Vec<_>>>()?;
        for host in &hosts {
            autobots_config::trust_host(&folders, &repo.common_dir, host)?;
        }
        (
            "This repo's sandboxes may now download from:".to_owned(),
            hosts,
        )
    } else {
        let repo = session.repo_or_planned().await?;
        let mut lines = autobots_config::trust(&sources(&folders, Some(&repo), None).await)?;
        let mut notes = Vec::new();
        lines.extend(mcp::trust(&folders, &repo.root, &mut notes)?);
        let flag = session.config.as_deref();
        let settings = autobots_config::load(&sources(&folders, Some(&repo), flag).await);
        // An error in the settings is passed over here, because the command that uses them reports it.
        if let Ok(loaded) = settings {
            for line in mcp::trust_changes(&loaded.settings, &folders, &repo.root)? {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
        for note in notes {
            session.console.aside(&format!("note: {note}"));
        }
        (
            "These settings are trusted until they change:".to_owned(),
            lines,
        )
    };
    session.console.show(&json!({"trusted": lines}), || {
        if lines.is_empty() {
            "Nothing here needs your trust.".into()
        } else {
            format!("{heading}\n  {}", lines.join("\n  "))
        }
    });
    Ok(Exit::Done)
}

/// The host that `given` names. A whole URL is accepted too.
fn host(given: &str) -> Result<String> {
    let (_, rest) = given.trim().split_once("://").unwrap_or(("", given.trim()));
    match reqwest::Url::parse(&format!("https://{rest}")) {
        Ok(url) if !host_of(&url).contains(['*', ',']) => Ok(host_of(&url)),
        _ => Err(Error::input(format!(
            "`{}` is not the name of a host",
            headline(given, 200)
        ))
        .hint("Give one such as downloads.example.com, and `--host` again for each other.")),
    }
}
