//! `autobots trail show` and `autobots trail verify`.

use std::path::Path;

use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::verify::{commit, equip};
use super::{Exit, Session};
use crate::result::audit;
use crate::result::audit::{AuditVerdict, TrailAudit};
use autobots_core::error::{Error, Result};
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::text::{Redactor, listed};
use autobots_git::Repo;
use autobots_host::bounded;
use autobots_journal::trail;
use autobots_journal::{History, RunStore};

#[derive(Subcommand)]
pub enum Command {
    /// Print a task's trail, or every task's, up to this moment
    Show { task: Option<String> },
    /// Audit the committed trails against the history, in any clone and with no key
    Verify(Options),
}

#[derive(Args)]
pub struct Options {
    /// Also run each accepted task's check and probes again, in the sandbox
    #[arg(long)]
    replay: bool,
    /// Report only the runs that a commit after this one touches, such as a pull request's
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The history to audit [default: HEAD, or the team's branch if the run is only there]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Exit with 3 unless the trail is shown in full, so also after a rebase or a squash
    #[arg(long)]
    strict: bool,
}

#[derive(Serialize)]
struct Trail {
    task: String,
    path: String,
    text: String,
}

pub async fn run(session: &Session, command: Command) -> Result<Exit> {
    match command {
        Command::Show { task } => show(session, task).await,
        Command::Verify(options) => verify(session, &options).await,
    }
}

async fn verify(session: &Session, options: &Options) -> Result<Exit> {
    let console = &session.console;
    let repo = session.repo().await?;
    let mut audit = audit_here(session, &repo, options).await?;
    let is_record = |path: &String| trail::seal::run_of(path).is_some();
    if repo.uncommitted().await?.iter().any(is_record) {
        console.aside("note: a trail has uncommitted changes. Only commits are audited.");
    }
    if options.replay && audit.runs.iter().any(|run| !run.acceptances.is_empty()) {
        super::session::log_to_terminal();
        repo.check_filters().await?;
        let (verifier, _cache) = equip(session, &repo).await?;
        let begins = |task: &str| {
            if !console.json {
                console.aside(&format!("Replaying task {task} in a fresh clone."));
            }
        };
        let replayed = audit::replay(&mut audit, &verifier, begins).await;
        verifier
            .tidy()
            .await
            .inspect(|warning| session.console.aside(warning));
        replayed?;
    }
    let verdict = audit.verdict();
    let value = json!({"verdict": verdict, "head": audit.head, "findings": audit.findings, "runs": audit.runs});
    console.show(&value, || audit::account(&audit));
    let fails =
        verdict == AuditVerdict::Broken || (options.strict && verdict != AuditVerdict::Intact);
    Ok(if fails { Exit::HumanNeeded } else { Exit::Done })
}

async fn audit_here(session: &Session, repo: &Repo, options: &Options) -> Result<TrailAudit> {
    let no_trail = || {
        Error::input("no commit in this history holds a trail").hint(
            "Check out the branch that the team worked on, or name it with --head. \
             A trail is committed when its task is accepted, blocked or skipped.",
        )
    };
    let head = match &options.head {
        Some(revision) => commit(repo, revision).await?,
        None => repo.head().await.ok_or_else(no_trail)?,
    };
    let base = match &options.base {
        Some(revision) => Some(commit(repo, revision).await?),
        None => None,
    };
    let mut audit = audit::audit(repo, &head, base.as_ref())?;
    // The journal only says where to look, so one that is missing or damaged is no obstacle.
    let last = RunStore::of(&repo.git_dir).current();
    if options.head.is_none()
        && audit.verdict() != AuditVerdict::Broken
        && let Some(History { run_spec, .. }) = last.and_then(|folder| folder.history().ok())
        && run_spec.worktree != repo.root
        && !audit
            .runs
            .iter()
            .any(|it| it.run == run_spec.run.to_string())
        && let Some(tip) = repo.tip(&run_spec.branch)?
    {
        let note = format!("note: auditing the team's branch, {}.", run_spec.branch);
        session.console.aside(&note);
        audit = audit::audit(repo, &tip, base.as_ref())?;
    }
    if audit.verdict() == AuditVerdict::None && base.is_none() {
        return Err(no_trail());
    }
    Ok(audit)
}

async fn show(session: &Session, task: Option<String>) -> Result<Exit> {
    let repo = session.repo().await?;
    let mut trails = match RunStore::of(&repo.git_dir).current() {
        Some(folder) => {
            let history = folder.history()?;
            crate::run::secrets::learn_secrets(session.console.redactor(), &history.run_spec).await;
            live(&history, session.console.redactor())
        }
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
            let id = &state.task.id;
            let decider = &history.run.decider(state).task.id;
            Trail {
                task: id.to_string(),
                path: trail::path(&history.run_spec.run, id),
                text: trail::extend("", history, id, decider, redactor),
            }
        })
        .collect()
}

/// Reads every run's trails from the checkout's files, for a clone that has no journal.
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
            let bytes = bounded::read(path, 100 * bounded::MB).map_err(|error| {
                Error::input(format!("could not read {}: {error}", path.display()))
                    .hint("See whether it was changed with `autobots trail verify`.")
            })?;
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

/// A trail without its HTML comments, which are there for programs.
fn readable(trail: &str) -> String {
    trail
        .lines()
        .filter(|line| !line.starts_with("<!--"))
        .collect::<Vec<_>>()
        .join("\n")
}
