//! `autobots init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{Exit, Session};
use autobots_config::{TEMPLATE, UserFolders};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::is_plain_yes;

const SKILL: &str = include_str!("../../release/claude-code/SKILL.md");

#[derive(Args)]
pub struct Options {
    /// Instead, add the /autobots skill to your Claude Code, to start and follow a team from there
    #[arg(long)]
    claude_code: bool,
    /// Without asking, also have Claude Code's work in this repo verified whenever it says that it is done
    #[arg(long, requires = "claude_code")]
    stop_hook: bool,
}

pub async fn run(session: &Session, options: &Options) -> Result<Exit> {
    let (path, text, next) = if options.claude_code {
        (
            claude_folder()?.join("skills/autobots/SKILL.md"),
            SKILL,
            "In Claude Code, type /autobots and a goal.",
        )
    } else {
        let root = session
            .repo()
            .await
            .map_or_else(|_| session.dir.clone(), |repo| repo.root);
        (
            root.join(autobots_core::places::SHARED_FILE),
            TEMPLATE,
            "Next, run `autobots doctor`.",
        )
    };
    let created = create(&path, text).or_could_not(format!("write {}", path.display()))?;
    let did = if created {
        "is written"
    } else {
        "already exists, and was left as it is"
    };
    let (hook, told) = offer_hook(session, options).await?;
    session.console.show(
        &json!({"path": path, "created": created, "stop_hook": hook}),
        || format!("{} {did}.\n{next}{told}", path.display()),
    );
    Ok(Exit::Done)
}

/// The file that the Stop hook was added to, if the user wants it, and what to tell them.
async fn offer_hook(session: &Session, options: &Options) -> Result<(Option<PathBuf>, String)> {
    let console = &session.console;
    let offer = "A Stop hook can verify Claude Code's own work in a repo whenever it says that it is done, and send it back twice at most.";
    let mut is_wanted = options.stop_hook;
    if !options.claude_code {
        return Ok((None, String::new()));
    } else if !is_wanted && console.can_ask() && session.repo().await.is_ok() {
        console.aside(&format!("{offer}\nAdd it here? Type yes or no."));
        console.flush();
        is_wanted = std::io::stdin()
            .lines()
            .next()
            .is_some_and(|line| line.is_ok_and(|it| is_plain_yes(&it)));
    }
    if !is_wanted {
        return Ok((
            None,
            format!(
                "\n{offer} To add it, run `autobots init --claude-code --stop-hook` in that repo."
            ),
        ));
    }
    let path = super::stop_hook::install(session, &session.repo().await?)?;
    let told = format!(
        "\nThe Stop hook is in {}. To end it, delete its two entries there.",
        path.display()
    );
    Ok((Some(path), told))
}

fn claude_folder() -> Result<PathBuf> {
    match std::env::var_os("CLAUDE_CONFIG_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) => Ok(folder.into()),
        None => Ok(UserFolders::find()?.home.join(".claude")),
    }
}

/// Writes `text` to `path` unless a file is there already, and says whether it did.
fn create(path: &Path, text: &str) -> std::io::Result<bool> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    match std::fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(text.as_bytes()).map(|()| true),
    }
}
