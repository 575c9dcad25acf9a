//! Puts each tool call, and then its result, to the user's hooks.

use serde_json::Value;

use super::Told;
use crate::agent::{Caller, Refusal};
use crate::config::HookEvent;
use crate::handoff::{Block, object_from};
use crate::hooks::{Answer, Decision, Hook, ToolUse};
use crate::journal::Remark;
use crate::model::ToolCall;
use crate::text::clip;
use crate::tools::{Seat, Toolbox};

/// What the hooks have to tell the model with the result of the call that is under way.
#[derive(Default)]
pub struct Hooking(Vec<String>);

impl Hooking {
    /// Each hook sees the call as the one before it left it.
    pub async fn before(
        &mut self,
        caller: &Caller<'_>,
        toolbox: &Toolbox<'_>,
        mut call: ToolCall,
    ) -> Result<ToolCall, Refusal> {
        self.0.clear();
        let (seat, hooks) = (toolbox.seat, &toolbox.seat.kit.hooks);
        for hook in hooks.on_tool(HookEvent::PreTool, seat.role, &call.name) {
            let name = &hook.name;
            let deny = |reason: String| {
                let remark = Remark::HookDenied {
                    call: shown(seat, &call),
                    reason: reason.clone(),
                };
                seat.remark(remark).map(|()| reason)
            };
            // A policy knows the project by the checkout's paths.
            let used = ToolUse {
                shown_in: hooks.checkout(),
                ..tool_use(toolbox, &call)?
            };
            let answer = match ask(caller, hook, &used, None).await {
                Ok(answer) => answer,
                Err(failure) => return Err(not_run(deny(format!("The hook {name} {failure}"))?)),
            };
            match answer.decision {
                Decision::Allow => {}
                Decision::Deny(why) => {
                    return Err(not_run(deny(format!("The hook {name} denied it: {why}"))?));
                }
                Decision::Stop(why) => return Err(stopped(hook, &why)),
            }
            self.hear(hook, answer.for_model);
            let changed = answer
                .input
                .map(|input| used.updated(input))
                .or(answer.arguments);
            if let Some(arguments) = changed.filter(|changed| *changed != used.arguments) {
                let from = shown(seat, &call);
                call.arguments = Value::Object(arguments).to_string();
                let to = shown(seat, &call);
                self.0
                    .push(format!("[The hook {name} changed your call to: {to}]"));
                seat.remark(Remark::HookChanged {
                    hook: name.clone(),
                    from,
                    to,
                })?;
            }
        }
        Ok(call)
    }

    /// The hooks' words come first, so that a result still ends as its tool ended it.
    pub async fn after(
        &mut self,
        caller: &Caller<'_>,
        toolbox: &Toolbox<'_>,
        call: &ToolCall,
        told: Told,
    ) -> Result<Told, Refusal> {
        let seat = toolbox.seat;
        // A refused call may name a link out of the clone, which a formatter on the host would follow.
        if let Ok(result) = &told {
            for hook in seat
                .kit
                .hooks
                .on_tool(HookEvent::PostTool, seat.role, &call.name)
            {
                let used = tool_use(toolbox, call)?;
                match ask(caller, hook, &used, Some(result)).await {
                    Ok(answer) => {
                        match answer.decision {
                            Decision::Allow => {}
                            Decision::Deny(why) => self.hear(hook, Some(why)),
                            Decision::Stop(why) => return Err(stopped(hook, &why)),
                        }
                        self.hear(hook, answer.for_model);
                    }
                    Err(failure) => {
                        (caller.warn)(format!("the post_tool hook {} {failure}", hook.name))
                    }
                }
            }
        }
        let words: String = self.0.drain(..).map(|words| words + "\n").collect();
        let with_words = |text: String| format!("{words}{text}");
        Ok(told.map(with_words).map_err(with_words))
    }

    fn hear(&mut self, hook: &Hook, words: Option<String>) {
        self.0
            .extend(words.map(|words| format!("[The hook {} says: {words}]", hook.name)));
    }
}

fn tool_use<'a>(toolbox: &'a Toolbox<'_>, call: &'a ToolCall) -> Result<ToolUse<'a>, Refusal> {
    let clone = &toolbox.workspace.clone.dir;
    Ok(ToolUse {
        id: &call.id,
        tool: &call.name,
        arguments: object_from(&call.arguments).map_err(Refusal::NotYet)?,
        clone,
        shown_in: clone,
    })
}

async fn ask(
    caller: &Caller<'_>,
    hook: &Hook,
    used: &ToolUse<'_>,
    result: Option<&str>,
) -> Result<Answer, String> {
    let (seat, mut details) = (caller.seat, used.details(result));
    details["role"] = seat.role.key().into();
    details["sealed"] = seat.view(|_, state| state.review.is_sealed()).into();
    let hooks = &seat.kit.hooks;
    let answer = hooks
        .ask(hook, &seat.journal, Some(&seat.task), &details)
        .await?;
    if let Some(words) = &answer.for_human {
        (caller.warn)(format!("the hook {} says: {words}", hook.name));
    }
    Ok(answer)
}

/// Redacted first, because half a secret would not be recognised.
fn shown(seat: &Seat, call: &ToolCall) -> String {
    let text = format!("{} {}", call.name, call.arguments);
    clip(&seat.journal.redactor().redact(&text), 2000)
}

fn not_run(reason: String) -> Refusal {
    Refusal::NotYet(format!(
        "Not run. {reason}\nThe human set this hook, so do not work around it. If the task cannot be done without this call, call report_blocked."
    ))
}

fn stopped(hook: &Hook, why: &str) -> Refusal {
    Refusal::Blocked(Block::new(
        format!("The hook {} stopped the work: {why}", hook.name),
        "Should the team try again?",
    ))
}
