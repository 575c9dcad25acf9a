//! The stream replayed: which calls are open, and since when each has been quiet.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::{Activity, ActivityKind, WaitReason};
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;

/// The calls that have begun and not ended, found by replaying the activity stream.
#[derive(Debug, Clone, Default)]
pub struct OpenCalls {
    open: BTreeMap<u64, OpenCall>,
}

/// A model request, tool call or check that is under way, with the times that show whether it is stuck.
#[derive(Debug, Clone, PartialEq)]
pub struct OpenCall {
    pub call: u64,
    pub role: Role,
    pub task: Option<TaskId>,
    pub tool: String,
    pub text: String,
    pub began: DateTime<Utc>,
    /// Its last sign of life, or else its start.
    pub alive: DateTime<Utc>,
    /// The end of its last wait, or else its start.
    pub resumed: DateTime<Utc>,
    pub waiting: Option<(WaitReason, String)>,
    /// If it has met an outage: its last sign of life before that, and the latest reason.
    pub outage: Option<(DateTime<Utc>, String)>,
}

impl OpenCall {
    /// When the call last made progress. A try that fails again is no sign of life, so an outage has
    /// one such time however long it lasts.
    pub fn quiet_since(&self) -> DateTime<Utc> {
        self.outage.as_ref().map_or(self.alive, |(since, _)| *since)
    }

    /// Why an outage holds it up, unless its latest try is getting somewhere.
    pub fn held_up_by(&self) -> Option<&str> {
        let is_held = self.waiting.is_some() || self.alive <= self.resumed;
        let (_, why) = self.outage.as_ref().filter(|_| is_held)?;
        Some(why)
    }
}

impl OpenCalls {
    pub fn apply(&mut self, activity: &Activity) {
        let at = activity.at;
        let text = activity.text.clone();
        match (&activity.act, activity.role) {
            (ActivityKind::Started, _) => self.open.clear(),
            (ActivityKind::Call { call, tool }, Some(role)) => {
                let open = OpenCall {
                    call: *call,
                    role,
                    task: activity.task.clone(),
                    tool: tool.clone(),
                    text,
                    began: at,
                    alive: at,
                    resumed: at,
                    waiting: None,
                    outage: None,
                };
                self.open.insert(*call, open);
            }
            (ActivityKind::Alive { call }, _) => self.change(*call, |open| open.alive = at),
            (ActivityKind::Waiting { call, on }, _) => self.change(*call, |open| {
                if on.is_outage() {
                    open.outage = Some((open.quiet_since(), text.clone()));
                }
                open.waiting = Some((*on, text));
            }),
            (ActivityKind::Resumed { call }, _) => {
                self.change(*call, |open| (open.waiting, open.resumed) = (None, at))
            }
            (ActivityKind::Result { call, .. }, _) => drop(self.open.remove(call)),
            (ActivityKind::Call { .. } | ActivityKind::Notice { .. }, _) => {}
        }
    }

    pub fn get(&self, call: u64) -> Option<&OpenCall> {
        self.open.get(&call)
    }

    /// The open calls, the oldest first.
    pub fn open(&self) -> impl Iterator<Item = &OpenCall> {
        self.open.values()
    }

    fn change(&mut self, call: u64, change: impl FnOnce(&mut OpenCall)) {
        self.open.get_mut(&call).map(change);
    }
}
