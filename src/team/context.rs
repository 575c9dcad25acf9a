//! What every actor shares for the length of a run.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::assignment::AssignmentId;
use super::roles::verifier::VerifierAccess;
use crate::run::attachments::Attached;
use crate::team::roles::prompts::Prompts;
use autobots_agent::system;
use autobots_agent::system::GitState;
use autobots_agent::{
    Assignment, AssignmentEnd, Budget, Conversation, HandOffHandler, Middleware, ModelCaller,
};
use autobots_config::Limits;
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Candidate, CommitId, TreeId};
use autobots_core::territory::Territory;
use autobots_host::activity::Activity;
use autobots_journal::{Ask, Corrections, History, Journal, JournalLine, RunSpec};

use crate::watch::notice::Notice;
use autobots_agent::tools::{AgentContext, AgentResources, ToolRights, Toolbox};
use autobots_core::plan::TaskId;
use autobots_core::review::TaskState;
use autobots_core::text::counted;
use autobots_git::{GitHooks, Repo, Trees};
use autobots_sandbox::SandboxBackend;
use autobots_workspace::{Workspace, Workspaces};

/// Something for the human that is not a decision, and so is not in the journal.
pub enum UiEvent<'a> {
    Info(String),
    Warning(String),
    /// Only the human can move the run on.
    Waiting(&'a History),
    /// A watcher's report, and whether it calls for the terminal's bell.
    Notice(&'a Notice, bool),
    Activity(&'a Activity),
}

/// Where a run's progress goes, and who is asked to accept a weaker sandbox. In a command, that is the console.
pub trait Reporter: Send + Sync {
    fn tell(&self, ui_event: UiEvent<'_>);
    fn recorded(&self, history: &History, line: &JournalLine);
    fn consents_to(&self, weaker: SandboxBackend) -> bool;
}

/// What the Lead and the roles know of a run. None of it changes, except through the journal.
pub struct RunContext {
    pub journal: Arc<Journal>,
    pub run_spec: RunSpec,
    /// The worktree that holds the team's branch.
    pub repo: Repo,
    pub territory: Territory,
    pub git_hooks: Option<GitHooks>,
    pub trees: Trees,
    pub workspaces: Workspaces,
    pub verifier: VerifierAccess,
    pub resources: Arc<AgentResources>,
    pub prompts: Prompts,
    pub limits: Limits,
    /// How many tasks may be under way at once.
    pub jobs: usize,
    pub budget: Budget,
    pub waits: bool,
    /// The planning cycle that `--yes` was given for. A later one is shown first.
    pub yes_to: Option<TaskId>,
    pub plan_only: bool,
    pub reporter: Arc<dyn Reporter>,
}

impl RunContext {
    pub fn agent(&self, assignment: &AssignmentId) -> AgentContext {
        AgentContext {
            journal: self.journal.clone(),
            task: assignment.task.clone(),
            turn: assignment.turn,
            role: assignment.role,
            model: self
                .model_for(assignment)
                .seeing(self.attached().pictures()),
            since: self.journal.read(|history| history.lines().len() as u64),
            may_interview: false,
            rights: ToolRights::All,
            subagent: None,
            resources: self.resources.clone(),
        }
    }

    fn attached(&self) -> Attached {
        Attached::to(self.journal.folder())
    }

    pub fn baseline(&self) -> Baseline {
        self.journal.read(|history| history.baseline.clone())
    }

    pub fn work_on(&self, assignment: &AssignmentId) -> Result<Candidate> {
        let work = self
            .journal
            .read(|history| history.run.get(&assignment.task)?.review.work.clone());
        work.ok_or_else(|| Error::environment(format!("task {} has no candidate", assignment.task)))
    }

    pub fn tip(&self) -> Result<CommitId> {
        let branch = &self.run_spec.branch;
        self.repo.tip(branch)?.ok_or_else(|| {
            let last = self.journal.read(|history| {
                history
                    .committed
                    .last()
                    .unwrap_or(&self.run_spec.start)
                    .clone()
            });
            Error::environment(format!("the team's branch {branch} is gone")).resume_hint(format!(
                "Bring it back with `git branch {branch} {last}`, then run `autobots team resume`."
            ))
        })
    }

    /// A commit's tree, less the trails and the plan.
    pub async fn code_of(&self, commit: &CommitId) -> Result<TreeId> {
        self.trees
            .graft(&self.repo.tree_of(commit)?, &self.territory.records, None)
            .await
    }

    /// A role's prompt, with the context of the team's branch.
    pub fn system(
        &self,
        static_part: &str,
        agent: &AgentContext,
        folder: Option<&Path>,
    ) -> Result<String> {
        let git = GitState {
            repo: &self.repo,
            folder,
            branch: Some(&self.run_spec.branch),
            tip: Some(self.tip()?),
            uncommitted: &[],
        };
        let mut system = system::compose(static_part, agent, &git) + &self.attached().told();
        let held = self.workspaces.setup_context.held_secrets();
        if !held.is_empty() {
            let names = autobots_core::text::listed(held.keys());
            system += &format!(
                "\n## Secrets\nEvery command has these as variables: {names}. In the browser, type one as `$NAME`.\n"
            );
        }
        Ok(system)
    }

    /// Runs a model to its hand-off in `workspace`, for a role whose clone is thrown away afterwards.
    pub async fn assign<D: HandOffHandler>(
        &self,
        agent: &AgentContext,
        workspace: &Workspace,
        system: &str,
        opening: String,
        handler: D,
    ) -> Result<AssignmentEnd<D::HandOff>> {
        let mut conversation = Conversation::open(
            agent,
            &self.system(system, agent, Some(&workspace.clone.dir))?,
        )?;
        conversation.begin(opening, "Your copy is fresh: what you wrote there is gone.");
        self.converse(agent, workspace, conversation, handler).await
    }

    /// As `assign`, in a read-only clone of `commit`, for a role that may only look.
    pub async fn assign_read_only<D: HandOffHandler>(
        &self,
        agent: &AgentContext,
        commit: &CommitId,
        system: &str,
        opening: String,
        handler: D,
    ) -> Result<AssignmentEnd<D::HandOff>> {
        let workspace = self
            .workspaces
            .open_read_only(agent.role, commit, &self.baseline().project)
            .await?;
        let ending = self
            .assign(agent, &workspace, system, opening, handler)
            .await;
        workspace.close().await;
        ending
    }

    pub fn warner(&self, agent: &AgentContext) -> impl Fn(String) + Send + Sync {
        let role = agent.role;
        move |text| {
            self.reporter.tell(UiEvent::Warning(format!(
                "{role}: {}",
                self.journal.redactor().redact(&text)
            )))
        }
    }

    pub fn caller<'a>(
        &'a self,
        agent: &'a AgentContext,
        warn: &'a (dyn Fn(String) + Send + Sync),
    ) -> ModelCaller<'a> {
        ModelCaller {
            agent,
            budget: &self.budget,
            warn,
        }
    }

    pub fn approves(&self, cycle: &TaskState) -> bool {
        self.yes_to.as_ref() == Some(&cycle.task.id)
    }

    pub fn memory(&self) -> Corrections {
        Corrections::of(&self.repo.common_dir)
    }

    pub async fn converse<D: HandOffHandler>(
        &self,
        agent: &AgentContext,
        workspace: &Workspace,
        conversation: Conversation,
        handler: D,
    ) -> Result<AssignmentEnd<D::HandOff>> {
        let deadline = self
            .baseline()
            .deadline(Duration::from_secs(self.limits.command_secs));
        self.attached().hand_to(workspace).await?;
        let warn = self.warner(agent);
        let assignment = Assignment {
            conversation,
            toolbox: Toolbox::new(agent, workspace, &self.territory.protected, deadline),
            handler,
            steps: self.limits.steps as usize,
            middleware: Middleware::new(self.caller(agent, &warn)),
        };
        tokio::select! {
            ending = assignment.run() => ending,
            never = self.show_life(agent) => match never {},
        }
    }

    /// Says each minute that the role is still at work, so that a long assignment does not look like a hang.
    async fn show_life(&self, agent: &AgentContext) -> Infallible {
        let mut minutes = 0;
        loop {
            tokio::time::sleep(Duration::from_secs(60)).await;
            if self.journal.read(|history| {
                history.open_asks().any(|state| {
                    state.task == agent.task || !matches!(state.ask, Ask::Permission(_))
                })
            }) {
                continue;
            }
            minutes += 1;
            let text = format!(
                "The {} has been at work on task {} for {}.",
                agent.role,
                agent.task,
                counted(minutes, "minute")
            );
            self.reporter.tell(UiEvent::Info(text));
        }
    }
}
