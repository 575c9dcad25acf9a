//! Where an assignment hands off, and the ways in which it can end.

use crate::tools::Toolbox;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Block, CommitId};
use autobots_model::{ToolCall, ToolSpec};

pub const REPORT_BLOCKED: &str = "report_blocked";

/// Receives a role's hand-off: offers the tools for it, and accepts or refuses each call of them.
pub trait HandOffHandler: Send {
    type HandOff: Send;

    /// The tools that hand off. The role is reminded of the first. With none, the assignment ends in prose.
    fn tools(&self) -> Vec<ToolSpec>;
    fn take(
        &mut self,
        call: &ToolCall,
        toolbox: &Toolbox<'_>,
    ) -> impl Future<Output = Result<Self::HandOff, CallRefusal>> + Send;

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

    /// The paths in which what `keep` saved differs from the start of the work.
    fn changed_in(&self, _: &CommitId) -> Option<Vec<String>> {
        None
    }
}

/// Why a tool call or a hand-off was not accepted.
pub enum CallRefusal {
    /// The call is wrong, and uses up a try.
    Malformed(String),
    /// The model is told, and it uses up no try. A `HandOffHandler` keeps its own count of these.
    NotYet(String),
    Blocked(Block),
    Fault(Error),
}

impl From<String> for CallRefusal {
    fn from(reason: String) -> Self {
        Self::Malformed(reason)
    }
}

impl From<Error> for CallRefusal {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

/// How an assignment ended: with the role's hand-off, or without one and why.
pub enum AssignmentEnd<T> {
    HandedOff(T),
    Blocked(Block),
    /// The model never made a usable hand-off. This says why.
    NoHandOff(String),
    /// The model went round in circles, which blocks the task whatever the role.
    Looping,
    /// The model could not be reached, which is no fault of the task.
    Unavailable(Error),
}

impl<T> AssignmentEnd<T> {
    pub fn map<U>(self, wrap: impl FnOnce(T) -> U) -> AssignmentEnd<U> {
        match self {
            Self::HandedOff(hand_off) => AssignmentEnd::HandedOff(wrap(hand_off)),
            Self::Blocked(block) => AssignmentEnd::Blocked(block),
            Self::NoHandOff(why) => AssignmentEnd::NoHandOff(why),
            Self::Looping => AssignmentEnd::Looping,
            Self::Unavailable(error) => AssignmentEnd::Unavailable(error),
        }
    }
}

/// The handler for an agent that answers in prose, to a person or to its parent, and not to a review.
pub struct InProse;

impl HandOffHandler for InProse {
    type HandOff = String;

    fn tools(&self) -> Vec<ToolSpec> {
        Vec::new()
    }

    async fn take(&mut self, _: &ToolCall, _: &Toolbox<'_>) -> Result<String, CallRefusal> {
        Err(CallRefusal::NotYet("Answer in prose.".into()))
    }

    fn prose(&mut self, text: &str) -> Option<String> {
        (!text.trim().is_empty()).then(|| text.to_owned())
    }
}
