//! The Planner's duty: one round on a spec and a plan, in a clone that it cannot change.

mod changes;
mod structure;

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use super::{costing, responses};
use crate::agent::{Briefing, Desk, Refusal};
use crate::error::Result;
use crate::handoff::{Proposal, Submission};
use crate::model::{ToolCall, ToolSpec};
use crate::review::Step;
use crate::tools::{Toolbox, arguments, spec_of};

pub struct Planner;

impl Duty for Planner {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        if let Err(error) = crew.kit.models.require_planning() {
            return Ok(Report::Halt(error));
        }
        let mut seat = crew.seat(ticket);
        seat.may_interview = seat.view(|history, state| {
            let is_wanted = history
                .wishes
                .get(&state.task.id)
                .is_some_and(|wish| !wish.skips_interview);
            is_wanted && !crew.approves(state) && state.review.proposal.is_none()
        });
        let memory = crew.memory().read();
        let opening = seat.view(|history, state| Briefing::for_planner(history, state, &memory));
        crew.assign_read_only(
            &seat,
            &crew.tip()?,
            &crew.prompts.planner,
            opening,
            PlanDesk { crew },
        )
        .await
        .map(|ending| Report::of(&seat, ending))
    }
}

struct PlanDesk<'a> {
    crew: &'a Crew,
}

impl Desk for PlanDesk<'_> {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Submission>("submit_plan")]
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        let mut submission: Submission = arguments(call)?;
        toolbox.seat.view(|history, state| {
            if history.open_questions().next().is_some() {
                return Err(Refusal::NotYet(
                    "Not handed off: read the user's answers first.".into(),
                ));
            }
            responses::vet(&mut submission.responses, state)?;
            let version = format!("v{}.{}", history.run.version(), state.review.rounds + 1);
            let file = structure::check(&mut submission, &version, history, state)?;
            let proposal = Proposal {
                changes: changes::since_last_shown(&submission, history, state),
                cost: costing::estimate(&self.crew.kit.models, submission.tasks.len()),
                submission,
                version,
                file,
            };
            Ok(Step::Proposed {
                proposal: Box::new(proposal),
            })
        })
    }
}
