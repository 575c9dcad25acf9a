//! The tools that start subagents and wait for them, and the one that asks for a compaction.
//! Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Seat};
use crate::activity::{Pulse, Wait};
use crate::handoff::said;
use crate::journal::{Entry, History, SubagentKind, SubagentStatus};
use crate::text::clip;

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

pub fn start(seat: &Seat, Subagent { kind, brief }: Subagent) -> Result<String, Denial> {
    said("brief", &brief)?;
    let (all, running) = seat.journal.read(|history| {
        (
            history.subagents_on(&seat.task).len(),
            running(history, seat),
        )
    });
    if all >= IN_ALL || running >= AT_ONCE {
        return Err(format!(
            "Not started: you may have {AT_ONCE} subagents at once, and {IN_ALL} in all."
        )
        .into());
    }
    let entry = Entry::Delegated {
        task: seat.task.clone(),
        role: seat.role,
        kind,
        brief: clip(&brief, 16 * 1024),
    };
    Ok(format!(
        "Subagent S{} is at work. Carry on, or call await_subagents.",
        seat.journal.record_numbered(entry)?
    ))
}

pub async fn wait(seat: &Seat, _: AwaitSubagents) -> Result<String, Denial> {
    let done = seat
        .journal
        .until(|history| (running(history, seat) == 0).then_some(()));
    Pulse::current().waiting(Wait::Calls, "", done).await;
    Ok("None is still at work. Any new report follows.".into())
}

fn running(history: &History, seat: &Seat) -> usize {
    history
        .subagents_on(&seat.task)
        .iter()
        .filter(|each| each.status == SubagentStatus::Running)
        .count()
}
