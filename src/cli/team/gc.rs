//! `autobots team gc`.

use clap::Args;
use serde_json::json;

use crate::cli::{Exit, Session};
use crate::config::Folders;
use crate::error::Result;
use crate::team::gc::{self, Fate, Leftover};

#[derive(Args)]
pub struct Options {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(session: &Session, Options { dry_run }: Options) -> Result<Exit> {
    let found = gc::collect(&session.repo().await?, &Folders::find()?, dry_run).await?;
    let value = json!({"dry_run": dry_run, "items": found});
    session.console.show(&value, || {
        let mut lines: Vec<_> = found.iter().map(|item| line(item, dry_run)).collect();
        if found.iter().all(|item| item.fate == Fate::Kept) {
            lines.push("There is nothing to remove.".into());
        }
        lines.join("\n")
    });
    Ok(match found.iter().any(|item| item.fate == Fate::Failed) {
        true => Exit::Unfit,
        false => Exit::Done,
    })
}

fn line(
    Leftover {
        fate,
        kind,
        name,
        why,
    }: &Leftover,
    dry_run: bool,
) -> String {
    let verb = match fate {
        Fate::Removed if dry_run => "Would remove",
        Fate::Removed => "Removed",
        Fate::Kept => "Kept",
        Fate::Failed => "Could not remove",
    };
    format!("{verb} the {} {name}: {why}.", kind.replace('_', " "))
}
