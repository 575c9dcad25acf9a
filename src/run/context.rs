//! Opens a run's journal, and gathers what the actors share.

use std::sync::Arc;

use super::preflight::Equipment;
use super::{MOST_JOBS, RunOptions};
use crate::team::context::RunContext;
use crate::team::roles::verifier::VerifierAccess;
use autobots_agent::Budget;
use autobots_core::error::Result;
use autobots_core::territory::Territory;
use autobots_core::text::Redactor;
use autobots_git::Repo;
use autobots_journal::{AskState, Journal, JournalEntry, RunFolder, RunLock, RunSpec, Settlement};

/// More would mostly wait for one account's rate limit.
const USUAL_JOBS: usize = 4;

impl RunOptions {
    pub(super) fn open_journal(
        &self,
        folder: RunFolder,
        lock: RunLock,
        redactor: Redactor,
    ) -> Result<Arc<Journal>> {
        let reporter = self.reporter.clone();
        let (journal, torn) = Journal::open(
            folder,
            lock,
            redactor,
            Box::new(move |history, line| reporter.recorded(history, line)),
        )?;
        self.warn_of(torn);
        Ok(Arc::new(journal))
    }

    pub(super) async fn context(
        &self,
        journal: Arc<Journal>,
        equipment: Equipment,
    ) -> Result<Arc<RunContext>> {
        let Equipment {
            resources,
            prompts,
            verifier,
            shares_a_server,
            ..
        } = equipment;
        let run_spec = journal.read(|history| history.run_spec.clone());
        let planning = journal.read(|history| Some(history.run.open_cycle()?.task.id.clone()));
        let mut territory = Territory::around(&run_spec.place);
        territory
            .protected
            .extend(resources.hooks.protected_paths());
        let context = RunContext {
            budget: Budget::new(journal.clone(), self.settings.limits.clone(), self.waits),
            journal,
            repo: Repo {
                root: run_spec.worktree.clone(),
                git_dir: run_spec.worktree_git_dir.clone(),
                common_dir: self.repo.common_dir.clone(),
            },
            territory,
            git_hooks: verifier.hooks_at(&run_spec.start).await?,
            jobs: self.jobs(&run_spec, shares_a_server),
            run_spec,
            trees: verifier.trees.clone(),
            workspaces: verifier.workspaces.clone(),
            verifier: VerifierAccess::new(verifier),
            resources,
            prompts,
            limits: self.settings.limits.clone(),
            waits: self.waits,
            yes_to: planning.filter(|_| self.yes),
            plan_only: self.plan_only,
            reporter: self.reporter.clone(),
        };
        if self.yes {
            drop_interview(&context.journal)?;
        }
        Ok(Arc::new(context))
    }

    fn jobs(&self, run_spec: &RunSpec, shares_a_server: bool) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let Some(asked) = self.jobs.or(run_spec.jobs).or(self.settings.limits.jobs) else {
            return if shares_a_server {
                1
            } else {
                cores.min(USUAL_JOBS)
            };
        };
        let jobs = if shares_a_server {
            1
        } else {
            asked.min(MOST_JOBS)
        };
        if jobs < asked && !shares_a_server {
            self.warn(format!(
                "At most {MOST_JOBS} tasks are built at once, not {asked}."
            ));
        } else if jobs < asked {
            self.warn(format!(
                "Tasks are built one at a time, not {asked} at once. They would share a server, and could fail each other's checks. \
                 Turn `sandbox.network` off, and give the tests a service that listens on $PORT."
            ));
        } else if jobs > 1 {
            self.say(format!("Up to {jobs} tasks are built at once, where the plan says that they are independent."));
        }
        jobs as usize
    }
}

/// With `--yes`, the Planner's open questions get no answer.
fn drop_interview(journal: &Journal) -> Result<()> {
    let questions: Vec<_> = journal.read(|history| history.open_questions().cloned().collect());
    for AskState { task, id, .. } in questions {
        journal.record(JournalEntry::Settled {
            task,
            ask: id,
            settlement: Settlement::Lapsed,
        })?;
    }
    Ok(())
}
