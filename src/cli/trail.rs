//! `autobots trail show`.

use std::path::Path;

use clap::Subcommand;
use serde::Serialize;

use super::{Exit, Session};
use crate::error::{Context, Error, Result};
use crate::journal::{History, Store};
use crate::plan::TaskId;
use crate::text::{Redactor, listed};
use crate::trail::{self, DOCS};

#[derive(Subcommand)]
pub enum Command {
    /// Print a task's trail, or every task's, up to this moment
    Show { task: Option<String> },
}

#[derive(Serialize)]
struct Trail {
    task: String,
    path: String,
    text: String,
}

pub async fn run(session: &Session, Command::Show { task }: Command) -> Result<Exit> {
    let repo = session.repo().await?;
    let mut trails = match Store::of(&repo.git_dir).current() {
        Some(folder) => live(&folder.history()?, session.console.redactor()),
        None => committed(&repo.root)?,
    };
    if trails.is_empty() {
        return Err(Error::input("there is no trail here yet")
            .hint("A task gets one when `autobots team start --plan FILE` reaches it."));
    }
    if let Some(task) = task {
        let known = listed(trails.iter().map(|trail| &trail.task));
        trails.retain(|trail| {
            trail.task.eq_ignore_ascii_case(&task) || trail.task == TaskId::new(&task).file_name()
        });
        if trails.is_empty() {
            return Err(Error::input(format!("there is no trail for task `{task}`"))
                .hint(format!("These tasks have one: {known}.")));
        }
    }
    session.console.show(&trails, || {
        trails
            .iter()
            .map(|trail| readable(&trail.text))
            .collect::<Vec<_>>()
            .join("\n\n")
    });
    Ok(Exit::Done)
}

fn live(history: &History, redactor: &Redactor) -> Vec<Trail> {
    let begun = history.run.everything().iter().filter(|state| {
        state.commit.is_some() || history.lines_of(&state.task.id).next().is_some()
    });
    begun
        .map(|state| {
            let (id, decider) = (&state.task.id, &history.run.decider(state).task.id);
            Trail {
                task: id.to_string(),
                path: trail::path(&history.charter.run, id),
                text: trail::extend("", history, id, decider, redactor),
            }
        })
        .collect()
}

/// Every run's files, for a clone that has no journal.
fn committed(root: &Path) -> Result<Vec<Trail>> {
    let walk = ignore::WalkBuilder::new(root.join(DOCS).join("review"))
        .standard_filters(false)
        .sort_by_file_name(Ord::cmp)
        .build();
    let files = walk
        .flatten()
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .filter(|entry| entry.path().extension().is_some_and(|end| end == "md"));
    files
        .map(|entry| {
            let path = entry.path();
            let bytes = std::fs::read(path).or_could_not(format!("read {}", path.display()))?;
            Ok(Trail {
                task: path
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
                path: path
                    .strip_prefix(root)
                    .unwrap_or(path)
                    .display()
                    .to_string(),
                text: String::from_utf8_lossy(&bytes).into_owned(),
            })
        })
        .collect()
}

/// Without the marks, which are there for programs.
fn readable(trail: &str) -> String {
    trail
        .lines()
        .filter(|line| !line.starts_with("<!--"))
        .collect::<Vec<_>>()
        .join("\n")
}
