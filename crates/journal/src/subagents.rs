//! The subagents that roles have started, and what each came back with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{History, JournalEntry, JournalLine};
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;

/// explore only reads; verification also runs commands; general also edits your clone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubagentKind {
    Explore,
    General,
    Verification,
}

/// Whether a subagent is still at work, and if not, how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubagentStatus {
    Running,
    Done,
    Failed,
    Interrupted,
}

/// One subagent, as the journal knows it: who started it, what it was asked, and what it reported.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SubagentRecord {
    /// The number of the journal line that started it.
    pub number: u64,
    pub task: TaskId,
    pub role: Role,
    pub kind: SubagentKind,
    pub brief: String,
    pub status: SubagentStatus,
    pub report: String,
    /// The line of its report.
    #[serde(skip)]
    pub returned: Option<u64>,
}

impl History {
    pub fn subagents(&self) -> Vec<SubagentRecord> {
        gather(self.lines().iter())
    }

    /// The subagents of the assignment that is under way on this task.
    pub fn subagents_on(&self, task: &TaskId) -> Vec<SubagentRecord> {
        gather(
            self.since_decision(task)
                .collect::<Vec<_>>()
                .into_iter()
                .rev(),
        )
    }
}

fn gather<'a>(lines: impl Iterator<Item = &'a JournalLine>) -> Vec<SubagentRecord> {
    let mut all: Vec<SubagentRecord> = Vec::new();
    let mut since_decision: BTreeMap<&TaskId, Vec<usize>> = BTreeMap::new();
    for line in lines {
        match &line.record.entry {
            JournalEntry::Delegated {
                task,
                role,
                kind,
                brief,
            } => {
                since_decision.entry(task).or_default().push(all.len());
                all.push(SubagentRecord {
                    number: line.record.seq,
                    task: task.clone(),
                    role: *role,
                    kind: *kind,
                    brief: brief.clone(),
                    status: SubagentStatus::Running,
                    report: String::new(),
                    returned: None,
                });
            }
            JournalEntry::Returned {
                subagent,
                status,
                report,
                ..
            } => {
                if let Ok(at) = all.binary_search_by_key(subagent, |each| each.number) {
                    let own = &mut all[at];
                    (own.status, own.report, own.returned) =
                        (*status, report.clone(), Some(line.record.seq));
                }
            }
            // No subagent outlives its parent's assignment.
            JournalEntry::Decided { task, .. } => {
                for at in since_decision.remove(task).unwrap_or_default() {
                    if all[at].status == SubagentStatus::Running {
                        all[at].status = SubagentStatus::Interrupted;
                    }
                }
            }
            _ => {}
        }
    }
    all
}
