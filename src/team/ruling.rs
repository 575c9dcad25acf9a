//! The one time that the Lead's model is asked: to rule on a dispute.

use super::crew::Crew;
use super::job::{Report, Ticket};
use crate::agent::{Briefing, Desk, Ending, Refusal};
use crate::error::Result;
use crate::handoff::{FindingId, Rulings, said};
use crate::model::{ToolCall, ToolSpec};
use crate::review::{Kind, Standing, Step};
use crate::text::listed;
use crate::tools::{Seat, Toolbox, arguments, spec_of};

/// Whatever goes wrong, the dispute ends: with no ruling, the finding stands.
pub async fn rule(crew: &Crew, ticket: &Ticket) -> Report {
    let seat = crew.seat(ticket);
    let reason = match ask(crew, ticket, &seat).await {
        Ok(ending @ (Ending::HandedOff(_) | Ending::Blocked(_) | Ending::Looping)) => {
            return Report::of(&seat, ending);
        }
        Err(error) if error.halts_the_run() => return Report::Halt(error),
        Ok(Ending::NoHandOff(why)) => format!("The Lead's model did not finish: {why}"),
        Ok(Ending::Unavailable(error)) | Err(error) => error.message,
    };
    Report::of(&seat, Ending::HandedOff(Step::NoRuling { reason }))
}

async fn ask(crew: &Crew, ticket: &Ticket, seat: &Seat) -> Result<Ending<Step>> {
    let (commit, opening) = if seat.view(|_, state| state.review.kind == Kind::Plan) {
        let memory = crew.memory().read();
        (
            crew.tip()?,
            seat.view(|history, state| Briefing::for_lead_on_a_plan(history, state, &memory)),
        )
    } else {
        let work = crew.work_on(ticket)?;
        let diff = crew.verifier.diff_for_model(&work).await?;
        (
            work.commit.clone(),
            seat.view(|history, state| Briefing::for_lead(history, state, &work, &diff)),
        )
    };
    let disputed = seat.view(|_, state| {
        state
            .review
            .findings
            .that_are(Standing::Disputed)
            .map(|finding| finding.id.clone())
            .collect()
    });
    crew.assign_read_only(
        seat,
        &commit,
        &crew.prompts.lead,
        opening,
        RulingDesk { disputed },
    )
    .await
}

struct RulingDesk {
    disputed: Vec<FindingId>,
}

impl Desk for RulingDesk {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Rulings>("submit_ruling")]
    }

    async fn take(&mut self, call: &ToolCall, _: &Toolbox<'_>) -> Result<Step, Refusal> {
        let Rulings { rulings } = arguments(call)?;
        let each_once = rulings.len() == self.disputed.len()
            && self
                .disputed
                .iter()
                .all(|id| rulings.iter().any(|ruling| ruling.finding == *id));
        if !each_once {
            return Err(format!(
                "Give exactly one ruling for each of: {}.",
                listed(&self.disputed)
            )
            .into());
        }
        rulings
            .iter()
            .try_for_each(|ruling| said("reason", &ruling.reason))?;
        Ok(Step::Ruled { rulings })
    }
}
