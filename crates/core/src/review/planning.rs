//! Planning cycles: how one is opened, and what its approved plan does to the run's tasks.

use super::run::Progress;
use super::{ReviewKind, RuleViolation, Run, TaskOutcome, TaskState, TaskStatus};
use crate::plan::{Task, TaskId};

impl Run {
    /// The planning cycles, the oldest first.
    pub fn cycles(&self) -> impl DoubleEndedIterator<Item = &TaskState> {
        self.of_kind(ReviewKind::Plan)
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    /// The unfinished planning cycle. There is at most one.
    pub fn open_cycle(&self) -> Option<&TaskState> {
        self.cycles().find(|cycle| !cycle.is_finished())
    }

    /// The cycles whose plans took effect, the oldest first.
    pub fn approved_cycles(&self) -> impl DoubleEndedIterator<Item = &TaskState> {
        self.cycles()
            .filter(|cycle| cycle.status() == TaskStatus::Accepted)
    }

    /// The open cycle, if its plan only lacks the human's word.
    pub fn proposed(&self) -> Option<&TaskState> {
        self.open_cycle()
            .filter(|cycle| matches!(cycle.review.outcome(), Some(TaskOutcome::Proposed { .. })))
    }

    /// The walk-through of the plan in force.
    pub fn walk(&self) -> Option<&TaskState> {
        self.of_kind(ReviewKind::Walk).next_back()
    }

    fn of_kind(&self, kind: ReviewKind) -> impl DoubleEndedIterator<Item = &TaskState> {
        self.tasks[self.planned..]
            .iter()
            .filter(move |state| state.review.kind == kind)
    }

    /// The cycle that a request for a plan would go to now: one that has not begun, or else a new one.
    pub fn cycle_for_request(&self) -> Result<TaskId, RuleViolation> {
        match self.open_cycle() {
            Some(cycle) if cycle.progress == Progress::Pending && cycle.review.turn == 0 => {
                Ok(cycle.task.id.clone())
            }
            Some(_) => Err(RuleViolation("a plan is still being made")),
            None => Ok(self.free_id("plan", self.version + 1)),
        }
    }

    pub fn plan_request(&mut self, cycle: &TaskId, words: &str) -> Result<(), RuleViolation> {
        if self.cycle_for_request()? != *cycle {
            return Err(RuleViolation("it is out of turn"));
        }
        if let Some(waiting) = self.tasks.iter_mut().find(|state| state.task.id == *cycle) {
            waiting.task.description += &format!("\n\n{words}");
            return Ok(());
        }
        self.version += 1;
        let title = format!("Write version {} of the spec and the plan", self.version);
        self.add(
            Task {
                description: words.into(),
                ..Task::titled(cycle.clone(), title)
            },
            ReviewKind::Plan,
        );
        Ok(())
    }

    /// Puts an approved cycle's plan in force. Finished work stands. A task that the plan repeats word
    /// for word keeps its place in its review, unless it is blocked.
    pub(super) fn adopt_plan_of(&mut self, cycle: usize) {
        let approval = self.tasks[cycle].review.approval.as_ref();
        let wanted = approval
            .map(|approval| approval.plan.tasks.clone())
            .unwrap_or_default();
        let mut rest = self.tasks.split_off(self.planned);
        // A waived task that is about to be committed counts as finished.
        let unfinished = self.tasks.extract_if(.., |state| {
            let is_asked_for = state.task.errand.is_some() && state.status() == TaskStatus::Pending;
            !is_asked_for && matches!(state.status(), TaskStatus::Pending | TaskStatus::Blocked)
        });
        rest.extend(unfinished);
        for stands in self.tasks.iter_mut() {
            stands.task.depends_on.clear();
        }
        for task in wanted {
            let namesake = rest.iter().position(|state| state.task.id == task.id);
            let is_ours = namesake.is_some_and(|at| rest[at].review.kind != ReviewKind::Build);
            if is_ours || self.tasks.iter().any(|state| state.task.id == task.id) {
                continue;
            }
            let mut state = TaskState::new(task, ReviewKind::Build, self.rules);
            if let Some(old) = namesake.map(|at| rest.remove(at)) {
                let is_same = Task {
                    depends_on: state.task.depends_on.clone(),
                    ..old.task.clone()
                } == state.task;
                state.commit = old.commit;
                // Turns go on counting, so that nothing of the old review can pass for the new.
                state.review.turn = old.review.turn + 1;
                if is_same && old.progress == Progress::Pending {
                    state.review = old.review;
                }
            }
            self.tasks.push(state);
        }
        for dropped in rest.iter_mut().filter(|state| !state.is_finished()) {
            dropped.progress = Progress::Dropped;
        }
        (self.planned, self.final_check) = (self.tasks.len(), None);
        self.tasks.extend(rest);
        self.reindex();
        let walk = Task::titled(
            self.free_id("walk", self.version),
            "Walk through the whole product".into(),
        );
        self.add(walk, ReviewKind::Walk);
    }

    fn add(&mut self, task: Task, kind: ReviewKind) {
        self.tasks.push(TaskState::new(task, kind, self.rules));
        self.reindex();
    }

    /// An id such as `plan-v2` that no task has. A plan of the user's own may have taken the usual one.
    fn free_id(&self, name: &str, version: u32) -> TaskId {
        let mut id = format!("{name}-v{version}");
        while self.get(&TaskId::new(&id)).is_some() {
            id.insert(0, '_');
        }
        TaskId::new(id)
    }
}
