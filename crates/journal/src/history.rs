//! A journal replayed: the state of the run, and every line with what the rules made of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{
    Ask, AskId, AskState, JournalEntry, PlanRequest, Record, Remark, RunSpec, Settlement, Spending,
    SpendingMeter,
};
use autobots_core::baseline::{Baseline, Measurement};
use autobots_core::gate_run::GateRun;
use autobots_core::handoff::{CommitId, Role};
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::plan::TaskId;
use autobots_core::review::{
    Acceptance, RuleViolation, Run, RunEvent, StepEffect, TaskOutcome, TaskState,
};
use autobots_core::text::PrivateWords;

/// A stored record, and what the rules made of it when it was applied.
#[derive(Debug, Clone, PartialEq)]
pub struct JournalLine {
    pub record: Record,
    pub effects: Vec<StepEffect>,
    /// Its author could see a hidden probe, so its words are kept from the other roles and the trail.
    pub sees_probes: bool,
}

/// All that is known of a run, built by applying its journal's lines in order.
#[derive(Debug, Clone, PartialEq)]
pub struct History {
    pub run_spec: RunSpec,
    pub run: Run,
    /// As of the latest accepted task.
    pub baseline: Baseline,
    /// Every commit that the team has put on the branch, in order.
    pub committed: Vec<CommitId>,
    pub measured: BTreeMap<TaskId, Measurement>,
    /// Each commit on which the whole gate has run, the oldest first. Of the accepted tasks', only the latest.
    pub gate_runs: Vec<GateRun>,
    /// The commit of the one accepted task that is in `gate_runs`.
    last_gated_task: Option<CommitId>,
    pub spending: Spending,
    /// Commits on the branch that the team neither made nor reviewed.
    pub adopted: Vec<LoggedCommit>,
    /// What the human has told the roles, by the number of the line that holds the words.
    pub steering: BTreeMap<u64, Steering>,
    /// The user's words that are redacted wherever a model repeats them.
    pub private: PrivateWords,
    /// The replies that are not published.
    pub(super) withheld: BTreeSet<String>,
    pub(super) asks: BTreeMap<AskId, AskState>,
    unsettled: BTreeSet<AskId>,
    /// A commit of the branch up to which each is the team's own or adopted.
    pub accounted_for: CommitId,
    /// The parent of the commit that is being put on the team's branch.
    committing_on: Option<CommitId>,
    /// The latest request for each planning cycle.
    pub plan_requests: BTreeMap<TaskId, PlanRequest>,
    /// How the checks stood at each commit that the tasks under way may have been built on.
    footings: BTreeMap<CommitId, Footing>,
    /// Shared, so that a copy of the history does not copy them.
    lines: Arc<Vec<JournalLine>>,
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

/// Refuses a record whose number is not its position, because asks, steering and trails refer to lines by number.
fn in_place(record: &Record, position: usize) -> Result<(), RuleViolation> {
    if record.seq == position as u64 {
        Ok(())
    } else {
        Err(RuleViolation("a line has been lost, doubled or moved"))
    }
}

impl History {
    pub(super) fn begin(record: Record) -> Result<Self, RuleViolation> {
        in_place(&record, 0)?;
        let JournalEntry::Begun { run_spec, baseline } = &record.entry else {
            return Err(RuleViolation("it does not begin a run"));
        };
        let mut run = Run::new(&run_spec.plan.tasks, run_spec.rules);
        run.inherit(&run_spec.demos);
        let mut plan_requests = BTreeMap::new();
        for task in &run_spec.plan.set_aside {
            run.withdraw(task)?;
        }
        if let Some(plan_request) = &run_spec.plan_request {
            let cycle = run.cycle_for_request()?;
            run.plan_request(&cycle, &plan_request.words)?;
            plan_requests.insert(cycle, plan_request.clone());
        }
        let mut history = Self {
            run,
            plan_requests,
            run_spec: (**run_spec).clone(),
            baseline: (**baseline).clone(),
            committed: Vec::new(),
            measured: BTreeMap::new(),
            gate_runs: vec![GateRun::of(&run_spec.start, baseline)],
            last_gated_task: None,
            spending: Spending::default(),
            adopted: Vec::new(),
            steering: BTreeMap::new(),
            private: PrivateWords::default(),
            withheld: BTreeSet::new(),
            asks: BTreeMap::new(),
            unsettled: BTreeSet::new(),
            accounted_for: run_spec.start.clone(),
            committing_on: None,
            footings: BTreeMap::from([(
                run_spec.start.clone(),
                Footing {
                    baseline: (**baseline).clone(),
                    earlier: run_spec.demos.len(),
                },
            )]),
            by_task: BTreeMap::new(),
            adoptions: Vec::new(),
            notes: BTreeMap::new(),
            lines: Arc::new(vec![JournalLine {
                record,
                effects: Vec::new(),
                sees_probes: false,
            }]),
        };
        history.note_private_file();
        Ok(history)
    }

    pub(super) fn apply(&mut self, record: Record) -> Result<(), RuleViolation> {
        in_place(&record, self.lines.len())?;
        let mut effects = Vec::new();
        let state = record.entry.task().and_then(|task| self.run.get(task));
        let sees_probes = state.is_some_and(|state| state.review.has_seen_probes());
        match &record.entry {
            JournalEntry::Begun { .. } => return Err(RuleViolation("the run has already begun")),
            JournalEntry::Decided { task, event, .. } => {
                effects = self.run.apply(task, event)?;
                match event {
                    RunEvent::CommitMade { parent, .. } => {
                        self.committing_on = Some(parent.clone())
                    }
                    RunEvent::Committed { commit } => self.note_committed(task, commit),
                    _ => {}
                }
            }
            JournalEntry::Measured { task, measurement } => {
                self.measured.insert(task.clone(), (**measurement).clone());
            }
            JournalEntry::Concluded(check) => self.run.conclude(check)?,
            JournalEntry::Gated(run) => {
                // What is broken by now counts against the branch, and against no task of a later plan.
                if run.commit == self.accounted_for && self.run.flight().is_empty() {
                    self.baseline.take_measures_of(&run.baseline);
                    self.stand_on(&run.commit);
                }
                self.gate_runs.push((**run).clone());
            }
            JournalEntry::MergeTried { .. } | JournalEntry::LandedAnyway { .. } => {}
            JournalEntry::Spent {
                task,
                role,
                usage,
                dollars,
                notional,
                ..
            } => self.spending.add(task, *role, *usage, *dollars, *notional),
            JournalEntry::Worked { millis } => {
                self.spending.worked_millis = self.spending.worked_millis.saturating_add(*millis);
            }
            JournalEntry::Asked { task, role, ask } => {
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
            JournalEntry::Settled {
                ask, settlement, ..
            } => {
                let open = self
                    .asks
                    .get_mut(ask)
                    .filter(|ask| ask.settlement.is_none());
                let state = open.ok_or(RuleViolation("it has been answered already"))?;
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
            JournalEntry::PlanRequested { task, plan_request } => {
                self.run.plan_request(task, &plan_request.words)?;
                self.plan_requests
                    .insert(task.clone(), plan_request.clone());
            }
            JournalEntry::PlanEdited { edit, .. } => self.run.edit_plan(edit)?,
            JournalEntry::TypedOver { .. } | JournalEntry::WorkApproved { .. } => {}
            JournalEntry::Steered { task, role, text } => {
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
            JournalEntry::Heard { task, steered, .. } => {
                let steering = self.steering.get_mut(steered);
                steering
                    .ok_or(RuleViolation("nothing was said there"))?
                    .heard_on
                    .push(task.clone());
            }
            JournalEntry::Prepared { baseline, .. } => {
                self.baseline = (**baseline).clone();
                self.gate_runs
                    .push(GateRun::of(&self.accounted_for, baseline));
                self.stand_on(&self.accounted_for.clone());
            }
            JournalEntry::Adopted {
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
            JournalEntry::Remarked {
                role,
                remark: Remark::Note(_),
                ..
            } => self.notes.entry(*role).or_default().push(self.lines.len()),
            JournalEntry::Remarked { .. }
            | JournalEntry::Delegated { .. }
            | JournalEntry::Returned { .. } => {}
            JournalEntry::Hooked { .. } => {}
        }
        self.note_private_words(&record.entry);
        if let Some(task) = record.entry.task() {
            self.by_task
                .entry(task.clone())
                .or_default()
                .push(self.lines.len());
        }
        Arc::make_mut(&mut self.lines).push(JournalLine {
            record,
            effects,
            sees_probes,
        });
        Ok(())
    }

    fn note_committed(&mut self, task: &TaskId, commit: &CommitId) {
        self.committed.push(commit.clone());
        if self.committing_on.take().as_ref() == Some(&self.accounted_for) {
            self.accounted_for = commit.clone();
        }
        let outcome = self.run.get(task).and_then(|state| state.review.outcome());
        if let Some(TaskOutcome::Accepted(acceptance)) = outcome
            && let Some(measured) = self.measured.remove(task)
        {
            let before = std::mem::replace(&mut self.baseline, measured.baseline);
            // Waived work is not measured again, and so knows nothing of what has been committed since.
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

    /// The unanswered ask with this id, in any letter case.
    pub fn open_ask(&self, id: &str) -> Option<&AskState> {
        self.unsettled()
            .find(|ask| ask.id.to_string().eq_ignore_ascii_case(id))
    }

    /// The unanswered asks that a role waits for, which a proposed skill is not.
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
    pub fn cap(&self, on: SpendingMeter, setting: f64) -> f64 {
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

    /// Whether the human has said that this task's work looks right.
    pub fn has_approved(&self, task: &TaskId) -> bool {
        self.approval_of(task).is_some()
    }

    /// The number of the line on which they did.
    pub fn approval_of(&self, task: &TaskId) -> Option<u64> {
        let mut lines = self.lines_of(task).map(|line| &line.record);
        let approval = lines.find(|it| matches!(it.entry, JournalEntry::WorkApproved { .. }));
        approval.map(|it| it.seq)
    }

    pub fn lines(&self) -> &[JournalLine] {
        &self.lines
    }

    pub fn lines_of<'a>(
        &'a self,
        task: &'a TaskId,
    ) -> impl DoubleEndedIterator<Item = &'a JournalLine> {
        self.by_task
            .get(task)
            .into_iter()
            .flatten()
            .map(|at| &self.lines[*at])
    }

    /// The lines that list other people's commits.
    pub fn adoptions(&self) -> impl Iterator<Item = &JournalLine> {
        self.adoptions.iter().map(|at| &self.lines[*at])
    }

    /// The lines of a task since its last decision: those of the assignment that is under way.
    pub fn since_decision<'a>(&'a self, task: &'a TaskId) -> impl Iterator<Item = &'a JournalLine> {
        self.lines_of(task)
            .rev()
            .take_while(|line| !matches!(line.record.entry, JournalEntry::Decided { .. }))
    }

    /// A role's own notes, the newest first. A note that was written in sight of a hidden probe is
    /// given only to an assignment that `sees_probes` too.
    pub fn notes(&self, of: Role, sees_probes: bool) -> impl Iterator<Item = &str> {
        let places = self.notes.get(&of).into_iter().flatten();
        places
            .rev()
            .map(|at| &self.lines[*at])
            .filter(move |line| sees_probes || !line.sees_probes)
            .filter_map(|line| match &line.record.entry {
                JournalEntry::Remarked {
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
