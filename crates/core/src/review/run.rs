//! A whole plan: how far each task is, and the steps that put each outcome on the branch.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Acceptance, EarlierCheck, FinalCheck, Review, ReviewKind, ReviewPhase, ReviewStep,
    RuleViolation, RunRules, StepEffect, TaskOutcome,
};
use crate::handoff::{Candidate, CommitId};
use crate::plan::{Task, TaskId};

/// What can happen to a task in a run. The journal stores these, and [`Run::apply`] replays them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    Started {
        base: CommitId,
    },
    Stepped {
        turn: u32,
        step: Box<ReviewStep>,
    },
    /// The commit exists, and the branch may or may not have moved to it.
    CommitMade {
        commit: CommitId,
        parent: CommitId,
    },
    /// The commit cannot go on the branch after all, and is not on it.
    CommitDropped,
    /// The commit is on the team's branch.
    #[serde(rename = "landed")]
    Committed {
        commit: CommitId,
    },
}

/// How far a task is, as a person is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    Pending,
    Active,
    Accepted,
    Blocked,
    Skipped,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Progress {
    Pending,
    Active,
    Made {
        commit: CommitId,
        parent: CommitId,
    },
    Committed,
    /// It was accepted as part of another task.
    Covered(TaskId),
    /// It was ticked before the run began.
    Ticked,
    /// A later plan does without it.
    Dropped,
    /// It was accepted, and then taken back.
    Undone,
}

/// A task of a run, with its review and how far its outcome is on its way to the branch.
#[derive(Debug, Clone, PartialEq)]
pub struct TaskState {
    pub task: Task,
    pub review: Review,
    /// The latest commit that carries this task's trail.
    pub commit: Option<CommitId>,
    pub(super) progress: Progress,
}

impl TaskState {
    pub(super) fn new(task: Task, kind: ReviewKind, rules: RunRules) -> Self {
        let mut review = Review::new(kind, rules);
        review.errand.clone_from(&task.errand);
        Self {
            progress: if task.done {
                Progress::Ticked
            } else {
                Progress::Pending
            },
            task,
            review,
            commit: None,
        }
    }

    /// An outcome counts only once it is on the branch.
    pub fn status(&self) -> TaskStatus {
        match (&self.progress, self.review.outcome()) {
            (Progress::Pending, _) => TaskStatus::Pending,
            (Progress::Covered(_) | Progress::Ticked, _)
            | (
                Progress::Committed,
                Some(TaskOutcome::Accepted(_) | TaskOutcome::Approved | TaskOutcome::Walked),
            ) => TaskStatus::Accepted,
            (Progress::Committed, Some(TaskOutcome::Blocked(_) | TaskOutcome::Proposed { .. })) => {
                TaskStatus::Blocked
            }
            (Progress::Dropped | Progress::Undone, _)
            | (Progress::Committed, Some(TaskOutcome::Skipped { .. })) => TaskStatus::Skipped,
            _ => TaskStatus::Active,
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status(), TaskStatus::Accepted | TaskStatus::Skipped)
    }
}

/// The state of a whole run: every task's review, which tasks are under way, and the order of their commits.
#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    /// First the plan's tasks, then planning cycles, walk-throughs and dropped tasks.
    pub(super) tasks: Vec<TaskState>,
    /// How many of them are the plan's.
    pub(super) planned: usize,
    pub(super) index: BTreeMap<TaskId, usize>,
    pub(super) rules: RunRules,
    /// The number of the latest planning cycle. A plan of the user's own is the first.
    pub(super) version: u32,
    /// The tasks under way, the oldest first. Each stays until its outcome is committed.
    pub(super) flight: Vec<TaskId>,
    /// The tasks accepted on evidence, in the order that they are committed. The first keeps its turn
    /// while it is verified again.
    pub(super) queue: Vec<TaskId>,
    /// The accepted tasks' checks, in the order of acceptance. Retired ones keep their places.
    pub(super) earlier: Vec<EarlierCheck>,
    pub(super) final_check: Option<FinalCheck>,
}

impl Run {
    pub fn new(tasks: &[Task], rules: RunRules) -> Self {
        let mut run = Self {
            tasks: tasks
                .iter()
                .map(|task| TaskState::new(task.clone(), ReviewKind::Build, rules))
                .collect(),
            planned: tasks.len(),
            index: BTreeMap::new(),
            rules,
            version: u32::from(!tasks.is_empty()),
            flight: Vec::new(),
            queue: Vec::new(),
            earlier: Vec::new(),
            final_check: None,
        };
        run.reindex();
        run
    }

    pub(super) fn reindex(&mut self) {
        self.index = self
            .tasks
            .iter()
            .map(|state| state.task.id.clone())
            .zip(0..)
            .collect();
    }

    /// The tasks of the plan that is in force.
    pub fn tasks(&self) -> &[TaskState] {
        &self.tasks[..self.planned]
    }

    /// All that has a trail: also planning cycles, walk-throughs and dropped tasks.
    pub fn everything(&self) -> &[TaskState] {
        &self.tasks
    }

    pub fn get(&self, id: &TaskId) -> Option<&TaskState> {
        self.index.get(id).map(|at| &self.tasks[*at])
    }

    /// The task whose review decided this one: itself, or the one that covered it.
    pub fn decider<'a>(&'a self, state: &'a TaskState) -> &'a TaskState {
        match &state.progress {
            Progress::Covered(by) => self.get(by).unwrap_or(state),
            _ => state,
        }
    }

    /// The other tasks that accepting this one's work would complete.
    pub fn covered_by(&self, state: &TaskState) -> Vec<&TaskState> {
        let named = state.review.work.iter().flat_map(Candidate::covers);
        named
            .filter_map(|id| self.get(id))
            .filter(|other| {
                other.progress == Progress::Pending
                    && other.review.kind == ReviewKind::Build
                    && other.undoes().is_none()
            })
            .collect()
    }

    pub fn is_finished(&self) -> bool {
        self.tasks.iter().all(TaskState::is_finished)
    }

    pub fn apply(
        &mut self,
        id: &TaskId,
        event: &RunEvent,
    ) -> Result<Vec<StepEffect>, RuleViolation> {
        let at = *self
            .index
            .get(id)
            .ok_or(RuleViolation("there is no such task"))?;
        let is_committing = self.committing().is_some();
        let state = &mut self.tasks[at];
        match (event, &state.progress) {
            (RunEvent::Started { .. }, Progress::Pending) => {
                state.progress = Progress::Active;
                self.take_up(id);
            }
            (RunEvent::Stepped { turn, step }, progress) => {
                let from_human = matches!(
                    **step,
                    ReviewStep::Answered { .. }
                        | ReviewStep::Waived
                        | ReviewStep::SkippedByHuman
                        | ReviewStep::Approved { .. }
                );
                let in_advance =
                    matches!(&**step, ReviewStep::Approved { approval } if approval.unseen);
                let in_place = match progress {
                    Progress::Committed => from_human,
                    Progress::Active => !from_human || in_advance,
                    _ => false,
                };
                if !in_place || *turn != state.review.turn {
                    return Err(RuleViolation("it belongs to an earlier turn"));
                }
                let effects = state.review.apply(step)?;
                // An answered task starts again from the branch as it then stands.
                let answered = matches!(**step, ReviewStep::Answered { .. });
                state.progress = if answered {
                    Progress::Pending
                } else {
                    Progress::Active
                };
                self.follow(at, step);
                return Ok(effects);
            }
            (RunEvent::CommitMade { commit, parent }, Progress::Active)
                if !is_committing && state.review.outcome().is_some() =>
            {
                state.progress = Progress::Made {
                    commit: commit.clone(),
                    parent: parent.clone(),
                };
                self.take_up(id);
            }
            (RunEvent::CommitDropped, Progress::Made { .. }) => state.progress = Progress::Active,
            (RunEvent::Committed { commit }, Progress::Made { commit: made, .. })
                if commit == made =>
            {
                self.note_committed(at, commit)
            }
            _ => return Err(RuleViolation("it is out of turn")),
        }
        Ok(Vec::new())
    }

    fn take_up(&mut self, id: &TaskId) {
        if !self.flight.contains(id) {
            self.flight.push(id.clone());
        }
    }

    /// What a task's step means for the other tasks.
    fn follow(&mut self, at: usize, step: &ReviewStep) {
        let id = self.tasks[at].task.id.clone();
        match (&self.tasks[at].review.phase, step) {
            (
                ReviewPhase::Reverifying
                | ReviewPhase::Closed(TaskOutcome::Accepted(Acceptance::OnEvidence(_))),
                _,
            ) => {
                if !self.queue.contains(&id) {
                    self.queue.push(id);
                }
            }
            // A task that has begun since the Generator named it has a review of its own.
            (_, ReviewStep::HandedOff { .. }) => {
                let free = self.covered_by(&self.tasks[at]).into_iter();
                let free: Vec<TaskId> = free.map(|other| other.task.id.clone()).collect();
                let work = self.tasks[at].review.work.as_mut();
                if let Some(covers) = work.and_then(|work| work.completion.covers.as_mut()) {
                    covers.retain(|other| free.contains(other));
                }
            }
            _ => self.queue.retain(|other| *other != id),
        }
    }

    fn note_committed(&mut self, at: usize, commit: &CommitId) {
        let id = self.tasks[at].task.id.clone();
        self.flight.retain(|other| *other != id);
        self.queue.retain(|other| *other != id);
        self.tasks[at].progress = Progress::Committed;
        self.tasks[at].commit = Some(commit.clone());
        if self.tasks[at].review.outcome() == Some(&TaskOutcome::Approved) {
            self.adopt_plan_of(at);
        } else if self.tasks[at].status() == TaskStatus::Accepted {
            self.note_undone(at);
            self.inherit_from(at);
            let covered = self.covered_by(&self.tasks[at]);
            for other in covered
                .iter()
                .map(|state| self.index[&state.task.id])
                .collect::<Vec<_>>()
            {
                self.tasks[other].progress = Progress::Covered(self.tasks[at].task.id.clone());
                self.tasks[other].commit = Some(commit.clone());
            }
        }
    }
}

impl std::fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
