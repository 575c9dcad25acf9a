//! The gate before a tool: the mode, the rules, and the ask that they may call for.

use crate::agent::{Caller, Refusal};
use crate::error::Error;
use crate::guard::Action;
use crate::journal::{Denied, Denier, Entry, Permit, Remark, Settlement};
use crate::model::ToolCall;
use crate::text::{clip, duration};
use crate::tools::{Rights, Seat, Toolbox, task_text};

/// The human is shown all that they approve.
const LONGEST_ASK: usize = 8 * 1024;

/// A call that the gate has let through.
pub struct Admitted {
    pub action: Action,
    /// The human has just said yes to this very call.
    pub is_approved: bool,
}

/// Refuses what the settings forbid. `None` is a call of no tool, which the toolbox refuses.
pub fn screen(toolbox: &Toolbox<'_>, call: &ToolCall) -> Result<Option<Action>, Refusal> {
    let (seat, Some(need)) = (toolbox.seat, toolbox.need_of(call)) else {
        return Ok(None);
    };
    let action = Action::of(call, need, &toolbox.workspace.clone.dir);
    match seat
        .kit
        .policy
        .refusal(&action, seat.role, seat.rights == Rights::Looking)
    {
        Some(why) => Err(deny(seat, &action, Denier::Settings, why)),
        None => Ok(Some(action)),
    }
}

/// Screens the call as it will run, and asks the human if it needs that.
pub async fn admit(
    caller: Caller<'_>,
    toolbox: &Toolbox<'_>,
    call: &ToolCall,
) -> Result<Option<Admitted>, Refusal> {
    let (seat, Some(action)) = (caller.seat, screen(toolbox, call)?) else {
        return Ok(None);
    };
    if action
        .network
        .as_ref()
        .is_some_and(|reason| reason.trim().is_empty())
    {
        return Err(Refusal::NotYet(
            "Not run. With `network`, say in `reason` why the task needs it.".into(),
        ));
    }
    let mut grants = seat.kit.policy.grants_needed(&action);
    grants.retain(|grant| !seat.journal.read(|history| history.is_granted(grant)));
    let is_approved = !grants.is_empty();
    if is_approved {
        ask(caller, &action, grants).await?;
    }
    Ok(Some(Admitted {
        action,
        is_approved,
    }))
}

async fn ask(caller: Caller<'_>, action: &Action, grants: Vec<String>) -> Result<(), Refusal> {
    let (seat, secs) = (caller.seat, caller.seat.kit.settings.permissions.ask_secs);
    let unanswered = |why: &str| {
        deny(
            seat,
            action,
            Denier::Silence,
            format!("It needs the human's permission, and {why}."),
        )
    };
    if seat.is_subagent() {
        return Err(unanswered("a subagent cannot ask"));
    }
    if action.shown.len() > LONGEST_ASK {
        return Err(unanswered("it is too long to show them"));
    }
    let reason = action.network.as_ref().map(|reason| clip(reason, 1024));
    let permit = Permit {
        call: action.shown.clone(),
        reason,
        grants,
        host: None,
        secs,
    };
    match caller.budget.permit(&seat.task, seat.role, permit).await? {
        Some(Settlement::Approved | Settlement::ApprovedForRun) => Ok(()),
        Some(Settlement::Lapsed) => Err(unanswered(&format!(
            "no answer came within {}",
            duration(secs)
        ))),
        Some(_) => Err(deny(
            seat,
            action,
            Denier::Human,
            "The human said no.".into(),
        )),
        None => Err(unanswered("this run does not wait for them")),
    }
}

/// Puts a denial on the record, and gives what the model is told.
pub fn deny(seat: &Seat, action: &Action, by: Denier, why: String) -> Refusal {
    let task = seat.view(|_, state| clip(&task_text(&state.task), 2048));
    let told = format!(
        "Not run: denied {by}. {why}\nDo not seek the same effect by other means. Go on without it, or call report_blocked if you cannot. Your task is still:\n\n{task}"
    );
    match record_denial(seat, &action.shown, by, why) {
        Ok(()) => Refusal::NotYet(told),
        Err(error) => error.into(),
    }
}

pub fn record_denial(seat: &Seat, call: &str, by: Denier, why: String) -> Result<(), Error> {
    // Before the cut, which could leave half a secret.
    let call = clip(&seat.journal.redactor().redact(call), 2048);
    let entry = Entry::Remarked {
        task: seat.task.clone(),
        role: seat.role,
        model: Some(seat.model.name().to_owned()),
        remark: Remark::Denied(Denied { by, call, why }),
    };
    seat.journal.record(entry)
}
