//! The turn loop: ask the model, run its calls, and go on until it hands off. All else is in the middleware.

use super::calling::ModelReply;
use super::hand_off::REPORT_BLOCKED;
use super::keeping::WorkSaver;
use super::middleware::Told;
use super::prose::Prose;
use super::{AssignmentEnd, CallRefusal, Conversation, HandOffHandler, Middleware, subagents};
use crate::guard::{ActionSubject, ToolAction, ToolNeed};
use crate::tools::{ToolDenial, Toolbox, arguments, gist, spec_of, unwrapped};
use autobots_core::error::Result;
use autobots_core::handoff::{Block, said};
use autobots_core::text::headline;
use autobots_host::activity::track;
use autobots_model::{ModelRequest, StopReason, ToolCall, ToolResult, ToolSpec, Turn};

/// Malformed hand-offs, or replies in a row with no usable call, before the assignment ends.
const TRIES: usize = 4;
/// The tools that put a role's words before the human.
const ASKING: [&str; 3] = [REPORT_BLOCKED, "message_human", "interview"];

/// One piece of work for one agent, with all that its loop needs to reach a hand-off.
pub struct Assignment<'a, D> {
    /// Its draft is the first thing to say.
    pub conversation: Conversation,
    pub toolbox: Toolbox<'a>,
    pub handler: D,
    /// The most turns that the conversation may have.
    pub steps: usize,
    pub middleware: Middleware<'a>,
}

enum CallAnswer<T> {
    /// `ok` is false for a command that did not exit with 0.
    Text {
        text: String,
        ok: bool,
    },
    HandOff(T),
}

impl<D: HandOffHandler> Assignment<'_, D> {
    /// Runs the loop to its end. The assignment's subagents work beside it, and end with it.
    pub async fn run(self) -> Result<AssignmentEnd<D::HandOff>> {
        let subagents = subagents::serve(
            self.toolbox.blank(),
            self.middleware.caller,
            self.conversation.system.clone(),
        );
        tokio::select! {
            biased;
            fault = Box::pin(subagents) => Err(fault),
            ending = self.act() => ending,
        }
    }

    pub(super) async fn act(mut self) -> Result<AssignmentEnd<D::HandOff>> {
        let mut hand_offs = self.handler.tools();
        hand_offs.extend((!hand_offs.is_empty()).then(|| spec_of::<Block>(REPORT_BLOCKED)));
        let tools = [self.toolbox.specs(), hand_offs.clone()].concat();
        let hand_off = hand_offs.first().map_or("prose", |tool| &tool.name);
        let gathered = std::mem::take(&mut self.conversation.gathered);
        self.toolbox.restore(gathered.runs, gathered.screenshots);
        let mut idle = 0;
        let mut malformed = Vec::new();
        let mut keeping = WorkSaver::default();
        let mut prose = Prose::default();

        while self.conversation.turns() < self.steps {
            let turn = match self.next_turn(&tools, hand_off).await? {
                Ok(turn) => turn,
                Err(ending) => return Ok(ending),
            };
            if turn.stop == StopReason::Done
                && turn.calls.is_empty()
                && let Some(hand_off) = self.handler.prose(&turn.text)
            {
                match self
                    .middleware
                    .before_hand_off(&self.toolbox, &self.conversation)
                {
                    Ok(()) => return Ok(AssignmentEnd::HandedOff(hand_off)),
                    Err(reason) => self.conversation.draft.said = reason,
                }
                continue;
            }
            if let Some((fault, advice)) = unusable(&turn, hand_off) {
                idle += 1;
                if turn.stop == StopReason::Done {
                    prose.hear(&turn.text);
                }
                if idle == TRIES {
                    let why = format!("{TRIES} times in a row, it {fault}");
                    return prose.end(self.toolbox.agent, why);
                }
                let draft = &mut self.conversation.draft;
                draft.results = turn
                    .calls
                    .iter()
                    .map(|call| result(call, Err("Not run.".into())))
                    .collect();
                draft.said = advice;
                continue;
            }
            idle = 0;
            let asks_itself = |call: &ToolCall| ASKING.contains(&call.name.as_str());
            if turn.calls.iter().any(asks_itself) {
                prose = Prose::default();
            }
            prose.pass_on(self.toolbox.agent)?;
            if let Some(ending) = self.middleware.after_reply(&mut self.conversation, &turn) {
                return Ok(ending);
            }
            for call in &turn.calls {
                let call = &unwrapped(call, &tools);
                let told = match self.answer(call, &hand_offs).await {
                    Ok(CallAnswer::HandOff(hand_off)) => {
                        return Ok(AssignmentEnd::HandedOff(hand_off));
                    }
                    Ok(CallAnswer::Text { text, .. }) => Ok(text),
                    Err(CallRefusal::Blocked(block)) => return Ok(AssignmentEnd::Blocked(block)),
                    Err(CallRefusal::Fault(error)) => return Err(error),
                    Err(CallRefusal::NotYet(reason)) => Err(reason),
                    Err(CallRefusal::Malformed(reason)) => {
                        let told =
                            format!("Not handed off. {reason} Then call {} again.", call.name);
                        malformed.push(reason);
                        Err(told)
                    }
                };
                let images = self.toolbox.new_images();
                self.conversation.draft.results.push(ToolResult {
                    images,
                    ..result(call, told)
                });
            }
            if let Some(last) = malformed.get(TRIES - 1) {
                return Ok(AssignmentEnd::NoHandOff(format!(
                    "its hand-off was refused {TRIES} times. The last reason: {last}"
                )));
            }
            if keeping.is_due(&self.toolbox, &turn.calls) {
                let draft = &mut self.conversation.draft;
                draft.files = self.handler.keep(&self.toolbox).await?;
                if let Some(paths) = draft
                    .files
                    .as_ref()
                    .and_then(|files| self.handler.changed_in(files))
                {
                    draft.progress.found_changed(paths);
                }
            }
        }
        let why = format!(
            "it used all {} model calls that `limits.steps` allows",
            self.steps
        );
        prose.end(self.toolbox.agent, why)
    }

    /// Sends the draft until a reply comes. After any wait, the middleware sees the draft again first.
    async fn next_turn(
        &mut self,
        tools: &[ToolSpec],
        hand_off: &str,
    ) -> Result<Result<Turn, AssignmentEnd<D::HandOff>>> {
        let conversation = &mut self.conversation;
        let toolbox = &mut self.toolbox;
        loop {
            let left = self.steps - conversation.turns();
            if let Some(ending) = self
                .middleware
                .before_request(toolbox, conversation, tools, (hand_off, left))
                .await?
            {
                return Ok(Err(ending));
            }
            let request = ModelRequest {
                system: &conversation.system,
                messages: conversation.messages(),
                tools,
            };
            let is_outdated = || Middleware::is_outdated(toolbox.agent, conversation);
            match self.middleware.caller.call(&request, &is_outdated).await? {
                ModelReply::Turn(turn) => {
                    return conversation.receive(turn.clone()).map(|()| Ok(turn));
                }
                ModelReply::Again => {}
                ModelReply::TooLong(why) => self.middleware.was_too_long(why),
                ModelReply::Declined(why) => return Ok(Err(AssignmentEnd::NoHandOff(why))),
                ModelReply::Unavailable(error) => {
                    return Ok(Err(AssignmentEnd::Unavailable(error)));
                }
            }
        }
    }

    async fn answer(
        &mut self,
        call: &ToolCall,
        hand_offs: &[ToolSpec],
    ) -> Result<CallAnswer<D::HandOff>, CallRefusal> {
        let work = async {
            self.toolbox.workspace.require_intact()?;
            if hand_offs.iter().any(|tool| tool.name == call.name) {
                return self.hand_off(call).await.map(CallAnswer::HandOff);
            }
            let call = self
                .middleware
                .before_tool(&mut self.toolbox, call.clone())
                .await?;
            self.toolbox.command_failed = false;
            let told = match self.toolbox.call(&call, self.middleware.caller).await {
                Ok(text) => {
                    self.note_progress(&call);
                    Ok(text)
                }
                Err(ToolDenial::Told(reason)) => Err(reason),
                Err(ToolDenial::Fault(error)) => return Err(error.into()),
            };
            let mut told = self
                .middleware
                .after_tool(&mut self.toolbox, &call, told)
                .await?;
            if let Some(note) = self.handler.note_on(&call, &self.toolbox).await {
                let (Ok(text) | Err(text)) = &mut told;
                *text += &format!("\n\n{note}");
            }
            let ok = !self.toolbox.command_failed;
            told.map(|text| CallAnswer::Text { text, ok })
                .map_err(CallRefusal::NotYet)
        };
        let shown = |answer: &Result<CallAnswer<D::HandOff>, CallRefusal>| match answer {
            Ok(CallAnswer::Text { text, ok }) => (*ok, text.clone()),
            Ok(CallAnswer::HandOff(_)) | Err(CallRefusal::Blocked(_)) => (true, String::new()),
            Err(CallRefusal::Malformed(reason) | CallRefusal::NotYet(reason)) => {
                (false, reason.clone())
            }
            Err(CallRefusal::Fault(error)) => (false, error.message.clone()),
        };
        track(&headline(&call.name, 64), &gist(call), work, shown).await
    }

    fn note_progress(&mut self, call: &ToolCall) {
        let Some(need) = self.toolbox.need_of(call) else {
            return;
        };
        let progress = &mut self.conversation.draft.progress;
        match ToolAction::of(call, need, &self.toolbox.workspace.clone.dir).subject {
            ActionSubject::Command(command, _) => {
                progress.ran(&command, !self.toolbox.command_failed)
            }
            ActionSubject::Paths(paths) if need == ToolNeed::Write && !paths.is_empty() => {
                progress.edited(&paths[0].to_string_lossy())
            }
            _ => {}
        }
    }

    async fn hand_off(&mut self, call: &ToolCall) -> Result<D::HandOff, CallRefusal> {
        self.middleware
            .before_hand_off(&self.toolbox, &self.conversation)
            .map_err(CallRefusal::NotYet)?;
        if call.name != REPORT_BLOCKED {
            return self.handler.take(call, &self.toolbox).await;
        }
        let block: Block = arguments(call)?;
        said("reason", &block.reason)?;
        said("question", &block.question)?;
        Err(CallRefusal::Blocked(block))
    }
}

/// What is wrong with a reply of which nothing may run, and what the model is told.
fn unusable(turn: &Turn, hand_off: &str) -> Option<(&'static str, String)> {
    match turn.stop {
        StopReason::OutOfOutput => Some((
            "ran out of output",
            "You ran out of output before your reply ended, so none of its calls ran. Work in smaller steps.".into(),
        )),
        StopReason::Refused => Some((
            "refused to answer",
            format!("Your reply was refused, so nothing ran. If you cannot do this task, call {REPORT_BLOCKED}."),
        )),
        StopReason::Done if turn.calls.is_empty() && hand_off == "prose" => Some(("said nothing", "Your reply was empty. Carry on, or answer.".into())),
        StopReason::Done if turn.calls.is_empty() => Some((
            "answered in prose and called no tool",
            format!(
                "Prose is not a hand-off, and a call written as text does not run. \
                 Make a real tool call: carry on working, or call {hand_off}. \
                 If you need the user's answer, ask with {REPORT_BLOCKED}; do not guess."
            ),
        )),
        StopReason::Done => None,
    }
}

fn result(call: &ToolCall, answer: Told) -> ToolResult {
    ToolResult {
        id: call.id.clone(),
        is_error: answer.is_err(),
        text: answer.unwrap_or_else(|reason| reason),
        images: Vec::new(),
    }
}
