//! `autobots team land`.

use clap::Args;
use serde_json::json;

use super::equipping::{Equipped, Signals};
use crate::cli::aside::Aside;
use crate::cli::{Exit, Session};
use crate::error::{Error, Result};
use crate::handoff::Check;
use crate::team::merging::{Merge, Outcome};
use crate::team::{Audience, News};
use crate::ui;

#[derive(Args)]
pub struct Options {
    /// The local branch to merge into [default: the one that the run started from, or else the default branch]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Land what has been accepted, though tasks are blocked or not yet done. It is still verified
    #[arg(long)]
    unfinished: bool,
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    let (console, repo) = (&session.console, session.repo().await?);
    let merge = Merge::open(&repo, options.into).await?;
    let (outcome, checks) = match merge.is_free() {
        true => land(session, &merge, options.unfinished).await?,
        false => (Outcome::Running, Vec::new()),
    };
    let charter = &merge.history.charter;
    let worktree = match repo.checkout_of(&charter.branch) {
        Ok(Some(checkout)) => checkout.root.display().to_string(),
        _ => format!("a checkout of {}", charter.branch),
    };
    let (text, next) = outcome.words(&charter.branch, &merge.into, &worktree);
    let mut value = json!(outcome);
    (value["branch"], value["into"]) = (json!(charter.branch), json!(merge.into));
    (value["checks"], value["text"], value["next"]) = (json!(checks), json!(text), json!(next));
    console.show(&value, || {
        let parts = [ui::checks(&checks), text, next.unwrap_or_default()];
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n\n")
    });
    Ok(if outcome.is_landed() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    })
}

async fn land(session: &Session, merge: &Merge, unfinished: bool) -> Result<(Outcome, Vec<Check>)> {
    let equipped = Equipped::for_run(session, &merge.history.charter).await?;
    let (verifier, audience) = (&equipped.verifier, &Aside(session.console.clone()));
    // It listens from here on, so no signal cuts short a step that holds a checkout.
    let signals = Signals::listen()?;
    merge.recover(verifier, audience).await?;
    let draft = match merge.draft(verifier, unfinished).await? {
        Ok(draft) => draft,
        Err(outcome) => return Ok((outcome, Vec::new())),
    };
    let work = async {
        if let Some(line) = verifier.readiness().await? {
            audience.tell(News::Info(line));
        }
        let message = merge.merge_message(verifier, &draft).await?;
        Ok((message, merge.verify(verifier, &draft, audience).await?))
    };
    let ended = equipped.until(signals, work).await?;
    let (message, mut checks) = ended.ok_or_else(|| {
        Error::environment("the landing was stopped")
            .hint("Nothing was changed. To start over, run `autobots team land`.")
    })?;
    let outcome = merge
        .land(verifier, draft, &message, &checks, audience)
        .await?;
    let redact = |text: &mut String| *text = equipped.redactor.redact(text);
    for check in &mut checks {
        redact(&mut check.detail);
        check
            .run
            .iter_mut()
            .flat_map(|run| [&mut run.command, &mut run.output])
            .for_each(redact);
    }
    Ok((outcome, checks))
}
