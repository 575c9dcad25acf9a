//! The Evaluator's last work: use the whole product, and say of each request whether it was shown.

use super::screenshots;
use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{EvaluatorHandOff, Reply};
use crate::team::roles::briefing::Briefing;
use autobots_agent::tools::{Toolbox, arguments, spec_of};
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::{RequestOutcome, Role, WalkThrough, WalkVerdict, said};
use autobots_core::plan::TaskKind;
use autobots_core::review::{ExampleState, TaskState, TaskStatus};
use autobots_journal::History;
use autobots_model::{ToolCall, ToolSpec};

pub async fn walk_through(
    context: &RunContext,
    assignment: &AssignmentId,
) -> Result<Reply<EvaluatorHandOff>> {
    let agent = context.agent(assignment);
    let (opening, asked) =
        agent.view(|history, state| (Briefing::for_walk(history, state), history.requests()));
    let workspace = context
        .workspaces
        .open(
            Role::Evaluator,
            &context.tip()?,
            &context.baseline().project,
            &[],
        )
        .await?;
    let ending = context
        .assign(
            &agent,
            &workspace,
            &context.prompts.walk,
            opening,
            WalkHandler { asked },
        )
        .await?;
    workspace.close().await;
    Ok(Reply::of(&agent, ending))
}

struct WalkHandler {
    asked: Vec<String>,
}

impl HandOffHandler for WalkHandler {
    type HandOff = EvaluatorHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<WalkVerdict>("submit_verdict")]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<EvaluatorHandOff, CallRefusal> {
        let verdict: WalkVerdict = arguments(call)?;
        said("summary", &verdict.summary)?;
        verdict
            .requests
            .iter()
            .try_for_each(|report| said("evidence", &report.evidence))?;
        let mut requests = verdict.results(&self.asked)?;
        if toolbox.runs.is_empty()
            && requests
                .iter()
                .any(|request| request.result == RequestOutcome::Shown)
        {
            return Err("You have not run anything, so nothing is shown. Use the product with `bash` first.".to_owned().into());
        }
        let claimed = requests
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| it.result == RequestOutcome::Shown);
        for (at, request) in claimed {
            if !toolbox
                .agent
                .journal
                .read(|history| is_demonstrated(history, at))
            {
                request.result = RequestOutcome::NotShown;
                request.evidence = format!("{}{}", WalkThrough::UNBACKED, request.evidence);
            }
        }
        let walk = WalkThrough {
            summary: verdict.summary,
            requests,
            ran: toolbox.ran(),
            commands: toolbox.commands(),
            screenshots: screenshots::of(toolbox)?,
        };
        Ok(EvaluatorHandOff::WalkThrough(walk))
    }
}

/// Whether the request at this place has a built task, and each example of its tasks is shown or is the user's to judge.
fn is_demonstrated(history: &History, at: usize) -> bool {
    let run = &history.run;
    let request = history
        .in_force()
        .and_then(|(_, proposal)| proposal.submission.requests.get(at));
    let gives_it =
        |state: &&TaskState| request.is_none_or(|request| request.tasks.contains(&state.task.id));
    let tasks = run
        .tasks()
        .iter()
        .filter(gives_it)
        .filter(|state| state.status() == TaskStatus::Accepted);
    let mut is_backed = false;
    for state in tasks {
        is_backed |= state.kind() == TaskKind::Upkeep;
        for showing in run
            .showings(run.decider(state))
            .iter()
            .filter(|it| *it.task == state.task.id && it.is_owed)
        {
            if showing.state() < ExampleState::ForYourEyes {
                return false;
            }
            is_backed = true;
        }
    }
    is_backed
}
