//! The `autobots team` commands that tell a team something.

use autobots_journal::RunStore;
use serde_json::{Value, json};

use crate::cli::{Exit, Session};
use crate::run::control::Delivery;
use crate::run::human_commands::{HumanAnswer, HumanCommand, accepted};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::text::{headline, listed};

pub async fn answer(session: &Session, id: String, answer: HumanAnswer) -> Result<Exit> {
    if matches!(answer, HumanAnswer::Approve) {
        let store = session.store().await?;
        let history = store.require_current()?.history()?;
        if history.open_ask(&id).is_none() && accepted(&history, &id).is_some() {
            return approve_work(session, &store, id).await;
        }
    }
    let live = match answer {
        HumanAnswer::Deny => "The team has your answer.",
        _ => "The team has your answer, and carries on.",
    };
    give(
        session,
        json!({"id": id}),
        HumanCommand::Answer { id, answer },
        live,
        "answer",
    )
    .await
}

/// Records that a task looks right, and gives the answer as it then stands.
async fn approve_work(session: &Session, store: &RunStore, id: String) -> Result<Exit> {
    let approval = HumanCommand::Answer {
        id: id.clone(),
        answer: HumanAnswer::Approve,
    };
    let is_live = matches!(
        crate::run::control::deliver(store, approval).await?,
        Delivery::ToLiveTeam
    );
    let (report, _) = super::report::renew(session, None, None).await?;
    session.console.show(
        &json!({"id": id, "running": is_live, "answer": report.answer}),
        || {
            format!(
                "You have approved task {}.\n\n{}",
                headline(&id, 80),
                report.short()
            )
        },
    );
    Ok(Exit::Done)
}

pub async fn say(session: &Session, name: &str, text: String) -> Result<Exit> {
    let role = Role::named(name)
        .filter(|role| Role::WITH_MODELS.contains(role))
        .ok_or_else(|| {
            Error::input(format!(
                "`{}` is not a role that can be told anything",
                headline(name, 40)
            ))
            .hint(format!(
                "Use one of: {}.",
                listed(Role::WITH_MODELS.map(Role::key))
            ))
        })?;
    let live = format!("Your words will be in the {role}'s next request.");
    give(
        session,
        json!({"role": role}),
        HumanCommand::Say { role, text },
        &live,
        "message",
    )
    .await
}

async fn give(
    session: &Session,
    mut shown: Value,
    human_command: HumanCommand,
    live: &str,
    what: &str,
) -> Result<Exit> {
    let is_live = matches!(
        crate::run::control::deliver(&session.store().await?, human_command).await?,
        Delivery::ToLiveTeam
    );
    shown["running"] = is_live.into();
    session.console.show(&shown, || {
        if is_live {
            live.into()
        } else {
            format!("Your {what} is recorded. Run `autobots team resume` to carry on.")
        }
    });
    Ok(Exit::Done)
}

pub async fn stop(session: &Session) -> Result<Exit> {
    let stopped = crate::run::control::stop(&session.store().await?).await?;
    session.console.show(&json!({"stopped": stopped}), || {
        if stopped {
            "The team has stopped. `autobots team resume` carries on from here.".into()
        } else {
            "No team is running in this worktree.".into()
        }
    });
    Ok(Exit::Done)
}
