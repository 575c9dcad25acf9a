//! The `autobots team` commands that tell a team something.

use serde_json::{Value, json};

use crate::cli::{Exit, Session};
use crate::error::{Error, Result};
use crate::handoff::Role;
use crate::team::{self, Answer, Delivery, Order};
use crate::text::{headline, listed};

pub async fn answer(session: &Session, id: String, answer: Answer) -> Result<Exit> {
    let live = match answer {
        Answer::Deny => "The team has your answer.",
        _ => "The team has your answer, and carries on.",
    };
    give(
        session,
        json!({"id": id}),
        Order::Answer { id, answer },
        live,
        "answer",
    )
    .await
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
        Order::Say { role, text },
        &live,
        "message",
    )
    .await
}

async fn give(
    session: &Session,
    mut shown: Value,
    order: Order,
    live: &str,
    what: &str,
) -> Result<Exit> {
    let is_live = matches!(
        team::deliver(&session.store().await?, order).await?,
        Delivery::ToLiveTeam
    );
    shown["running"] = is_live.into();
    session.console.show(&shown, || match is_live {
        true => live.into(),
        false => format!("Your {what} is recorded. Run `autobots team resume` to carry on."),
    });
    Ok(Exit::Done)
}

pub async fn stop(session: &Session) -> Result<Exit> {
    let stopped = team::stop(&session.store().await?).await?;
    session
        .console
        .show(&json!({"stopped": stopped}), || match stopped {
            true => "The team has stopped. `autobots team resume` carries on from here.".into(),
            false => "No team is running in this worktree.".into(),
        });
    Ok(Exit::Done)
}
