//! `autobots plan show`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use super::{Exit, Session};
use crate::error::{Error, Result};
use crate::plan::{self, Plan};
use crate::text::{counted, headline, listed};

#[derive(Subcommand)]
pub enum Command {
    /// List the tasks as Autobots reads them
    Show { file: PathBuf },
}

pub fn run(session: &Session, Command::Show { file }: Command) -> Result<Exit> {
    let (plan, _) = read(&file)?;
    let tasks: Vec<_> = plan.tasks.iter().map(|task| {
        json!({"id": task.id, "title": task.title, "done": task.done, "depends_on": task.depends_on})
    }).collect();
    session.console.show(
        &json!({"dialect": plan.dialect, "tasks": tasks, "validation": plan.validation}),
        || table(&plan),
    );
    Ok(Exit::Done)
}

/// The plan and its bytes. No more is read than a plan may hold.
pub fn read(file: &Path) -> Result<(Plan, Vec<u8>)> {
    let mut bytes = Vec::new();
    crate::bounded::open_named(file)
        .and_then(|file| file.take(plan::MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::input(format!(
                "could not read the plan {}: {error}",
                file.display()
            ))
            .hint("Give the path of a markdown or JSON plan file.")
        })?;
    Ok((plan::parse(&bytes, &file.display().to_string())?, bytes))
}

fn table(plan: &Plan) -> String {
    let ticked = plan.tasks.iter().filter(|task| task.done).count();
    let width = plan
        .tasks
        .iter()
        .map(|task| task.id.as_str().chars().count())
        .max()
        .unwrap_or(0);
    let mut lines = vec![format!(
        "{}, {ticked} ticked, in the {} dialect\n",
        counted(plan.tasks.len(), "task"),
        plan.dialect
    )];
    for task in &plan.tasks {
        let after = if task.depends_on.is_empty() {
            String::new()
        } else {
            format!("  (after {})", listed(&task.depends_on))
        };
        lines.push(format!(
            "  [{}] {:width$}  {}{after}",
            if task.done { 'x' } else { ' ' },
            task.id,
            headline(&task.title, 80)
        ));
    }
    if !plan.validation.is_empty() {
        lines.push("\nEvery task must also pass:".into());
        lines.extend(
            plan.validation
                .iter()
                .map(|command| format!("  {}", headline(command, 200))),
        );
    }
    lines.join("\n")
}
