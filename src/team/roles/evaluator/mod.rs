//! The Evaluator's work: hidden probes, then a verdict on a candidate or on a proposed skip, from a throw-away copy.

mod demos;
pub mod probing;
pub mod screenshots;
pub mod walk;

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{EvaluatorHandOff, EvaluatorRequest, HandOff, Reply};
use crate::team::role::RoleWork;
use crate::team::roles::briefing::Briefing;
use autobots_agent::{CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::{Role, Rubric, Severity, TreeId, object_from};
use autobots_model::{ToolCall, ToolSpec};
use serde_json::Value;
use std::convert::Infallible;

use autobots_agent::tools::{Toolbox, spec};

/// The role that tries the Generator's work and judges it, and at the end walks through the whole product.
pub struct Evaluator;

impl RoleWork for Evaluator {
    const ROLE: Role = Role::Evaluator;
    const SIGN: fn(EvaluatorHandOff) -> HandOff = HandOff::Evaluator;
    type Request = EvaluatorRequest;
    type HandOff = EvaluatorHandOff;
    type Query = Infallible;

    async fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        request: EvaluatorRequest,
    ) -> Result<Reply<EvaluatorHandOff>> {
        let agent = context.agent(assignment);
        let (commit, tree, opening) = match request {
            EvaluatorRequest::WriteProbes => {
                return probing::write_probes(context, assignment).await;
            }
            EvaluatorRequest::WalkThrough => return walk::walk_through(context, assignment).await,
            EvaluatorRequest::ReviewSkip { reason } => (
                context.tip()?,
                None,
                agent.view(|history, state| Briefing::for_skip(history, state, &reason)),
            ),
            EvaluatorRequest::Review => {
                let work = context.work_on(assignment)?;
                let diff = context.verifier.diff_for_model(&work).await?;
                let opening = agent
                    .view(|history, state| Briefing::for_evaluator(history, state, &work, &diff));
                (work.commit, Some(work.tree), opening)
            }
        };
        let workspace = context
            .workspaces
            .open(Role::Evaluator, &commit, &context.baseline().project, &[])
            .await?;
        let handler = VerdictHandler {
            rubric: &context.prompts.rubric,
            tree,
            has_asked_for_demos: false,
        };
        let ending = context
            .assign(
                &agent,
                &workspace,
                &context.prompts.evaluator,
                opening,
                handler,
            )
            .await?;
        workspace.close().await;
        Ok(Reply::of(&agent, ending))
    }
}

struct VerdictHandler<'a> {
    rubric: &'a Rubric,
    tree: Option<TreeId>,
    has_asked_for_demos: bool,
}

impl HandOffHandler for VerdictHandler<'_> {
    type HandOff = EvaluatorHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        let schema = self.rubric.schema();
        vec![spec(
            "submit_verdict",
            if self.tree.is_some() {
                demos::with_demos(schema)
            } else {
                schema
            },
        )]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<EvaluatorHandOff, CallRefusal> {
        let mut fields = object_from(&call.arguments)?;
        let mut demos = demos::take(&mut fields, toolbox)?;
        let verdict = self
            .rubric
            .read_verdict(&Value::Object(fields).to_string())?;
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
        if !lets_through || self.tree.is_none() {
            demos.clear();
        } else if let Some(objection) = demos::objection(&demos, toolbox)
            && !std::mem::replace(&mut self.has_asked_for_demos, true)
        {
            return Err(CallRefusal::NotYet(objection));
        }
        Ok(EvaluatorHandOff::Verdict {
            demos,
            tree: self.tree.clone(),
            verdict,
            ran: toolbox.ran(),
            commands: toolbox.commands(),
            screenshots: screenshots::of(toolbox)?,
        })
    }
}
