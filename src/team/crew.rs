//! What every actor shares for the length of a run.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::job::Ticket;
use crate::agent::{Assignment, Desk, Ending, Prompts};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::guard::Territory;
use crate::handoff::{Candidate, CommitId, TreeId};
use crate::journal::{Baseline, Charter, History, Journal, Line};
use crate::model::{Event, Models};
use crate::repo::{Hooks, Repo};
use crate::sandbox::Backend;
use crate::text::counted;
use crate::tools::{Seat, Toolbox};
use crate::verify::Verifier;
use crate::workspace::Workspace;

/// Something for the human that is not a decision, and so is not in the journal.
pub enum News<'a> {
    Info(String),
    Warning(String),
    /// Only the human can move the run on.
    Waiting(&'a History),
}

/// Whoever is watching the run.
pub trait Audience: Send + Sync {
    fn tell(&self, news: News<'_>);
    fn recorded(&self, history: &History, line: &Line);
    fn consents_to(&self, weaker: Backend) -> bool;
}

pub struct Crew {
    pub journal: Arc<Journal>,
    pub charter: Charter,
    /// The worktree that holds the team's branch.
    pub repo: Repo,
    pub territory: Territory,
    pub hooks: Option<Hooks>,
    pub verifier: Verifier,
    pub models: Models,
    pub prompts: Prompts,
    pub limits: Limits,
    pub waits: bool,
    pub audience: Arc<dyn Audience>,
}

impl Crew {
    pub fn seat(&self, ticket: &Ticket) -> Seat {
        Seat {
            journal: self.journal.clone(),
            task: ticket.task.clone(),
            turn: ticket.turn,
            role: ticket.role,
            model: self.models.for_role(ticket.role).clone(),
        }
    }

    pub fn baseline(&self) -> Baseline {
        self.journal.read(|history| history.baseline.clone())
    }

    pub fn work_on(&self, ticket: &Ticket) -> Result<Candidate> {
        let work = self
            .journal
            .read(|history| history.run.get(&ticket.task)?.review.work.clone());
        work.ok_or_else(|| Error::environment(format!("task {} has no candidate", ticket.task)))
    }

    pub fn tip(&self) -> Result<CommitId> {
        let branch = &self.charter.branch;
        self.repo.tip(branch)?.ok_or_else(|| {
            let last = self
                .journal
                .read(|history| history.landed.last().unwrap_or(&self.charter.start).clone());
            Error::environment(format!("the team's branch {branch} is gone")).hint(format!(
                "Bring it back with `git branch {branch} {last}`, then run `autobots team resume`."
            ))
        })
    }

    /// A commit's tree, less the trails and the plan.
    pub async fn code_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.verifier
            .trees
            .graft(&self.repo.tree_of(commit)?, &self.territory.records, None)
            .await
    }

    pub async fn assign<D: Desk>(
        &self,
        seat: &Seat,
        workspace: &Workspace,
        system: &str,
        opening: String,
        desk: D,
    ) -> Result<Ending<D::HandOff>> {
        let deadline = self
            .baseline()
            .deadline(Duration::from_secs(self.limits.command_secs));
        let events = |event: Event| {
            let text = match event {
                Event::Retrying { reason, wait } => format!(
                    "{reason}. Trying again in {:.0} s.",
                    wait.as_secs_f64().ceil()
                ),
                Event::PromptDropped { advice } => advice,
            };
            self.audience.tell(News::Warning(format!(
                "{}: {}",
                seat.role,
                self.journal.redactor().redact(&text)
            )));
        };
        let toolbox = Toolbox::new(seat, workspace, &self.territory.protected, deadline);
        let assignment = Assignment {
            system,
            opening,
            toolbox,
            desk,
            steps: self.limits.steps,
            events: &events,
        };
        tokio::select! {
            ending = assignment.run() => ending,
            never = self.show_life(seat) => match never {},
        }
    }

    /// Keeps a long assignment from looking like a hang.
    async fn show_life(&self, seat: &Seat) -> Infallible {
        let mut minutes = 0;
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            minutes += 1;
            let text = format!(
                "The {} has been at work on task {} for {}.",
                seat.role,
                seat.task,
                counted(minutes, "minute")
            );
            self.audience.tell(News::Info(text));
        }
    }
}
