//! After a command that the proxy kept from a host: one question to the human about that host.

use std::time::Duration;

use super::Told;
use super::permission::record_denial;
use crate::guard::ToolAction;
use crate::tools::{ToolDenial, ToolRights, Toolbox};
use crate::{CallRefusal, ModelCaller};
use autobots_core::text::{clip, duration, listed};
use autobots_journal::{Denier, History, PermissionRequest, Settlement};
use autobots_model::ToolCall;

/// One host can redirect to the next. A command that names ever new ones must not go on asking.
const MOST_QUESTIONS: usize = 4;

/// Gives what the model is told in the end.
pub async fn settle(
    caller: ModelCaller<'_>,
    toolbox: &mut Toolbox<'_>,
    call: &ToolCall,
    mut told: Told,
) -> Result<Told, CallRefusal> {
    let mut questions = MOST_QUESTIONS;
    loop {
        let mut wanted = std::mem::take(&mut toolbox.wanted_hosts);
        wanted.truncate(questions);
        questions -= wanted.len();
        let (Some(need), false) = (toolbox.need_of(call), wanted.is_empty()) else {
            return Ok(told);
        };
        let mut action = ToolAction::of(call, need, &toolbox.workspace.clone.dir);
        let is_repeatable = action.network.is_some() || action.confined_command().is_none();
        action.network.get_or_insert_default();
        let mut notes = String::new();
        for host in &wanted {
            match ask(caller, &action, host).await? {
                Ok(()) => toolbox.workspace.prepared.allow_host(host),
                Err(why) => notes += &format!("\n{host} stays closed. {why}"),
            }
        }
        if !notes.is_empty() {
            notes += "\nDo not seek the same by other means. Go on without it, or call report_blocked if you cannot.";
        } else if !is_repeatable {
            notes = format!(
                "\nThe human has now allowed reading from {}. Run the command again.",
                listed(&wanted)
            );
        } else {
            told = match toolbox.call(call, caller).await {
                Ok(text) => Ok(text),
                Err(ToolDenial::Told(reason)) => Err(reason),
                Err(ToolDenial::Fault(error)) => return Err(error.into()),
            };
            continue;
        }
        let noted = |text| text + &*notes;
        return Ok(told.map(noted).map_err(noted));
    }
}

/// The inner error says why the host stays closed.
async fn ask(
    caller: ModelCaller<'_>,
    action: &ToolAction,
    host: &str,
) -> Result<Result<(), String>, CallRefusal> {
    let agent = caller.agent;
    let policy = &agent.resources.policy;
    let secs = agent.resources.settings.permissions.ask_secs;
    let permit = PermissionRequest {
        call: format!("read from {host}"),
        reason: action
            .network
            .as_ref()
            .filter(|reason| !reason.is_empty())
            .map(|reason| clip(reason, 1024)),
        grants: Vec::new(),
        host: Some(host.to_owned()),
        secs,
    };
    let shown = permit.call.clone();
    let deny = |by, why: String| {
        record_denial(agent, &shown, by, why.clone())?;
        Ok(Err(why))
    };
    if let Some(why) = policy.refusal(action, agent.role, agent.rights == ToolRights::Looking) {
        return deny(Denier::Settings, why);
    }
    if policy.is_online() {
        return Ok(Ok(()));
    }
    // Another task may be waiting for the same answer.
    let is_open = |history: &History| history.answer_on_host(host) == Some(None);
    let answered = agent
        .journal
        .until(|history| (!is_open(history)).then_some(()));
    let _ = tokio::time::timeout(Duration::from_secs(secs), answered).await;
    let answer = match agent
        .journal
        .read(|history| history.answer_on_host(host))
        .flatten()
    {
        // Only a role that gives its reason may ask again after a silence.
        Some(earlier)
            if earlier != Settlement::Lapsed
                || permit.reason.is_none() && action.tool == "bash" =>
        {
            Some(earlier)
        }
        _ if agent.is_subagent() => {
            return deny(Denier::Silence, "A subagent cannot ask the human.".into());
        }
        _ => {
            caller
                .budget
                .permit(&agent.task, agent.role, permit)
                .await?
        }
    };
    match answer {
        Some(Settlement::Approved | Settlement::ApprovedForRun) => Ok(Ok(())),
        Some(Settlement::Lapsed) => deny(
            Denier::Silence,
            format!("The human gave no answer within {}.", duration(secs)),
        ),
        Some(_) => deny(Denier::Human, "The human said no.".into()),
        None => deny(
            Denier::Silence,
            "It needs the human's permission, and this run does not wait for them.".into(),
        ),
    }
}
