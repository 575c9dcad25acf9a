//! Tasks that the user asks for by a command: one small change, or taking an accepted task back.

use super::run::Progress;
use super::{
    Finding, Review, ReviewKind, ReviewPhase, RuleViolation, Run, StepEffect, TaskOutcome,
    TaskState, TaskStatus,
};
use crate::handoff::CommitId;
use crate::plan::{Errand, Task, TaskId, TaskKind};
use crate::text::headline;

impl Task {
    /// The errand of building what `words` say.
    pub fn change(id: TaskId, words: &str) -> Self {
        let title = headline(words.lines().next().unwrap_or_default(), 200);
        Self {
            description: if title == words {
                String::new()
            } else {
                words.into()
            },
            errand: Some(Errand::Change),
            ..Self::titled(id, title)
        }
    }
}

impl TaskState {
    /// The task that this one takes back, and the commit that accepted it.
    pub fn undoes(&self) -> Option<(&TaskId, &CommitId)> {
        match &self.task.errand {
            Some(Errand::Undo { task, commit }) => Some((task, commit)),
            _ => None,
        }
    }

    pub fn is_undone(&self) -> bool {
        self.progress == Progress::Undone
    }
}

impl Review {
    pub(super) fn is_undo(&self) -> bool {
        matches!(self.errand, Some(Errand::Undo { .. }))
    }

    /// Whether the work goes to the Verifier with no probes. That lasts until anything is found wrong with it.
    pub(super) fn skips_probes(&self) -> bool {
        self.probes.is_none()
            && (self.is_undo() || (self.errand.is_some() && self.findings.all().is_empty()))
    }

    /// Keeps the Generator's own demonstration up to date, once it has been tried.
    pub(super) fn renew_look(&mut self) {
        let look = self.work.as_ref().and_then(|work| work.look.clone());
        let look = look.filter(|look| {
            self.demos
                .last()
                .is_some_and(|last| last.example == look.example)
                && self.probes.is_none()
        });
        self.take_demos(look.as_slice());
    }

    /// What follows evidence that found nothing wrong with an errand that has no probes.
    pub(super) fn without_a_reviewer(&mut self, effects: &mut Vec<StepEffect>) -> ReviewPhase {
        let is_look = self.evidence.as_ref().is_some_and(|it| it.is_look);
        let is_alone = self.work.as_ref().is_some_and(|it| it.covers().is_empty());
        if !(self.is_undo() || (is_look && is_alone)) {
            return ReviewPhase::Probing;
        }
        let look = self.work.as_ref().and_then(|work| work.look.clone());
        self.take_demos(look.as_slice());
        let phase = self.after_accept();
        effects.extend((phase != ReviewPhase::Demonstrating).then_some(StepEffect::NotReviewed));
        phase
    }

    /// Ends an undo whose evidence fails. No model would mend it, so nothing is taken back.
    pub(super) fn refused_undo(&self) -> Option<ReviewPhase> {
        let live = self.findings.all().iter().filter(|it| Finding::is_live(it));
        let evidence = self
            .evidence
            .as_ref()
            .filter(|_| self.is_undo() && live.count() > 0)?;
        let checks = evidence.failed_checks().chain(evidence.failed_gates());
        let trials = evidence.trials.iter().filter(|trial| trial.fails());
        let failures = trials
            .map(ToString::to_string)
            .chain(checks.map(|it| it.detail.clone()));
        let reason = format!(
            "Later work needs it. Without it:\n{}",
            Vec::from_iter(failures.take(10)).join("\n")
        );
        Some(ReviewPhase::Closed(TaskOutcome::Skipped { reason }))
    }
}

impl Run {
    /// An id such as `add-2` that no task has, in any letter case.
    pub fn errand_id(&self, name: &str) -> TaskId {
        let is_free = |id: &String| {
            !self
                .tasks
                .iter()
                .any(|it| it.task.id.as_str().eq_ignore_ascii_case(id))
        };
        let mut ids = (1..).map(|number: u32| format!("{name}-{number}"));
        TaskId::new(ids.find(is_free).unwrap_or_default())
    }

    /// The errand of taking back `state`, and with it every task that was built as one with it.
    pub fn undo_of(&self, state: &TaskState) -> Result<Task, RuleViolation> {
        let built = self.decider(state);
        let is_waiting = |other: &TaskState| {
            !other.is_finished()
                && other
                    .undoes()
                    .is_some_and(|(task, _)| *task == built.task.id)
        };
        let commit = match () {
            () if state.is_undone() || self.tasks.iter().any(is_waiting) => {
                Err("it has been undone already")
            }
            () if state.undoes().is_some() => Err("it is an undo itself"),
            () if state.review.kind != ReviewKind::Build => Err("it built nothing"),
            () if state.status() != TaskStatus::Accepted => {
                Err("none of its work is on the branch")
            }
            () => built.commit.clone().ok_or("it was ticked before this run"),
        };
        let title = format!(
            "Undo task {}: {}",
            built.task.id,
            headline(&built.task.title, 160)
        );
        Ok(Task {
            kind: Some(TaskKind::Upkeep),
            errand: Some(Errand::Undo {
                task: built.task.id.clone(),
                commit: commit.map_err(RuleViolation)?,
            }),
            ..Task::titled(self.errand_id("undo"), title)
        })
    }

    /// Marks what the task at this place has taken back, if it is an undo, and updates the earlier checks.
    pub(super) fn note_undone(&mut self, at: usize) {
        let Some(undone) = self.tasks[at].undoes().map(|(task, _)| task.clone()) else {
            return;
        };
        for state in &mut self.tasks {
            if state.task.id == undone || state.progress == Progress::Covered(undone.clone()) {
                state.progress = Progress::Undone;
            }
        }
        self.take_back_checks(at, &undone);
    }
}
