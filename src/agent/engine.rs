//! The built-in loop: ask the model, run its calls, and go on until it hands off.

use super::conversation::Conversation;
use super::standing;
use crate::error::{Error, Result};
use crate::handoff::{Block, said};
use crate::journal::Entry;
use crate::model::{Event, Failure, Message, Request, Stop, ToolCall, ToolResult, ToolSpec, Turn};
use crate::tools::{Denial, Toolbox, arguments, spec_of};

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
}

pub enum Refusal {
    /// The call is wrong, and uses up a try.
    Malformed(String),
    /// The work is not ready. The desk keeps its own count of these.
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

pub enum Ending<T> {
    HandedOff(T),
    Blocked(Block),
    /// The model never made a usable hand-off. This says why.
    NoHandOff(String),
    /// The model could not be reached, which is no fault of the task.
    Unavailable(Error),
}

pub struct Assignment<'a, D> {
    pub system: &'a str,
    pub opening: String,
    pub toolbox: Toolbox<'a>,
    pub desk: D,
    pub steps: u32,
    pub events: &'a (dyn Fn(Event) + Send + Sync),
}

impl<D: Desk> Assignment<'_, D> {
    pub async fn run(mut self) -> Result<Ending<D::HandOff>> {
        let seat = self.toolbox.seat;
        let mut hand_offs = self.desk.tools();
        hand_offs.push(spec_of::<Block>(REPORT_BLOCKED));
        let tools = [self.toolbox.specs(), hand_offs.clone()].concat();
        let mut conversation = Conversation::start(seat, self.system)?;
        let (mut results, mut text) = (Vec::new(), std::mem::take(&mut self.opening));
        let (mut idle, mut malformed) = (0, Vec::new());

        for left in (1..=self.steps).rev() {
            let said = format!(
                "{text}\n\n{}",
                standing::block(seat, &hand_offs[0].name, left)
            );
            conversation.push(Message::User {
                results: std::mem::take(&mut results),
                text: said.trim_start().to_owned(),
            })?;
            let request = Request {
                system: self.system,
                messages: conversation.messages(),
                tools: &tools,
            };
            let turn = match seat.model.complete(&request, self.events).await {
                Ok(turn) => turn,
                Err(Failure::Unavailable(error)) => return Ok(Ending::Unavailable(error)),
                Err(Failure::TooLong(why)) => {
                    return Ok(Ending::NoHandOff(format!(
                        "its conversation outgrew the model's window ({why})"
                    )));
                }
            };
            let model = seat.model.name().to_owned();
            seat.journal.record(Entry::Spent {
                task: seat.task.clone(),
                role: seat.role,
                model,
                usage: turn.usage,
            })?;
            conversation.push(Message::Assistant(turn.clone()))?;

            if let Some((fault, advice)) = unusable(&turn, &hand_offs[0].name) {
                idle += 1;
                if idle == TRIES {
                    return Ok(Ending::NoHandOff(format!(
                        "{TRIES} times in a row, it {fault}"
                    )));
                }
                results = turn
                    .calls
                    .iter()
                    .map(|call| result(call, Err("Not run.".into())))
                    .collect();
                text = advice;
                continue;
            }
            (idle, text) = (0, String::new());

            for call in &turn.calls {
                tracing::info!(role = %seat.role, task = %seat.task, tool = call.name, "tool call");
                let answer = if hand_offs.iter().any(|tool| tool.name == call.name) {
                    match self.hand_off(call).await {
                        Ok(hand_off) => return Ok(Ending::HandedOff(hand_off)),
                        Err(Refusal::Blocked(block)) => return Ok(Ending::Blocked(block)),
                        Err(Refusal::Fault(error)) => return Err(error),
                        Err(Refusal::NotYet(reason)) => Err(reason),
                        Err(Refusal::Malformed(reason)) => {
                            malformed.push(reason.clone());
                            Err(format!(
                                "Not handed off. {reason} Then call {} again.",
                                call.name
                            ))
                        }
                    }
                } else {
                    match self.toolbox.call(call).await {
                        Ok(text) => Ok(text),
                        Err(Denial::Told(reason)) => Err(reason),
                        Err(Denial::Fault(error)) => return Err(error),
                    }
                };
                results.push(ToolResult {
                    images: self.toolbox.new_images(),
                    ..result(call, answer)
                });
            }
            if let Some(last) = malformed.get(TRIES as usize - 1) {
                return Ok(Ending::NoHandOff(format!(
                    "its hand-off was refused {TRIES} times. The last reason: {last}"
                )));
            }
        }
        Ok(Ending::NoHandOff(format!(
            "it used all {} model calls that `limits.steps` allows",
            self.steps
        )))
    }

    async fn hand_off(&mut self, call: &ToolCall) -> Result<D::HandOff, Refusal> {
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
