//! Who is calling: a role, on a task, with a model.

use std::sync::Arc;

use super::Kit;
use crate::error::Result;
use crate::handoff::Role;
use crate::journal::{Entry, History, Journal, Remark};
use crate::model::Model;
use crate::plan::TaskId;
use crate::review::TaskState;

/// How much of its role's rights a seat has. A subagent never reaches the human.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    All,
    /// Those of `autobots agent`, which has no team, no plan and no clone.
    Alone,
    /// A subagent's.
    Working,
    /// Those of a subagent that may run commands, and has no tool to edit.
    Trying,
    /// Those of a subagent that may change nothing.
    Looking,
}

#[derive(Clone)]
pub struct Seat {
    pub journal: Arc<Journal>,
    pub task: TaskId,
    pub turn: u32,
    pub role: Role,
    pub model: Model,
    /// How many lines the journal had when the seat was taken.
    pub since: u64,
    pub may_interview: bool,
    pub rights: Rights,
    pub subagent: Option<u64>,
    pub kit: Arc<Kit>,
}

impl Seat {
    pub fn is_subagent(&self) -> bool {
        self.subagent.is_some()
    }

    /// Looks at the live run and at this seat's task.
    pub fn view<T>(&self, view: impl FnOnce(&History, &TaskState) -> T) -> T {
        self.journal.read(|history| {
            view(
                history,
                history
                    .run
                    .get(&self.task)
                    .expect("only the plan's tasks are assigned"),
            )
        })
    }

    /// A turn that is done again after a crash does not say the same thing twice.
    pub fn remark(&self, remark: Remark) -> Result<()> {
        let was_said = self.journal.read(|history| {
            history.since_decision(&self.task).any(|line| {
                let is_same = matches!(&line.record.entry, Entry::Remarked { remark: said, .. } if *said == remark);
                is_same && line.record.seq < self.since
            })
        });
        if was_said {
            return Ok(());
        }
        let model = Some(self.model.name().to_owned());
        self.journal.record(Entry::Remarked {
            task: self.task.clone(),
            role: self.role,
            model,
            remark,
        })
    }
}
