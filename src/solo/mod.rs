//! One agent with no team, in the user's own checkout. It gets a journal of one task, so that the team's tools,
//! permission checks and budget serve it unchanged.

pub mod consultation;
mod journal;
mod placeholders;
mod rules;
pub mod safeguards;

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::json;

pub use self::journal::begin;
use self::journal::{no_plan, start, unmeasured};
use self::placeholders::Placeholders;
use self::rules::RulesInPlace;
use super::run::RunOptions;
use super::run::costing;
use super::run::preflight::consented_sandbox;
use super::solo::safeguards::{Fence, Safeguards};
use super::team::context::UiEvent;
use crate::team::roles::prompts::Prompts;
use autobots_agent::system;
use autobots_agent::system::GitState;
use autobots_agent::{
    Assignment, AssignmentEnd, Budget, Conversation, InProse, Middleware, ModelCaller,
};
use autobots_host::activity::ActivityStream;

use autobots_agent::tools::{AgentContext, AgentResources, ToolRights, Toolbox};
use autobots_config::BackendChoice;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{CommitId, Role};
use autobots_core::hook_event::HookEvent;
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::territory::Territory;
use autobots_git::{Repo, RoleClone};
use autobots_journal::{Journal, JournalEntry, RunFolder, RunLock, RunStore};
use autobots_model::{Models, TextEcho};
use autobots_sandbox::{SandboxBackend, SandboxLauncher};
use autobots_verify::CloneCache;
use autobots_workspace::Workspace;
use autobots_workspace::{CloneSpec, SetupContext};

const INTERRUPTED: &str = "You were stopped here. Calls that you made after these results may have run in part, so look before you go on.";

/// An open `autobots agent` conversation, with its sandbox and journal, which takes one turn at a time.
pub struct Solo<'a> {
    run_options: &'a RunOptions,
    pub agent: AgentContext,
    pub stream: ActivityStream,
    budget: Budget,
    place: tokio::sync::Mutex<Place<'a>>,
    protected: Vec<String>,
    /// The checkout's state, read while the sandbox opened so that the first turn need not wait for it.
    first_look: Mutex<Option<Checkout>>,
    placeholders: Placeholders,
    _cache: CloneCache,
}

/// Where the agent works. Between two turns the user may add work of their own, or a secret.
struct Place<'a> {
    workspace: Workspace,
    /// The current turn's safeguards. `None` only while the next are being raised.
    safeguards: Option<Safeguards<'a>>,
    /// Whether the checkout may have changed since the safeguards were raised.
    is_stale: bool,
    /// The fence that the open sandbox enforces.
    fence: Fence,
    can_fence: bool,
    /// The sandbox's paths before the fence is added.
    clone_spec: CloneSpec,
    setup_context: SetupContext,
}

struct Checkout {
    branch: Option<String>,
    tip: Option<CommitId>,
    uncommitted: Vec<String>,
}

impl<'a> Solo<'a> {
    pub const TASK: &'static str = "agent";

    /// Opens the sandbox and the journal. `stored` is a conversation to carry on, and without one
    /// `prompt` begins a new one.
    pub async fn open(
        run_options: &'a RunOptions,
        lock: RunLock,
        stored: Option<RunFolder>,
        prompt: &str,
        echo: TextEcho,
    ) -> Result<Self> {
        let RunOptions {
            repo,
            settings,
            folders,
            ..
        } = run_options;
        let models = Models::resolve(settings).await?;
        let launcher = sandbox(run_options).await?;
        let can_fence = launcher.can_hide_in_place();
        let worktrees = std::fs::read_dir(repo.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        let private = worktrees
            .map(|entry| entry.path())
            .chain([repo.common_dir.clone()])
            .map(|dir| dir.join("autobots"));
        let cache = CloneCache::beside_any_team(launcher.folders(), repo)?;
        let setup_context = cache
            .setup_context(
                repo,
                settings,
                folders,
                launcher.clone().hiding(private.collect()),
            )
            .await?;
        run_options.say(costing::bill_of(models.for_role(Role::Generator)));
        let redactor = run_options.redactor(&models, &setup_context);
        let (resources, told) = AgentResources::gather(
            settings,
            folders,
            repo,
            models,
            Prompts::load(&repo.root)?.for_agent(),
        )
        .await?;
        for line in told {
            run_options.say(line);
        }

        let project = autobots_workspace::detect_project(&repo.root);
        let mut protected = Territory::around(&no_plan()).protected;
        protected.retain(|path| !path.starts_with(DOCS) || repo.root.join(DOCS).exists());
        protected.push(".git".into());
        protected.extend(resources.hooks.protected_paths());
        let clone = RoleClone::in_place(repo)?;
        let mut clone_spec = CloneSpec {
            dir: clone.dir.clone(),
            owner: Role::Generator,
            readable: clone.borrowed.clone(),
            frozen: protected
                .iter()
                .map(|path| clone.dir.join(path.trim_end_matches('/')))
                .collect(),
            hidden: Vec::new(),
            read_only: false,
        };
        let rules = RulesInPlace::find(repo, settings, &resources.policy.paths, &launcher).await?;
        rules.bind(&mut clone_spec);
        if let Some(line) = rules.notice {
            run_options.say(line);
        }
        let safeguards = Safeguards::raise(run_options, &clone_spec.hidden, can_fence).await?;
        let fence = safeguards.fence.clone();
        fence.announce(run_options, can_fence);
        let redactor = safeguards
            .secrets
            .iter()
            .fold(redactor, |all, one| all.with(one));
        let placeholders = Placeholders::make(&repo.root);
        let opening = setup_context.open_in_place(
            fence.around(&clone_spec, can_fence),
            &project,
            &folders.home,
        );
        let head = repo.head().shared();
        let starting = async {
            let folder = match stored {
                Some(folder) => folder,
                None => {
                    let store = RunStore::of_agent(&repo.git_dir);
                    let baseline = unmeasured(run_options, &project);
                    begin(
                        run_options,
                        (&store, &lock),
                        prompt,
                        baseline,
                        head.clone().await,
                    )?
                }
            };
            let stream =
                ActivityStream::open(&folder.stream(), redactor.clone(), Duration::from_secs(1))?;
            let journal = Journal::open(folder, lock, redactor, Box::new(|_, _| {}))?.0;
            start(&journal, &resources).await?;
            Ok::<_, Error>((stream, Arc::new(journal)))
        };
        // The user's start hook runs first, since it may make files that the sandbox must
        // show and the model must hear of.
        let (prepared, checkout, (stream, journal)) = if resources.hooks.has(HookEvent::TaskStart) {
            let started = starting.await?;
            (opening.await, look(repo, repo.head()).await, started)
        } else {
            let (prepared, checkout, started) =
                tokio::join!(opening, look(repo, head.clone()), starting);
            (prepared, checkout, started?)
        };
        let is_stale = resources.hooks.has(HookEvent::TaskStart);
        let prepared = prepared?;
        let task = TaskId::new(Solo::TASK);
        let agent = AgentContext {
            since: journal.read(|history| history.lines().len() as u64),
            journal: journal.clone(),
            task,
            turn: 0,
            role: Role::Generator,
            model: resources
                .models
                .for_role(Role::Generator)
                .echoing(Some(echo)),
            may_interview: false,
            rights: ToolRights::Alone,
            subagent: None,
            resources: Arc::new(resources),
        };
        Ok(Self {
            run_options,
            agent,
            stream,
            budget: Budget::new(journal, settings.limits.clone(), run_options.waits),
            place: tokio::sync::Mutex::new(Place {
                workspace: Workspace {
                    clone,
                    prepared,
                    project,
                },
                safeguards: Some(safeguards),
                is_stale,
                fence,
                can_fence,
                clone_spec,
                setup_context,
            }),
            protected,
            first_look: Mutex::new(checkout.ok()),
            placeholders,
            _cache: cache,
        })
    }

    /// Works on the user's words until the model answers in prose.
    pub async fn turn(&self, words: &str) -> Result<AssignmentEnd<String>> {
        let agent = &self.agent;
        let limits = &self.run_options.settings.limits;
        let repo = &self.run_options.repo;
        let mut place = self.place.lock().await;
        if std::mem::replace(&mut place.is_stale, true) {
            place.renew(self.run_options).await?;
        }
        let first_look = self.first_look.lock().take();
        let mut checkout = match first_look {
            Some(checkout) => checkout,
            None => look(repo, repo.head()).await?,
        };
        checkout
            .uncommitted
            .retain(|path| !self.placeholders.contains(&repo.root.join(path)));
        let git = GitState {
            repo,
            folder: Some(&repo.root),
            branch: checkout.branch.as_deref(),
            tip: checkout.tip,
            uncommitted: &checkout.uncommitted,
        };
        let mut conversation = Conversation::open(
            agent,
            &system::compose(include_str!("../../roles/agent.md"), agent, &git),
        )?;
        let first = agent.view(|_, state| state.task.description.clone());
        let is_first = conversation.turns() == 0 && words == first;
        if conversation.turns() == 0 {
            conversation.begin(first, "");
        } else if !conversation.draft.results.is_empty() {
            conversation.draft.said += &format!("\n\n{INTERRUPTED}");
        }
        // A follow-up goes in the journal, so that it outlasts a compaction and the permission check knows of it.
        if !is_first && !words.is_empty() {
            agent.journal.record(JournalEntry::Steered {
                task: agent.task.clone(),
                role: agent.role,
                text: words.into(),
            })?;
        }
        let warn = |text: String| self.run_options.reporter.tell(UiEvent::Warning(text));
        let assignment = Assignment {
            steps: conversation.turns() + limits.steps as usize,
            conversation,
            toolbox: Toolbox::new(
                agent,
                &place.workspace,
                &self.protected,
                Duration::from_secs(limits.command_secs),
            ),
            handler: InProse,
            middleware: Middleware::new(ModelCaller {
                agent,
                budget: &self.budget,
                warn: &warn,
            }),
        };
        let ending = self
            .stream
            .scope(agent.role, None, Box::pin(assignment.run()))
            .await;
        self.budget.stop_clock()?;
        ending
    }

    /// Closes the sandbox, and tells the user's `run_end` hooks `status`. It is `None`, and no hook
    /// runs, if the agent was stopped.
    pub async fn close(self, status: Option<&str>) {
        let place = self.place.into_inner();
        place.workspace.close().await;
        drop(place.safeguards);
        if let Some(status) = status {
            let agent = &self.agent;
            let details = json!({"status": status, "tasks": []});
            let troubles = agent
                .resources
                .hooks
                .fire(HookEvent::RunEnd, &agent.journal, None, &details)
                .await;
            for trouble in troubles {
                self.run_options.warn(trouble);
            }
        }
    }
}

impl<'a> Place<'a> {
    /// Backs up the user's unsaved files again, and opens a new sandbox if the fence has changed.
    async fn renew(&mut self, run_options: &'a RunOptions) -> Result<()> {
        self.safeguards = None;
        let safeguards =
            Safeguards::raise(run_options, &self.clone_spec.hidden, self.can_fence).await?;
        if safeguards.fence != self.fence {
            self.fence = safeguards.fence.clone();
            self.fence.announce(run_options, self.can_fence);
            let clone_spec = self.fence.around(&self.clone_spec, self.can_fence);
            let project = &self.workspace.project;
            let prepared = self
                .setup_context
                .open_in_place(clone_spec, project, &run_options.folders.home)
                .await?;
            std::mem::replace(&mut self.workspace.prepared, prepared)
                .close()
                .await;
        }
        self.safeguards = Some(safeguards);
        Ok(())
    }
}

async fn sandbox(run_options: &RunOptions) -> Result<SandboxLauncher> {
    let settings = &run_options.settings;
    let folders = &run_options.folders;
    if let Some(launcher) = SandboxLauncher::recall(&settings.sandbox, folders)? {
        return Ok(launcher.limited(&settings.limits));
    }
    let launcher = consented_sandbox(settings, folders, &*run_options.reporter).await?;
    if launcher.backend() == SandboxBackend::Landlock
        && settings.sandbox.backend == BackendChoice::Auto
    {
        return Err(Error::environment("Landlock cannot keep an agent in your checkout from writing to .git, where a hook would run outside the sandbox")
                .hint("Install bubblewrap, or use `autobots team start`, which works in a clone."));
    }
    launcher.remember();
    Ok(launcher)
}

async fn look(repo: &Repo, head: impl Future<Output = Option<CommitId>>) -> Result<Checkout> {
    let (branch, tip, uncommitted) = tokio::join!(repo.branch(), head, repo.uncommitted());
    Ok(Checkout {
        branch,
        tip,
        uncommitted: uncommitted?,
    })
}
