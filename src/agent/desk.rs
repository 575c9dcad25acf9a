//! Where an assignment hands off, and the ways in which it can end.

use crate::error::{Error, Result};
use crate::handoff::{Block, CommitId};
use crate::model::{ToolCall, ToolSpec};
use crate::tools::Toolbox;

pub const REPORT_BLOCKED: &str = "report_blocked";

/// Where a role hands off.
pub trait Desk: Send {
    type HandOff: Send;

    /// The first is the one that the role is reminded of. With none, the assignment ends in prose.
    fn tools(&self) -> Vec<ToolSpec>;
    fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> impl Future<Output = Result<Self::HandOff, Refusal>> + Send;

    /// What a reply with no call hands off, if anything.
    fn prose(&mut self, _: &str) -> Option<Self::HandOff> {
        None
    }

    /// What the role must know of a call that has just run, beyond its result.
    fn note_on(
        &mut self,
        _: &ToolCall,
        _: &Toolbox<'_>,
    ) -> impl Future<Output = Option<String>> + Send {
        async { None }
    }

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

/// For an agent that answers to a person or to its parent, and not to a review.
pub struct InProse;

impl Desk for InProse {
    type HandOff = String;

    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn take(&mut self, _: &ToolCall, _: &Toolbox<'_>) -> Result<String, Refusal> {
        Err(Refusal::NotYet("Answer in prose.".into()))
    }

    fn prose(&mut self, text: &str) -> Option<String> {
        (!text.trim().is_empty()).then(|| text.to_owned())
    }
}
