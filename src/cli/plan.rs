//! `autobots plan show`.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::ui::EventKind;
use chrono::Utc;
use clap::Subcommand;
use serde_json::{Value, json};

use super::{Exit, Session, mistyped};
use autobots_core::error::{Error, Result};
use autobots_core::plan;
use autobots_core::plan::Plan;
use autobots_core::text::{counted, headline, is_plain_yes, listed, shell_word};

#[derive(Subcommand)]
pub enum Command {
    /// List the tasks as Autobots reads them
    Show { file: PathBuf },
}

pub fn run(session: &Session, Command::Show { file }: Command) -> Result<Exit> {
    let (plan, _) = read(&file)?;
    session.console.show(&as_json(&plan), || table(&plan));
    Ok(Exit::Done)
}

/// Shows the tasks of a plan whose format had to be guessed, and says whether the user approves that reading.
pub fn approve_guess(
    session: &Session,
    plan: &Plan,
    file: &Path,
    yes: bool,
    may_wait: bool,
) -> bool {
    let console = &session.console;
    console.event(Utc::now(), EventKind::PlanGuessed, None, &table(plan));
    if yes {
        console.aside("note: this reading is approved, because of --yes");
        return true;
    }
    if may_wait && console.can_ask() {
        console.aside("\n? Should the team build these tasks? Type yes or no.");
        console.flush();
        let mut answer = String::new();
        if std::io::stdin().read_line(&mut answer).is_ok() && is_plain_yes(&answer) {
            return true;
        }
    }
    let text = format!(
        "Nothing was built, because the reading awaits your approval.\n\
         If these are the right tasks, run the same command with --yes.\n\
         If not, mend the file, or have the Planner make a plan of it: autobots team start {}",
        shell_word(&file.to_string_lossy())
    );
    console.event(Utc::now(), EventKind::Info, None, &text);
    false
}

fn as_json(plan: &Plan) -> Value {
    let tasks: Vec<_> = plan.tasks.iter().map(|task| {
        json!({"id": task.id, "title": task.title, "done": task.done, "depends_on": task.depends_on})
    }).collect();
    let doubts = Vec::from_iter(plan.remarks.doubts.iter().map(ToString::to_string));
    json!({
        "dialect": plan.dialect,
        "tasks": tasks,
        "validation": plan.validation,
        "set_aside": plan.set_aside,
        "left_out": plan.remarks.left_out,
        "guess": plan.is_a_guess(),
        "doubts": doubts,
    })
}

/// Parses a plan file, and gives its bytes too. Reading stops just past the largest size that a plan may have.
pub fn read(file: &Path) -> Result<(Plan, Vec<u8>)> {
    let mut bytes = Vec::new();
    autobots_host::bounded::open_named(file)
        .and_then(|file| file.take(plan::MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            Error::input(format!(
                "could not read the plan {}: {error}",
                file.display()
            ))
            .hint(mistyped::hint(
                file,
                "Give the path of a markdown or JSON plan file.",
            ))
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
        let after = if plan.set_aside.contains(&task.id) {
            "  (left out)".into()
        } else if task.depends_on.is_empty() {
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
    let remarks = plan.remarks.to_string();
    lines.extend((!remarks.is_empty()).then(|| format!("\n{remarks}")));
    lines.join("\n")
}
