//! The acting rail: ask the model, run its calls, and go on until it hands off. All else is on the control rail.

use super::calling::Reply;
use super::desk::REPORT_BLOCKED;
use super::keeping::Keeping;
use super::prose::Prose;
use super::rail::Told;
use super::{Conversation, Desk, Ending, Rail, Refusal, subagents};
use crate::activity::track;
use crate::error::Result;
use crate::handoff::{Block, said};
use crate::model::{Request, Stop, ToolCall, ToolResult, ToolSpec, Turn};
use crate::text::headline;
use crate::tools::{Denial, Toolbox, arguments, gist, spec_of};

/// Malformed hand-offs, or replies in a row with no usable call, before the assignment ends.
const TRIES: usize = 4;
/// The tools that put a role's words before the human.
const ASKING: [&str; 3] = [REPORT_BLOCKED, "message_human", "interview"];

pub struct Assignment<'a, D> {
    /// Its draft is the first thing to say.
    pub conversation: Conversation,
    pub toolbox: Toolbox<'a>,
    pub desk: D,
    /// The most turns that the conversation may have.
    pub steps: usize,
    pub rail: Rail<'a>,
}

enum Answer<T> {
    Text(String),
    HandOff(T),
}

impl<D: Desk> Assignment<'_, D> {
    /// Its subagents work beside it, and end with it.
    pub async fn run(self) -> Result<Ending<D::HandOff>> {
        let subagents = subagents::serve(
            self.toolbox.blank(),
            self.rail.caller,
            self.conversation.system.clone(),
        );
        tokio::select! {
            biased;
            fault = Box::pin(subagents) => Err(fault),
            ending = self.act() => ending,
        }
    }

    pub(super) async fn act(mut self) -> Result<Ending<D::HandOff>> {
        let mut hand_offs = self.desk.tools();
        hand_offs.extend((!hand_offs.is_empty()).then(|| spec_of::<Block>(REPORT_BLOCKED)));
        let tools = [self.toolbox.specs(), hand_offs.clone()].concat();
        let hand_off = hand_offs.first().map_or("prose", |tool| &tool.name);
        let gathered = std::mem::take(&mut self.conversation.gathered);
        self.toolbox.restore(gathered.runs, gathered.screenshots);
        let (mut idle, mut malformed) = (0, Vec::new());
        let mut keeping = Keeping::default();
        let mut prose = Prose::default();

        while self.conversation.turns() < self.steps {
            let turn = match self.next_turn(&tools, hand_off).await? {
                Ok(turn) => turn,
                Err(ending) => return Ok(ending),
            };
            if turn.stop == Stop::Done
                && turn.calls.is_empty()
                && let Some(hand_off) = self.desk.prose(&turn.text)
            {
                match self.rail.before_hand_off(&self.toolbox, &self.conversation) {
                    Ok(()) => return Ok(Ending::HandedOff(hand_off)),
                    Err(reason) => self.conversation.draft.said = reason,
                }
                continue;
            }
            if let Some((fault, advice)) = unusable(&turn, hand_off) {
                idle += 1;
                if turn.stop == Stop::Done {
                    prose.hear(&turn.text);
                }
                if idle == TRIES {
                    let why = format!("{TRIES} times in a row, it {fault}");
                    return prose.end(self.toolbox.seat, why);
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
            prose.pass_on(self.toolbox.seat)?;
            if let Some(ending) = self.rail.after_reply(&mut self.conversation, &turn) {
                return Ok(ending);
            }
            for call in &turn.calls {
                let told = match self.answer(call, &hand_offs).await {
                    Ok(Answer::HandOff(hand_off)) => return Ok(Ending::HandedOff(hand_off)),
                    Ok(Answer::Text(text)) => Ok(text),
                    Err(Refusal::Blocked(block)) => return Ok(Ending::Blocked(block)),
                    Err(Refusal::Fault(error)) => return Err(error),
                    Err(Refusal::NotYet(reason)) => Err(reason),
                    Err(Refusal::Malformed(reason)) => {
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
                return Ok(Ending::NoHandOff(format!(
                    "its hand-off was refused {TRIES} times. The last reason: {last}"
                )));
            }
            if keeping.is_due(&self.toolbox, &turn.calls) {
                self.conversation.draft.files = self.desk.keep(&self.toolbox).await?;
            }
        }
        let why = format!(
            "it used all {} model calls that `limits.steps` allows",
            self.steps
        );
        prose.end(self.toolbox.seat, why)
    }

    /// Sends the draft until a reply comes. After any wait, the control rail has it again first.
    async fn next_turn(
        &mut self,
        tools: &[ToolSpec],
        hand_off: &str,
    ) -> Result<Result<Turn, Ending<D::HandOff>>> {
        let (conversation, toolbox) = (&mut self.conversation, &mut self.toolbox);
        loop {
            let left = self.steps - conversation.turns();
            if let Some(ending) = self
                .rail
                .before_request(toolbox, conversation, tools, (hand_off, left))
                .await?
            {
                return Ok(Err(ending));
            }
            let request = Request {
                system: &conversation.system,
                messages: conversation.messages(),
                tools,
            };
            let is_outdated = || Rail::is_outdated(toolbox.seat, conversation);
            match self.rail.caller.call(&request, &is_outdated).await? {
                Reply::Turn(turn) => return conversation.receive(turn.clone()).map(|()| Ok(turn)),
                Reply::Again => {}
                Reply::TooLong(why) => self.rail.was_too_long(why),
                Reply::Declined(why) => return Ok(Err(Ending::NoHandOff(why))),
                Reply::Unavailable(error) => return Ok(Err(Ending::Unavailable(error))),
            }
        }
    }

    async fn answer(
        &mut self,
        call: &ToolCall,
        hand_offs: &[ToolSpec],
    ) -> Result<Answer<D::HandOff>, Refusal> {
        let work = async {
            self.toolbox.workspace.require_intact()?;
            if hand_offs.iter().any(|tool| tool.name == call.name) {
                return self.hand_off(call).await.map(Answer::HandOff);
            }
            let call = self
                .rail
                .before_tool(&mut self.toolbox, call.clone())
                .await?;
            let told = match self.toolbox.call(&call).await {
                Ok(text) => Ok(text),
                Err(Denial::Told(reason)) => Err(reason),
                Err(Denial::Fault(error)) => return Err(error.into()),
            };
            let mut told = self.rail.after_tool(&mut self.toolbox, &call, told).await?;
            if let Some(note) = self.desk.note_on(&call, &self.toolbox).await {
                let (Ok(text) | Err(text)) = &mut told;
                *text += &format!("\n\n{note}");
            }
            told.map(Answer::Text).map_err(Refusal::NotYet)
        };
        let shown = |answer: &Result<Answer<D::HandOff>, Refusal>| match answer {
            Ok(Answer::Text(text)) => (
                call.name != "bash" || text.contains("[exit code 0]"),
                text.clone(),
            ),
            Ok(Answer::HandOff(_)) | Err(Refusal::Blocked(_)) => (true, String::new()),
            Err(Refusal::Malformed(reason) | Refusal::NotYet(reason)) => (false, reason.clone()),
            Err(Refusal::Fault(error)) => (false, error.message.clone()),
        };
        track(&headline(&call.name, 64), &gist(call), work, shown).await
    }

    async fn hand_off(&mut self, call: &ToolCall) -> Result<D::HandOff, Refusal> {
        self.rail
            .before_hand_off(&self.toolbox, &self.conversation)
            .map_err(Refusal::NotYet)?;
        if call.name != REPORT_BLOCKED {
            return self.desk.take(call, &self.toolbox).await;
        }
        let block: Block = arguments(call)?;
        said("reason", &block.reason)?;
        said("question", &block.question)?;
        Err(Refusal::Blocked(block))
    }
}

/// What is wrong with a reply of which nothing may run, and what the model is told.
fn unusable(turn: &Turn, hand_off: &str) -> Option<(&'static str, String)> {
    match turn.stop {
        Stop::OutOfOutput => Some((
            "ran out of output",
            "You ran out of output before your reply ended, so none of its calls ran. Work in smaller steps.".into(),
        )),
        Stop::Refused => Some((
            "refused to answer",
            format!("Your reply was refused, so nothing ran. If you cannot do this task, call {REPORT_BLOCKED}."),
        )),
        Stop::Done if turn.calls.is_empty() && hand_off == "prose" => Some(("said nothing", "Your reply was empty. Carry on, or answer.".into())),
        Stop::Done if turn.calls.is_empty() => Some((
            "answered in prose and called no tool",
            format!(
                "Prose is not a hand-off, and a call written as text does not run. \
                 Make a real tool call: carry on working, or call {hand_off}. \
                 If you need the user's answer, ask with {REPORT_BLOCKED}; do not guess."
            ),
        )),
        Stop::Done => None,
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
