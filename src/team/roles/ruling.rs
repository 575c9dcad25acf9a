//! The one time that the Lead's model is asked: to rule on a dispute.

use crate::failpoint;
use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{Reply, RulingHandOff};
use crate::team::roles::briefing::Briefing;
use autobots_agent::tools::{AgentContext, Toolbox, arguments, spec_of};
use autobots_agent::{AssignmentEnd, CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::{Evidence, FindingId, MutantId, Rulings, said};
use autobots_core::review::{FindingStanding, ReviewKind};
use autobots_core::text::listed;
use autobots_model::{ToolCall, ToolSpec};

/// Has the Lead's model rule on the disputed findings. If the model gives no ruling, the findings stand, so
/// that the dispute still ends.
pub async fn rule(context: &RunContext, assignment: &AssignmentId) -> Reply<RulingHandOff> {
    failpoint::pass("ruling");
    let agent = context.agent(assignment);
    let reason = match ask(context, assignment, &agent).await {
        Ok(
            ending @ (AssignmentEnd::HandedOff(_)
            | AssignmentEnd::Blocked(_)
            | AssignmentEnd::Looping),
        ) => {
            return Reply::of(&agent, ending);
        }
        Err(error) if error.halts_the_run() => return Reply::Halted(error),
        Ok(AssignmentEnd::NoHandOff(why)) => format!("The Lead's model did not finish: {why}"),
        Ok(AssignmentEnd::Unavailable(error)) | Err(error) => error.message,
    };
    Reply::of(
        &agent,
        AssignmentEnd::HandedOff(RulingHandOff::NoRuling { reason }),
    )
}

async fn ask(
    context: &RunContext,
    assignment: &AssignmentId,
    agent: &AgentContext,
) -> Result<AssignmentEnd<RulingHandOff>> {
    let (commit, opening) = if agent.view(|_, state| state.review.kind == ReviewKind::Plan) {
        let memory = context.memory().read();
        (
            context.tip()?,
            agent.view(|history, state| Briefing::for_lead_on_a_plan(history, state, &memory)),
        )
    } else {
        let work = context.work_on(assignment)?;
        let diff = context.verifier.diff_for_model(&work).await?;
        (
            work.commit.clone(),
            agent.view(|history, state| Briefing::for_lead(history, state, &work, &diff)),
        )
    };
    let disputed = agent.view(|_, state| {
        state
            .review
            .findings
            .that_are(FindingStanding::Disputed)
            .map(|finding| finding.id.clone())
            .collect()
    });
    let survivors = agent.view(|_, state| {
        let evidence = state.review.evidence.iter();
        evidence.flat_map(Evidence::survivors).cloned().collect()
    });
    context
        .assign_read_only(
            agent,
            &commit,
            &context.prompts.lead,
            opening,
            RulingHandler {
                disputed,
                survivors,
            },
        )
        .await
}

struct RulingHandler {
    disputed: Vec<FindingId>,
    survivors: Vec<MutantId>,
}

impl HandOffHandler for RulingHandler {
    type HandOff = RulingHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Rulings>("submit_ruling")]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        _: &Toolbox<'_>,
    ) -> Result<RulingHandOff, CallRefusal> {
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
        let mut named = rulings.iter().flat_map(|ruling| &ruling.meaningless);
        if let Some(unknown) = named.find(|id| !self.survivors.contains(id)) {
            return Err(format!("No finding shows a break {unknown}. Give its id as the finding does, or leave `meaningless` out.").into());
        }
        rulings
            .iter()
            .try_for_each(|ruling| said("reason", &ruling.reason))?;
        Ok(RulingHandOff::Rulings(rulings))
    }
}
