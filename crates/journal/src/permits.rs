//! A call that needs the human's permission, a call that was denied, and what the journal knows of both.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Ask, History, JournalEntry, Remark, Settlement};
use autobots_core::plan::TaskId;
use autobots_core::review::ReviewStep;

/// A tool call that waits for the human's permission.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PermissionRequest {
    pub call: String,
    /// The role's own reason, if it gave one.
    pub reason: Option<String>,
    /// What an approval for the run goes on allowing.
    pub grants: Vec<String>,
    /// The host that a command wants to read from. Any answer on it holds for the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// How long it waits for an answer.
    pub secs: u64,
}

/// A tool call that was not allowed to run, who denied it and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DeniedCall {
    pub by: Denier,
    pub call: String,
    pub why: String,
}

/// Who or what denied a tool call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denier {
    Settings,
    Human,
    Guard,
    /// The human or the guard had to answer, and did not.
    Silence,
}

impl fmt::Display for Denier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Settings => "by the settings",
            Self::Human => "by the human",
            Self::Guard => "by the guard",
            Self::Silence => "for want of an answer",
        })
    }
}

impl History {
    pub fn is_granted(&self, grant: &String) -> bool {
        self.asks.values().any(|state| {
            state.settlement == Some(Settlement::ApprovedForRun)
                && matches!(&state.ask, Ask::Permission(permit) if permit.grants.contains(grant))
        })
    }

    /// How the latest question about a host stands, if there has been one.
    pub fn answer_on_host(&self, host: &str) -> Option<Option<Settlement>> {
        let (_, answer) = self
            .host_questions()
            .filter(|(asked, _)| *asked == host)
            .last()?;
        Some(answer.clone())
    }

    pub fn allowed_hosts(&self) -> Vec<String> {
        let allowed = self.host_questions().filter(|(_, answer)| {
            matches!(
                answer,
                Some(Settlement::Approved | Settlement::ApprovedForRun)
            )
        });
        allowed.map(|(host, _)| host.to_owned()).collect()
    }

    fn host_questions(&self) -> impl Iterator<Item = (&str, &Option<Settlement>)> {
        self.asks.values().filter_map(|state| match &state.ask {
            Ask::Permission(permit) => Some((permit.host.as_deref()?, &state.settlement)),
            _ => None,
        })
    }

    /// How many calls the guard has denied since the human last answered this task.
    pub fn denials_by_guard(&self, task: &TaskId) -> usize {
        self.lines_of(task)
            .rev()
            .map(|line| &line.record.entry)
            .take_while(|entry| !matches!(entry.step(), Some(ReviewStep::Answered { .. })))
            .filter(|entry| {
                matches!(
                    entry,
                    JournalEntry::Remarked {
                        remark: Remark::Denied(DeniedCall {
                            by: Denier::Guard,
                            ..
                        }),
                        ..
                    }
                )
            })
            .count()
    }
}
