//! `autobots team try`.

use chrono::{SecondsFormat, Utc};
use clap::Args;
use serde_json::{Value, json};

use super::equipping::{EquippedRun, Signals};
use crate::cli::{Exit, Session};
use crate::result::try_out::{Listeners, TryEvent, TrySource, Trying};
use autobots_core::error::{Error, Result};
use autobots_core::text::plain;

#[derive(Args)]
pub struct Options {
    /// The shell command to run, in place of the Evaluator's
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// The port on 127.0.0.1 to reach it at [default: the one that it uses, if that is free]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    port: Option<u16>,
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    if options
        .command
        .as_ref()
        .is_some_and(|command| command.trim().is_empty())
    {
        return Err(Error::input("--command is empty")
            .hint("Give one, such as --command \"npm start\", or leave the flag out."));
    }
    let history = session.store().await?.require_current()?.history()?;
    let equipped = EquippedRun::for_run(session, &history.run_spec).await?;
    let listeners = Listeners::new(options.port, equipped.is_private).await?;
    let console = &session.console;
    let redactor = &equipped.redactor;
    let tell = |event: TryEvent| {
        let text = redactor.redact(&plain(&describe(&event)));
        let mut value = json!(event);
        for field in value
            .as_object_mut()
            .into_iter()
            .flat_map(|fields| fields.values_mut())
        {
            if let Value::String(text) = field {
                *text = redactor.redact(text);
            }
        }
        value["at"] = json!(Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true));
        console.show(&value, || text);
        // A result that prints faster than the terminal reads must wait, and not fill the memory.
        console.flush();
    };
    let trying = Trying {
        history: &history,
        verifier: &equipped.verifier,
        tell: &tell,
    };
    let ended = equipped
        .until(Signals::listen()?, trying.run(options.command, listeners))
        .await?;
    match ended {
        Some(true) => {}
        Some(false) => {
            return Err(Error::pause("the result failed, or stopped by itself; its output is above").hint(
                "If it starts another way, give that with --command. If it is broken, tell the team with `autobots team replan \"…\"`.",
            ));
        }
        None => tell(TryEvent::Info {
            text: "Stopped, with everything that it started.".into(),
        }),
    }
    Ok(Exit::Done)
}

/// An event in words. Each line from a model or a command gets a mark, so that none can pass for Autobots' own.
fn describe(event: &TryEvent) -> String {
    let marked = |mark: &str, text: &str| {
        format!(
            "  {mark} {}",
            plain(text).replace('\n', &format!("\n  {mark} "))
        )
    };
    match event {
        TryEvent::Info { text } => text.clone(),
        TryEvent::Warning { text } => format!("Warning: {}", plain(text).replace('\n', " ")),
        TryEvent::Command { command, source } => {
            let whose = match source {
                TrySource::Evaluator => "what the Evaluator ran",
                TrySource::Project => "the usual start command of such a project",
                TrySource::Check => "an accepted task's check",
                TrySource::User => "your command",
            };
            format!("\nRunning {whose}:\n{}", marked("$", command))
        }
        TryEvent::Output { text } => marked("|", text),
        TryEvent::Listening { url, port, inside } => {
            let moved = if port == inside {
                String::new()
            } else {
                format!(" (the result calls this port {inside})")
            };
            format!("\nOpen {url}{moved}\nPress Ctrl-C to stop.\n")
        }
        TryEvent::Exited { exit, .. } => format!("It ended: {exit}."),
    }
}
