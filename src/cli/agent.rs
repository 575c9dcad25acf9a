//! `autobots agent`: one agent with no team, in conversation with the user at the terminal.

use std::convert::Infallible;
use std::sync::Arc;

use crate::ui::EventKind;
use chrono::Utc;
use clap::Args;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::team::{answering, goal};
use super::{Exit, Session};
use crate::run::RunOptions;
use crate::run::human_commands::HumanCommand;
use crate::solo::Solo;
use crate::ui::{Console, Keyboard};
use autobots_agent::{AssignmentEnd, REPEATS};
use autobots_config::UserFolders;
use autobots_core::error::{Cause, Error, ErrorContext, Result};
use autobots_core::text::{Redactor, headline, shell_word};
use autobots_host::activity::{ActivityKind, MODEL};
use autobots_journal::inbox;
use autobots_journal::{Journal, RunFolder, RunStore};
use autobots_model::TextEcho;

const SMALLER_STEP: &str = "Ask for a smaller step, or choose another model.";

#[derive(Args)]
pub struct Options {
    /// What to do; or - for standard input
    #[arg(required_unless_present_any = ["resume", "last", "list", "restore"])]
    prompt: Option<String>,
    /// Carry on a stored conversation
    #[arg(long, value_name = "ID", conflicts_with = "last")]
    resume: Option<String>,
    /// Carry on the last conversation
    #[arg(long = "continue")]
    last: bool,
    /// List the stored conversations
    #[arg(long, conflicts_with_all = ["prompt", "resume", "last"])]
    list: bool,
    /// Put back your uncommitted and ignored files from a copy: its id, then any paths. Alone, list the copies
    #[arg(long, value_name = "ID", num_args = 0.., conflicts_with_all = ["prompt", "resume", "last", "list"])]
    restore: Option<Vec<String>>,
    /// Ask nothing: deny each approval, and exit after the answer
    #[arg(long)]
    no_wait: bool,
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    // Compiles the redactor's patterns now, on another core, so that the first redaction need not wait for them.
    tokio::task::spawn_blocking(|| Redactor::default().redact(""));
    let console = &session.console;
    let repo = session.repo().await?;
    let folders = UserFolders::find()?;
    let store = RunStore::of_agent(&repo.git_dir);
    if options.list {
        return list(&store, console);
    }
    let prompt = options
        .prompt
        .map(goal::words_or_input)
        .transpose()?
        .unwrap_or_default();
    let stored = (options.last || options.resume.is_some())
        .then(|| find(&store, options.resume.as_deref()))
        .transpose()?;
    let lock = store.try_lock()?.ok_or_else(|| {
        Error::input("another agent is at work in this checkout")
            .hint("Wait for it to end, or use another worktree.")
    })?;
    if let Some(words) = &options.restore {
        return super::restore::run(&repo, console, words);
    }
    super::session::start_log(&store)?;
    let run_options = RunOptions {
        models: None,
        jobs: None,
        first_files: None,
        settings: session
            .settings(&folders, Some(&repo), session.config.as_deref())
            .await?,
        repo,
        folders,
        config: session.config.clone(),
        waits: !options.no_wait && console.can_ask(),
        yes: false,
        plan_only: false,
        reporter: Arc::new(console.clone()),
    };
    let listen = |kind| signal(kind).or_could_not("listen for signals");
    let mut int = listen(SignalKind::interrupt())?;
    let mut term = listen(SignalKind::terminate())?;
    let mut hup = listen(SignalKind::hangup())?;
    let echoed = console.clone();
    let shown = console.clone();
    let solo = Solo::open(
        &run_options,
        lock,
        stored,
        &prompt,
        TextEcho(Arc::new(move |text| echoed.prose(text))),
    )
    .await?;
    solo.stream.listen(move |activity| {
        if !matches!(&activity.act, ActivityKind::Result { tool, .. } if tool == MODEL) {
            shown.activity(activity);
        }
    });
    let mut answer = None;
    let ended = tokio::select! {
        result = converse(&solo, console, prompt, run_options.waits, &mut answer) => Some(result),
        _ = int.recv() => None,
        _ = term.recv() => None,
        _ = hup.recv() => None,
    };
    let journal = solo.agent.journal.clone();
    solo.close(
        ended
            .as_ref()
            .map(|result| if result.is_ok() { "done" } else { "blocked" }),
    )
    .await;
    take_leave(&journal, console, answer);
    ended
        .unwrap_or_else(|| Err(Error::environment("the agent was stopped")))
        .map(|()| Exit::Done)
}

/// Takes turns with the user until they finish. The agent's latest answer is written to `answer`, and not returned,
/// because a signal may drop this future at any point.
async fn converse(
    solo: &Solo<'_>,
    console: &Console,
    mut words: String,
    asks: bool,
    answer: &mut Option<String>,
) -> Result<()> {
    let mut keyboard = Keyboard::default();
    loop {
        let ending = tokio::select! {
            ending = solo.turn(&words) => ending?,
            never = approve(&solo.agent.journal, console, &mut keyboard), if asks => match never {},
        };
        let trouble = match ending {
            AssignmentEnd::HandedOff(text) => {
                *answer = Some(text);
                None
            }
            AssignmentEnd::Blocked(block) => {
                Some(Error::pause(format!("{} {}", block.reason, block.question)))
            }
            AssignmentEnd::NoHandOff(why) => {
                Some(Error::pause(format!("the agent did not finish: {why}")).hint(SMALLER_STEP))
            }
            AssignmentEnd::Looping => Some(
                Error::pause(format!("the agent repeated the same calls {REPEATS} times"))
                    .hint(SMALLER_STEP),
            ),
            AssignmentEnd::Unavailable(error) => Some(error),
        };
        match trouble {
            Some(error) if asks && error.cause == Cause::Pause => console.error(&error),
            Some(error) => return Err(error),
            None if !asks => return Ok(()),
            None => {}
        }
        console.aside("\n? Type a follow-up, or only press Enter to finish.");
        match keyboard.line().await.filter(|line| !line.is_empty()) {
            Some(line) => words = line,
            None => return Ok(()),
        }
    }
}

/// Puts each open question in the journal to the user at the terminal, until it is answered or lapses.
async fn approve(journal: &Journal, console: &Console, keyboard: &mut Keyboard) -> Infallible {
    loop {
        let item = journal
            .until(|history| inbox::questions(history).next())
            .await;
        keyboard.forget();
        console.aside(&format!(
            "\n{}{}",
            item.without_the_team(),
            answering::prompt(&item)
        ));
        let lapsed = journal.until(|history| {
            inbox::questions(history)
                .all(|open| open.id != item.id)
                .then_some(())
        });
        let line = tokio::select! {
            line = keyboard.line() => line.unwrap_or("no".into()),
            () = lapsed => continue,
        };
        if let Some(answer) = answering::answer(item.kind, line)
            && let Err(error) = (HumanCommand::Answer {
                id: item.id,
                answer,
            })
            .record(journal)
        {
            console.error(&error);
        }
    }
}

fn take_leave(journal: &Journal, console: &Console, answer: Option<String>) {
    journal.read(|history| {
        let id = &history.run_spec.run;
let start = history.run_spec.start.short();
        let check = history.baseline.measures.iter().find(|gate| gate.source == autobots_core::packages::GateSource::Project).map_or("'YOUR TEST COMMAND'".into(), |gate| shell_word(&gate.command));
        let verify = format!("autobots verify --base {} --check {check}", if start.is_empty() { "HEAD~1" } else { start });
        let value = json!({"at": Utc::now(), "kind": EventKind::AgentEnded, "conversation": id, "answer": answer.map(|text| journal.redactor().redact(&text)),
            "reviewed": false, "verify": verify, "spending": history.spending.total});
        console.show(&value, || {
            format!(
                "\nThis work was NOT reviewed or verified, and is not committed. Spent: {}.\n\
                 To see whether its tests prove it, commit it and run: {verify}\n\
                 To carry on: autobots agent --resume {id} \"what next\"",
                history.spending.total
            )
        });
    });
}

fn find(store: &RunStore, id: Option<&str>) -> Result<RunFolder> {
    let is_wanted = |folder: &RunFolder| {
        !folder.is_half_made() && id.is_none_or(|id| folder.path().ends_with(id))
    };
    let last = store
        .current()
        .filter(is_wanted)
        .or_else(|| store.runs().into_iter().rfind(is_wanted));
    last.ok_or_else(|| {
        Error::input("there is no such conversation in this checkout")
            .hint("`autobots agent --list` shows those that there are.")
    })
}

fn list(store: &RunStore, console: &Console) -> Result<Exit> {
    let histories = store
        .runs()
        .into_iter()
        .filter(|folder| !folder.is_half_made())
        .map(|folder| folder.history());
    let histories = histories.collect::<Result<Vec<_>>>()?;
    let each = histories.iter().flat_map(|history| {
        history
            .run_spec
            .plan
            .tasks
            .iter()
            .map(|task| (&history.run_spec.run, &task.description))
    });
    let values: Vec<_> = each
        .clone()
        .map(|(id, prompt)| json!({"id": id, "prompt": prompt}))
        .collect();
    let lines: Vec<_> = each
        .map(|(id, prompt)| format!("{id}  {}", headline(prompt, 70)))
        .collect();
    console.show(&values, || {
        if lines.is_empty() {
            "There is no stored conversation here.".into()
        } else {
            lines.join("\n")
        }
    });
    Ok(Exit::Done)
}
