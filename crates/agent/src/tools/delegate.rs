//! The tools that start subagents and wait for them, and the one that asks for a compaction.
//! Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentContext, ToolDenial};
use autobots_core::handoff::said;
use autobots_core::text::clip;
use autobots_host::activity::{Heartbeat, WaitReason};
use autobots_journal::{History, JournalEntry, SubagentKind, SubagentStatus};

const AT_ONCE: usize = 3;
const IN_ALL: usize = 12;

/// Start a subagent for a search or side job. It knows only its brief, and reports later.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Subagent {
    kind: SubagentKind,
    #[schemars(length(min = 1))]
    brief: String,
}

/// Wait for your subagents' reports.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AwaitSubagents {}

/// Replace your older turns with a digest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compact {}

pub fn start(
    agent: &AgentContext,
    Subagent { kind, brief }: Subagent,
) -> Result<String, ToolDenial> {
    said("brief", &brief)?;
    let (all, running) = agent.journal.read(|history| {
        (
            history.subagents_on(&agent.task).len(),
            running(history, agent),
        )
    });
    if all >= IN_ALL || running >= AT_ONCE {
        return Err(format!(
            "Not started: you may have {AT_ONCE} subagents at once, and {IN_ALL} in all."
        )
        .into());
    }
    let entry = JournalEntry::Delegated {
        task: agent.task.clone(),
        role: agent.role,
        kind,
        brief: clip(&brief, 16 * 1024),
    };
    Ok(format!(
        "Subagent S{} is at work. Carry on, or call await_subagents.",
        agent.journal.record_numbered(entry)?
    ))
}

pub async fn wait(agent: &AgentContext, _: AwaitSubagents) -> Result<String, ToolDenial> {
    let done = agent
        .journal
        .until(|history| (running(history, agent) == 0).then_some(()));
    Heartbeat::current()
        .waiting(WaitReason::Calls, "", done)
        .await;
    Ok("None is still at work. Any new report follows.".into())
}

fn running(history: &History, agent: &AgentContext) -> usize {
    history
        .subagents_on(&agent.task)
        .iter()
        .filter(|each| each.status == SubagentStatus::Running)
        .count()
}
