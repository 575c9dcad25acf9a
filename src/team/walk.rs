//! The Evaluator's last duty: use the whole product, and say of each request whether it was shown.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::screenshots;
use crate::agent::{Briefing, Desk, Refusal};
use crate::error::Result;
use crate::handoff::{Role, Showing, WalkThrough, WalkVerdict, said};
use crate::model::{ToolCall, ToolSpec};
use crate::review::Step;
use crate::tools::{Toolbox, arguments, spec_of};

pub async fn walk_through(crew: &Crew, ticket: &Ticket) -> Result<Report> {
    let seat = crew.seat(ticket);
    let (opening, asked) =
        seat.view(|history, state| (Briefing::for_walk(history, state), history.requests()));
    let workspace = crew
        .verifier
        .workspaces
        .open(Role::Evaluator, &crew.tip()?, &crew.baseline().project, &[])
        .await?;
    let ending = crew
        .assign(
            &seat,
            &workspace,
            &crew.prompts.walk,
            opening,
            WalkDesk { asked },
        )
        .await?;
    workspace.close().await;
    Ok(Report::of(&seat, ending))
}

struct WalkDesk {
    asked: Vec<String>,
}

impl Desk for WalkDesk {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<WalkVerdict>("submit_verdict")]
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        let verdict: WalkVerdict = arguments(call)?;
        said("summary", &verdict.summary)?;
        verdict
            .requests
            .iter()
            .try_for_each(|report| said("evidence", &report.evidence))?;
        let requests = verdict.results(&self.asked)?;
        if toolbox.runs.is_empty()
            && requests
                .iter()
                .any(|request| request.result == Showing::Shown)
        {
            return Err("You have not run anything, so nothing is shown. Use the product with `bash` first.".to_owned().into());
        }
        let walk = WalkThrough {
            summary: verdict.summary,
            requests,
            ran: toolbox.ran(),
            commands: toolbox.commands(),
            screenshots: screenshots::of(toolbox)?,
        };
        Ok(Step::Walked { walk })
    }
}
