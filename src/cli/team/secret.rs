//! `autobots team secret`: gives the team's commands a value that no model, journal or commit gets.

use std::io::{self, IsTerminal, Read};

use clap::Args;
use serde_json::json;

use crate::cli::{Exit, Session};
use crate::run::control::Delivery;
use crate::run::human_commands::HumanCommand;
use crate::ui::read_unseen;
use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::{decode, listed};
use autobots_journal::RunStore;
use autobots_journal::inbox;
use autobots_workspace::HeldSecrets;

#[derive(Args)]
pub struct Options {
    /// The variable that commands get it as, such as STRIPE_KEY
    name: String,
    /// Forget it
    #[arg(long)]
    remove: bool,
}

pub async fn run(session: &Session, Options { name, remove }: Options) -> Result<Exit> {
    HeldSecrets::vet_name(&name)?;
    let repo = session.repo().await?;
    let console = &session.console;
    let held = HeldSecrets::of(&UserFolders::find()?, &repo.common_dir);
    let names = || Vec::from_iter(held.read(console.redactor()).into_keys());
    if remove {
        if !held.remove(&name)? {
            return Err(Error::input(format!("there is no secret {name}"))
                .hint(format!("This project's secrets: {}.", listed(names()))));
        }
        console.show(&json!({"name": name, "removed": true}), || {
            format!("{name} is forgotten.")
        });
        return Ok(Exit::Done);
    }
    held.set(&name, &read_value(session, &name)?)?;

    let mut lines = vec![format!(
        "{name} is set. The team's commands get it by that name. Models do not see it, and it is never committed."
    )];
    let store = RunStore::of(&repo.git_dir);
    let mut answered = Vec::new();
    if let Some(folder) = store.current() {
        answered = crate::run::secrets::waiting_for(&folder.history()?, &name, &names());
        let delivery = crate::run::control::deliver(
            &store,
            HumanCommand::SecretSet {
                name: name.clone(),
                held: held.clone(),
            },
        )
        .await?;
        let tasks = listed(&answered);
        lines.extend((!answered.is_empty()).then(|| match delivery {
            Delivery::ToLiveTeam => format!("Task {tasks} waited for it, and carries on."),
            Delivery::Stored => {
                format!("Task {tasks} waited for it. Run `autobots team resume` to carry on.")
            }
        }));
        if inbox::questions(&folder.history()?).next().is_some() {
            lines.push(format!(
                "The team still waits for you: see `autobots team inbox`. If it asked for this, reply \"use {name}\"."
            ));
        }
    }
    console.show(&json!({"name": name, "answered": answered}), || {
        lines.join("\n")
    });
    Ok(Exit::Done)
}

fn read_value(session: &Session, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    if io::stdin().is_terminal() {
        let prompt =
            format!("Paste or type the value of {name}, then press Enter. It is not shown.");
        let typed = read_unseen(|| {
            session.console.aside(&prompt);
            session.console.flush();
        });
        bytes = typed
            .or_could_not("read from the terminal")?
            .ok_or_else(|| {
                Error::input("nothing was changed")
                    .hint("Run the command again when you have the value.")
            })?;
    } else {
        // Reads enough to tell that a value is too long, even if it is in UTF-16.
        let mut input = io::stdin().take(4 * HeldSecrets::LONGEST as u64);
        input
            .read_to_end(&mut bytes)
            .or_could_not("read standard input")?;
    }
    let value = decode(&bytes).replace("\r\n", "\n").replace('\r', "\n");
    Ok(value.trim().to_owned())
}
