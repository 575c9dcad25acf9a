//! `autobots demos`: replays the demonstrations that the repo holds, with no team and no model.

use std::collections::BTreeSet;

use autobots_journal::RunStore;
use serde_json::json;

use super::verify::{commit, equip};
use super::{Exit, Session};
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::handoff::{Trial, TrialResult};
use autobots_core::review::EarlierCheck;
use autobots_core::stored_demo::StoredDemo;
use autobots_core::text::{clip, counted, headline, plain};
use autobots_verify::stored_demos;

pub async fn run(session: &Session) -> Result<Exit> {
    let console = &session.console;
    super::session::log_to_terminal();
    let repo = session.repo().await?;
    repo.check_filters().await?;
    let mut head = commit(&repo, "HEAD").await?;
    let mut demos = stored_demos(&repo, &head)?;
    if demos.is_empty()
        && let Some(run) = RunStore::of(&repo.git_dir).current()
        && let branch = run.history()?.run_spec.branch.clone()
        && let Some(tip) = repo.tip(&branch)?.filter(|tip| *tip != head)
    {
        console.aside(&format!(
            "The team's work has not landed here, so this is about its branch, {branch}."
        ));
        (demos, head) = (stored_demos(&repo, &tip)?, tip);
    }
    if demos.is_empty() {
        console.show(&json!({"demos": []}), || {
            format!(
                "This commit holds no demonstrations. A team's run puts them in {}.",
                StoredDemo::folder()
            )
        });
        return Ok(Exit::Done);
    }
    for gap in repo.gather(&head).await?.iter() {
        console.aside(&format!("note: {gap}"));
    }
    if !repo.uncommitted().await?.is_empty() {
        console
            .aside("note: your uncommitted work is not part of this. Only commits are replayed.");
    }
    let (verifier, _cache) = equip(session, &repo).await?;
    console.aside(&format!(
        "Replaying {} on {}, in a fresh clone.",
        counted(demos.len(), "demonstration"),
        head.short()
    ));
    let checks = EarlierCheck::of_stored(&demos);
    let trials = verifier
        .final_check(
            (&head, &head),
            &checks,
            &BTreeSet::new(),
            &Baseline::default(),
        )
        .await;
    verifier
        .tidy()
        .await
        .inspect(|warning| console.aside(warning));
    let trials = trials?;

    let redactor = verifier.workspaces.setup_context.redactor();
    let output = |trial: &Trial| {
        trial
            .run
            .as_ref()
            .map(|run| redactor.redact(&clip(run.output.trim_end(), 2000)))
    };
    let word = |trial: &Trial| match trial.result {
        TrialResult::Holds => "holds",
        TrialResult::NotReached => "not_tried",
        _ => "fails",
    };
    let held = trials
        .iter()
        .filter(|it| it.result == TrialResult::Holds)
        .count();
    let pairs = || demos.iter().zip(&trials);
    let listed = pairs().map(|(demo, trial)| json!({"path": demo.path, "example": demo.example, "result": word(trial), "output": output(trial)}));
    console.show(&json!({"demos": Vec::from_iter(listed)}), || {
        let mut text = String::new();
        for (demo, trial) in pairs() {
            text += &format!(
                "{:<9} {}\n",
                word(trial).replace('_', " "),
                headline(&demo.example, 160)
            );
            text.extend(output(trial).map(|output| {
                format!(
                    "          {}\n          | {}\n",
                    headline(&demo.path, 200),
                    plain(&output).replace('\n', "\n          | ")
                )
            }));
        }
        format!("{text}\n{held} of {} hold.", demos.len())
    });
    Ok(if held == demos.len() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    })
}
