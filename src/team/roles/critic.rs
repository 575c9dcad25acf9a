//! The Plan-Critic's work: a fresh reader's account of the spec, then a verdict on the spec and the plan.

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{CriticHandOff, CriticRequest, HandOff, Reply};
use crate::team::role::RoleWork;
use crate::team::roles::briefing::Briefing;
use autobots_agent::tools::{Toolbox, spec};
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::handoff::Rubric;
use autobots_core::text::clip;
use autobots_model::{ToolCall, ToolSpec};
use std::convert::Infallible;

/// The Plan-Critic: the role that judges the Planner's spec and plan before the human sees them.
pub struct Critic;

impl RoleWork for Critic {
    const ROLE: Role = Role::Critic;
    const SIGN: fn(CriticHandOff) -> HandOff = HandOff::Critic;
    type Request = CriticRequest;
    type HandOff = CriticHandOff;
    type Query = Infallible;

    async fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        request: CriticRequest,
    ) -> Result<Reply<CriticHandOff>> {
        if let Err(error) = context.resources.models.require_planning() {
            return Ok(Reply::Halted(error));
        }
        let agent = context.agent(assignment);
        let ending = match request {
            CriticRequest::ReadBack { spec } => {
                let warn = context.warner(&agent);
                let ending = context
                    .caller(&agent, &warn)
                    .prose(&context.prompts.read_back, spec)
                    .await?;
                ending.map(|text| CriticHandOff::ReadBack(clip(&text, 16 * 1024)))
            }
            CriticRequest::Review => {
                let memory = context.memory().read();
                let opening =
                    agent.view(|history, state| Briefing::for_critic(history, state, &memory));
                let handler = CriticHandler(&context.prompts.plan_rubric);
                context
                    .assign_read_only(
                        &agent,
                        &context.tip()?,
                        &context.prompts.critic,
                        opening,
                        handler,
                    )
                    .await?
            }
        };
        Ok(Reply::of(&agent, ending))
    }
}

struct CriticHandler<'a>(&'a Rubric);

impl HandOffHandler for CriticHandler<'_> {
    type HandOff = CriticHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        let description = "Hand off your review of the spec and the plan.".into();
        vec![ToolSpec {
            description,
            ..spec("submit_verdict", self.0.schema())
        }]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<CriticHandOff, CallRefusal> {
        Ok(CriticHandOff::Verdict {
            verdict: self.0.read_verdict(&call.arguments)?,
            ran: toolbox.ran(),
        })
    }
}
