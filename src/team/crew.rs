//! What every actor shares for the length of a run.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use super::forecast::Forecasts;
use super::job::Ticket;
use crate::activity::{Activity, Stream};
use crate::agent::system::{self, GitState};
use crate::agent::{Assignment, Budget, Caller, Conversation, Desk, Ending, Prompts, Rail};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::guard::Territory;
use crate::handoff::{Candidate, CommitId, TreeId};
use crate::journal::{Ask, Baseline, Charter, History, Journal, Line, Memory};

use crate::notice::Notice;
use crate::plan::TaskId;
use crate::repo::{Hooks, Repo};
use crate::review::TaskState;
use crate::sandbox::Backend;
use crate::text::counted;
use crate::tools::{Kit, Rights, Seat, Toolbox};
use crate::verify::Verifier;
use crate::workspace::Workspace;

/// Something for the human that is not a decision, and so is not in the journal.
pub enum News<'a> {
    Info(String),
    Warning(String),
    /// Only the human can move the run on.
    Waiting(&'a History),
    /// A watcher's report, and whether it calls for the terminal's bell.
    Notice(&'a Notice, bool),
    Activity(&'a Activity),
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
    pub forecasts: Forecasts,
    pub kit: Arc<Kit>,
    pub prompts: Prompts,
    pub limits: Limits,
    /// How many tasks may be under way at once.
    pub jobs: usize,
    pub budget: Budget,
    pub stream: Stream,
    pub waits: bool,
    /// The planning cycle that `--yes` was given for. A later one is shown first.
    pub yes_to: Option<TaskId>,
    pub plan_only: bool,
    pub audience: Arc<dyn Audience>,
}

impl Crew {
    pub fn seat(&self, ticket: &Ticket) -> Seat {
        Seat {
            journal: self.journal.clone(),
            task: ticket.task.clone(),
            turn: ticket.turn,
            role: ticket.role,
            model: self.model_for(ticket),
            since: self.journal.read(|history| history.lines().len() as u64),
            may_interview: false,
            rights: Rights::All,
            subagent: None,
            kit: self.kit.clone(),
        }
    }

    /// `work`, with its activity put down to the ticket's role and task.
    pub fn on<T, F: Future<Output = T>>(
        &self,
        ticket: &Ticket,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        let (stream, role, task) = (self.stream.clone(), ticket.role, ticket.task.clone());
        async move { stream.scope(role, Some(task), Box::pin(work)).await }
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

    /// A role's prompt, with the context of the team's branch.
    pub fn system(&self, static_part: &str, seat: &Seat) -> Result<String> {
        let git = GitState {
            repo: &self.repo,
            branch: Some(&self.charter.branch),
            tip: Some(self.tip()?),
            uncommitted: &[],
        };
        let mut system = system::compose(static_part, seat, &git);
        let held = self.verifier.workspaces.workshop.held_secrets();
        if !held.is_empty() {
            let names = crate::text::listed(held.keys());
            system += &format!(
                "\n## Secrets\nEvery command has these as variables: {names}. In the browser, type one as `$NAME`.\n"
            );
        }
        Ok(system)
    }

    /// For a role whose copy is thrown away.
    pub async fn assign<D: Desk>(
        &self,
        seat: &Seat,
        workspace: &Workspace,
        system: &str,
        opening: String,
        desk: D,
    ) -> Result<Ending<D::HandOff>> {
        let mut conversation = Conversation::open(seat, &self.system(system, seat)?)?;
        conversation.begin(opening, "Your copy is fresh: what you wrote there is gone.");
        self.converse(seat, workspace, conversation, desk).await
    }

    /// For a role that may only look at `commit`.
    pub async fn assign_read_only<D: Desk>(
        &self,
        seat: &Seat,
        commit: &CommitId,
        system: &str,
        opening: String,
        desk: D,
    ) -> Result<Ending<D::HandOff>> {
        let workspace = self
            .verifier
            .workspaces
            .open_read_only(seat.role, commit, &self.baseline().project)
            .await?;
        let ending = self.assign(seat, &workspace, system, opening, desk).await;
        workspace.close().await;
        ending
    }

    pub fn warner(&self, seat: &Seat) -> impl Fn(String) + Send + Sync {
        let role = seat.role;
        move |text| {
            self.audience.tell(News::Warning(format!(
                "{role}: {}",
                self.journal.redactor().redact(&text)
            )))
        }
    }

    pub fn caller<'a>(
        &'a self,
        seat: &'a Seat,
        warn: &'a (dyn Fn(String) + Send + Sync),
    ) -> Caller<'a> {
        Caller {
            seat,
            budget: &self.budget,
            warn,
        }
    }

    pub fn approves(&self, cycle: &TaskState) -> bool {
        self.yes_to.as_ref() == Some(&cycle.task.id)
    }

    pub fn memory(&self) -> Memory {
        Memory::of(&self.repo.common_dir)
    }

    pub async fn converse<D: Desk>(
        &self,
        seat: &Seat,
        workspace: &Workspace,
        conversation: Conversation,
        desk: D,
    ) -> Result<Ending<D::HandOff>> {
        let deadline = self
            .baseline()
            .deadline(Duration::from_secs(self.limits.command_secs));
        let warn = self.warner(seat);
        let assignment = Assignment {
            conversation,
            toolbox: Toolbox::new(seat, workspace, &self.territory.protected, deadline),
            desk,
            steps: self.limits.steps as usize,
            rail: Rail::new(self.caller(seat, &warn)),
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
            if self.journal.read(|history| {
                history.open_asks().any(|state| {
                    state.task == seat.task || !matches!(state.ask, Ask::Permission(_))
                })
            }) {
                continue;
            }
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
