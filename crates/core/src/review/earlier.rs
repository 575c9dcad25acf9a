//! The checks, probes and demonstrations of accepted tasks, which guard every later task and the end of the run.

use std::collections::{BTreeMap, BTreeSet};

use crate::plan::{ExampleKind, TaskId};
use crate::stored_demo::StoredDemo;
use crate::text::headline;
use serde::{Deserialize, Serialize};

use super::{FindingStanding, RuleViolation, Run, TaskState};
use crate::handoff::{Candidate, CommitId, TreeId, Trial, TrialResult, TrialSubject};

/// A check or a probe that an accepted task passed, and that later tasks must keep passing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierCheck {
    pub subject: TrialSubject,
    /// Fit to begin a sentence.
    pub name: String,
    pub command: String,
    /// The paths that its task changed.
    pub paths: Vec<String>,
    pub is_demo: bool,
    /// The task that outdated it, or that took back its owner.
    #[serde(skip)]
    retired_by: Option<TaskId>,
    /// The task of this run that brought it.
    #[serde(skip)]
    owner: Option<TaskId>,
}

impl EarlierCheck {
    fn is_live(&self) -> bool {
        self.retired_by.is_none()
    }

    /// For the demonstrations that a repo holds.
    pub fn of_stored(demos: &[StoredDemo]) -> Vec<Self> {
        let numbered = demos.iter().enumerate();
        Vec::from_iter(numbered.map(|(at, demo)| Self::of_demo(at, &demo.example, &demo.command)))
    }

    /// For a demonstration that no task brought, at this place among the earlier checks.
    pub fn of_demo(at: usize, example: &str, command: &str) -> Self {
        Self {
            subject: TrialSubject::Earlier(at),
            name: format!("The demonstration of \"{}\"", headline(example, 200)),
            command: command.to_owned(),
            paths: Vec::new(),
            is_demo: true,
            retired_by: None,
            owner: None,
        }
    }
}

/// Every accepted task's checks, run once more on the branch's tip.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FinalCheck {
    pub commit: CommitId,
    pub trials: Vec<Trial>,
}

impl FinalCheck {
    pub fn failures(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.fails())
    }
}

impl Run {
    /// Holds a run that has yet to begin to the demonstrations that its repo has.
    pub fn inherit(&mut self, demos: &[StoredDemo]) {
        self.earlier = EarlierCheck::of_stored(demos);
    }

    /// Whether a later task was asked to outdate what this command checks.
    pub fn has_retired(&self, command: &str) -> bool {
        let mut same = self.earlier.iter().filter(|check| check.command == command);
        same.next_back().is_some_and(|check| !check.is_live())
    }

    /// The checks that later work must pass: each command once.
    pub fn earlier_checks(&self) -> Vec<EarlierCheck> {
        self.earlier_checks_without(None)
    }

    /// The checks as they would be if `task` were taken back: its own go, and those that it retired return.
    fn earlier_checks_without(&self, task: Option<&TaskId>) -> Vec<EarlierCheck> {
        let counts = |check: &&EarlierCheck| {
            (check.is_live() || check.retired_by.as_ref() == task)
                && (task.is_none() || check.owner.as_ref() != task)
        };
        let mut distinct: Vec<EarlierCheck> = Vec::new();
        let mut places = BTreeMap::new();
        for check in self.earlier.iter().filter(counts) {
            let place = *places.entry(&check.command).or_insert(distinct.len());
            match distinct.get_mut(place) {
                Some(first) => {
                    first.paths.extend(check.paths.iter().cloned());
                    // The user knows a demonstration by their own example.
                    if check.is_demo && !first.is_demo {
                        (first.is_demo, first.name) = (true, check.name.clone());
                    } else if let Some(owner) = &first.owner
                        && !first.is_demo
                        && check.owner != first.owner
                    {
                        // Its failure may be in any of those tasks' work.
                        first.name = format!("The check that task {owner} and later tasks share");
                    }
                }
                None => distinct.push(check.clone()),
            }
        }
        distinct
    }

    /// How many checks accepted tasks have brought so far, retired ones too.
    pub fn earlier_count(&self) -> usize {
        self.earlier.len()
    }

    /// The earlier checks, less those that the Lead has retired for this task. An undo gets them as they will be after it.
    pub fn earlier_checks_for(&self, state: &TaskState) -> Vec<EarlierCheck> {
        let mut checks = self.earlier_checks_without(state.undoes().map(|(task, _)| task));
        checks.retain(|check| !state.review.findings.set_aside(check.subject));
        checks
    }

    /// The earlier checks that a queued task will be held to, if all the tasks before it are committed as they are.
    pub fn earlier_checks_ahead(&self, state: &TaskState) -> Vec<EarlierCheck> {
        let mut checks = self.earlier_checks_for(state);
        let before = self
            .queue()
            .take_while(|other| other.task.id != state.task.id);
        let commands = before.flat_map(|other| {
            let probes = other
                .review
                .live_probes()
                .map(|(_, hidden)| &*hidden.probe.command);
            other.review.work.iter().map(Candidate::check).chain(probes)
        });
        for (at, command) in (self.earlier.len()..).zip(commands) {
            if checks.iter().all(|check| check.command != command) {
                checks.push(EarlierCheck {
                    subject: TrialSubject::Earlier(at),
                    name: "A check of a task that is about to land".into(),
                    command: command.to_owned(),
                    paths: Vec::new(),
                    is_demo: false,
                    retired_by: None,
                    owner: None,
                });
            }
        }
        checks
    }

    /// The commands that evidence has already seen pass on that tree.
    pub fn passed_on(&self, tree: &TreeId) -> BTreeSet<String> {
        let mut passed = BTreeSet::new();
        for state in self.tasks() {
            let evidence = state.review.current_evidence();
            let Some(evidence) = evidence.filter(|evidence| evidence.tree == *tree) else {
                continue;
            };
            let earlier = self
                .earlier
                .iter()
                .filter(|check| evidence.result_of(check.subject) == Some(TrialResult::Holds));
            passed.extend(earlier.map(|check| check.command.clone()));
            passed.extend(passing(state).into_iter().map(|(_, command, _)| command));
        }
        passed
    }

    pub fn awaits_final_check(&self) -> bool {
        self.is_finished()
            && self.final_check.is_none()
            && self.earlier.iter().any(EarlierCheck::is_live)
    }

    pub fn failed_final_check(&self) -> Option<&FinalCheck> {
        self.final_check
            .as_ref()
            .filter(|check| check.failures().next().is_some())
    }

    /// Every task is finished, and they hold together.
    pub fn is_done(&self) -> bool {
        self.is_finished() && !self.awaits_final_check() && self.failed_final_check().is_none()
    }

    /// Whether the final check is due. It runs once, and again whenever the branch has moved.
    pub fn wants_final_check(&self, tip: &CommitId) -> bool {
        let last = self.final_check.as_ref().filter(|_| self.is_finished());
        self.awaits_final_check() || last.is_some_and(|last| last.commit != *tip)
    }

    pub fn conclude(&mut self, check: &FinalCheck) -> Result<(), RuleViolation> {
        if !self.wants_final_check(&check.commit) {
            return Err(RuleViolation("it is out of turn"));
        }
        self.final_check = Some(check.clone());
        Ok(())
    }

    /// The commands of the checks that an undo brings back. One that no longer holds has been outdated since.
    pub fn revived_by(&self, undo: &TaskState) -> BTreeSet<String> {
        let evidence = undo.review.current_evidence();
        let holds = |check: &EarlierCheck| {
            evidence.and_then(|it| it.result_of(check.subject)) == Some(TrialResult::Holds)
        };
        let checks = undo.undoes().map(|_| self.earlier_checks_for(undo));
        let checks = checks.into_iter().flatten().filter(holds);
        checks.map(|check| check.command).collect()
    }

    /// Updates the earlier checks once the undo at this place is committed.
    pub(super) fn take_back_checks(&mut self, at: usize, undone: &TaskId) {
        let revived = self.revived_by(&self.tasks[at]);
        for check in &mut self.earlier {
            if check.owner.as_ref() == Some(undone) {
                check.retired_by = Some(self.tasks[at].task.id.clone());
            } else if check.retired_by.as_ref() == Some(undone) && revived.contains(&check.command)
            {
                check.retired_by = None;
            }
        }
    }

    /// Updates the earlier checks once an accepted task is committed: those that it retired go, and
    /// those that it passed are added.
    pub(super) fn inherit_from(&mut self, at: usize) {
        let state = &self.tasks[at];
        // Few tasks retire anything, and a replay must not go through every check for each.
        let may_retire = state
            .review
            .findings
            .that_are(FindingStanding::Overruled)
            .count()
            > 0;
        for retired in may_retire
            .then(|| self.earlier_checks())
            .into_iter()
            .flatten()
        {
            if state.review.findings.set_aside(retired.subject) {
                let same = |check: &&mut EarlierCheck| check.command == retired.command;
                for check in self.earlier.iter_mut().filter(same) {
                    check
                        .retired_by
                        .get_or_insert_with(|| state.task.id.clone());
                }
            }
        }
        let paths = state
            .review
            .evidence
            .iter()
            .flat_map(|evidence| &evidence.changed);
        for (name, command, is_demo) in passing(state) {
            self.earlier.push(EarlierCheck {
                subject: TrialSubject::Earlier(self.earlier.len()),
                name,
                command,
                paths: paths.clone().cloned().collect(),
                is_demo,
                retired_by: None,
                owner: Some(state.task.id.clone()),
            });
        }
    }
}

/// The names and commands of a task's own check, probes and demonstrations that pass on its work, and whether each is a demonstration.
fn passing(state: &TaskState) -> Vec<(String, String, bool)> {
    let review = &state.review;
    let id = &state.task.id;
    let (Some(work), Some(evidence)) = (&review.work, review.current_evidence()) else {
        return Vec::new();
    };
    let own = (!evidence.check_failed && !review.is_undo())
        .then(|| (format!("Task {id}'s check"), work.check().to_owned(), false));
    let probes = review
        .live_probes()
        .filter(|(subject, _)| evidence.result_of(*subject) == Some(TrialResult::Holds))
        .map(|(_, hidden)| {
            let name = format!("Task {id}'s probe \"{}\"", hidden.probe.name);
            (name, hidden.probe.command.clone(), false)
        });
    let demos = review
        .live_demos()
        .filter(|(subject, demo)| {
            demo.example.kind != ExampleKind::Look
                && evidence.result_of(*subject) == Some(TrialResult::Holds)
        })
        .map(|(_, demo)| {
            let name = format!(
                "Task {id}'s demonstration of \"{}\"",
                headline(&demo.example.text, 200)
            );
            (name, demo.command.clone(), true)
        });
    own.into_iter().chain(probes).chain(demos).collect()
}
