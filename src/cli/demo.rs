//! `autobots demo`.

use std::sync::Arc;

use super::{Exit, Session};
use crate::config::{Folders, ModelChoices, Notify, Provider, ProviderKind, Settings, Watch};
use crate::demo;
use crate::error::{Context, Error, Result};
use crate::journal::Store;
use crate::scripted::Server;
use crate::team::{Audience, Launch, News};
use crate::text::shell_word;

pub async fn run(session: &Session) -> Result<Exit> {
    let (console, folders) = (&session.console, Folders::find()?);
    which::which("python3").map_err(|_| {
        Error::environment("the demo's sample project needs Python").hint("Install python3.")
    })?;
    console.tell(News::Info(
        "This is a demo with a SCRIPTED model on loopback: no key, no network, no cost.\n\
         The team, the sandbox, the tests and git are real."
            .into(),
    ));
    let scratch = tempfile::Builder::new()
        .prefix("autobots-demo-")
        .tempdir()
        .or_could_not("make the demo's folder")?
        .keep();
    let repo = demo::lay_out(&scratch.join("shop")).await?;
    super::session::start_log(&Store::of(&repo.git_dir))?;
    let server = Server::start(demo::play).or_could_not("start the scripted model")?;

    // Of the user's settings, only their choice of sandbox applies. No real model can be reached.
    let provider = Provider {
        kind: ProviderKind::Anthropic,
        base_url: Some(server.url()),
        api_key_env: None,
        context_window: None,
        max_output_tokens: None,
    };
    let settings = Settings {
        providers: [("demo".to_owned(), provider)].into(),
        models: ModelChoices {
            default: Some("demo/scripted".into()),
            ..ModelChoices::default()
        },
        sandbox: session
            .settings(&folders, None, session.config.as_deref())
            .await?
            .sandbox,
        notify: Notify {
            desktop: false,
            bell: false,
            ..Notify::default()
        },
        watch: Watch {
            keep_awake: false,
            ..Watch::default()
        },
        ..Settings::default()
    };
    let source = repo.root.join(demo::PLAN);
    let (plan, bytes) = super::plan::read(&source)?;
    let place = shell_word(&repo.root.to_string_lossy());
    let folders = Folders {
        cache: scratch.join("cache"),
        ..folders
    };
    let launch = Launch {
        repo,
        folders,
        settings,
        config: None,
        waits: false,
        audience: Arc::new(console.clone()),
    };
    let history = launch.start(plan, &source, &bytes, false).await?;
    if let Some(refusal) = server.refusals().first() {
        return Err(Error::environment(format!(
            "the scripted model refused a request: {refusal}"
        )));
    }
    let exit = super::team::conclude(console, &history);
    console.aside(&format!("\nThe model was scripted. The sample repo is yours to look at:\n  cd {place}\n  git log --stat\n  autobots trail show 1"));
    Ok(exit)
}
