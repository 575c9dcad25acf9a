//! The commit watcher: it reads the branch, and reports each accepted task.

use chrono::Utc;

use super::Watcher;
use crate::error::Result;
use crate::handoff::CommitId;
use crate::journal::RunId;
use crate::notice::{Notice, Outbox, Topic};
use crate::plan::TaskId;
use crate::repo::{LoggedCommit, Repo};
use crate::text::{headline, listed};

#[derive(Clone)]
pub struct Commits {
    pub repo: Repo,
    pub run: RunId,
    pub branch: String,
    /// The tip at the last look, or else the run's starting commit.
    pub seen: CommitId,
    pub outbox: Outbox,
}

impl Watcher for Commits {
    fn look(&mut self) -> Result<()> {
        let Some(tip) = self.repo.tip(&self.branch)?.filter(|tip| *tip != self.seen) else {
            return Ok(());
        };
        let commits = self.repo.log(&self.seen, &tip)?;
        commits
            .iter()
            .filter_map(|commit| self.notice(commit))
            .for_each(|notice| self.outbox.post(notice));
        self.seen = tip;
        Ok(())
    }
}

impl Commits {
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
            // Not the commit's id, which the user's rebase would change.
            key: format!("accepted:{task}"),
            at: Utc::now(),
            topic: Topic::Accepted,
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
