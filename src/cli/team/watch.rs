//! `autobots team watch`.

use std::io::{IsTerminal, stdin, stdout};

use crate::cli::{Exit, Session};
use crate::ui::dashboard;
use autobots_core::error::{Error, Result};

pub async fn run(session: &Session) -> Result<Exit> {
    let refusal = if session.console.json {
        Some("the dashboard has no JSON form")
    } else if !stdin().is_terminal() || !stdout().is_terminal() {
        Some("the dashboard needs a terminal")
    } else if std::env::var_os("TERM").is_some_and(|name| name == "dumb") {
        Some("this terminal cannot draw the dashboard (TERM is dumb)")
    } else {
        None
    };
    if let Some(why) = refusal {
        return Err(Error::input(why).hint(
            "Use `autobots team status` for how the run stands, or `autobots team tail` to follow it.",
        ));
    }
    dashboard::show(&session.store().await?, &session.console).await?;
    Ok(Exit::Done)
}
