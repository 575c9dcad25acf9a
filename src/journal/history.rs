//! A journal replayed: the state of the run, and every line with what the rules made of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Ask, AskId, AskState, Baseline, Charter, Entry, GateRun, Measurement, Meter, Record, Remark,
    Settlement, Spending, Wish,
};
use crate::handoff::{CommitId, Role};
use crate::plan::TaskId;
use crate::repo::LoggedCommit;
use crate::review::{Acceptance, Effect, Event, Outcome, Refused, Run, TaskState};
use crate::text::PrivateWords;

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
    /// Each commit on which the whole gate has run, the oldest first. Of the accepted tasks', only the latest.
    pub gate_runs: Vec<GateRun>,
    /// The commit of that task.
    last_gated_task: Option<CommitId>,
    pub spending: Spending,
    /// Commits on the branch that the team neither made nor reviewed.
    pub adopted: Vec<LoggedCommit>,
    /// By the number of the line that holds the words.
    pub steering: BTreeMap<u64, Steering>,
    /// The user's words that are redacted wherever a model repeats them.
    pub private: PrivateWords,
    /// The replies that are not published.
    pub(super) withheld: BTreeSet<String>,
    pub(super) asks: BTreeMap<AskId, AskState>,
    unsettled: BTreeSet<AskId>,
    /// A commit of the branch up to which each is the team's own or adopted.
    pub accounted_for: CommitId,
    /// The parent of the commit that is landing.
    landing_on: Option<CommitId>,
    /// The latest for each planning cycle.
    pub wishes: BTreeMap<TaskId, Wish>,
    /// By the commits that the tasks under way may have been built on.
    footings: BTreeMap<CommitId, Footing>,
    /// Shared, so that a copy of the history does not copy them.
    lines: Arc<Vec<Line>>,
    /// The numbers of each task's lines.
    by_task: BTreeMap<TaskId, Vec<usize>>,
    adoptions: Vec<usize>,
    notes: BTreeMap<Role, Vec<usize>>,
}

/// How the checks stood at one commit of the branch. Work on that commit is held to nothing later.
#[derive(Debug, Clone, PartialEq)]
pub struct Footing {
    pub baseline: Baseline,
    /// How many checks accepted tasks had brought.
    pub earlier: usize,
}

/// What the human has told a role.
#[derive(Debug, Clone, PartialEq)]
pub struct Steering {
    pub role: Role,
    pub text: String,
    /// The task whose trail has the words.
    pub said_on: TaskId,
    /// The tasks that were under way when it was said.
    meant_for: Vec<TaskId>,
    pub heard_on: Vec<TaskId>,
}

impl Steering {
    /// Words that no task under way has heard go to the next one.
    pub fn is_for(&self, task: &TaskId) -> bool {
        self.heard_on.is_empty() || self.heard_on.contains(task) || self.meant_for.contains(task)
    }
}

/// Asks, steering and trails refer to lines by their numbers.
fn in_place(record: &Record, position: usize) -> Result<(), Refused> {
    match record.seq == position as u64 {
        true => Ok(()),
        false => Err(Refused("a line has been lost, doubled or moved")),
    }
}

impl History {
    pub(super) fn begin(record: Record) -> Result<Self, Refused> {
        in_place(&record, 0)?;
        let Entry::Begun { charter, baseline } = &record.entry else {
            return Err(Refused("it does not begin a run"));
        };
        let (mut run, mut wishes) = (
            Run::new(&charter.plan.tasks, charter.rules),
            BTreeMap::new(),
        );
        for task in &charter.plan.set_aside {
            run.withdraw(task)?;
        }
        if let Some(wish) = &charter.wish {
            let cycle = run.cycle_for_wish()?;
            run.wish(&cycle, &wish.words)?;
            wishes.insert(cycle, wish.clone());
        }
        let mut history = Self {
            run,
            wishes,
            charter: (**charter).clone(),
            baseline: (**baseline).clone(),
            landed: Vec::new(),
            measured: BTreeMap::new(),
            gate_runs: vec![GateRun::of(&charter.start, baseline)],
            last_gated_task: None,
            spending: Spending::default(),
            adopted: Vec::new(),
            steering: BTreeMap::new(),
            private: PrivateWords::default(),
            withheld: BTreeSet::new(),
            asks: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            accounted_for: charter.start.clone(),
            landing_on: None,
            footings: BTreeMap::from([(
                charter.start.clone(),
                Footing {
                    baseline: (**baseline).clone(),
                    earlier: 0,
                },
            )]),
            by_task: BTreeMap::new(),
            adoptions: Vec::new(),
            notes: BTreeMap::new(),
            lines: Arc::new(vec![Line {
                record,
                effects: Vec::new(),
                sealed: false,
            }]),
        };
        history.note_private_file();
        Ok(history)
    }

    pub(super) fn apply(&mut self, record: Record) -> Result<(), Refused> {
        in_place(&record, self.lines.len())?;
        let mut effects = Vec::new();
        let state = record.entry.task().and_then(|task| self.run.get(task));
        let sealed = state.is_some_and(|state| state.review.is_sealed());
        match &record.entry {
            Entry::Begun { .. } => return Err(Refused("the run has already begun")),
            Entry::Decided { task, event, .. } => {
                effects = self.run.apply(task, event)?;
                match event {
                    Event::CommitMade { parent, .. } => self.landing_on = Some(parent.clone()),
                    Event::Landed { commit } => self.land(task, commit),
                    _ => {}
                }
            }
            Entry::Measured { task, measurement } => {
                self.measured.insert(task.clone(), (**measurement).clone());
            }
            Entry::Concluded(check) => self.run.conclude(check)?,
            Entry::Gated(run) => {
                // What is broken by now counts against the branch, and against no task of a later plan.
                if run.commit == self.accounted_for && self.run.flight().is_empty() {
                    self.baseline.take_measures_of(&run.baseline);
                    self.stand_on(&run.commit);
                }
                self.gate_runs.push((**run).clone());
            }
            Entry::MergeTried { .. } | Entry::LandedAnyway { .. } => {}
            Entry::Spent {
                task,
                role,
                usage,
                dollars,
                notional,
                ..
            } => self.spending.add(task, *role, *usage, *dollars, *notional),
            Entry::Worked { millis } => {
                self.spending.worked_millis = self.spending.worked_millis.saturating_add(*millis);
            }
            Entry::Asked { task, role, ask } => {
                let id = AskId::of_line(record.seq);
                self.unsettled.insert(id);
                self.asks.insert(
                    id,
                    AskState {
                        id,
                        task: task.clone(),
                        role: *role,
                        ask: ask.clone(),
                        settlement: None,
                    },
                );
            }
            Entry::Settled {
                ask, settlement, ..
            } => {
                let open = self
                    .asks
                    .get_mut(ask)
                    .filter(|ask| ask.settlement.is_none());
                let state = open.ok_or(Refused("it has been answered already"))?;
                state.settlement = Some(settlement.clone());
                self.unsettled.remove(ask);
                // An answer reaches the Planner as any other words of the human's do.
                if let Some(text) = state.exchange() {
                    self.steering.insert(
                        record.seq,
                        Steering {
                            role: state.role,
                            text,
                            said_on: state.task.clone(),
                            meant_for: Vec::new(),
                            heard_on: Vec::new(),
                        },
                    );
                }
            }
            Entry::Wished { task, wish } => {
                self.run.wish(task, &wish.words)?;
                self.wishes.insert(task.clone(), wish.clone());
            }
            Entry::PlanEdited { edit, .. } => self.run.edit_plan(edit)?,
            Entry::TypedOver { .. } => {}
            Entry::Steered { task, role, text } => {
                self.steering.insert(
                    record.seq,
                    Steering {
                        role: *role,
                        text: text.clone(),
                        said_on: task.clone(),
                        meant_for: self.run.flight().to_vec(),
                        heard_on: Vec::new(),
                    },
                );
            }
            Entry::Heard { task, steered, .. } => {
                let steering = self.steering.get_mut(steered);
                steering
                    .ok_or(Refused("nothing was said there"))?
                    .heard_on
                    .push(task.clone());
            }
            Entry::Prepared { baseline, .. } => {
                self.baseline = (**baseline).clone();
                self.gate_runs
                    .push(GateRun::of(&self.accounted_for, baseline));
                self.stand_on(&self.accounted_for.clone());
            }
            Entry::Adopted {
                commits, baseline, ..
            } => {
                self.adoptions.push(self.lines.len());
                self.adopted.extend(commits.iter().cloned());
                if let Some(baseline) = baseline {
                    self.baseline = (**baseline).clone();
                }
                if let Some(tip) = commits.last() {
                    self.accounted_for = tip.id.clone();
                    self.stand_on(&tip.id);
                }
            }
            Entry::Remarked {
                role,
                remark: Remark::Note(_),
                ..
            } => self.notes.entry(*role).or_default().push(self.lines.len()),
            Entry::Remarked { .. } | Entry::Delegated { .. } | Entry::Returned { .. } => {}
            Entry::Hooked { .. } => {}
        }
        self.note_private_words(&record.entry);
        if let Some(task) = record.entry.task() {
            self.by_task
                .entry(task.clone())
                .or_default()
                .push(self.lines.len());
        }
        Arc::make_mut(&mut self.lines).push(Line {
            record,
            effects,
            sealed,
        });
        Ok(())
    }

    fn land(&mut self, task: &TaskId, commit: &CommitId) {
        self.landed.push(commit.clone());
        if self.landing_on.take().as_ref() == Some(&self.accounted_for) {
            self.accounted_for = commit.clone();
        }
        let outcome = self.run.get(task).and_then(|state| state.review.outcome());
        if let Some(Outcome::Accepted(acceptance)) = outcome
            && let Some(measured) = self.measured.remove(task)
        {
            let before = std::mem::replace(&mut self.baseline, measured.baseline);
            // Waived work is not measured again, and so knows nothing of what has landed since.
            if *acceptance == Acceptance::Waived {
                self.baseline.keep_checks_of(before);
            } else {
                let superseded = self.last_gated_task.replace(commit.clone());
                self.gate_runs
                    .retain(|run| Some(&run.commit) != superseded.as_ref());
                self.gate_runs.push(GateRun::of(commit, &self.baseline));
            }
        }
        self.stand_on(commit);
    }

    fn stand_on(&mut self, tip: &CommitId) {
        if self.run.flight().is_empty() {
            self.footings.clear();
        }
        self.footings.insert(tip.clone(), self.latest_footing());
    }

    pub fn footing(&self, base: &CommitId) -> Footing {
        self.footings
            .get(base)
            .cloned()
            .unwrap_or_else(|| self.latest_footing())
    }

    fn latest_footing(&self) -> Footing {
        Footing {
            baseline: self.baseline.clone(),
            earlier: self.run.earlier_count(),
        }
    }

    pub fn ask(&self, id: AskId) -> Option<&AskState> {
        self.asks.get(&id)
    }

    /// The one that the human means, in any letter case.
    pub fn open_ask(&self, id: &str) -> Option<&AskState> {
        self.unsettled()
            .find(|ask| ask.id.to_string().eq_ignore_ascii_case(id))
    }

    /// Those that a role waits for.
    pub fn open_asks(&self) -> impl DoubleEndedIterator<Item = &AskState> {
        self.unsettled().filter(|ask| ask.skill().is_none())
    }

    fn unsettled(&self) -> impl DoubleEndedIterator<Item = &AskState> {
        self.unsettled.iter().filter_map(|id| self.asks.get(id))
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &AskState> {
        self.open_asks().filter(|state| state.question().is_some())
    }

    /// Each time that the human was asked why the checks cannot run.
    pub fn troubles(&self) -> impl Iterator<Item = &AskState> {
        self.asks.values().filter(|state| state.trouble().is_some())
    }

    pub fn interview<'a>(&'a self, cycle: &'a TaskId) -> impl Iterator<Item = &'a AskState> {
        self.asks
            .values()
            .filter(move |state| state.task == *cycle && state.question().is_some())
    }

    /// The cap from the settings, unless the human has approved more.
    pub fn cap(&self, on: Meter, setting: f64) -> f64 {
        let approved = self.asks.values().filter_map(|state| match state.ask {
            Ask::Cap {
                meter, spent, more, ..
            } if meter == on && state.settlement == Some(Settlement::Approved) => {
                Some(spent + more)
            }
            _ => None,
        });
        approved.fold(setting, f64::max)
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn lines_of<'a>(&'a self, task: &'a TaskId) -> impl DoubleEndedIterator<Item = &'a Line> {
        self.by_task
            .get(task)
            .into_iter()
            .flatten()
            .map(|at| &self.lines[*at])
    }

    /// The lines that list other people's commits.
    pub fn adoptions(&self) -> impl Iterator<Item = &Line> {
        self.adoptions.iter().map(|at| &self.lines[*at])
    }

    /// The lines of a task since its last decision: those of the assignment that is under way.
    pub fn since_decision<'a>(&'a self, task: &'a TaskId) -> impl Iterator<Item = &'a Line> {
        self.lines_of(task)
            .rev()
            .take_while(|line| !matches!(line.record.entry, Entry::Decided { .. }))
    }

    /// A role's own notes, the newest first. Sealed ones are only for a sealed assignment.
    pub fn notes(&self, of: Role, sealed: bool) -> impl Iterator<Item = &str> {
        let places = self.notes.get(&of).into_iter().flatten();
        places
            .rev()
            .map(|at| &self.lines[*at])
            .filter(move |line| sealed || !line.sealed)
            .filter_map(|line| match &line.record.entry {
                Entry::Remarked {
                    remark: Remark::Note(text),
                    ..
                } => Some(text.as_str()),
                _ => None,
            })
    }

    /// The task that the human means, in any letter case.
    pub fn find(&self, id: &str) -> Option<&TaskState> {
        let loosely = || {
            self.run
                .everything()
                .iter()
                .find(|state| state.task.id.as_str().eq_ignore_ascii_case(id))
        };
        self.run.get(&TaskId::new(id)).or_else(loosely)
    }
}
