//! `autobots demo`.

use std::sync::Arc;
use std::time::Duration;

use super::{Exit, Session};
use crate::config::{Folders, ModelChoices, Notify, Provider, ProviderKind, Settings, Watch};
use crate::demo;
use crate::error::{Context, Error, Result};
use crate::inbox::{self, Item, Kind};
use crate::journal::{History, Store, Wish};
use crate::scripted::Server;
use crate::team::{self, Answer, Audience, Brief, Launch, News, Order};
use crate::text::shell_word;

pub async fn run(session: &Session, autonomous: bool) -> Result<Exit> {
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
    let repo = demo::lay_out(&scratch.join("shop"), !autonomous).await?;
    super::session::start_log(&Store::of(&repo.git_dir))?;
    let server = Server::start(demo::play).or_could_not("start the scripted model")?;

    // Of the user's settings, only their choice of sandbox applies. No real model can be reached.
    let provider = Provider {
        kind: ProviderKind::Anthropic,
        base_url: Some(server.url()),
        api_key_env: None,
        context_window: None,
        max_output_tokens: None,
        command: Vec::new(),
        env: Default::default(),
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
    let place = shell_word(&repo.root.to_string_lossy());
    let folders = Folders {
        cache: scratch.join("cache"),
        ..folders
    };
    let launch = Launch {
        jobs: None,
        first_files: None,
        repo,
        folders,
        settings,
        config: None,
        waits: autonomous,
        yes: false,
        plan_only: false,
        audience: Arc::new(console.clone()),
    };
    let history = if autonomous {
        from_a_goal(&launch).await?
    } else {
        let (plan, bytes) = super::plan::read(&source)?;
        launch
            .start(
                Brief::Plan {
                    plan,
                    source,
                    bytes,
                },
                false,
            )
            .await?
    };
    if let Some(refusal) = server.refusals().first() {
        return Err(Error::environment(format!(
            "the scripted model refused a request: {refusal}"
        )));
    }
    let exit = super::team::conclude(console, &Store::of(&launch.repo.git_dir), &history).await;
    console.aside(&format!("\nThe model was scripted. The sample repo is yours to look at:\n  cd {place}\n  autobots team report\n  autobots team try\n  autobots trail show 1\n  autobots trail verify\n  autobots team land"));
    Ok(exit)
}

async fn from_a_goal(launch: &Launch) -> Result<History> {
    let (store, script) = (Store::of(&launch.repo.git_dir), &*demo::PLANNING);
    let wish = |words: &str| Wish {
        words: words.into(),
        skips_interview: false,
        approves: false,
    };
    let types = |command: String| {
        launch.audience.tell(News::Info(format!(
            "The SCRIPTED user types: autobots team {command}"
        )))
    };
    let team = async {
        types(format!("start {}", shell_word(&script.goal)));
        launch
            .start(
                Brief::Goal {
                    wish: wish(&script.goal),
                    source: None,
                },
                false,
            )
            .await?;
        types(format!("replan {}", shell_word(&script.feedback)));
        team::deliver(&store, Order::Replan(wish(&script.feedback))).await?;
        launch.resume().await
    };
    let user = async {
        loop {
            let history = store.current().map(|folder| folder.history()).transpose()?;
            let item = history.and_then(|history| inbox::questions(&history).next());
            // Time for the question to be shown first.
            tokio::time::sleep(Duration::from_millis(600)).await;
            let Some(Item { id, kind, text, .. }) = item else {
                continue;
            };
            let (command, answer) = match kind {
                Kind::Question => (
                    format!("reply {id} {}", script.answer),
                    Answer::Reply(script.answer.clone()),
                ),
                Kind::Plan => (format!("approve {id}"), Answer::Approve),
                _ => {
                    return Err(Error::environment(format!(
                        "the demo's script has no answer to this:\n{text}"
                    )));
                }
            };
            types(command);
            team::deliver(&store, Order::Answer { id, answer }).await?;
        }
    };
    tokio::select! {
        history = Box::pin(team) => history,
        failed = user => failed,
    }
}
