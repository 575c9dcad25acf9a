//! Puts each tool call, and then its result, to the user's hooks.

use serde_json::Value;

use super::Told;
use crate::hooks::{HookAnswer, HookDecision, ToolUse, UserHook};
use crate::tools::{AgentContext, Toolbox};
use crate::{CallRefusal, ModelCaller};
use autobots_core::handoff::{Block, object_from};
use autobots_core::hook_event::HookEvent;
use autobots_core::text::clip;
use autobots_journal::Remark;
use autobots_model::ToolCall;

/// What the hooks have to tell the model with the result of the call that is under way.
#[derive(Default)]
pub struct HookMiddleware(Vec<String>);

impl HookMiddleware {
    /// Each hook sees the call as the one before it left it.
    pub async fn before(
        &mut self,
        caller: &ModelCaller<'_>,
        toolbox: &Toolbox<'_>,
        mut call: ToolCall,
    ) -> Result<ToolCall, CallRefusal> {
        self.0.clear();
        let agent = toolbox.agent;
        let hooks = &toolbox.agent.resources.hooks;
        for hook in hooks.on_tool(HookEvent::PreTool, agent.role, &call.name) {
            let name = &hook.name;
            let deny = |reason: String| {
                let remark = Remark::HookDenied {
                    call: shown(agent, &call),
                    reason: reason.clone(),
                };
                agent.remark(remark).map(|()| reason)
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
                HookDecision::Allow => {}
                HookDecision::Deny(why) => {
                    return Err(not_run(deny(format!("The hook {name} denied it: {why}"))?));
                }
                HookDecision::Stop(why) => return Err(stopped(hook, &why)),
            }
            self.hear(hook, answer.for_model);
            let changed = answer
                .input
                .map(|input| used.updated(input))
                .or(answer.arguments);
            if let Some(arguments) = changed.filter(|changed| *changed != used.arguments) {
                let from = shown(agent, &call);
                call.arguments = Value::Object(arguments).to_string();
                let to = shown(agent, &call);
                self.0
                    .push(format!("[The hook {name} changed your call to: {to}]"));
                agent.remark(Remark::HookChanged {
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
        caller: &ModelCaller<'_>,
        toolbox: &Toolbox<'_>,
        call: &ToolCall,
        told: Told,
    ) -> Result<Told, CallRefusal> {
        let agent = toolbox.agent;
        // A refused call may name a link out of the clone, which a formatter on the host would follow.
        if let Ok(result) = &told {
            for hook in agent
                .resources
                .hooks
                .on_tool(HookEvent::PostTool, agent.role, &call.name)
            {
                let used = tool_use(toolbox, call)?;
                match ask(caller, hook, &used, Some(result)).await {
                    Ok(answer) => {
                        match answer.decision {
                            HookDecision::Allow => {}
                            HookDecision::Deny(why) => self.hear(hook, Some(why)),
                            HookDecision::Stop(why) => return Err(stopped(hook, &why)),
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

    fn hear(&mut self, hook: &UserHook, words: Option<String>) {
        self.0
            .extend(words.map(|words| format!("[The hook {} says: {words}]", hook.name)));
    }
}

fn tool_use<'a>(toolbox: &'a Toolbox<'_>, call: &'a ToolCall) -> Result<ToolUse<'a>, CallRefusal> {
    let clone = &toolbox.workspace.clone.dir;
    Ok(ToolUse {
        id: &call.id,
        tool: &call.name,
        arguments: object_from(&call.arguments).map_err(CallRefusal::NotYet)?,
        clone,
        shown_in: clone,
    })
}

async fn ask(
    caller: &ModelCaller<'_>,
    hook: &UserHook,
    used: &ToolUse<'_>,
    result: Option<&str>,
) -> Result<HookAnswer, String> {
    let agent = caller.agent;
    let mut details = used.details(result);
    details["role"] = agent.role.key().into();
    details["sealed"] = agent.view(|_, state| state.review.has_seen_probes()).into();
    let hooks = &agent.resources.hooks;
    let answer = hooks
        .ask(hook, &agent.journal, Some(&agent.task), &details)
        .await?;
    if let Some(words) = &answer.for_human {
        (caller.warn)(format!("the hook {} says: {words}", hook.name));
    }
    Ok(answer)
}

/// Redacted first, because half a secret would not be recognised.
fn shown(agent: &AgentContext, call: &ToolCall) -> String {
    let text = format!("{} {}", call.name, call.arguments);
    clip(&agent.journal.redactor().redact(&text), 2000)
}

fn not_run(reason: String) -> CallRefusal {
    CallRefusal::NotYet(format!(
        "Not run. {reason}\nThe human set this hook, so do not work around it. If the task cannot be done without this call, call report_blocked."
    ))
}

fn stopped(hook: &UserHook, why: &str) -> CallRefusal {
    CallRefusal::Blocked(Block::new(
        format!("The hook {} stopped the work: {why}", hook.name),
        "Should the team try again?",
    ))
}
