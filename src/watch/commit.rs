//! The commit watcher: it reads the branch, and reports each accepted task.

use chrono::Utc;

use super::Watcher;
use crate::watch::notice::{Notice, NoticeTopic, Outbox};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::plan::TaskId;
use autobots_core::text::{headline, listed};
use autobots_git::Repo;
use autobots_journal::RunId;

/// The watcher that posts a notice for each new commit that accepts a task of this run.
#[derive(Clone)]
pub struct CommitWatcher {
    pub repo: Repo,
    pub run: RunId,
    pub branch: String,
    /// The tip at the last look, or else the run's starting commit.
    pub seen: CommitId,
    pub outbox: Outbox,
}

impl Watcher for CommitWatcher {
    fn look(&mut self) -> Result<()> {
        let Some(tip) = self.repo.tip(&self.branch)?.filter(|tip| *tip != self.seen) else {
            return Ok(());
        };
        let commits = self.repo.log(&self.seen, &tip)?;
        for notice in commits.iter().filter_map(|commit| self.notice(commit)) {
            self.outbox.post(notice);
        }
        self.seen = tip;
        Ok(())
    }
}

impl CommitWatcher {
    fn notice(&self, commit: &LoggedCommit) -> Option<Notice> {
        commit
            .trailers("Autobots-Run")
            .find(|run| *run == self.run.to_string())?;
        let tasks: Vec<_> = commit.trailers("Autobots-Task").collect();
        let (task, covered) = tasks.split_first()?;
        let outcome = commit
            .trailers("Autobots-Outcome")
            .next()
            .unwrap_or("accepted");
        let with = if covered.is_empty() {
            String::new()
        } else {
            format!(", together with {}", listed(covered))
        };
        Some(Notice {
            // The key names the task and not the commit, whose id the user's rebase would change.
            key: format!("accepted:{task}"),
            at: Utc::now(),
            topic: NoticeTopic::Accepted,
            task: Some(TaskId::new(*task)),
            title: format!("Task {task} {outcome}"),
            text: format!(
                "Task {outcome}: commit {}{with}. That is task {task}: {}",
                commit.id.short(),
                headline(&commit.subject, 120)
            ),
        })
    }
}
