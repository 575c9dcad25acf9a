//! A journal replayed: the state of the run, and every line with what the rules made of it.

use std::collections::BTreeMap;

use super::{Baseline, Charter, Entry, Measurement, Record, Remark};
use crate::handoff::{CommitId, Role};
use crate::plan::TaskId;
use crate::review::{Effect, Event, Refused, Run, Status, TaskState};

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub record: Record,
    pub effects: Vec<Effect>,
    /// Its author could see a hidden probe, so its words are kept from the other roles and the trail.
    pub sealed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct History {
    pub charter: Charter,
    pub run: Run,
    /// As of the latest accepted task.
    pub baseline: Baseline,
    /// Every commit that the team has put on the branch, in order.
    pub landed: Vec<CommitId>,
    pub measured: BTreeMap<TaskId, Measurement>,
    lines: Vec<Line>,
}

impl History {
    pub(super) fn begin(record: Record) -> Result<Self, Refused> {
        let Entry::Begun { charter, baseline } = &record.entry else {
            return Err(Refused("it does not begin a run"));
        };
        Ok(Self {
            run: Run::new(&charter.plan.tasks, charter.rules),
            charter: (**charter).clone(),
            baseline: (**baseline).clone(),
            landed: Vec::new(),
            measured: BTreeMap::new(),
            lines: vec![Line {
                record,
                effects: Vec::new(),
                sealed: false,
            }],
        })
    }

    pub(super) fn apply(&mut self, record: Record) -> Result<(), Refused> {
        let mut effects = Vec::new();
        let state = record.entry.task().and_then(|task| self.run.get(task));
        let sealed = state.is_some_and(|state| state.review.is_sealed());
        match &record.entry {
            Entry::Begun { .. } => return Err(Refused("the run has already begun")),
            Entry::Decided { task, event, .. } => {
                effects = self.run.apply(task, event)?;
                if let Event::Landed { commit } = event {
                    self.landed.push(commit.clone());
                    let accepted = self
                        .run
                        .get(task)
                        .is_some_and(|state| state.status() == Status::Accepted);
                    if accepted && let Some(measured) = self.measured.remove(task) {
                        self.baseline = measured.baseline;
                    }
                }
            }
            Entry::Measured { task, measurement } => {
                self.measured.insert(task.clone(), (**measurement).clone());
            }
            Entry::Concluded(check) => self.run.conclude(check)?,
            Entry::Remarked { .. } | Entry::Spent { .. } => {}
        }
        self.lines.push(Line {
            record,
            effects,
            sealed,
        });
        Ok(())
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn lines_of<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Line> {
        self.lines
            .iter()
            .filter(move |line| line.record.entry.task() == Some(task))
    }

    /// A role's own notes, the newest first. Sealed ones are only for a sealed assignment.
    pub fn notes(&self, of: Role, sealed: bool) -> impl Iterator<Item = &str> {
        self.lines
            .iter()
            .rev()
            .filter(move |line| sealed || !line.sealed)
            .filter_map(move |line| match &line.record.entry {
                Entry::Remarked {
                    role,
                    remark: Remark::Note(text),
                    ..
                } if *role == of => Some(text.as_str()),
                _ => None,
            })
    }

    /// The task that the human means, in any letter case.
    pub fn find(&self, id: &str) -> Option<&TaskState> {
        let loosely = || {
            self.run
                .tasks()
                .iter()
                .find(|state| state.task.id.as_str().eq_ignore_ascii_case(id))
        };
        self.run.get(&TaskId::new(id)).or_else(loosely)
    }
}
