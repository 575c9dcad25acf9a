//! Who is calling: a role, on a task, with a model.

use std::sync::Arc;

use crate::error::Result;
use crate::handoff::Role;
use crate::journal::{Entry, History, Journal, Remark};
use crate::model::Model;
use crate::plan::TaskId;
use crate::review::TaskState;

pub struct Seat {
    pub journal: Arc<Journal>,
    pub task: TaskId,
    pub turn: u32,
    pub role: Role,
    pub model: Model,
}

impl Seat {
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

    pub fn remark(&self, remark: Remark) -> Result<()> {
        let model = Some(self.model.name().to_owned());
        self.journal.record(Entry::Remarked {
            task: self.task.clone(),
            role: self.role,
            model,
            remark,
        })
    }
}
