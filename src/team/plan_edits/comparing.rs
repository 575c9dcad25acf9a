//! Compares the copies of a plan with what the run knows of it.

use std::collections::{BTreeMap, BTreeSet};

use super::Followed;
use super::listing::{self, Listed};
use autobots_core::plan;
use autobots_core::plan::{Task, TaskId};
use autobots_core::review::{PlanEdit, TaskStatus};
use autobots_journal::{History, JournalEntry};

/// How alike two titles must be, from 0 to 1, for one to be a rewording of the other.
const ALIKE: f64 = 0.6;

/// The task that the run has made of some words in the plan's file, and whether the user was asked about it.
#[derive(Clone)]
struct Taken {
    task: TaskId,
    is_asked_about: bool,
}

struct Comparison<'a> {
    history: &'a History,
    shown: &'a str,
    /// What the run has taken from the file. The key is a task's fingerprint, as in the next two fields.
    taken: BTreeMap<String, Taken>,
    /// The tasks that the plan had at first, and whether each was to be built.
    first: BTreeMap<String, bool>,
    /// The tasks that each copy of the plan has now, and whether each is to be built.
    copies: Vec<BTreeMap<String, bool>>,
    /// The tasks whose removal has been dealt with.
    settled: BTreeSet<TaskId>,
    edits: Vec<PlanEdit>,
}

/// The edits that the journal lacks. The first version is read again, and not taken from the journal,
/// so that a change in the reader is no edit.
pub fn edits(history: &History, followed: &Followed) -> Vec<PlanEdit> {
    let shown = followed.shown.as_str();
    let before = plan::parse(&followed.then, shown).ok();
    let Some(before) = before.filter(|_| !followed.now.is_empty()) else {
        return Vec::new();
    };
    let first = listing::of(&before, &before, shown);
    let mut comparison = Comparison::new(history, followed, &first);
    let mut copies = Vec::new();
    for now in &followed.now {
        match listing::parse_again(now, &before, shown) {
            Ok(plan) => copies.push(listing::of(&plan, &before, shown)),
            Err(why) => {
                let lines = listing::of_new_lines(&followed.then, now, shown, why);
                comparison.copies = vec![wanted(lines.as_slice())];
                for it in lines.iter() {
                    comparison.take(it, &[], false);
                }
                return comparison.edits;
            }
        }
    }
    comparison.copies = copies.iter().map(|copy| wanted(copy)).collect();
    // Once the team has planned again, its plan says which of the user's tasks are left.
    let is_in_force = !followed.plan.is_empty() || history.in_force().is_none();
    for copy in &copies {
        for listed in copy {
            comparison.take(listed, copy, is_in_force);
        }
    }
    if is_in_force {
        comparison.withdraw();
    }
    comparison.edits
}

fn wanted(listed: &[Listed]) -> BTreeMap<String, bool> {
    let pair = |it: &Listed| (it.fingerprint.clone(), it.is_wanted);
    listed.iter().map(pair).collect()
}

impl<'a> Comparison<'a> {
    fn new(history: &'a History, followed: &'a Followed, first: &[Listed]) -> Self {
        let mut taken = BTreeMap::new();
        for listed in first.iter().filter(|listed| listed.is_wanted) {
            let state = history.run.get(&listed.task.id);
            let is_it = state.is_some_and(|state| state.task.title == listed.task.title);
            // An earlier version of Autobots may have read other tasks from this file. Then none of the run's matches.
            let task = if is_it || !followed.plan.is_empty() {
                listed.task.id.clone()
            } else {
                TaskId::new("")
            };
            taken.insert(listed.fingerprint.clone(), Taken::of(&task, false));
        }
        let mut settled = BTreeSet::new();
        for line in history.lines() {
            let edit = match &line.record.entry {
                JournalEntry::PlanEdited { plan, edit } if *plan == followed.plan => &**edit,
                _ => continue,
            };
            if let PlanEdit::RemovedLate { task } = edit {
                settled.insert(task.clone());
            }
            note(&mut taken, edit);
        }
        Self {
            history,
            shown: &followed.shown,
            taken,
            first: wanted(first),
            copies: Vec::new(),
            settled,
            edits: Vec::new(),
        }
    }

    /// Whether `test` holds of a task, given that an edit in any one copy counts. What held at first stops holding once
    /// one copy differs, and anything else holds once one copy has it.
    fn holds(&self, fingerprint: &str, test: fn(Option<&bool>) -> bool) -> bool {
        let mut copies = self.copies.iter().map(|copy| test(copy.get(fingerprint)));
        if test(self.first.get(fingerprint)) {
            copies.all(|holds| holds)
        } else {
            copies.any(|holds| holds)
        }
    }

    fn is_present(&self, fingerprint: &str) -> bool {
        self.holds(fingerprint, |found| found.is_some())
    }

    fn is_wanted(&self, fingerprint: &str) -> bool {
        self.holds(fingerprint, |found| found == Some(&true))
    }

    /// The task of the run whose words are gone from the file, and that `task` seems to replace.
    fn earlier_form(&self, task: &Task) -> Option<&'a Task> {
        let gone = self
            .taken
            .iter()
            .filter(|(fingerprint, taken)| !taken.is_asked_about && !self.is_present(fingerprint));
        let run = &self.history.run;
        let tasks = gone.filter_map(|(_, taken)| Some(&run.get(&taken.task)?.task));
        let is_alike = |old: &&Task| {
            let is_reworded = || strsim::sorensen_dice(&old.title, &task.title) >= ALIKE;
            old.title == task.title || (old.id == task.id && is_reworded())
        };
        tasks.filter(is_alike).min_by_key(|old| old.id != task.id)
    }

    fn take(&mut self, listed: &Listed, copy: &[Listed], may_replace: bool) {
        let fingerprint = listed.fingerprint.clone();
        let is_wanted = self.is_wanted(&fingerprint);
        let is_old = self.first.contains_key(&fingerprint);
        if self.taken.contains_key(&fingerprint) || (is_old && !is_wanted) {
            return;
        }
        let run = &self.history.run;
        let earlier = self.earlier_form(&listed.task).filter(|_| may_replace);
        let mut task = Task {
            done: false,
            ..listed.task.clone()
        };
        let reason = match earlier {
            Some(old) if !run.may_be_withdrawn(&old.id) => {
                // The team ticks what it has built, whatever the words are by then.
                let state = run.get(&old.id);
                if !is_wanted && state.is_some_and(|state| state.status() == TaskStatus::Skipped) {
                    return;
                }
                self.settled.insert(old.id.clone());
                Some(format!(
                    "You changed task {} in {} after the team had taken it up, so the change is not built.",
                    old.id, self.shown
                ))
            }
            _ if !is_wanted => return,
            Some(old) if listed.doubt.is_none() => {
                task.id = old.id.clone();
                task.depends_on = old.depends_on.clone();
                return self.record(PlanEdit::Reworded { fingerprint, task });
            }
            _ => listed.doubt.as_ref().map(|doubt| {
                format!(
                    "You changed {}, and it is not clear what is meant. {doubt}",
                    self.shown
                )
            }),
        };
        task.id = self.free_id(&task.id);
        task.depends_on = self.ids_in_run(&task.depends_on, copy);
        let begun = earlier.filter(|old| !run.may_be_withdrawn(&old.id));
        task.depends_on.extend(begun.map(|old| old.id.clone()));
        self.record(PlanEdit::Added {
            fingerprint,
            task,
            question: reason.map(listing::question),
        });
    }

    fn withdraw(&mut self) {
        for (fingerprint, taken) in self.taken.clone() {
            let is_present = self.is_present(&fingerprint);
            let is_kept = self.is_wanted(&fingerprint) || (taken.is_asked_about && is_present);
            let task = taken.task;
            let status = self.history.run.get(&task).map(|state| state.status());
            if self.history.run.may_be_withdrawn(&task) && !is_kept {
                self.record(PlanEdit::Withdrawn { task });
            } else if !is_present
                && matches!(status, Some(TaskStatus::Accepted | TaskStatus::Active))
                && !self.has_successor(&task)
                && self.settled.insert(task.clone())
            {
                self.record(PlanEdit::RemovedLate { task });
            }
        }
    }

    /// Whether the user has been asked about a change to this task.
    fn has_successor(&self, id: &TaskId) -> bool {
        let asked = self.taken.values().filter(|taken| taken.is_asked_about);
        let mut asked = asked.filter_map(|taken| self.history.run.get(&taken.task));
        asked.any(|state| state.task.depends_on.contains(id))
    }

    fn ids_in_run(&self, in_file: &[TaskId], copy: &[Listed]) -> Vec<TaskId> {
        let needed = copy.iter().filter(|it| in_file.contains(&it.task.id));
        let taken = needed.filter_map(|it| self.taken.get(&it.fingerprint));
        let ids = taken.map(|taken| taken.task.clone());
        ids.filter(|id| self.is_in_use(id.as_str())).collect()
    }

    fn is_in_use(&self, id: &str) -> bool {
        let mut added = self.edits.iter().map(PlanEdit::task);
        self.history.find(id).is_some() || added.any(|new| new.as_str() == id)
    }

    fn free_id(&self, wanted: &TaskId) -> TaskId {
        let mut id = wanted.to_string();
        while self.is_in_use(&id) {
            id.push('a');
        }
        TaskId::new(id)
    }

    fn record(&mut self, edit: PlanEdit) {
        note(&mut self.taken, &edit);
        self.edits.push(edit);
    }
}

impl Taken {
    fn of(task: &TaskId, is_asked_about: bool) -> Self {
        Self {
            task: task.clone(),
            is_asked_about,
        }
    }
}

fn note(taken: &mut BTreeMap<String, Taken>, edit: &PlanEdit) {
    match edit {
        PlanEdit::Added {
            fingerprint,
            task,
            question,
        } => {
            taken.insert(fingerprint.clone(), Taken::of(&task.id, question.is_some()));
        }
        PlanEdit::Reworded { fingerprint, task } => {
            taken.retain(|_, old| old.task != task.id);
            taken.insert(fingerprint.clone(), Taken::of(&task.id, false));
        }
        PlanEdit::Withdrawn { task } => taken.retain(|_, old| old.task != *task),
        PlanEdit::RemovedLate { .. } | PlanEdit::Requested { .. } => {}
    }
}
