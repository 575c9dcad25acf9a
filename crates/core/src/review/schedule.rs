//! Which tasks may move now: dependencies, the number of jobs, and the queue in which outcomes are committed.

use std::collections::{BTreeMap, BTreeSet};

use super::run::Progress;
use super::{Run, TaskOutcome, TaskState, TaskStatus};
use crate::handoff::{CommitId, Role};
use crate::plan::TaskId;

/// What the rules ask the Lead to do next for one task.
#[derive(Debug, Clone, PartialEq)]
pub enum NextAction {
    Start,
    Assign {
        role: Role,
    },
    Commit,
    /// Move the team's branch to the commit that was made.
    AdvanceBranch {
        commit: CommitId,
        parent: CommitId,
    },
}

impl Run {
    /// The first thing to do. `None` means that the run is finished, or that only the human can move it.
    pub fn next(&self) -> Option<(TaskId, NextAction)> {
        self.actions(1).into_iter().next()
    }

    /// What can be done now, with at most `jobs` tasks under way. The task nearest to its commit comes first.
    pub fn actions(&self, jobs: usize) -> Vec<(TaskId, NextAction)> {
        let committing = self.committing().map(|(state, _)| &state.task.id);
        // The human's word makes a task active again without a start.
        let revived = self
            .tasks
            .iter()
            .filter(|state| state.status() == TaskStatus::Active);
        let mut seen = BTreeSet::new();
        let mut under_way: Vec<&TaskState> = committing
            .into_iter()
            .chain(&self.queue)
            .chain(&self.flight)
            .filter_map(|id| self.get(id))
            .chain(revived)
            .filter(|state| seen.insert(&state.task.id))
            .take(jobs)
            .collect();
        if under_way.len() < jobs {
            under_way.extend(
                self.startable(&under_way)
                    .take(jobs - under_way.len())
                    .collect::<Vec<_>>(),
            );
        }
        let moving = under_way.into_iter().filter(|state| !self.is_queued(state));
        moving
            .map(|state| (state.task.id.clone(), action(state)))
            .collect()
    }

    /// The tasks under way.
    pub fn flight(&self) -> &[TaskId] {
        &self.flight
    }

    /// The tasks that are accepted on evidence, in the order that they will be committed.
    pub fn queue(&self) -> impl Iterator<Item = &TaskState> {
        self.queue.iter().filter_map(|id| self.get(id))
    }

    /// The one task whose commit is made but not yet on the team's branch, and that commit.
    pub fn committing(&self) -> Option<(&TaskState, &CommitId)> {
        let mut states = self.flight.iter().filter_map(|id| self.get(id));
        states.find_map(|state| match &state.progress {
            Progress::Made { commit, .. } => Some((state, commit)),
            _ => None,
        })
    }

    /// Whether this task's outcome must wait for another's to be committed. An outcome that changes no
    /// code outdates no evidence, so it may pass the queue.
    pub fn is_queued(&self, state: &TaskState) -> bool {
        let is_other = |id: &TaskId| *id != state.task.id;
        let outcome = state
            .review
            .outcome()
            .filter(|_| state.progress == Progress::Active);
        outcome.is_some_and(|outcome| {
            self.committing().is_some()
                || matches!(outcome, TaskOutcome::Accepted(_))
                    && self.queue.first().is_some_and(is_other)
        })
    }

    /// The pending tasks that may start beside `busy`. A planning cycle or a walk-through runs alone.
    fn startable<'a>(
        &'a self,
        busy: &[&TaskState],
    ) -> impl Iterator<Item = &'a TaskState> + use<'a> {
        let is_pending = |state: &&TaskState| state.progress == Progress::Pending;
        let cycle = self.open_cycle();
        let is_built = self.tasks().iter().all(TaskState::is_finished);
        let walk = || {
            self.tasks[self.planned..]
                .iter()
                .filter(|_| is_built)
                .find(is_pending)
        };
        let alone = cycle
            .or_else(walk)
            .filter(is_pending)
            .filter(|_| busy.is_empty());

        let covered = busy.iter().flat_map(|state| self.covered_by(state));
        let covered: BTreeSet<&TaskId> = covered.map(|state| &state.task.id).collect();
        let mut cleared = vec![false; self.tasks.len()];
        // No task starts on a plan that is being replaced.
        let planned = if cycle.is_some() { 0 } else { self.planned };
        let ready = (0..planned).filter(move |at| {
            let state = &self.tasks[*at];
            is_pending(&state)
                && !covered.contains(&state.task.id)
                && self.is_ready(*at, &mut cleared)
        });
        ready.map(|at| &self.tasks[at]).chain(alone)
    }

    /// The pending tasks that cannot start while this one is unfinished.
    pub fn held_by(&self, id: &TaskId) -> Vec<&TaskId> {
        let mut dependants: BTreeMap<&TaskId, Vec<usize>> = BTreeMap::new();
        for (at, state) in self.tasks.iter().enumerate() {
            for dependency in &state.task.depends_on {
                dependants.entry(dependency).or_default().push(at);
            }
        }
        let mut reached = vec![false; self.tasks.len()];
        let mut queue = vec![id];
        while let Some(id) = queue.pop() {
            for at in dependants.remove(id).unwrap_or_default() {
                if !std::mem::replace(&mut reached[at], true) && self.passes_on(at) {
                    queue.push(&self.tasks[at].task.id);
                }
            }
        }
        let held = self
            .tasks
            .iter()
            .zip(reached)
            .filter(|(state, reached)| *reached && state.status() == TaskStatus::Pending);
        held.map(|(state, _)| &state.task.id).collect()
    }

    /// Whether what depends on this task must also wait for this task's own dependencies. A task that
    /// was ticked, covered or dropped out of order does not stand in for those before it.
    fn passes_on(&self, at: usize) -> bool {
        matches!(
            self.tasks[at].progress,
            Progress::Pending | Progress::Ticked | Progress::Covered(_) | Progress::Dropped
        )
    }

    fn is_ready(&self, at: usize, cleared: &mut [bool]) -> bool {
        let mut seen = Vec::new();
        let mut queue = vec![at];
        while let Some(at) = queue.pop() {
            for dependency in self.tasks[at]
                .task
                .depends_on
                .iter()
                .filter_map(|id| self.index.get(id))
            {
                if !self.tasks[*dependency].is_finished() {
                    for at in seen.into_iter() {
                        cleared[at] = false;
                    }
                    return false;
                }
                if self.passes_on(*dependency)
                    && !std::mem::replace(&mut cleared[*dependency], true)
                {
                    seen.push(*dependency);
                    queue.push(*dependency);
                }
            }
        }
        true
    }
}

fn action(state: &TaskState) -> NextAction {
    match (&state.progress, state.review.next()) {
        (Progress::Pending, _) => NextAction::Start,
        (Progress::Made { commit, parent }, _) => NextAction::AdvanceBranch {
            commit: commit.clone(),
            parent: parent.clone(),
        },
        (_, Some(role)) => NextAction::Assign { role },
        (_, None) => NextAction::Commit,
    }
}
