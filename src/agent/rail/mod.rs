//! The control rail: the handlers that stand at fixed points of the loop, in the order in which they run.

mod compaction;
mod hooks;
mod hosts;
mod opinion;
mod permission;
mod repeats;
mod secrets;
mod standing;
mod steering;

pub use repeats::BLOCK_AT as REPEATS;

use super::{Caller, Conversation, Ending, Refusal, subagents};
use crate::error::Error;
use crate::model::{ToolCall, ToolSpec, Turn};
use crate::tools::{Seat, Toolbox};
use compaction::Window;
use repeats::Repeats;

/// A tool's result, or why there is none, as the model will read it.
pub type Told = Result<String, String>;

pub struct Rail<'a> {
    pub caller: Caller<'a>,
    window: Window,
    repeats: Repeats,
    hooking: hooks::Hooking,
    opinion: opinion::Opinion,
}

impl<'a> Rail<'a> {
    pub fn new(caller: Caller<'a>) -> Self {
        Self {
            caller,
            window: Window::default(),
            repeats: Repeats::default(),
            hooking: hooks::Hooking::default(),
            opinion: opinion::Opinion::default(),
        }
    }

    /// Makes the draft the conversation's last message. `next` is the hand-off, and how many replies are left for it.
    pub async fn before_request<T>(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        conversation: &mut Conversation,
        tools: &[ToolSpec],
        next: (&str, usize),
    ) -> Result<Option<Ending<T>>, Error> {
        let seat = toolbox.seat;
        loop {
            let draft = &mut conversation.draft;
            let news = steering::hear(seat, &mut draft.heard)?
                + &subagents::news(seat, &mut draft.reported);
            draft.said += &news;
            conversation.send(
                &standing::block(seat, next.0, next.1),
                &toolbox.runs,
                &toolbox.screenshots,
            )?;
            let is_asked = std::mem::take(&mut toolbox.wants_compaction);
            if !self.window.is_due(seat, conversation, tools, is_asked) {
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

    pub fn is_outdated(seat: &Seat, conversation: &Conversation) -> bool {
        steering::is_waiting(seat, conversation.draft.heard)
    }

    pub fn after_reply<T>(
        &mut self,
        conversation: &mut Conversation,
        turn: &Turn,
    ) -> Option<Ending<T>> {
        self.repeats
            .mind(self.caller, conversation, turn)
            .then_some(Ending::Looping)
    }

    /// An `Err` is what the model must attend to first.
    pub fn before_hand_off(
        &self,
        toolbox: &Toolbox<'_>,
        conversation: &Conversation,
    ) -> Result<(), String> {
        if Self::is_outdated(toolbox.seat, conversation) {
            return Err("Not handed off: the human has just told you something. Heed it, then hand off again.".into());
        }
        match subagents::are_unheard(toolbox.seat, conversation.draft.reported) {
            true => Err("Not handed off: a subagent of yours is still at work, or has just reported. Call await_subagents, read its report, then hand off again.".into()),
            false => Ok(()),
        }
    }

    /// Gives the call that may run.
    pub async fn before_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: ToolCall,
    ) -> Result<ToolCall, Refusal> {
        permission::screen(toolbox, &call)?;
        secrets::keep_intact(toolbox, &call).map_err(Refusal::NotYet)?;
        let call = self.hooking.before(&self.caller, toolbox, call).await?;

        let admitted = permission::admit(self.caller, toolbox, &call).await?;
        self.opinion.seek(self.caller, admitted).await?;
        Ok(call)
    }

    pub async fn after_tool(
        &mut self,
        toolbox: &mut Toolbox<'_>,
        call: &ToolCall,
        told: Told,
    ) -> Result<Told, Refusal> {
        let told = hosts::settle(self.caller, toolbox, call, told).await?;
        self.hooking.after(&self.caller, toolbox, call, told).await
    }
}
