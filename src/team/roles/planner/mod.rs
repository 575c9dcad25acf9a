//! The Planner's work: one round on a spec and a plan, in a clone that it cannot change.

mod changes;
mod structure;

use super::responses;
use crate::run::costing;
use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{HandOff, PlannerHandOff, Reply, WritePlan};
use crate::team::role::RoleWork;
use crate::team::roles::briefing::Briefing;
use autobots_agent::tools::{Toolbox, arguments, spec_of};
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::handoff::{PlanProposal, PlanSubmission};
use autobots_model::{ToolCall, ToolSpec};
use std::convert::Infallible;

/// The role that turns the user's goal or feedback into a spec and a plan.
pub struct Planner;

impl RoleWork for Planner {
    const ROLE: Role = Role::Planner;
    const SIGN: fn(PlannerHandOff) -> HandOff = HandOff::Planner;
    type Request = WritePlan;
    type HandOff = PlannerHandOff;
    type Query = Infallible;

    async fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        _: WritePlan,
    ) -> Result<Reply<PlannerHandOff>> {
        if let Err(error) = context.resources.models.require_planning() {
            return Ok(Reply::Halted(error));
        }
        let mut agent = context.agent(assignment);
        agent.may_interview = agent.view(|history, state| {
            let is_wanted = history
                .plan_requests
                .get(&state.task.id)
                .is_some_and(|plan_request| !plan_request.skips_interview);
            is_wanted && !context.approves(state) && state.review.proposal.is_none()
        });
        let memory = context.memory().read();
        let opening = agent.view(|history, state| Briefing::for_planner(history, state, &memory));
        context
            .assign_read_only(
                &agent,
                &context.tip()?,
                &context.prompts.planner,
                opening,
                PlanHandler { context },
            )
            .await
            .map(|ending| Reply::of(&agent, ending))
    }
}

struct PlanHandler<'a> {
    context: &'a RunContext,
}

impl HandOffHandler for PlanHandler<'_> {
    type HandOff = PlannerHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<PlanSubmission>("submit_plan")]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<PlannerHandOff, CallRefusal> {
        let mut submission: PlanSubmission = arguments(call)?;
        toolbox.agent.view(|history, state| {
            if history.open_questions().next().is_some() {
                return Err(CallRefusal::NotYet(
                    "Not handed off: read the user's answers first.".into(),
                ));
            }
            responses::vet(&mut submission.responses, state)?;
            let version = format!("v{}.{}", history.run.version(), state.review.rounds + 1);
            let file = structure::check(&mut submission, &version, history, state)?;
            let proposal = PlanProposal {
                changes: changes::since_last_shown(&submission, history, state),
                cost: costing::estimate(&self.context.resources.models, submission.tasks.len()),
                submission,
                version,
                file,
            };
            Ok(PlannerHandOff(Box::new(proposal)))
        })
    }
}
