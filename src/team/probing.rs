//! The Evaluator's first duty on a task: hidden probes, from the task and the repo as it stood before.

use super::crew::Crew;
use super::job::{Report, Ticket};
use crate::agent::{Briefing, Desk, Ending, Refusal};
use crate::error::Result;
use crate::handoff::{Probe, Probes, Role};
use crate::model::{ToolCall, ToolSpec};
use crate::review::Step;
use crate::text::headline;
use crate::tools::{Toolbox, arguments, spec_of};

pub async fn write_probes(crew: &Crew, ticket: &Ticket) -> Result<Report> {
    let (seat, base) = (crew.seat(ticket), crew.work_on(ticket)?.base);
    let opening = seat.view(|history, state| Briefing::for_probes(history, state));
    let workspace = crew
        .verifier
        .workspaces
        .open(Role::Evaluator, &base, &crew.baseline().project, &[])
        .await?;
    let ending = crew
        .assign(&seat, &workspace, &crew.prompts.probes, opening, ProbeDesk)
        .await?;
    workspace.close().await;
    let ending = match ending {
        Ending::NoHandOff(why) => Ending::HandedOff(Step::NoProbes {
            reason: format!("The Evaluator's model did not finish: {why}"),
        }),
        ending => ending,
    };
    Ok(Report::of(&seat, ending))
}

struct ProbeDesk;

impl Desk for ProbeDesk {
    type HandOff = Step;

    fn tools(&self) -> Vec<ToolSpec> {
        vec![spec_of::<Probes>("submit_probes")]
    }

    async fn take(&mut self, call: &ToolCall, toolbox: &Toolbox<'_>) -> Result<Step, Refusal> {
        let given: Probes = arguments(call)?;
        given.vet()?;
        let mut probes: Vec<Probe> = Vec::new();
        for probe in given.probes {
            let command = probe.command.trim().to_owned();
            toolbox.seat.kit.policy.admit_check(&command)?;
            if probes.iter().all(|other| other.command != command) {
                // The journal keeps probes exact, so it will not redact the name.
                let name = headline(&toolbox.seat.journal.redactor().redact(&probe.name), 200);
                probes.push(Probe { name, command });
            }
        }
        Ok(Step::Probed { probes })
    }
}
