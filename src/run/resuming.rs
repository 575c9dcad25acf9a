//! Decides whether a command begins a run, carries on with the last one, or finds nothing left to do.

use super::attachments::{self, Attachment};
use super::start::RunInput;
use super::{RunOptions, costing};
use crate::team::roles::verifier::final_check;
use crate::team::supervisor::Supervisor;
use crate::team::{plan_edits, task_hooks};
use crate::watch::monitor::Monitor;
use crate::watch::notice;
use autobots_core::error::Result;
use autobots_core::text::Redactor;
use autobots_host::environment::secrets_in_environment;
use autobots_journal::{History, RunFolder, RunId, RunStore};
use autobots_model::Models;

/// What `team start` was given.
pub struct NewRun {
    pub input: RunInput,
    /// Whether `--worktree` was given.
    pub own_worktree: bool,
    pub attachments: Vec<Attachment>,
}

impl From<RunInput> for NewRun {
    fn from(input: RunInput) -> Self {
        Self {
            input,
            own_worktree: false,
            attachments: Vec::new(),
        }
    }
}

/// The run that the team is about to work on.
pub struct ChosenRun {
    pub id: RunId,
    /// What a new run starts from. `None` for a run that has a journal already.
    pub new: Option<NewRun>,
    /// Whether the run needs the Planner and the Plan-Critic.
    pub plans: bool,
}

impl RunOptions {
    /// Picks a new run or the last one. The inner error is the history of a last run that has no work left.
    pub(super) async fn choose_run(
        &self,
        store: &RunStore,
        new: Option<NewRun>,
    ) -> Result<Result<ChosenRun, Box<History>>> {
        let folder = match (new, store.current()) {
            (None, _) => store.require_current()?,
            (Some(new), Some(folder)) if self.carries_on(&folder, &new.input).await? => {
                self.say(format!(
                    "This {} already has a run here, so the team carries on with it.",
                    new.input.noun()
                ));
                attachments::store(&folder, &new.attachments)?;
                folder
            }
            (Some(new), _) => {
                return Ok(Ok(ChosenRun {
                    id: RunId::generate(),
                    plans: matches!(new.input, RunInput::Goal { .. }),
                    new: Some(new),
                }));
            }
        };
        let history = folder.history()?;
        if !self.has_work(&folder, &history).await? {
            // Whatever goes wrong with the notices, the run's result stands.
            let _ = self.send_untold_notices(&folder, &history).await;
            return Ok(Err(Box::new(history)));
        }
        if self.models.is_none() && history.spending.total.notional_dollars > 0.0 {
            Models::resolve(&self.settings)
                .await?
                .require_no_new_bill()?;
        }
        let run_spec = &history.run_spec;
        self.say(format!(
            "Resuming run {} on branch {}.",
            run_spec.run, run_spec.branch
        ));
        self.say(costing::caps(&self.settings.limits, Some(&history)));
        Ok(Ok(ChosenRun {
            id: run_spec.run.clone(),
            new: None,
            plans: history.run.open_cycle().is_some(),
        }))
    }

    async fn has_work(&self, folder: &RunFolder, history: &History) -> Result<bool> {
        Ok(match self.repo.tip(&history.run_spec.branch)? {
            _ if !history.run.is_finished() => true,
            Some(tip) => {
                task_hooks::is_any_owed(history, &self.settings)
                    || plan_edits::await_the_team(history, folder, &self.repo)?
                    || final_check::is_wanted(history, &self.repo, &tip).await?
            }
            None => false,
        })
    }

    /// Sends the notices of a finished run that a kill, or a sink that was down, kept from going out.
    async fn send_untold_notices(&self, folder: &RunFolder, history: &History) -> Result<()> {
        let secrets = [
            notice::secrets(&self.settings.notify),
            secrets_in_environment(),
        ];
        let redactor = Redactor::new(secrets.concat());
        let root = Supervisor::root().await?;
        let run_spec = &history.run_spec;
        let mut monitor = Monitor::begin(self, &root, folder, &run_spec.run, &redactor).await?;
        monitor.watch(&self.repo, run_spec).await;
        monitor.end(None).await;
        Ok(())
    }
}
