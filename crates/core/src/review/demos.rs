//! A task's examples, the demonstrations that are to show them, and how far each example has been shown.

use serde::Serialize;

use super::{Review, ReviewPhase, Run, StepEffect, TaskState};
use crate::handoff::{Candidate, Demo, Proof, Trial, TrialResult, TrialSubject};
use crate::plan::{Example, ExampleKind, TaskId, TaskKind};

/// How far an example has been shown. The order is from the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ExampleState {
    Failed,
    NotShown,
    ForYourEyes,
    Approved,
    Shown,
}

/// One example of a task's work, with its demonstration and that one's trial on the latest work.
pub struct Showing<'a> {
    /// The task that has the example, which may be one that the work covers.
    pub task: &'a TaskId,
    pub example: Example,
    /// An upkeep task is done without showing its examples.
    pub is_owed: bool,
    pub demo: Option<&'a Demo>,
    pub trial: Option<&'a Trial>,
}

impl Showing<'_> {
    /// The state when its task ended, before any later failure or approval.
    pub fn state(&self) -> ExampleState {
        match self.trial.map(|trial| trial.result) {
            Some(TrialResult::Fails) => ExampleState::Failed,
            _ if self.example.kind == ExampleKind::Look => ExampleState::ForYourEyes,
            Some(TrialResult::Holds) => ExampleState::Shown,
            _ => ExampleState::NotShown,
        }
    }

    pub fn holds(&self) -> bool {
        self.trial
            .is_some_and(|trial| trial.result == TrialResult::Holds)
    }
}

impl Review {
    /// The latest demonstration of each example, unless the Lead has withdrawn it.
    pub fn live_demos(&self) -> impl Iterator<Item = (TrialSubject, &Demo)> {
        let is_latest = |(at, demo): &(usize, &Demo)| {
            let mut later = self.demos[at + 1..].iter();
            later.all(|later| later.example.text != demo.example.text)
        };
        let latest = self.demos.iter().enumerate().filter(is_latest);
        let numbered = latest.map(|(at, demo)| (TrialSubject::Demo(at), demo));
        numbered.filter(|(subject, _)| !self.findings.set_aside(*subject))
    }

    pub(super) fn take_demos(&mut self, demos: &[Demo]) {
        for demo in demos {
            if self.live_demos().all(|(_, live)| live != demo) {
                self.demos.push(demo.clone());
            }
        }
    }

    /// What follows the reviewer's accept: the replay of any demonstration that the evidence lacks.
    pub(super) fn after_accept(&mut self) -> ReviewPhase {
        let is_tried = |subject| {
            self.evidence
                .iter()
                .any(|it| it.result_of(subject).is_some())
        };
        if self.live_demos().all(|(subject, _)| is_tried(subject)) {
            self.acceptance()
        } else {
            ReviewPhase::Demonstrating
        }
    }

    /// A demonstration that shows nothing is no fault of the work's. Its writer gets one more try, which costs no round.
    pub(super) fn after_demonstrating(&mut self, effects: &mut Vec<StepEffect>) -> ReviewPhase {
        let mut trials = self.evidence.iter().flat_map(|evidence| &evidence.trials);
        let is_hollow = trials.any(|trial| trial.result == TrialResult::ShowsNothing);
        if is_hollow && !std::mem::replace(&mut self.were_demos_sent_back, true) {
            effects.push(StepEffect::DemosSentBack);
            return ReviewPhase::Reviewing;
        }
        self.acceptance()
    }
}

impl TaskState {
    /// The Planner's word, or else what the evidence says of the change.
    pub fn kind(&self) -> TaskKind {
        let read = self
            .review
            .evidence
            .as_ref()
            .filter(|_| self.task.examples.is_empty());
        self.task.kind().unwrap_or(
            match read.map(|evidence| (evidence.is_look, evidence.own)) {
                Some((true, _)) => TaskKind::Look,
                Some((_, Proof::Unchanged | Proof::Intact)) => TaskKind::Upkeep,
                _ => TaskKind::Behaviour,
            },
        )
    }

    /// The plan's examples, or else those that the Evaluator drew from the task. A look always has one.
    fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::from_iter(self.task.marked_examples());
        if examples.is_empty() {
            examples.extend(
                self.review
                    .drawn_examples
                    .iter()
                    .map(|text| Example::new(text)),
            );
        }
        let kind = match self.kind() {
            TaskKind::Behaviour => return examples,
            TaskKind::Look => ExampleKind::Look,
            TaskKind::Upkeep => ExampleKind::Kept,
        };
        if examples.is_empty() && kind == ExampleKind::Look {
            examples.push(Example::new(&self.task.title));
        }
        for example in examples.iter_mut().filter(|it| it.kind == ExampleKind::New) {
            example.kind = kind;
        }
        examples
    }
}

impl Run {
    /// The examples that a task's work answers for, in the order of their numbers: its own, then those of the tasks that it covers.
    pub fn showings<'a>(&'a self, state: &'a TaskState) -> Vec<Showing<'a>> {
        let review = &state.review;
        let covered = review.work.iter().flat_map(Candidate::covers);
        let mut showings = Vec::new();
        for owner in [state]
            .into_iter()
            .chain(covered.filter_map(|id| self.get(id)))
        {
            for example in owner.examples() {
                let demo = review
                    .live_demos()
                    .find(|(_, demo)| demo.example.text == example.text);
                let mut trials = review
                    .current_evidence()
                    .into_iter()
                    .flat_map(|it| &it.trials);
                showings.push(Showing {
                    task: &owner.task.id,
                    is_owed: owner.kind() != TaskKind::Upkeep,
                    trial: demo
                        .and_then(|(subject, _)| trials.find(|trial| trial.subject == subject)),
                    demo: demo.map(|(_, demo)| demo),
                    example,
                });
            }
        }
        showings
    }
}
