//! One agent with no team, in the user's own checkout. It has a journal of one task, so the whole harness serves it.

mod rules;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::FutureExt;
use serde_json::json;

use self::rules::RulesInPlace;
use super::crew::News;
use super::launch::Launch;
use super::safeguards::{Fence, Safeguards};
use super::{consented_sandbox, costing};
use crate::activity::Stream;
use crate::agent::system::{self, GitState};
use crate::agent::{Assignment, Budget, Caller, Conversation, Ending, InProse, Prompts, Rail};
use crate::config::{self, BackendChoice, HookEvent};
use crate::error::{Error, Result};
use crate::guard::Territory;
use crate::handoff::{CommitId, Role};
use crate::journal::{
    Baseline, Charter, Entry, Journal, Lock, Measure, PlanPlace, RunFolder, RunId, Store,
};
use crate::model::{Echo, Models};
use crate::plan::{Plan, Task, TaskId};
use crate::project::{Project, Site, Workshop};
use crate::repo::{Repo, RoleClone};
use crate::review::{Event, Rules};
use crate::sandbox::{Backend, Launcher};
use crate::text::headline;
use crate::tools::{Kit, Rights, Seat, Toolbox};
use crate::trail::DOCS;
use crate::verify::Cache;
use crate::workspace::Workspace;

const INTERRUPTED: &str = "You were stopped here. Calls that you made after these results may have run in part, so look before you go on.";

pub struct Solo<'a> {
    launch: &'a Launch,
    pub seat: Seat,
    pub stream: Stream,
    budget: Budget,
    place: tokio::sync::Mutex<Place<'a>>,
    protected: Vec<String>,
    /// Taken while the sandbox opened, for the first turn.
    first_look: Mutex<Option<Checkout>>,
    placeholders: Placeholders,
    _cache: Cache,
}

/// Where the agent works. Between two turns the user may add work of their own, or a secret.
struct Place<'a> {
    workspace: Workspace,
    /// `None` only while the next are raised.
    safeguards: Option<Safeguards<'a>>,
    /// Whether the checkout may have changed since they were.
    is_stale: bool,
    /// The one that the open sandbox has.
    fence: Fence,
    can_fence: bool,
    /// Without the fence.
    site: Site,
    workshop: Workshop,
}

struct Checkout {
    branch: Option<String>,
    tip: Option<CommitId>,
    uncommitted: Vec<String>,
}

/// A sandbox can freeze only what exists, and settings that a model wrote would be trusted as the user's own.
struct Placeholders(Vec<PathBuf>);

impl<'a> Solo<'a> {
    pub const TASK: &'static str = "agent";

    /// `stored` is a conversation to carry on. Otherwise `prompt` begins one.
    pub async fn open(
        launch: &'a Launch,
        lock: Lock,
        stored: Option<RunFolder>,
        prompt: &str,
        echo: Echo,
    ) -> Result<Self> {
        let Launch {
            repo,
            settings,
            folders,
            ..
        } = launch;
        let models = Models::resolve(settings).await?;
        let launcher = sandbox(launch).await?;
        let can_fence = launcher.can_hide_in_place();
        let worktrees = std::fs::read_dir(repo.common_dir.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten();
        let private = worktrees
            .map(|entry| entry.path())
            .chain([repo.common_dir.clone()])
            .map(|dir| dir.join("autobots"));
        let cache = Cache::beside_any_team(folders, repo)?;
        let workshop = cache
            .workshop(
                repo,
                settings,
                folders,
                launcher.clone().hiding(private.collect()),
            )
            .await?;
        launch.say(costing::bill_of(models.for_role(Role::Generator)));
        let redactor = launch.redactor(&models, &workshop);
        let (kit, told) = Kit::gather(
            settings,
            folders,
            repo,
            models,
            &Prompts::load(&repo.root)?.action,
        )
        .await?;
        told.into_iter().for_each(|line| launch.say(line));

        let project = Project::detect(&repo.root);
        let mut protected = Territory::around(&no_plan()).protected;
        protected.retain(|path| !path.starts_with(DOCS) || repo.root.join(DOCS).exists());
        protected.push(".git".into());
        protected.extend(kit.hooks.protected_paths());
        let clone = RoleClone::in_place(repo)?;
        let mut site = Site {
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
        let rules = RulesInPlace::find(repo, settings, &kit.policy.paths, &launcher).await?;
        rules.bind(&mut site);
        rules.notice.into_iter().for_each(|line| launch.say(line));
        let safeguards = Safeguards::raise(launch, &site.hidden, can_fence).await?;
        let fence = safeguards.fence.clone();
        fence.announce(launch, can_fence);
        let redactor = safeguards
            .secrets
            .iter()
            .fold(redactor, |all, one| all.with(one));
        let placeholders = Placeholders::make(&repo.root);
        let opening =
            workshop.open_in_place(fence.around(&site, can_fence), &project, &folders.home);
        let head = repo.head().shared();
        let starting = async {
            let folder = match stored {
                Some(folder) => folder,
                None => {
                    let (store, baseline) =
                        (Store::of_agent(&repo.git_dir), unmeasured(launch, &project));
                    begin(
                        launch,
                        (&store, &lock),
                        prompt,
                        baseline,
                        head.clone().await,
                    )?
                }
            };
            let stream = Stream::open(&folder.stream(), redactor.clone(), Duration::from_secs(1))?;
            let journal = Journal::open(folder, lock, redactor, Box::new(|_, _| {}))?.0;
            start(&journal, &kit).await?;
            Ok::<_, Error>((stream, Arc::new(journal)))
        };
        // A hook may make files that the sandbox must show, and the model be told of.
        let (bench, checkout, (stream, journal)) = if kit.hooks.has(HookEvent::TaskStart) {
            let started = starting.await?;
            (opening.await, look(repo, repo.head()).await, started)
        } else {
            let (bench, checkout, started) =
                tokio::join!(opening, look(repo, head.clone()), starting);
            (bench, checkout, started?)
        };
        let is_stale = kit.hooks.has(HookEvent::TaskStart);
        let (bench, task) = (bench?, TaskId::new(Solo::TASK));
        let seat = Seat {
            since: journal.read(|history| history.lines().len() as u64),
            journal: journal.clone(),
            task,
            turn: 0,
            role: Role::Generator,
            model: kit.models.for_role(Role::Generator).echoing(Some(echo)),
            may_interview: false,
            rights: Rights::Alone,
            subagent: None,
            kit: Arc::new(kit),
        };
        Ok(Self {
            launch,
            seat,
            stream,
            budget: Budget::new(journal, settings.limits.clone(), launch.waits),
            place: tokio::sync::Mutex::new(Place {
                workspace: Workspace {
                    clone,
                    bench,
                    project,
                },
                safeguards: Some(safeguards),
                is_stale,
                fence,
                can_fence,
                site,
                workshop,
            }),
            protected,
            first_look: Mutex::new(checkout.ok()),
            placeholders,
            _cache: cache,
        })
    }

    /// Works on the user's words until the model answers in prose.
    pub async fn turn(&self, words: &str) -> Result<Ending<String>> {
        let (seat, limits) = (&self.seat, &self.launch.settings.limits);
        let repo = &self.launch.repo;
        let mut place = self.place.lock().await;
        if std::mem::replace(&mut place.is_stale, true) {
            place.renew(self.launch).await?;
        }
        let first_look = self.first_look.lock().ok().and_then(|mut look| look.take());
        let mut checkout = match first_look {
            Some(checkout) => checkout,
            None => look(repo, repo.head()).await?,
        };
        checkout
            .uncommitted
            .retain(|path| !self.placeholders.0.contains(&repo.root.join(path)));
        let git = GitState {
            repo,
            branch: checkout.branch.as_deref(),
            tip: checkout.tip,
            uncommitted: &checkout.uncommitted,
        };
        let mut conversation = Conversation::open(
            seat,
            &system::compose(include_str!("../../roles/agent.md"), seat, &git),
        )?;
        let first = seat.view(|_, state| state.task.description.clone());
        let is_first = conversation.turns() == 0 && words == first;
        if conversation.turns() == 0 {
            conversation.begin(first, "");
        } else if !conversation.draft.results.is_empty() {
            conversation.draft.said += &format!("\n\n{INTERRUPTED}");
        }
        // On the record, a follow-up outlasts a compaction, and the guard knows of it.
        if !is_first && !words.is_empty() {
            seat.journal.record(Entry::Steered {
                task: seat.task.clone(),
                role: seat.role,
                text: words.into(),
            })?;
        }
        let warn = |text: String| self.launch.audience.tell(News::Warning(text));
        let assignment = Assignment {
            steps: conversation.turns() + limits.steps as usize,
            conversation,
            toolbox: Toolbox::new(
                seat,
                &place.workspace,
                &self.protected,
                Duration::from_secs(limits.command_secs),
            ),
            desk: InProse,
            rail: Rail::new(Caller {
                seat,
                budget: &self.budget,
                warn: &warn,
            }),
        };
        let ending = self
            .stream
            .scope(seat.role, None, Box::pin(assignment.run()))
            .await;
        self.budget.stop_clock()?;
        ending
    }

    /// `status` is what the hooks are told, unless the human stopped the agent.
    pub async fn close(self, status: Option<&str>) {
        let place = self.place.into_inner();
        place.workspace.close().await;
        drop(place.safeguards);
        if let Some(status) = status {
            let (seat, details) = (&self.seat, json!({"status": status, "tasks": []}));
            let troubles = seat
                .kit
                .hooks
                .fire(HookEvent::RunEnd, &seat.journal, None, &details)
                .await;
            troubles
                .into_iter()
                .for_each(|trouble| self.launch.warn(trouble));
        }
    }
}

impl<'a> Place<'a> {
    /// Takes a new copy, and opens a new sandbox if there is more to hide.
    async fn renew(&mut self, launch: &'a Launch) -> Result<()> {
        self.safeguards = None;
        let safeguards = Safeguards::raise(launch, &self.site.hidden, self.can_fence).await?;
        if safeguards.fence != self.fence {
            self.fence = safeguards.fence.clone();
            self.fence.announce(launch, self.can_fence);
            let site = self.fence.around(&self.site, self.can_fence);
            let project = &self.workspace.project;
            let bench = self
                .workshop
                .open_in_place(site, project, &launch.folders.home)
                .await?;
            std::mem::replace(&mut self.workspace.bench, bench)
                .close()
                .await;
        }
        self.safeguards = Some(safeguards);
        Ok(())
    }
}

async fn sandbox(launch: &Launch) -> Result<Launcher> {
    let (settings, folders) = (&launch.settings, &launch.folders);
    if let Some(launcher) = Launcher::recall(&settings.sandbox, folders)? {
        return Ok(launcher.limited(&settings.limits));
    }
    let launcher = consented_sandbox(settings, folders, &*launch.audience).await?;
    if launcher.backend() == Backend::Landlock && settings.sandbox.backend == BackendChoice::Auto {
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

fn no_plan() -> PlanPlace {
    PlanPlace {
        source: PathBuf::new(),
        in_repo: None,
        on_branch: DOCS.into(),
        is_private: false,
    }
}

/// Starts the one task, if its hooks allow it.
async fn start(journal: &Journal, kit: &Kit) -> Result<()> {
    let task = TaskId::new(Solo::TASK);
    let base = journal.read(|history| history.charter.start.clone());
    // The rules refuse this on a resume, when the task has begun already.
    let _ = journal.offer(Entry::decided(&task, Event::Started { base }))?;
    let (on, details) = (HookEvent::TaskStart, json!({}));
    match kit
        .hooks
        .fire(on, journal, Some(&task), &details)
        .await
        .pop()
    {
        Some(refusal) => Err(Error::pause(refusal)
            .hint("The agent did nothing. Mend what the hook names, then run it again.")),
        None => Ok(()),
    }
}

/// Begins a journal of one task, with no branch of its own.
pub(super) fn begin(
    launch: &Launch,
    (store, lock): (&Store, &Lock),
    prompt: &str,
    baseline: Baseline,
    head: Option<CommitId>,
) -> Result<RunFolder> {
    let (repo, run) = (&launch.repo, RunId::generate());
    store.folder(&run).create(&[])?;
    let task = Task {
        description: prompt.into(),
        ..Task::titled(TaskId::new(Solo::TASK), headline(prompt, 200))
    };
    let charter = Charter {
        run,
        plan: Plan {
            goal: "Do what the user asks".into(),
            tasks: vec![task],
            ..Plan::default()
        },
        place: no_plan(),
        rules: Rules {
            rounds: 1,
            mismatches: 1,
        },
        checkout: repo.root.clone(),
        branch: String::new(),
        branched_from: None,
        jobs: None,
        worktree: repo.root.clone(),
        worktree_git_dir: repo.git_dir.clone(),
        start: head.unwrap_or(CommitId::new("")),
        config: launch.config.clone(),
        wish: None,
    };
    Journal::begin(store, lock, charter, baseline)
}

/// The gates are not run. The guard lets them through, and `verify` is offered with the first suite.
fn unmeasured(launch: &Launch, project: &Project) -> Baseline {
    let known = project.gates(&launch.settings.verify).into_iter();
    let measures = known.map(|gate| Measure {
        name: gate.name,
        command: gate.command,
        source: gate.source,
        millis: 0,
        passed: 0,
        failure: None,
    });
    Baseline {
        project: project.clone(),
        measures: measures.collect(),
        ..Baseline::default()
    }
}

impl Placeholders {
    fn make(root: &Path) -> Self {
        let (file, folder) = (root.join(config::LOCAL_FILE), root.join(".autobots"));
        let of_claude = root.join(config::CLAUDE_FOLDER);
        let made = [
            std::fs::create_dir(&of_claude).is_ok().then_some(of_claude),
            std::fs::File::create_new(&file).is_ok().then_some(file),
            std::fs::create_dir(&folder).is_ok().then_some(folder),
        ];
        Self(made.into_iter().flatten().collect())
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for path in &self.0 {
            let is_empty_file = path
                .metadata()
                .is_ok_and(|about| about.is_file() && about.len() == 0);
            let _ = if is_empty_file {
                std::fs::remove_file(path)
            } else {
                std::fs::remove_dir(path)
            };
        }
    }
}
