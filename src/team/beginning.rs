//! What a run starts from, whether the last run was of the same, and the first line of a new journal.

use std::path::{Path, PathBuf};

use super::launch::Launch;
use super::placing::Placing;
use super::preflight::Equipment;
use super::{costing, first_commit, plan_edits};
use crate::error::Result;
use crate::journal::{Charter, History, Journal, Lock, PlanPlace, RunFolder, RunId, Store, Wish};
use crate::plan::Plan;
use crate::review::Rules;
use crate::text::counted;
use crate::trail::DOCS;

/// A `source` is the canonical path of the user's file.
pub enum Brief {
    Plan {
        plan: Plan,
        source: PathBuf,
        bytes: Vec<u8>,
    },
    Goal {
        wish: Wish,
        source: Option<PathBuf>,
    },
}

impl Brief {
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
            Self::Goal { .. } => &[],
        }
    }

    /// Empty for a goal that was typed.
    pub fn source(&self) -> &Path {
        match self {
            Self::Plan { source, .. }
            | Self::Goal {
                source: Some(source),
                ..
            } => source,
            Self::Goal { source: None, .. } => Path::new(""),
        }
    }

    /// Whether it belongs to the run in `folder`, which has then shown it to the user already.
    pub fn is_that_of(&self, folder: &RunFolder, last: &History) -> bool {
        match self {
            Self::Plan { source, bytes, .. } => {
                last.charter.place.source == *source && plan_edits::continues(last, folder, bytes)
            }
            Self::Goal { wish, .. } => {
                let was_turned_down = last.run.is_finished() && last.run.tasks().is_empty();
                let then = last.charter.wish.as_ref();
                !was_turned_down && then.is_some_and(|then| then.words == wish.words)
            }
        }
    }
}

impl Launch {
    /// Whether the last run was of this very brief, and its work is still where the user would look for it.
    pub(super) async fn carries_on(&self, folder: &RunFolder, brief: &Brief) -> Result<bool> {
        let last = &folder.history()?;
        let charter = &last.charter;
        let in_place = charter.worktree != self.repo.root
            || self.repo.branch().await.as_ref() == Some(&charter.branch);
        let Some(tip) = self.repo.tip(&charter.branch)?.filter(|_| in_place) else {
            return Ok(false);
        };
        Ok(brief.is_that_of(folder, last)
            && self
                .repo
                .contains(&tip, last.landed.last().unwrap_or(&charter.start))?)
    }

    pub(super) async fn begin(
        &self,
        store: &Store,
        lock: &Lock,
        equipment: &Equipment,
        run: RunId,
        brief: Brief,
        own_worktree: bool,
    ) -> Result<RunFolder> {
        let (verifier, models) = (&equipment.verifier, &equipment.kit.models);
        if let Some(files) = &self.first_files {
            self.say(first_commit::of_files(verifier, files).await?);
        }
        let placing =
            Placing::survey(verifier, &run, brief.source(), self.config.as_deref()).await?;
        let (plan, place, wish) = match brief {
            Brief::Plan { plan, .. } => {
                let ticked = plan.tasks.iter().filter(|task| task.done).count();
                self.say(format!(
                    "The plan has {}, with {ticked} already done.",
                    counted(plan.tasks.len(), "task")
                ));
                // A guess has been shown whole.
                if !plan.is_a_guess() && !plan.remarks.left_out.is_empty() {
                    self.say(plan.remarks.to_string());
                }
                let open = plan.tasks.len() - ticked - plan.set_aside.len();
                self.say(costing::estimate(models, open));
                (plan, placing.plan.clone(), None)
            }
            Brief::Goal { wish, .. } => {
                self.say(costing::estimate_of_planning(models));
                let place = PlanPlace {
                    on_branch: DOCS.into(),
                    ..placing.plan.clone()
                };
                (Plan::default(), place, Some(wish))
            }
        };
        self.say(costing::caps(&self.settings.limits, None));
        placing
            .unseen_warning()
            .into_iter()
            .for_each(|warning| self.warn(warning));
        if !self.repo.has_identity().await {
            self.warn(
                "Git does not know your name and email, so the commits will be by Autobots.".into(),
            );
        }
        let baseline = self
            .measure(verifier, &placing.start, &plan.validation)
            .await?;

        let (worktree, branch, why) = placing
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
        let charter = Charter {
            run,
            plan,
            place,
            rules: Rules {
                rounds: limits.rounds,
                mismatches: limits.mismatches,
            },
            checkout: self.repo.root.clone(),
            branched_from: self.repo.branch().await.filter(|_| why.is_some()),
            branch,
            worktree: worktree.root,
            worktree_git_dir: worktree.git_dir,
            start: placing.start,
            config: self.config.clone(),
            jobs: self.jobs,
            wish,
        };
        Journal::begin(store, lock, charter, baseline)
    }
}
