//! The stream replayed: which calls are open, and since when each has been quiet.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use super::{Act, Activity, Wait};
use crate::handoff::Role;
use crate::plan::TaskId;

#[derive(Debug, Clone, Default)]
pub struct Board {
    open: BTreeMap<u64, OpenCall>,
}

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
    pub waiting: Option<(Wait, String)>,
    /// If it has met an outage: its last sign of life before that, and the latest reason.
    pub outage: Option<(DateTime<Utc>, String)>,
}

impl OpenCall {
    /// A try that fails again is no sign of life, so an outage has one such time however long it lasts.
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

impl Board {
    pub fn apply(&mut self, activity: &Activity) {
        let (at, text) = (activity.at, activity.text.clone());
        match (&activity.act, activity.role) {
            (Act::Started, _) => self.open.clear(),
            (Act::Call { call, tool }, Some(role)) => {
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
            (Act::Alive { call }, _) => self.change(*call, |open| open.alive = at),
            (Act::Waiting { call, on }, _) => self.change(*call, |open| {
                if on.is_outage() {
                    open.outage = Some((open.quiet_since(), text.clone()));
                }
                open.waiting = Some((*on, text));
            }),
            (Act::Resumed { call }, _) => {
                self.change(*call, |open| (open.waiting, open.resumed) = (None, at))
            }
            (Act::Result { call, .. }, _) => drop(self.open.remove(call)),
            (Act::Call { .. } | Act::Notice { .. }, _) => {}
        }
    }

    pub fn get(&self, call: u64) -> Option<&OpenCall> {
        self.open.get(&call)
    }

    /// The oldest first.
    pub fn open(&self) -> impl Iterator<Item = &OpenCall> {
        self.open.values()
    }

    fn change(&mut self, call: u64, change: impl FnOnce(&mut OpenCall)) {
        self.open.get_mut(&call).map(change);
    }
}
