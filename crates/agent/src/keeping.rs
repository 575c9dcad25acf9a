//! Says after which turns a role's files are saved for a resume. A save looks at every file of the clone.

use crate::guard::{ToolAction, ToolNeed};
use crate::tools::Toolbox;
use autobots_core::hook_event::HookEvent;
use autobots_model::ToolCall;

/// Decides after which turns a role's files must be saved for a resume.
#[derive(Default)]
pub struct WorkSaver {
    /// Nothing was running in the sandbox at the last save, so only a later call can change a file.
    was_still: bool,
}

impl WorkSaver {
    /// Call it after the calls have run, and save if it says so.
    pub fn is_due(&mut self, toolbox: &Toolbox<'_>, calls: &[ToolCall]) -> bool {
        let is_due = calls.iter().any(|call| match toolbox.need_of(call) {
            None | Some(ToolNeed::Read) => call.name == "await_subagents",
            Some(ToolNeed::Shell) => !(self.was_still && only_looks(toolbox, call)),
            Some(ToolNeed::Write | ToolNeed::Outside) => true,
        });
        if is_due {
            self.was_still = toolbox.workspace.prepared.sandbox().is_still();
        }
        is_due
    }
}

/// A hook may have changed the command or the files, and a subagent works in the same clone.
fn only_looks(toolbox: &Toolbox<'_>, call: &ToolCall) -> bool {
    let agent = toolbox.agent;
    let is_unhooked = |on| {
        agent
            .resources
            .hooks
            .on_tool(on, agent.role, &call.name)
            .is_empty()
    };
    is_unhooked(HookEvent::PreTool)
        && is_unhooked(HookEvent::PostTool)
        && ToolAction::of(call, ToolNeed::Shell, &toolbox.workspace.clone.dir).is_read_only()
        && agent
            .journal
            .read(|history| history.subagents_on(&agent.task).is_empty())
}
