//! `autobots init`.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::{Exit, Session};
use autobots_config::{TEMPLATE, UserFolders};
use autobots_core::error::{ErrorContext, Result};

const SKILL: &str = include_str!("../../release/claude-code/SKILL.md");

#[derive(Args)]
pub struct Options {
    /// Instead, add the /autobots skill to your Claude Code, to start and follow a team from there
    #[arg(long)]
    claude_code: bool,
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
    session
        .console
        .show(&json!({"path": path, "created": created}), || {
            format!("{} {did}.\n{next}", path.display())
        });
    Ok(Exit::Done)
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
