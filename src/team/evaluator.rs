//! The Evaluator's duty: hidden probes, then a verdict on a candidate or on a proposed skip, from a throw-away copy.

use super::crew::Crew;
use super::job::{Report, Ticket};
use super::worker::Duty;
use super::{probing, screenshots};
use crate::agent::{Briefing, Desk, Refusal};
use crate::error::Result;
use crate::handoff::{Candidate, Role, Rubric, Severity, TreeId};
use crate::model::{ToolCall, ToolSpec};
use crate::review::{Phase, Step};
use crate::text::{clip, headline};
use crate::tools::{Toolbox, spec};

/// How many of the Evaluator's last commands go into the trail with their output.
const OUTPUTS_KEPT: usize = 8;

pub struct Evaluator;

impl Duty for Evaluator {
    async fn perform(crew: &Crew, ticket: &Ticket) -> Result<Report> {
        let seat = crew.seat(ticket);
        let (commit, tree, opening) = match seat.view(|_, state| state.review.phase.clone()) {
            Phase::Probing => return probing::write_probes(crew, ticket).await,
            Phase::ReviewingSkip { reason } => (
                crew.tip()?,
                None,
                seat.view(|history, state| Briefing::for_skip(history, state, &reason)),
            ),
            _ => {
                let work = crew.work_on(ticket)?;
                let diff = crew.verifier.trees.diff(&work.base, &work.commit).await?;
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
    type HandOff = Step<Candidate>;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec("submit_verdict", self.rubric.schema())]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<Step<Candidate>, Refusal> {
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
        let brief_until = toolbox.runs.len().saturating_sub(OUTPUTS_KEPT);
        let ran = toolbox
            .runs
            .iter()
            .enumerate()
            .map(|(at, run)| match at < brief_until {
                true => format!("$ {} [{}]", headline(&run.command, 300), run.exit),
                false => clip(&run.to_string(), 1200),
            })
            .collect();
        let (seat, journal) = (toolbox.seat, &toolbox.seat.journal);
        let folder = journal.folder().screenshots(&seat.task);
        Ok(Step::Reviewed {
            tree: self.tree.clone(),
            verdict,
            ran,
            screenshots: screenshots::keep(
                &folder,
                seat.turn,
                &toolbox.screenshots,
                journal.redactor(),
            )?,
        })
    }
}
