//! Who is calling: a role, on a task, with a model.

use std::sync::Arc;

use super::AgentResources;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::review::TaskState;
use autobots_journal::{History, Journal, JournalEntry, Remark};
use autobots_model::Model;

/// How much of its role's rights an agent has. A subagent never reaches the human.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolRights {
    All,
    /// The rights of `autobots agent`, which has no team, no plan and no clone.
    Alone,
    /// A subagent's.
    Working,
    /// Those of a subagent that may run commands, and has no tool to edit.
    Trying,
    /// Those of a subagent that may change nothing.
    Looking,
}

/// Who is at work in one assignment: the role, its task, its model and its rights.
#[derive(Clone)]
pub struct AgentContext {
    pub journal: Arc<Journal>,
    pub task: TaskId,
    pub turn: u32,
    pub role: Role,
    pub model: Model,
    /// How many lines the journal had when the assignment began.
    pub since: u64,
    pub may_interview: bool,
    pub rights: ToolRights,
    pub subagent: Option<u64>,
    pub resources: Arc<AgentResources>,
}

impl AgentContext {
    pub fn is_subagent(&self) -> bool {
        self.subagent.is_some()
    }

    /// Looks at the live run and at this agent's task.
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

    /// Puts a remark in the journal. A turn that is done again after a crash does not say the same thing twice.
    pub fn remark(&self, remark: Remark) -> Result<()> {
        let was_said = self.journal.read(|history| {
            history.since_decision(&self.task).any(|line| {
                let is_same = matches!(&line.record.entry, JournalEntry::Remarked { remark: said, .. } if *said == remark);
                is_same && line.record.seq < self.since
            })
        });
        if was_said {
            return Ok(());
        }
        let model = Some(self.model.name().to_owned());
        self.journal.record(JournalEntry::Remarked {
            task: self.task.clone(),
            role: self.role,
            model,
            remark,
        })
    }
}
