//! The Evaluator's first work on a task: hidden probes, from the task and the repo as it stood before.

use crate::team::assignment::AssignmentId;
use crate::team::context::RunContext;
use crate::team::messages::{EvaluatorHandOff, Reply};
use crate::team::roles::briefing::Briefing;
use autobots_agent::tools::{Toolbox, arguments, spec_of};
use autobots_agent::{AssignmentEnd, CallRefusal, HandOffHandler};
use autobots_core::error::Result;
use autobots_core::handoff::{Probe, Probes, Role};
use autobots_core::plan::TaskKind;
use autobots_core::text::{clip, headline};
use autobots_model::{ToolCall, ToolSpec};

pub async fn write_probes(
    context: &RunContext,
    assignment: &AssignmentId,
) -> Result<Reply<EvaluatorHandOff>> {
    let agent = context.agent(assignment);
    if agent.view(|history, state| {
        state.task.kind == Some(TaskKind::Look) && history.run.covered_by(state).is_empty()
    }) {
        let none = Probes {
            probes: Vec::new(),
            examples: Vec::new(),
        };
        return Ok(Reply::HandedOff {
            hand_off: EvaluatorHandOff::Probes(none),
            model: None,
        });
    }
    let base = context.work_on(assignment)?.base;
    let opening = agent.view(|history, state| Briefing::for_probes(history, state));
    let workspace = context
        .workspaces
        .open(Role::Evaluator, &base, &context.baseline().project, &[])
        .await?;
    let ending = context
        .assign(
            &agent,
            &workspace,
            &context.prompts.probes,
            opening,
            ProbeHandler,
        )
        .await?;
    workspace.close().await;
    let ending = match ending {
        AssignmentEnd::NoHandOff(why) => AssignmentEnd::HandedOff(EvaluatorHandOff::NoProbes {
            reason: format!("The Evaluator's model did not finish: {why}"),
        }),
        ending => ending,
    };
    Ok(Reply::of(&agent, ending))
}

struct ProbeHandler;

impl HandOffHandler for ProbeHandler {
    type HandOff = EvaluatorHandOff;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Probes>("submit_probes")]
    }

    async fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> Result<EvaluatorHandOff, CallRefusal> {
        let given: Probes = arguments(call)?;
        given.vet()?;
        let mut probes: Vec<Probe> = Vec::new();
        for probe in given.probes {
            let command = probe.command.trim().to_owned();
            toolbox.agent.resources.policy.admit_check(&command)?;
            if probes.iter().all(|other| other.command != command) {
                // The name is redacted here, because the journal keeps probes exact and will not do it.
                let name = headline(&toolbox.agent.journal.redactor().redact(&probe.name), 200);
                probes.push(Probe { name, command });
            }
        }
        let mut examples = Vec::new();
        for example in given
            .examples
            .iter()
            .map(|example| clip(example.trim(), 2000))
        {
            if !examples.contains(&example)
                && toolbox
                    .agent
                    .view(|_, state| state.task.examples.is_empty())
            {
                examples.push(example);
            }
        }
        Ok(EvaluatorHandOff::Probes(Probes { probes, examples }))
    }
}
