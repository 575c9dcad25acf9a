//! The Plan-Critic's duty: a fresh reader's account of the spec, then a verdict on the spec and the plan.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use crate::agent::{Briefing, Desk, Refusal};
use crate::error::Result;
use crate::handoff::Rubric;
use crate::model::{ToolCall, ToolSpec};
use crate::review::{Phase, Step};
use crate::text::clip;
use crate::tools::{Toolbox, spec};

pub struct Critic;

impl Duty for Critic {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        if let Err(error) = crew.kit.models.require_planning() {
            return Ok(Report::Halt(error));
        }
        let seat = crew.seat(ticket);
        let unread = seat.view(|_, state| {
            let proposal = state
                .review
                .proposal
                .as_ref()
                .filter(|_| state.review.phase == Phase::ReadingBack);
            proposal.map(|proposal| proposal.submission.whole_spec())
        });
        let ending = match unread {
            Some(spec) => {
                let warn = crew.warner(&seat);
                let ending = crew
                    .caller(&seat, &warn)
                    .prose(&crew.prompts.read_back, spec)
                    .await?;
                ending.map(|text| Step::ReadBack {
                    text: clip(&text, 16 * 1024),
                })
            }
            None => {
                let memory = crew.memory().read();
                let opening =
                    seat.view(|history, state| Briefing::for_critic(history, state, &memory));
                let desk = CriticDesk(&crew.prompts.plan_rubric);
                crew.assign_read_only(&seat, &crew.tip()?, &crew.prompts.critic, opening, desk)
                    .await?
            }
        };
        Ok(Report::of(&seat, ending))
    }
}

struct CriticDesk<'a>(&'a Rubric);

impl Desk for CriticDesk<'_> {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        let description = "Hand off your review of the spec and the plan.".into();
        vec![ToolSpec {
            description,
            ..spec("submit_verdict", self.0.schema())
        }]
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        Ok(Step::Reviewed {
            tree: None,
            verdict: self.0.read_verdict(&call.arguments)?,
            ran: toolbox.ran(),
            commands: Vec::new(),
            screenshots: Vec::new(),
        })
    }
}
