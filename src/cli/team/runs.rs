//! `autobots team runs`.

use crate::cli::{Exit, Session};
use crate::result::past_runs;
use autobots_core::error::Result;
use autobots_core::text::headline;

pub async fn run(session: &Session) -> Result<Exit> {
    let console = &session.console;
    let (runs, unread) = past_runs::all(&session.repo().await?, console.redactor()).await;
    for error in unread {
        console.aside(&format!(
            "note: a run is left out, because {}.",
            error.message
        ));
    }
    console.show(&runs, || {
        let lines = runs.iter().map(|run| {
            let ship = run.ship.map_or("", |ship| ship.key()).replace('_', " ");
            format!(
                "{}  {:8} {ship:13} {}\n",
                run.id,
                run.state.to_string(),
                headline(&run.goal, 70)
            )
        });
        match String::from_iter(lines) {
            lines if lines.is_empty() => "No team has run in this repo.".into(),
            lines => format!(
                "{:20}  {:8} {:13} Goal\n{lines}\nRead one with `autobots team report --run ID`.",
                "Run", "State", "Can I ship?"
            ),
        }
    });
    Ok(Exit::Done)
}
