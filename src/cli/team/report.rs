//! `autobots team report`.

use chrono::Utc;
use clap::Args;
use serde_json::json;

use crate::cli::{Exit, Session};
use crate::error::{Error, Result};
use crate::journal::History;
use crate::ui::{Console, Snapshot};

#[derive(Args)]
pub struct Options {}

pub async fn run(_: &Session, _: Options) -> Result<Exit> {
    Err(Error::input("this release has no `team report`"))
}

pub async fn conclude(console: &Console, history: &History) -> Exit {
    let snapshot = Snapshot::of(history, false);
    let mut last_line = json!(snapshot);
    last_line["at"] = json!(Utc::now());
    last_line["kind"] = json!("run_ended");
    console.show(&last_line, || format!("\n{snapshot}"));
    if history.run.is_done() {
        Exit::Done
    } else {
        Exit::HumanNeeded
    }
}
