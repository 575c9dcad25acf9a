//! What a run starts from, whether the last run was of the same, and the first line of a new journal.

use std::path::{Path, PathBuf};

use super::RunOptions;
use super::preflight::Equipment;
use super::resuming::NewRun;
use super::worktree::WorktreeChoice;
use super::{costing, first_commit};
use crate::team::addresses::ActorAddresses;
use crate::team::plan_edits;
use autobots_core::error::Result;
use autobots_core::places::DOCS;
use autobots_core::places::PlanPlace;
use autobots_core::plan::{Plan, Task, TaskId};
use autobots_core::review::RunRules;
use autobots_core::text::counted;
use autobots_journal::{
    History, Journal, PlanRequest, RunFolder, RunId, RunLock, RunSpec, RunStore,
};

/// What a new run is to build: the user's own plan, a goal to plan from, or one change. A `source` is the
/// canonical path of the user's file.
pub enum RunInput {
    Plan {
        plan: Plan,
        source: PathBuf,
        bytes: Vec<u8>,
    },
    Goal {
        plan_request: PlanRequest,
        source: Option<PathBuf>,
    },
    Change(String),
}

impl RunInput {
    pub(super) fn noun(&self) -> &'static str {
        if matches!(self, Self::Plan { .. }) {
            "plan"
        } else {
            "goal"
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Plan { bytes, .. } => bytes,
            Self::Goal { .. } | Self::Change(_) => &[],
        }
    }

    /// The path of the user's file. Empty for a goal that was typed.
    pub fn source(&self) -> &Path {
        match self {
            Self::Plan { source, .. }
            | Self::Goal {
                source: Some(source),
                ..
            } => source,
            Self::Goal { source: None, .. } | Self::Change(_) => Path::new(""),
        }
    }

    /// Whether this is the plan or goal of the run in `folder`, which has then shown it to the user already.
    pub fn is_that_of(&self, folder: &RunFolder, last: &History) -> bool {
        match self {
            Self::Plan { source, bytes, .. } => {
                last.run_spec.place.source == *source && plan_edits::continues(last, folder, bytes)
            }
            Self::Goal { plan_request, .. } => {
                let was_turned_down = last.run.is_finished() && last.run.tasks().is_empty();
                let then = last.run_spec.plan_request.as_ref();
                !was_turned_down && then.is_some_and(|then| then.words == plan_request.words)
            }
            Self::Change(_) => false,
        }
    }
}

impl RunOptions {
    /// Whether the last run was of this very plan or goal, and its work is still where the user would look for it.
    pub(super) async fn carries_on(
        &self,
        folder: &RunFolder,
        run_input: &RunInput,
    ) -> Result<bool> {
        let last = &folder.history()?;
        let run_spec = &last.run_spec;
        let in_place = run_spec.worktree != self.repo.root
            || self.repo.branch().await.as_ref() == Some(&run_spec.branch);
        let Some(tip) = self.repo.tip(&run_spec.branch)?.filter(|_| in_place) else {
            return Ok(false);
        };
        Ok(run_input.is_that_of(folder, last)
            && self
                .repo
                .contains(&tip, last.committed.last().unwrap_or(&run_spec.start))?)
    }

    pub(super) async fn create_run(
        &self,
        store: &RunStore,
        lock: &RunLock,
        equipment: &Equipment,
        actors: &ActorAddresses,
        run: RunId,
        new: NewRun,
    ) -> Result<RunFolder> {
        let NewRun {
            input: run_input,
            own_worktree,
            ..
        } = new;
        let verifier = &equipment.verifier;
        let models = &equipment.resources.models;
        if let Some(files) = &self.first_files {
            self.say(first_commit::of_files(verifier, files).await?);
        }
        let choice =
            WorktreeChoice::survey(verifier, &run, run_input.source(), self.config.as_deref())
                .await?;
        let no_file = PlanPlace {
            on_branch: DOCS.into(),
            ..choice.plan.clone()
        };
        let (plan, place, plan_request) = match run_input {
            RunInput::Change(words) => {
                let tasks = vec![Task::change(TaskId::new("add-1"), &words)];
                (
                    Plan {
                        tasks,
                        ..Plan::default()
                    },
                    no_file,
                    None,
                )
            }
            RunInput::Plan { plan, .. } => {
                let ticked = plan.tasks.iter().filter(|task| task.done).count();
                self.say(format!(
                    "The plan has {}, with {ticked} already done.",
                    counted(plan.tasks.len(), "task")
                ));
                // A plan whose reading is a guess has been shown already, remarks and all.
                if !plan.is_a_guess() && !plan.remarks.left_out.is_empty() {
                    self.say(plan.remarks.to_string());
                }
                let open = plan.tasks.len() - ticked - plan.set_aside.len();
                self.say(costing::estimate(models, open));
                (plan, choice.plan.clone(), None)
            }
            RunInput::Goal { plan_request, .. } => {
                self.say(costing::estimate_of_planning(models));
                (Plan::default(), no_file, Some(plan_request))
            }
        };
        self.say(costing::caps(&self.settings.limits, None));
        self.warn_of(choice.unseen_warning());
        if !self.repo.has_identity().await {
            self.warn(
                "Git does not know your name and email, so the commits will be by Autobots.".into(),
            );
        }
        let baseline = self
            .measure(verifier, actors, &choice.start, &plan.validation)
            .await?;

        let (worktree, branch, why) = choice
            .settle(&self.repo, store, &self.folders, &run, own_worktree)
            .await?;
        self.say(match why {
            Some(why) => format!(
                "{why}, so the team works on a new branch, {branch}, in {}",
                worktree.root.display()
            ),
            None => format!("The team commits to your branch, {branch}."),
        });
        let limits = &self.settings.limits;
        let run_spec = RunSpec {
            run,
            plan,
            place,
            rules: RunRules {
                rounds: limits.rounds,
                mismatches: limits.mismatches,
            },
            checkout: self.repo.root.clone(),
            branched_from: self.repo.branch().await.filter(|_| why.is_some()),
            branch,
            worktree: worktree.root,
            worktree_git_dir: worktree.git_dir,
            demos: autobots_verify::stored_demos(&self.repo, &choice.start)?,
            start: choice.start,
            config: self.config.clone(),
            jobs: self.jobs,
            plan_request,
        };
        Journal::begin(store, lock, run_spec, baseline)
    }
}
