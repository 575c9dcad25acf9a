//! Gives an assignment its model, from the journal alone.
//!
//! Only a journalled decision changes what is read here, and a decision ends the conversation. So the model never
//! changes in the middle of a conversation, and a resume picks the same one.

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use autobots_core::handoff::Role;
use autobots_core::plan::Task;
use autobots_core::review::{ReviewKind, ReviewPhase, ReviewStep, TaskState};
use autobots_core::text::headline;
use autobots_journal::{History, JournalEntry, Remark};
use autobots_model::{Model, TaskSize, WorkToRoute};

impl RunContext {
    /// The model for `assignment`. A move away from the role's usual model goes on the record, once.
    pub fn model_for(&self, assignment: &AssignmentId) -> Model {
        let models = &self.resources.models;
        let role = assignment.role;
        let (model, remark) = self.journal.read(|history| {
            let Some(state) = history.run.get(&assignment.task) else {
                let effort = WorkToRoute::usual(role).effort(TaskSize::default());
                return (models.for_role(role).at(effort), None);
            };
            let work = work(role, state);
            let size = size(history, state, work);
            let (model, reason) = models.route(role, work, size, author(history, state));
            let moved = reason.filter(|_| model.name() != models.for_role(role).name());
            let remark = moved.map(|reason| {
                let name = headline(model.name(), 200);
                Remark::Routed(format!("The {role} moves to {name}, {reason}."))
            });
            let is_news = |remark: &Remark| {
                !history.lines_of(&assignment.task).any(|line| {
                    matches!(&line.record.entry, JournalEntry::Remarked { remark: said, .. } if said == remark)
                })
            };
            (model.at(work.effort(size)), remark.filter(is_news))
        });
        if let Some(remark) = remark {
            let entry = JournalEntry::Remarked {
                task: assignment.task.clone(),
                role,
                model: Some(model.name().to_owned()),
                remark,
            };
            // A warning is enough here: a journal that cannot be written halts the run at the first model call.
            if let Err(error) = self.journal.record(entry) {
                tracing::warn!(%error, "could not record a change of model");
            }
        }
        model
    }
}

fn work(role: Role, state: &TaskState) -> WorkToRoute {
    match state.review.phase {
        ReviewPhase::Probing => WorkToRoute::Probing,
        ReviewPhase::ReadingBack => WorkToRoute::ReadBack,
        ReviewPhase::Walking => WorkToRoute::WalkThrough,
        _ => WorkToRoute::usual(role),
    }
}

fn size(history: &History, state: &TaskState, work: WorkToRoute) -> TaskSize {
    let review = &state.review;
    let plan = match (&review.proposal, work) {
        (Some(proposal), _) => proposal.submission.spec.len() + proposal.file.len(),
        (None, WorkToRoute::WalkThrough) => {
            let all = history.run.everything().iter();
            let built = all.filter(|state| state.review.kind == ReviewKind::Build);
            built.map(|state| length(&state.task)).sum()
        }
        (None, _) => 0,
    };
    TaskSize {
        text: length(&state.task) + plan,
        files: review
            .evidence
            .as_ref()
            .map_or(0, |evidence| evidence.changed.len()),
        // While the Generator is at work, every earlier round has come back to it.
        sent_back: review.rounds,
    }
}

fn length(task: &Task) -> usize {
    task.title.len() + task.description.len() + task.examples.iter().map(String::len).sum::<usize>()
}

/// The model behind the Generator's latest hand-off.
fn author<'a>(history: &'a History, state: &'a TaskState) -> Option<&'a str> {
    history.lines_of(&state.task.id).rev().find_map(|line| {
        let entry = &line.record.entry;
        match (entry, entry.step()?) {
            (
                JournalEntry::Decided { model, .. },
                ReviewStep::HandedOff { .. } | ReviewStep::SkipProposed { .. },
            ) => model.as_deref(),
            _ => None,
        }
    })
}
