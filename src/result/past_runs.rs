//! Every run of a repo, in brief.

use autobots_core::places::DOCS;
use serde::Serialize;

use super::report::{self, Report, Ship};
use crate::ui::{RunState, RunStatus};
use autobots_core::error::{Error, Result};
use autobots_core::text::{Redactor, headline};
use autobots_git::Repo;
use autobots_journal::{History, RunFolder, RunStore};

#[derive(Serialize)]
pub struct PastRun {
    pub id: String,
    pub goal: String,
    pub state: RunState,
    /// `None` if no report can be made, as when the run's checkout is gone.
    pub ship: Option<Ship>,
}

/// Whether a team is at work on this very run.
pub fn is_live(folder: &RunFolder) -> bool {
    let store = folder.store();
    store.is_live()
        && store
            .current()
            .is_some_and(|current| current.id() == folder.id())
}

/// The runs, the newest first, and why any could not be read.
pub async fn all(repo: &Repo, redactor: &Redactor) -> (Vec<PastRun>, Vec<Error>) {
    let (mut runs, mut unread) = (Vec::new(), Vec::new());
    for folder in RunStore::all_runs(&repo.common_dir) {
        let history = match folder.history() {
            Ok(history) => history,
            Err(error) => {
                unread.push(error);
                continue;
            }
        };
        crate::run::secrets::learn_secrets(redactor, &history.run_spec).await;
        let report = Report::of_run(&history, redactor).await;
        runs.push(PastRun {
            id: folder.id(),
            goal: headline(&redactor.redact(&report::goal(&history)), 200),
            state: RunStatus::of(&history, is_live(&folder)).state,
            ship: report.ok().map(|it| it.answer.ship),
        });
    }
    (runs, unread)
}

/// Whether the checkout is on another branch than the run's, and has all of the run's work.
pub async fn is_landed(repo: &Repo, history: &History) -> Result<bool> {
    let branch = &history.run_spec.branch;
    // The page asks this at every refresh, so git is started only for a detached HEAD.
    let head = match Repo::branch_at(&repo.root)? {
        Some(here) if here == *branch => return Ok(false),
        Some(here) => repo.tip(&here)?,
        None => repo.head().await,
    };
    let (Some(head), Some(tip)) = (head, repo.tip(branch)?) else {
        return Ok(false);
    };
    // The trails tell of a squash merge too.
    let folder = format!("{DOCS}/review/{}", history.run_spec.run);
    let trails = |commit| repo.listing(&repo.tree_of(commit)?, &folder);
    let own = trails(&tip)?;
    // A run that is blocked can be landed anyway, once it has any work.
    let has_ended = history.run.is_finished() || (history.run.next().is_none() && !own.is_empty());
    Ok(has_ended && trails(&head)? == own)
}
