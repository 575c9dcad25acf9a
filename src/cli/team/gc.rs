//! `autobots team gc`.

use clap::Args;
use serde_json::json;

use crate::cli::{Exit, Session};
use crate::run::clean_up;
use crate::run::clean_up::{Leftover, LeftoverFate};
use autobots_config::UserFolders;
use autobots_core::error::Result;

#[derive(Args)]
pub struct Options {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(session: &Session, Options { dry_run }: Options) -> Result<Exit> {
    let found = clean_up::collect(&session.repo().await?, &UserFolders::find()?, dry_run).await?;
    let value = json!({"dry_run": dry_run, "items": found});
    session.console.show(&value, || {
        let mut lines: Vec<_> = found.iter().map(|item| line(item, dry_run)).collect();
        if found.iter().all(|item| item.fate == LeftoverFate::Kept) {
            lines.push("There is nothing to remove.".into());
        }
        lines.join("\n")
    });
    Ok(
        if found.iter().any(|item| item.fate == LeftoverFate::Failed) {
            Exit::Unfit
        } else {
            Exit::Done
        },
    )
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
        LeftoverFate::Removed if dry_run => "Would remove",
        LeftoverFate::Removed => "Removed",
        LeftoverFate::Kept => "Kept",
        LeftoverFate::Failed => "Could not remove",
    };
    format!("{verb} the {} {name}: {why}.", kind.replace('_', " "))
}
