//! `autobots team report`, and the short version with which a run ends.

use std::io::Read;
use std::path::{Path, PathBuf};

use chrono::{Local, Utc};
use clap::Args;
use serde_json::json;

use crate::bounded;
use crate::cli::{Exit, Session};
use crate::error::{Error, Result};
use crate::journal::{History, Store};
use crate::report::Report;
use crate::ui::{Console, Snapshot};

#[derive(Args)]
pub struct Options {
    /// Write the page to this file, and not to the run's private folder
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(session: &Session, Options { output }: Options) -> Result<Exit> {
    let (repo, console) = (session.repo().await?, &session.console);
    let history = Store::of(&repo.git_dir).require_current()?.history()?;
    crate::team::learn_secrets(console.redactor(), &history.charter).await;
    let report = Report::of(&history, &repo, console.redactor()).await?;
    let path = output.map_or_else(
        || usual_path(&Store::of(&repo.git_dir), &history),
        |path| session.dir.join(path),
    );
    write(&report, &path)?;
    console.show(
        &json!({"path": path.to_string_lossy(), "answer": report.answer}),
        || report.short() + &where_to_read(&path),
    );
    Ok(Exit::Done)
}

/// Shows how a run ended. Its exit code follows the answer, so with no answer it is not 0.
pub async fn conclude(console: &Console, store: &Store, history: &History) -> Exit {
    let snapshot = Snapshot::of(history, false);
    let mut last_line = json!(snapshot);
    let mut text = format!("\n{snapshot}");
    let mut exit = Exit::HumanNeeded;
    let written = Report::of_run(history, console.redactor())
        .await
        .and_then(|report| {
            if history.run.is_done() && report.answer.ship.goes_ahead() {
                exit = Exit::Done;
            }
            last_line["answer"] = json!(report.answer);
            text += &format!("\n\n{}", report.short());
            let path = usual_path(store, history);
            write(&report, &path).map(|()| path)
        });
    match written {
        Ok(path) => {
            last_line["report"] = json!(path.to_string_lossy());
            text += &where_to_read(&path);
        }
        Err(error) => console.aside(&format!(
            "note: there is no report, because {}. Try `autobots team report`.",
            error.message
        )),
    }
    last_line["at"] = json!(Utc::now());
    last_line["kind"] = json!("run_ended");
    console.show(&last_line, || text);
    exit
}

fn usual_path(store: &Store, history: &History) -> PathBuf {
    store
        .folder(&history.charter.run)
        .path()
        .join("report.html")
}

fn where_to_read(path: &Path) -> String {
    format!(
        "\n\nThe full report is a page for your browser:\n  {}",
        path.display()
    )
}

/// Replaces only an earlier page, so that a mistyped `--output` costs nothing.
fn write(report: &Report, path: &Path) -> Result<()> {
    let page = report.html(Local::now());
    let mut old = Vec::new();
    let read = bounded::open(path).and_then(|file| file.take(4096).read_to_end(&mut old));
    if read.is_ok() && !old.is_empty() && !Report::is_page(&old) {
        return Err(
            Error::input(format!("{} exists, and is not a report", path.display()))
                .hint("Name another file with --output, or remove that one."),
        );
    }
    std::fs::write(path, page).map_err(|error| {
        Error::input(format!("could not write {}: {error}", path.display()))
            .hint("Name a file in a folder that exists and has room, with --output.")
    })
}
