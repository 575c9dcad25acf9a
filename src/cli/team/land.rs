//! `autobots team land`.

use clap::Args;
use serde_json::json;

use super::equipping::{EquippedRun, Signals};
use crate::cli::aside::Aside;
use crate::cli::{Exit, Session};
use crate::result::land::{Allowance, BranchMerge, Judgement, LandOutcome, going_online};
use crate::team::context::{Reporter, UiEvent};
use crate::ui;
use autobots_core::error::{Error, Result};

#[derive(Args)]
pub struct Options {
    /// The local branch to merge into [default: the one that the run started from, or else the default branch]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Land what has been accepted, though tasks are blocked or not yet done. It is still verified
    #[arg(long)]
    unfinished: bool,
    /// Land though the answer is no or not yet, or the merged result fails. The merge commit says so
    #[arg(long)]
    anyway: bool,
}

pub async fn run(session: &Session, options: Options) -> Result<Exit> {
    let console = &session.console;
    let repo = session.repo().await?;
    let merge = BranchMerge::open(&repo, options.into).await?;
    let allowance = match (options.anyway, options.unfinished) {
        (true, _) => Allowance::Anything,
        (false, true) => Allowance::UnfinishedTasks,
        (false, false) => Allowance::Nothing,
    };
    let (outcome, judgement) = if merge.is_free() {
        land(session, &merge, allowance).await?
    } else {
        (LandOutcome::Running, None)
    };
    let report = judgement.as_ref().map(|it| &it.report);
    let checks = judgement.as_ref().map_or(&[][..], |it| &it.checks);
    let run_spec = &merge.history.run_spec;
    let worktree = match repo.checkout_of(&run_spec.branch) {
        Ok(Some(checkout)) => checkout.root.display().to_string(),
        _ => format!("a checkout of {}", run_spec.branch),
    };
    let (text, next) = outcome.words(&run_spec.branch, &merge.into, &worktree);
    let next = match &outcome {
        LandOutcome::Landed { commit, .. } => going_online::advice(&repo, commit)
            .or_else(|| Some("`autobots team try` shows how it is used.".into())),
        _ => next,
    };
    let mut value = json!(outcome);
    (value["branch"], value["into"]) = (json!(run_spec.branch), json!(merge.into));
    (value["checks"], value["text"], value["next"]) = (json!(checks), json!(text), json!(next));
    value["answer"] = json!(report.map(|report| &report.answer));
    console.show(&value, || {
        let short = report.map(|report| report.short()).unwrap_or_default();
        let parts = [ui::checks(checks), short, text, next.unwrap_or_default()];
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

async fn land(
    session: &Session,
    merge: &BranchMerge,
    allowance: Allowance,
) -> Result<(LandOutcome, Option<Judgement>)> {
    let equipped = EquippedRun::for_run(session, &merge.history.run_spec).await?;
    let verifier = &equipped.verifier;
    let reporter = &Aside(session.console.clone());
    // Signals are caught from here on, so that none cuts short a step that is changing a checkout.
    let signals = Signals::listen()?;
    merge.recover(verifier, reporter).await?;
    let draft = match merge
        .draft(verifier, allowance != Allowance::Nothing)
        .await?
    {
        Ok(draft) => draft,
        Err(outcome) => return Ok((outcome, None)),
    };
    let journal = merge.open_journal(&equipped.redactor)?;
    let work = async {
        if let Some(line) = verifier.readiness().await? {
            reporter.tell(UiEvent::Info(line));
        }
        let judgement = merge
            .judge(verifier, &journal, &draft, allowance, reporter)
            .await?;
        let message = match judgement.refusal(allowance) {
            Some(refusal) => Err(refusal),
            None => Ok(merge.merge_message(verifier, &draft, &judgement).await?),
        };
        Ok((message, judgement))
    };
    let ended = equipped.until(signals, work).await?;
    let (message, mut judgement) = ended.ok_or_else(|| {
        Error::environment("the landing was stopped")
            .hint("Nothing was changed. To start over, run `autobots team land`.")
    })?;
    let outcome = match message {
        Ok(message) => {
            merge
                .land(verifier, &journal, draft, message, &judgement, reporter)
                .await?
        }
        Err(refusal) => refusal,
    };
    let redact = |text: &mut String| *text = equipped.redactor.redact(text);
    for check in &mut judgement.checks {
        redact(&mut check.detail);
        check
            .run
            .iter_mut()
            .flat_map(|run| [&mut run.command, &mut run.output])
            .for_each(redact);
    }
    Ok((outcome, Some(judgement)))
}
