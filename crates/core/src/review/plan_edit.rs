//! What a change to the plan's file during a run does to the run's tasks.

use serde::{Deserialize, Serialize};

use super::run::Progress;
use super::{ReviewKind, RuleViolation, Run, TaskState, TaskStatus};
use crate::handoff::Block;
use crate::plan::{Errand, Task, TaskId};

/// One change that the human made to the plan's file during a run. A `fingerprint` stands for the words
/// of one task in the file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanEdit {
    Added {
        fingerprint: String,
        task: Task,
        /// What the human must answer first, if it is a guess that they want this built.
        question: Option<Block>,
    },
    /// A task that was not begun has new words.
    Reworded { fingerprint: String, task: Task },
    /// A task that was not begun is removed, ticked or called off.
    Withdrawn { task: TaskId },
    /// A task is removed too late to stop its work.
    RemovedLate { task: TaskId },
    /// An errand, which no file holds. A change goes last, and an undo before any more is built.
    Requested { task: Task },
}

impl PlanEdit {
    pub fn task(&self) -> &TaskId {
        match self {
            Self::Added { task, .. } | Self::Reworded { task, .. } | Self::Requested { task } => {
                &task.id
            }
            Self::Withdrawn { task } | Self::RemovedLate { task } => task,
        }
    }
}

impl Run {
    /// Whether no work on it is under way or has been accepted.
    pub fn may_be_withdrawn(&self, id: &TaskId) -> bool {
        let under_way = self.flight.iter().filter_map(|other| self.get(other));
        let mut covered = under_way.flat_map(|state| self.covered_by(state));
        let waits =
            |state: &TaskState| matches!(state.status(), TaskStatus::Pending | TaskStatus::Blocked);
        self.index.get(id).is_some_and(|at| *at < self.planned)
            && self.get(id).is_some_and(waits)
            && !covered.any(|state| state.task.id == *id)
    }

    pub fn withdraw(&mut self, id: &TaskId) -> Result<(), RuleViolation> {
        self.unbegun(id)?.progress = Progress::Dropped;
        Ok(())
    }

    pub fn edit_plan(&mut self, edit: &PlanEdit) -> Result<(), RuleViolation> {
        match edit {
            PlanEdit::Added { task, .. } | PlanEdit::Requested { task }
                if self.get(&task.id).is_some() =>
            {
                return Err(RuleViolation("its id is taken"));
            }
            PlanEdit::Added { task, .. } | PlanEdit::Requested { task } => {
                let needs = task.depends_on.iter().filter_map(|id| self.index.get(id));
                let at = needs.max().map_or(0, |last| last + 1).min(self.planned);
                let is_pending = |state: &TaskState| state.progress == Progress::Pending;
                let at = match task.errand {
                    None => at,
                    Some(Errand::Change) => self.planned,
                    Some(Errand::Undo { .. }) => self
                        .tasks()
                        .iter()
                        .position(is_pending)
                        .unwrap_or(self.planned),
                };
                let state = TaskState::new(task.clone(), ReviewKind::Build, self.rules);
                self.tasks.insert(at, state);
                self.planned += 1;
                self.final_check = None;
                self.reindex();
            }
            PlanEdit::Reworded { task, .. } => {
                let mut state = TaskState::new(task.clone(), ReviewKind::Build, self.rules);
                let old = self.unbegun(&task.id)?;
                state.commit = old.commit.take();
                state.review.answers = std::mem::take(&mut old.review.answers);
                // Turns go on counting, so that nothing of the old review can pass for the new.
                state.review.turn = old.review.turn + 1;
                *old = state;
            }
            PlanEdit::Withdrawn { task } => self.withdraw(task)?,
            PlanEdit::RemovedLate { .. } => {}
        }
        Ok(())
    }

    fn unbegun(&mut self, id: &TaskId) -> Result<&mut TaskState, RuleViolation> {
        let at = self.index.get(id).filter(|_| self.may_be_withdrawn(id));
        let at = *at.ok_or(RuleViolation("that task has been begun"))?;
        Ok(&mut self.tasks[at])
    }
}
