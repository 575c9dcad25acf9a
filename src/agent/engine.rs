//! The built-in loop: ask the model, run its calls, and go on until it hands off.

use super::calling::Reply;
use super::{Conversation, Rail, repeats, standing, steering};
use crate::activity::track;
use crate::error::{Error, Result};
use crate::guard::Need;
use crate::handoff::{Block, CommitId, said};

use crate::model::{Request, Stop, ToolCall, ToolResult, ToolSpec, Turn};
use crate::text::headline;
use crate::tools::{Denial, Toolbox, arguments, gist, spec_of};

/// Malformed hand-offs, or replies in a row with no usable call, before the assignment ends.
const TRIES: u32 = 4;
const REPORT_BLOCKED: &str = "report_blocked";

/// Where a role hands off.
pub trait Desk: Send {
    type HandOff: Send;

    /// The first is the one that the role is reminded of.
    fn tools(&self) -> Vec<ToolSpec>;
    fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> impl Future<Output = Result<Self::HandOff, Refusal>> + Send;

    /// Saves the role's files after a turn that may have changed them, if they are worth a resume.
    fn keep(&mut self, _: &Toolbox<'_>) -> impl Future<Output = Result<Option<CommitId>>> + Send {
        async { Ok(None) }
    }
}

pub enum Refusal {
    /// The call is wrong, and uses up a try.
    Malformed(String),
    /// The model is told, and it uses up no try. A desk keeps its own count of these.
    NotYet(String),
    Blocked(Block),
    Fault(Error),
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Malformed(reason)
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

enum Answer<T> {
    Text(String),
    HandOff(T),
}

pub enum Ending<T> {
    HandedOff(T),
    Blocked(Block),
    /// The model never made a usable hand-off. This says why.
    NoHandOff(String),
    /// It went round in circles, which blocks the task whatever the role.
    Looping,
    /// The model could not be reached, which is no fault of the task.
    Unavailable(Error),
}

impl<T> Ending<T> {
    pub fn map<U>(self, wrap: impl FnOnce(T) -> U) -> Ending<U> {
        match self {
            Self::HandedOff(hand_off) => Ending::HandedOff(wrap(hand_off)),
            Self::Blocked(block) => Ending::Blocked(block),
            Self::NoHandOff(why) => Ending::NoHandOff(why),
            Self::Looping => Ending::Looping,
            Self::Unavailable(error) => Ending::Unavailable(error),
        }
    }
}

pub struct Assignment<'a, D> {
    /// Its draft is the first thing to say.
    pub conversation: Conversation,
    pub toolbox: Toolbox<'a>,
    pub desk: D,
    pub steps: u32,
    pub rail: Rail<'a>,
}

impl<D: Desk> Assignment<'_, D> {
    pub async fn run(mut self) -> Result<Ending<D::HandOff>> {
        let mut hand_offs = self.desk.tools();
        hand_offs.push(spec_of::<Block>(REPORT_BLOCKED));
        let tools = [self.toolbox.specs(), hand_offs.clone()].concat();
        let gathered = std::mem::take(&mut self.conversation.gathered);
        self.toolbox.restore(gathered.runs, gathered.screenshots);
        let (mut idle, mut malformed, mut repeated) = (0, Vec::new(), 0);

        while self.conversation.turns() < self.steps as usize {
            let turn = match self.next_turn(&tools, &hand_offs[0].name).await? {
                Ok(turn) => turn,
                Err(ending) => return Ok(ending),
            };
            if let Some((fault, advice)) = unusable(&turn, &hand_offs[0].name) {
                idle += 1;
                if idle == TRIES {
                    return Ok(Ending::NoHandOff(format!(
                        "{TRIES} times in a row, it {fault}"
                    )));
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
            let before = std::mem::replace(
                &mut repeated,
                repeats::in_a_row(self.conversation.messages()),
            );
            match repeated {
                0 => {}
                repeats::BLOCK_AT.. => return Ok(Ending::Looping),
                count => self.warn_of_repeats(count, before == 0),
            }

            for call in &turn.calls {
                let answer = match self.answer(call, &hand_offs).await {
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
                    ..result(call, answer)
                });
            }
            if let Some(last) = malformed.get(TRIES as usize - 1) {
                return Ok(Ending::NoHandOff(format!(
                    "its hand-off was refused {TRIES} times. The last reason: {last}"
                )));
            }

            if turn.calls.iter().any(|call| {
                self.toolbox
                    .need_of(call)
                    .is_some_and(|need| need != Need::Read)
            }) {
                self.conversation.draft.files = self.desk.keep(&self.toolbox).await?;
            }
        }
        Ok(Ending::NoHandOff(format!(
            "it used all {} model calls that `limits.steps` allows",
            self.steps
        )))
    }

    /// Sends the draft until a reply comes. After any wait, it is sent with what the human has said since.
    async fn next_turn(
        &mut self,
        tools: &[ToolSpec],
        hand_off: &str,
    ) -> Result<Result<Turn, Ending<D::HandOff>>> {
        let (seat, conversation) = (self.toolbox.seat, &mut self.conversation);

        loop {
            let words = steering::hear(seat, &mut conversation.draft.heard)?;
            conversation.draft.said += &words;
            let standing =
                standing::block(seat, hand_off, self.steps - conversation.turns() as u32);
            conversation.send(&standing, &self.toolbox.runs, &self.toolbox.screenshots)?;

            let request = Request {
                system: &conversation.system,
                messages: conversation.messages(),
                tools,
            };
            let is_outdated = || steering::is_waiting(seat, conversation.draft.heard);
            match self.rail.caller.call(&request, &is_outdated).await? {
                Reply::Turn(turn) => return conversation.receive(turn.clone()).map(|()| Ok(turn)),
                Reply::Again => {}
                Reply::Ended(ending) => return Ok(Err(ending)),
            }
        }
    }

    fn warn_of_repeats(&mut self, count: usize, is_news: bool) {
        let at = repeats::BLOCK_AT;
        self.conversation.draft.said = format!(
            "Warning: your last {count} calls repeat themselves. Do something else, or call {REPORT_BLOCKED}. At {at} in a row, the task is blocked."
        );
        if is_news {
            (self.rail.caller.warn)(format!(
                "it is repeating the same calls, and has been warned. At {at} in a row, the task is blocked."
            ));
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
            let told = self.rail.after_tool(&mut self.toolbox, &call, told).await?;
            told.map(Answer::Text).map_err(Refusal::NotYet)
        };
        let shown = |answer: &Result<Answer<D::HandOff>, Refusal>| match answer {
            Ok(Answer::Text(text)) if call.name == "bash" => {
                (text.ends_with("[exit code 0]"), text.clone())
            }
            Ok(Answer::Text(text)) => (true, text.clone()),
            Ok(Answer::HandOff(_)) | Err(Refusal::Blocked(_)) => (true, String::new()),
            Err(Refusal::Malformed(reason) | Refusal::NotYet(reason)) => (false, reason.clone()),
            Err(Refusal::Fault(error)) => (false, error.message.clone()),
        };
        track(&headline(&call.name, 64), &gist(call), work, shown).await
    }

    async fn hand_off(&mut self, call: &ToolCall) -> Result<D::HandOff, Refusal> {
        if steering::is_waiting(self.toolbox.seat, self.conversation.draft.heard) {
            return Err(Refusal::NotYet("Not handed off: the human has just told you something. Heed it, then hand off again.".into()));
        }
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
        Stop::Done if turn.calls.is_empty() => Some((
            "answered in prose and called no tool",
            format!(
                "Prose is not a hand-off, and a call written as text does not run. \
                 Make a real tool call: carry on working, or call {hand_off} or {REPORT_BLOCKED}."
            ),
        )),
        Stop::Done => None,
    }
}

fn result(call: &ToolCall, answer: Result<String, String>) -> ToolResult {
    ToolResult {
        id: call.id.clone(),
        is_error: answer.is_err(),
        text: answer.unwrap_or_else(|reason| reason),
        images: Vec::new(),
    }
}
