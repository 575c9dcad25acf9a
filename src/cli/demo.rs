//! `autobots demo`.

use std::sync::Arc;
use std::time::Duration;

use super::{Exit, Session};
use crate::demo;
use crate::run::RunOptions;
use crate::run::human_commands::{HumanAnswer, HumanCommand};
use crate::run::start::RunInput;
use crate::team::context::{Reporter, UiEvent};
use autobots_config::{NotifySettings, Settings, UserFolders, WatchSettings};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::shell_word;
use autobots_journal::inbox;
use autobots_journal::inbox::{InboxItem, InboxItemKind};
use autobots_journal::{History, PlanRequest, RunStore};

pub async fn run(session: &Session, autonomous: bool) -> Result<Exit> {
    let console = &session.console;
    let folders = UserFolders::find()?;
    which::which("python3").map_err(|_| {
        Error::environment("the demo's sample project needs Python").hint("Install python3.")
    })?;
    console.tell(UiEvent::Info(
        "This is a demo with a SCRIPTED model: no key, no network, no cost.\n\
         The team, the sandbox, the tests and git are real."
            .into(),
    ));
    let scratch = tempfile::Builder::new()
        .prefix("autobots-demo-")
        .tempdir()
        .or_could_not("make the demo's folder")?
        .keep();
    let repo = demo::lay_out(&scratch.join("shop"), !autonomous).await?;
    super::session::start_log(&RunStore::of(&repo.git_dir))?;

    // Of the user's settings, only their choice of sandbox applies.
    let settings = Settings {
        sandbox: session
            .settings(&folders, None, session.config.as_deref())
            .await?
            .sandbox,
        notify: NotifySettings {
            desktop: false,
            bell: false,
            ..NotifySettings::default()
        },
        watch: WatchSettings {
            keep_awake: false,
            ..WatchSettings::default()
        },
        ..Settings::default()
    };
    let source = repo.root.join(demo::PLAN);
    let place = shell_word(&repo.root.to_string_lossy());
    let cache = scratch.join("cache");
    let play = if demo::borrow_playwright(&folders.cache, &cache) {
        demo::play::<true>
    } else {
        demo::play::<false>
    };
    let folders = UserFolders { cache, ..folders };
    let run_options = RunOptions {
        models: Some(autobots_model::Models::scripted(play, &settings)),
        jobs: None,
        first_files: None,
        repo,
        folders,
        settings,
        config: None,
        waits: autonomous,
        yes: false,
        plan_only: false,
        reporter: Arc::new(console.clone()),
    };
    let history = if autonomous {
        from_a_goal(&run_options).await?
    } else {
        let (plan, bytes) = super::plan::read(&source)?;
        run_options
            .start(
                RunInput::Plan {
                    plan,
                    source,
                    bytes,
                }
                .into(),
            )
            .await?
    };
    let exit =
        super::team::conclude(console, &RunStore::of(&run_options.repo.git_dir), &history).await;
    console.aside(&format!("\nThe model was scripted. The sample repo is yours to look at:\n  cd {place}\n  autobots team report\n  autobots team try\n  autobots demos\n  autobots trail show 1\n  autobots trail verify\n  autobots team land"));
    Ok(exit)
}

async fn from_a_goal(run_options: &RunOptions) -> Result<History> {
    let store = RunStore::of(&run_options.repo.git_dir);
    let script = &*demo::PLANNING;
    let plan_request = |words: &str| PlanRequest {
        issue: None,
        words: words.into(),
        skips_interview: false,
        approves: false,
    };
    let types = |command: String| {
        run_options.reporter.tell(UiEvent::Info(format!(
            "The SCRIPTED user types: autobots team {command}"
        )))
    };
    let team = async {
        types(format!("start {}", shell_word(&script.goal)));
        run_options
            .start(
                RunInput::Goal {
                    plan_request: plan_request(&script.goal),
                    source: None,
                }
                .into(),
            )
            .await?;
        types(format!("replan {}", shell_word(&script.feedback)));
        crate::run::control::deliver(&store, HumanCommand::Replan(plan_request(&script.feedback)))
            .await?;
        run_options.resume().await
    };
    let user = async {
        loop {
            let history = store.current().map(|folder| folder.history()).transpose()?;
            let item = history.and_then(|history| inbox::questions(&history).next());
            // Time for the question to be shown first.
            tokio::time::sleep(Duration::from_millis(600)).await;
            let Some(InboxItem { id, kind, text, .. }) = item else {
                continue;
            };
            let (command, answer) = match kind {
                InboxItemKind::Question => (
                    format!("reply {id} {}", script.answer),
                    HumanAnswer::Reply(script.answer.clone()),
                ),
                InboxItemKind::Plan => (format!("approve {id}"), HumanAnswer::Approve),
                _ => {
                    return Err(Error::environment(format!(
                        "the demo's script has no answer to this:\n{text}"
                    )));
                }
            };
            types(command);
            crate::run::control::deliver(&store, HumanCommand::Answer { id, answer }).await?;
        }
    };
    tokio::select! {
        history = Box::pin(team) => history,
        failed = user => failed,
    }
}
