//! A run from its start to its end. [`RunOptions::run`] reads top to bottom, and each step has a file here.

pub mod attachments;
mod cache_bound;
pub mod clean_up;
mod context;
pub mod control;
pub mod costing;
pub mod executor;
pub mod first_commit;
pub mod human_commands;
pub mod preflight;
mod resuming;
pub mod secrets;
pub mod self_test;
pub mod setting_up;
pub mod skills;
pub mod start;
mod stopping;
pub mod worktree;

use std::path::PathBuf;
use std::sync::Arc;

use crate::team::Team;
use crate::team::addresses::ActorAddresses;
use crate::team::context::Reporter;
use crate::team::supervisor::Supervisor;
use crate::watch::monitor::{self, Monitor};
use autobots_config::{Settings, UserFolders};
use autobots_core::error::{Cause, Error, Result};
use autobots_core::handoff::Role;
use autobots_git::{FirstFiles, Repo};
use autobots_journal::{History, Journal, RunStore};
use resuming::ChosenRun;
pub use resuming::NewRun;
use setting_up::SetUp;
use stopping::{StopSignals, StoppedBy};

const RESUME: &str = "Accepted work is safe, and `autobots team resume` carries on from here.";
pub const MOST_JOBS: u32 = 64;

/// What the command line asks of a run.
pub struct RunOptions {
    /// Where the user stands.
    pub repo: Repo,
    pub folders: UserFolders,
    pub settings: Settings,
    pub config: Option<PathBuf>,
    /// `--jobs`, if it was given.
    pub jobs: Option<u32>,
    /// Whether the team waits for the human when nothing else can be done.
    pub waits: bool,
    /// No interview, and a plan that the Plan-Critic accepts is approved.
    pub yes: bool,
    /// Nothing is built: the run ends when a plan is ready.
    pub plan_only: bool,
    /// What the first commit is made of, in a repo that has none and whose user wants one.
    pub first_files: Option<FirstFiles>,
    /// In place of those that the settings name.
    pub models: Option<autobots_model::Models>,
    pub reporter: Arc<dyn Reporter>,
}

impl RunOptions {
    /// Begins a run, or carries on with the last one if that was of the same plan or goal.
    pub async fn start(&self, new: NewRun) -> Result<History> {
        let input = self.without_secrets(new.input)?;
        self.run(Some(NewRun { input, ..new })).await
    }

    pub async fn resume(&self) -> Result<History> {
        RunStore::of(&self.repo.git_dir).require_current()?;
        self.run(None).await
    }

    async fn run(&self, new: Option<NewRun>) -> Result<History> {
        let began = std::time::SystemTime::now();
        // Lock.
        let store = RunStore::of(&self.repo.git_dir);
        let lock = store.lock()?;
        worktree::recover(&self.repo, &store, &self.folders).await?;
        let ChosenRun { id, new, plans } = match self.choose_run(&store, new).await? {
            Ok(chosen) => chosen,
            Err(finished) => return Ok(*finished),
        };

        // Preflight.
        let mut equipment = self.preflight(plans).await?;
        let mut signals = StopSignals::listen()?;
        let clones = equipment.verifier.workspaces.clones.clone();
        let recall_remote_jobs = equipment.verifier.recall();
        let folder = store.folder(&id);
        if let Some(new) = &new {
            folder.create(new.input.bytes())?;
            attachments::store(&folder, &new.attachments)?;
        }

        // The tree starts before the journal, because the project's own checks can hang or crash too.
        let root = Supervisor::root().await?;
        let mut monitor = Monitor::begin(self, &root, &folder, &id, &equipment.redactor).await?;
        monitor.guard_against_kill(self, &id);
        let stream = monitor.stream.clone();
        let live_team = control::LiveTeam::new();
        let stop_command = control::listen(&store, &live_team)?;
        let work = async {
            let actors = ActorAddresses::default();
            let team = Team::start(&root, &actors, &self.reporter, &stream).await;

            // Worktree and journal.
            if let Some(new) = new {
                Box::pin(self.create_run(&store, &lock, &equipment, &actors, id, new)).await?;
            }
            let journal =
                self.open_journal(folder.clone(), lock.clone(), equipment.redactor.clone())?;
            let run_spec = journal.read(|history| history.run_spec.clone());
            self.warn_of(worktree::restore(&self.repo, &store, &run_spec).await?);
            equipment.take_up(&journal);
            monitor.watch(&self.repo, &run_spec).await;
            let _ = live_team.set((journal.clone(), actors.clone()));

            // Set-up, if the project's checks cannot run yet.
            if let Some(set_up) =
                SetUp::if_needed(self, &journal, &equipment.resources, &equipment.prompts)
            {
                let made_ready = set_up.make_ready(&mut equipment.verifier, &actors);
                if let Err(error) = Box::pin(made_ready).await {
                    return self.ended(&journal, Err(error));
                }
            }

            // The work itself.
            let context = self.context(journal.clone(), equipment).await?;
            self.ended(&journal, team.work(&context).await)
        };

        // Wait. Dropping the work ends every actor of the team, and every sandbox.
        let work = stream.scope(Role::Verifier, None, Box::pin(work));
        let (result, needs_notice) = tokio::select! {
            result = work => (result, true),
            by = signals.or(stop_command) => {
                self.say("Stopping. It takes a few seconds to end every command and clean up.".into());
                let stopped = Error::stopped("the team was stopped").hint(RESUME);
                (Err(stopped), by != StoppedBy::TheHuman)
            }
            never = monitor::stay_awake(self) => match never {},
        };

        // Clean up.
        let (left_here, left_on_workers, ()) = tokio::join!(
            clean_up::after_run(&self.repo, &clones, began),
            recall_remote_jobs,
            monitor.end(needs_notice.then_some(&result)),
        );
        self.warn_of(left_here.into_iter().chain(left_on_workers));
        folder.remove_if_unbegun();
        result
    }

    /// A pause is no failure. Any other error is told how to carry on.
    fn ended(&self, journal: &Journal, result: Result<()>) -> Result<History> {
        match result {
            Ok(()) => {}
            Err(error) if error.cause == Cause::Pause => self.say(error.message),
            Err(error) => {
                let hint = match error.hint {
                    Some(hint) if error.says_to_resume => hint,
                    Some(hint) => format!("{hint} {RESUME}"),
                    None => RESUME.into(),
                };
                let message = journal.redactor().redact(&error.message);
                return Err(Error::environment(message).resume_hint(hint));
            }
        }
        Ok(journal.read(History::clone))
    }
}
