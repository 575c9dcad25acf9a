//! Gives an assignment its model, from the journal alone.
//!
//! Only a decision changes what is read here, and a decision ends the conversation. So no model
//! changes in the middle of one, and a resume picks the same.

use super::crew::Crew;
use super::job::Ticket;
use crate::handoff::Role;
use crate::journal::{Entry, History, Remark};
use crate::model::{Model, Size, Work};
use crate::plan::Task;
use crate::review::{Kind, Phase, Step, TaskState};
use crate::text::headline;

impl Crew {
    /// A move away from the role's usual model goes on the record, once.
    pub(super) fn model_for(&self, ticket: &Ticket) -> Model {
        let (models, role) = (&self.kit.models, ticket.role);
        let (model, news) = self.journal.read(|history| {
            let Some(state) = history.run.get(&ticket.task) else {
                return (models.for_role(role), None);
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
                !history.lines_of(&ticket.task).any(|line| {
                    matches!(&line.record.entry, Entry::Remarked { remark: said, .. } if said == remark)
                })
            };
            (model, remark.filter(is_news))
        });
        if let Some(remark) = news {
            let entry = Entry::Remarked {
                task: ticket.task.clone(),
                role,
                model: Some(model.name().to_owned()),
                remark,
            };
            // A journal that cannot be written halts the run at the first model call.
            if let Err(error) = self.journal.record(entry) {
                tracing::warn!(%error, "could not record a change of model");
            }
        }
        model.clone()
    }
}

fn work(role: Role, state: &TaskState) -> Work {
    match state.review.phase {
        Phase::Probing => Work::Probing,
        Phase::ReadingBack => Work::ReadBack,
        Phase::Walking => Work::WalkThrough,
        _ => Work::usual(role),
    }
}

fn size(history: &History, state: &TaskState, work: Work) -> Size {
    let review = &state.review;
    let plan = match (&review.proposal, work) {
        (Some(proposal), _) => proposal.submission.spec.len() + proposal.file.len(),
        (None, Work::WalkThrough) => {
            let all = history.run.everything().iter();
            let built = all.filter(|state| state.review.kind == Kind::Build);
            built.map(|state| length(&state.task)).sum()
        }
        (None, _) => 0,
    };
    Size {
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
            (Entry::Decided { model, .. }, Step::HandedOff { .. } | Step::SkipProposed { .. }) => {
                model.as_deref()
            }
            _ => None,
        }
    })
}
