//! The handlers that stand at fixed points of the turn loop, in the order in which they run.

mod compaction;
mod hooks;
mod hosts;
mod judge;
mod permission;
mod repeats;
mod secrets;
mod standing;
mod steering;

pub use repeats::BLOCK_AT as REPEATS;

use super::{AssignmentEnd, CallRefusal, Conversation, ModelCaller, subagents};
use crate::tools::{AgentContext, Toolbox};
use autobots_core::error::Error;
use autobots_model::{ToolCall, ToolSpec, Turn};
use compaction::Window;
use repeats::Repeats;

/// A tool's result, or why there is none, as the model will read it.
pub type Told = Result<String, String>;

/// All that watches one assignment's loop, before and after each request, tool call and hand-off.
pub struct Middleware<'a> {
    pub caller: ModelCaller<'a>,
    window: Window,
    repeats: Repeats,
    hooking: hooks::HookMiddleware,
    judge: judge::Judge,
}

impl<'a> Middleware<'a> {
    pub fn new(caller: ModelCaller<'a>) -> Self {
        Self {
            caller,
            window: Window::default(),
            repeats: Repeats::default(),
            hooking: hooks::HookMiddleware::default(),
            judge: judge::Judge::default(),
        }
    }

    /// Makes the draft the conversation's last message. `next` is the hand-off, and how many replies are left for it.
    pub async fn before_request<T>(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        conversation: &mut Conversation,
        tools: &[ToolSpec],
        next: (&str, usize),
    ) -> Result<Option<AssignmentEnd<T>>, Error> {
        let agent = toolbox.agent;
        loop {
            let steered = steering::hear(agent, &mut conversation.draft.heard)?;
            if !steered.is_empty() {
                conversation.last_turn().inspect(|turn| turn.end_program());
            }
            let draft = &mut conversation.draft;
            draft.said += &(steered + &subagents::unheard(agent, &mut draft.reported));
            conversation.send(
                &standing::block(agent, &conversation.draft.progress, next),
                &toolbox.runs,
                &toolbox.screenshots,
            )?;
            let is_asked = std::mem::take(&mut toolbox.wants_compaction);
            if !self.window.is_due(agent, conversation, tools, is_asked) {
                return Ok(None);
            }
            if let Some(ending) = self
                .window
                .compact(self.caller, conversation, tools)
                .await?
            {
                return Ok(Some(ending));
            }
        }
    }

    /// The server refused the last request for its length.
    pub fn was_too_long(&mut self, why: String) {
        self.window.refusal = Some(why);
    }

    pub fn is_outdated(agent: &AgentContext, conversation: &Conversation) -> bool {
        steering::is_waiting(agent, conversation.draft.heard)
    }

    pub fn after_reply<T>(
        &mut self,
        conversation: &mut Conversation,
        turn: &Turn,
    ) -> Option<AssignmentEnd<T>> {
        self.repeats
            .mind(self.caller, conversation, turn)
            .then_some(AssignmentEnd::Looping)
    }

    /// An `Err` is what the model must attend to first.
    pub fn before_hand_off(
        &self,
        toolbox: &Toolbox<'_>,
        conversation: &Conversation,
    ) -> Result<(), String> {
        if Self::is_outdated(toolbox.agent, conversation) {
            return Err("Not handed off: the human has just told you something. Heed it, then hand off again.".into());
        }
        if subagents::are_unheard(toolbox.agent, conversation.draft.reported) {
            Err("Not handed off: a subagent of yours is still at work, or has just reported. Call await_subagents, read its report, then hand off again.".into())
        } else {
            Ok(())
        }
    }

    /// Gives the call that may run.
    pub async fn before_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: ToolCall,
    ) -> Result<ToolCall, CallRefusal> {
        permission::screen(toolbox, &call)?;
        secrets::keep_intact(toolbox, &call).map_err(CallRefusal::NotYet)?;
        let call = self.hooking.before(&self.caller, toolbox, call).await?;

        let admitted = permission::admit(self.caller, toolbox, &call).await?;
        self.judge.seek(self.caller, admitted).await?;
        Ok(call)
    }

    pub async fn after_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: &ToolCall,
        told: Told,
    ) -> Result<Told, CallRefusal> {
        let told = hosts::settle(self.caller, toolbox, call, told).await?;
        self.hooking.after(&self.caller, toolbox, call, told).await
    }
}
