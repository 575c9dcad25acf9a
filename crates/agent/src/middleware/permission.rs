//! The permission check before a tool call: the mode, the rules, and the ask that they may call for.

use crate::guard::ToolAction;
use crate::tools::{AgentContext, ToolRights, Toolbox, task_text};
use crate::{CallRefusal, ModelCaller};
use autobots_core::error::Error;
use autobots_core::text::{clip, duration};
use autobots_journal::{DeniedCall, Denier, JournalEntry, PermissionRequest, Remark, Settlement};
use autobots_model::ToolCall;

/// The human is shown all that they approve.
const LONGEST_ASK: usize = 8 * 1024;

/// A call that has passed the permission check.
pub struct Admitted {
    pub action: ToolAction,
    /// The human has just said yes to this very call.
    pub is_approved: bool,
}

/// Refuses what the settings forbid. `None` is a call of no tool, which the toolbox refuses.
pub fn screen(toolbox: &Toolbox<'_>, call: &ToolCall) -> Result<Option<ToolAction>, CallRefusal> {
    let (agent, Some(need)) = (toolbox.agent, toolbox.need_of(call)) else {
        return Ok(None);
    };
    let action = ToolAction::of(call, need, &toolbox.workspace.clone.dir);
    match agent
        .resources
        .policy
        .refusal(&action, agent.role, agent.rights == ToolRights::Looking)
    {
        Some(why) => Err(deny(agent, &action, Denier::Settings, why)),
        None => Ok(Some(action)),
    }
}

/// Screens the call as it will run, and asks the human if it needs that.
pub async fn admit(
    caller: ModelCaller<'_>,
    toolbox: &Toolbox<'_>,
    call: &ToolCall,
) -> Result<Option<Admitted>, CallRefusal> {
    let (agent, Some(action)) = (caller.agent, screen(toolbox, call)?) else {
        return Ok(None);
    };
    if action
        .network
        .as_ref()
        .is_some_and(|reason| reason.trim().is_empty())
    {
        return Err(CallRefusal::NotYet(
            "Not run. With `network`, say in `reason` why the task needs it.".into(),
        ));
    }
    let mut grants = agent.resources.policy.grants_needed(&action);
    grants.retain(|grant| !agent.journal.read(|history| history.is_granted(grant)));
    let is_approved = !grants.is_empty();
    if is_approved {
        ask(caller, &action, grants).await?;
    }
    Ok(Some(Admitted {
        action,
        is_approved,
    }))
}

async fn ask(
    caller: ModelCaller<'_>,
    action: &ToolAction,
    grants: Vec<String>,
) -> Result<(), CallRefusal> {
    let agent = caller.agent;
    let secs = caller.agent.resources.settings.permissions.ask_secs;
    let unanswered = |why: &str| {
        deny(
            agent,
            action,
            Denier::Silence,
            format!("It needs the human's permission, and {why}."),
        )
    };
    if agent.is_subagent() {
        return Err(unanswered("a subagent cannot ask"));
    }
    if action.shown.len() > LONGEST_ASK {
        return Err(unanswered("it is too long to show them"));
    }
    let reason = action.network.as_ref().map(|reason| clip(reason, 1024));
    let permit = PermissionRequest {
        call: action.shown.clone(),
        reason,
        grants,
        host: None,
        secs,
    };
    match caller
        .budget
        .permit(&agent.task, agent.role, permit)
        .await?
    {
        Some(Settlement::Approved | Settlement::ApprovedForRun) => Ok(()),
        Some(Settlement::Lapsed) => Err(unanswered(&format!(
            "no answer came within {}",
            duration(secs)
        ))),
        Some(_) => Err(deny(
            agent,
            action,
            Denier::Human,
            "The human said no.".into(),
        )),
        None => Err(unanswered("this run does not wait for them")),
    }
}

/// Puts a denial on the record, and gives what the model is told.
pub fn deny(agent: &AgentContext, action: &ToolAction, by: Denier, why: String) -> CallRefusal {
    let task = agent.view(|_, state| clip(&task_text(&state.task), 2048));
    let told = format!(
        "Not run: denied {by}. {why}\nDo not seek the same effect by other means. Go on without it, or call report_blocked if you cannot. Your task is still:\n\n{task}"
    );
    match record_denial(agent, &action.shown, by, why) {
        Ok(()) => CallRefusal::NotYet(told),
        Err(error) => error.into(),
    }
}

pub fn record_denial(
    agent: &AgentContext,
    call: &str,
    by: Denier,
    why: String,
) -> Result<(), Error> {
    // The call is redacted before it is cut, because the cut could leave half a secret.
    let call = clip(&agent.journal.redactor().redact(call), 2048);
    let entry = JournalEntry::Remarked {
        task: agent.task.clone(),
        role: agent.role,
        model: Some(agent.model.name().to_owned()),
        remark: Remark::Denied(DeniedCall { by, call, why }),
    };
    agent.journal.record(entry)
}
