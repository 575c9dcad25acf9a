//! `autobots team report`, and the short version with which a run ends.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::ui::EventKind;
use chrono::{Local, Utc};
use clap::Args;
use serde_json::json;

use crate::cli::{Exit, Session};
use crate::result::report::Report;
use crate::ui::{Console, RunStatus};
use autobots_core::error::{Error, Result};
use autobots_host::bounded;
use autobots_journal::{History, RunStore};

#[derive(Args)]
pub struct Options {
    /// Write the page to this file, and not to the run's private folder
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// A run that `team runs` lists, in place of the last one
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

pub async fn run(session: &Session, Options { output, run }: Options) -> Result<Exit> {
    let (report, path) = renew(session, run.as_deref(), output).await?;
    session.console.show(
        &json!({"path": path.to_string_lossy(), "answer": report.answer, "examples": report.examples_json()}),
        || report.short() + &where_to_read(&path),
    );
    Ok(Exit::Done)
}

/// Writes a run's report, and says where.
pub(super) async fn renew(
    session: &Session,
    run: Option<&str>,
    output: Option<PathBuf>,
) -> Result<(Report, PathBuf)> {
    let repo = session.repo().await?;
    let console = &session.console;
    let folder = session.run_folder(run).await?;
    let history = folder.history()?;
    crate::run::secrets::learn_secrets(console.redactor(), &history.run_spec).await;
    let report = if folder.store().dir() == RunStore::of(&repo.git_dir).dir() {
        Report::of(&history, &repo, console.redactor()).await?
    } else {
        Report::of_run(&history, console.redactor()).await?
    };
    let path = output.map_or_else(
        || usual_path(&folder.store(), &history),
        |path| session.dir.join(path),
    );
    write(&report, &path)?;
    Ok((report, path))
}

/// Shows how a run ended, and writes its report. The exit code is 0 only if the run is done and the
/// report's answer lets it ship.
pub async fn conclude(console: &Console, store: &RunStore, history: &History) -> Exit {
    let snapshot = RunStatus::of(history, false)
        .without_removed_commits()
        .await;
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
    last_line["kind"] = json!(EventKind::RunEnded);
    console.show(&last_line, || text);
    exit
}

fn usual_path(store: &RunStore, history: &History) -> PathBuf {
    store
        .folder(&history.run_spec.run)
        .path()
        .join("report.html")
}

fn where_to_read(path: &Path) -> String {
    format!(
        "\n\nThe full report is a page for your browser:\n  {}",
        path.display()
    )
}

/// Writes the report's page. It overwrites only an earlier report, so that a mistyped `--output` destroys nothing.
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
