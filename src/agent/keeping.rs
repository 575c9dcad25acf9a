//! Says after which turns a role's files are saved for a resume. A save looks at every file of the clone.

use crate::config::HookEvent;
use crate::guard::{Action, Need};
use crate::model::ToolCall;
use crate::tools::Toolbox;

#[derive(Default)]
pub struct Keeping {
    /// Nothing was running in the sandbox at the last save, so only a later call can change a file.
    was_still: bool,
}

impl Keeping {
    /// Call it after the calls have run, and save if it says so.
    pub fn is_due(&mut self, toolbox: &Toolbox<'_>, calls: &[ToolCall]) -> bool {
        let is_due = calls.iter().any(|call| match toolbox.need_of(call) {
            None | Some(Need::Read) => call.name == "await_subagents",
            Some(Need::Shell) => !(self.was_still && only_looks(toolbox, call)),
            Some(Need::Write | Need::Outside) => true,
        });
        if is_due {
            self.was_still = toolbox.workspace.bench.sandbox().is_still();
        }
        is_due
    }
}

/// A hook may have changed the command or the files, and a subagent works in the same clone.
fn only_looks(toolbox: &Toolbox<'_>, call: &ToolCall) -> bool {
    let seat = toolbox.seat;
    let is_unhooked = |on| seat.kit.hooks.on_tool(on, seat.role, &call.name).is_empty();
    is_unhooked(HookEvent::PreTool)
        && is_unhooked(HookEvent::PostTool)
        && Action::of(call, Need::Shell, &toolbox.workspace.clone.dir).is_read_only()
        && seat
            .journal
            .read(|history| history.subagents_on(&seat.task).is_empty())
}
