//! The Evaluator's duty: hidden probes, then a verdict on a candidate or on a proposed skip, from a throw-away copy.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use super::{probing, screenshots, walk};
use crate::agent::{Briefing, Desk, Refusal};
use crate::error::Result;
use crate::handoff::{Role, Rubric, Severity, TreeId};
use crate::model::{ToolCall, ToolSpec};
use crate::review::{Phase, Step};

use crate::tools::{Toolbox, spec};

pub struct Evaluator;

impl Duty for Evaluator {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let seat = crew.seat(ticket);
        let (commit, tree, opening) = match seat.view(|_, state| state.review.phase.clone()) {
            Phase::Probing => return probing::write_probes(crew, ticket).await,
            Phase::Walking => return walk::walk_through(crew, ticket).await,
            Phase::ReviewingSkip { reason } => (
                crew.tip()?,
                None,
                seat.view(|history, state| Briefing::for_skip(history, state, &reason)),
            ),
            _ => {
                let work = crew.work_on(ticket)?;
                let diff = crew.verifier.diff_for_model(&work).await?;
                let opening = seat
                    .view(|history, state| Briefing::for_evaluator(history, state, &work, &diff));
                (work.commit, Some(work.tree), opening)
            }
        };
        let workspace = crew
            .verifier
            .workspaces
            .open(Role::Evaluator, &commit, &crew.baseline().project, &[])
            .await?;
        let desk = VerdictDesk {
            rubric: &crew.prompts.rubric,
            tree,
        };
        let ending = crew
            .assign(&seat, &workspace, &crew.prompts.evaluator, opening, desk)
            .await?;
        workspace.close().await;
        Ok(Report::of(&seat, ending))
    }
}

struct VerdictDesk<'a> {
    rubric: &'a Rubric,
    tree: Option<TreeId>,
}

impl Desk for VerdictDesk<'_> {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec("submit_verdict", self.rubric.schema())]
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        let verdict = self.rubric.read_verdict(&call.arguments)?;
        let lets_through = verdict
            .findings
            .iter()
            .all(|finding| finding.severity == Severity::Minor);
        if lets_through && toolbox.runs.is_empty() {
            return Err(
                "You have not run anything, so you may not accept. Try the work with `bash` first."
                    .to_owned()
                    .into(),
            );
        }
        Ok(Step::Reviewed {
            tree: self.tree.clone(),
            verdict,
            ran: toolbox.ran(),
            commands: toolbox.commands(),
            screenshots: screenshots::of(toolbox)?,
        })
    }
}
