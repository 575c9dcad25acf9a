//! One request to a role's model: within the caps, in the stream, and on the bill.

use super::{AssignmentEnd, Budget};
use crate::tools::AgentContext;
use autobots_core::error::{Error, Result};
use autobots_core::usage::TokenUsage;
use autobots_host::activity::{MODEL, track};
use autobots_journal::{Ask, JournalEntry};
use autobots_model::{Message, ModelEvent, ModelFailure, ModelRequest, StopReason, Turn};

/// Sends an agent's requests to its model, within the run's caps, and records what they cost.
#[derive(Clone, Copy)]
pub struct ModelCaller<'a> {
    pub agent: &'a AgentContext,
    pub budget: &'a Budget,
    /// Tells the human of something that decides nothing.
    pub warn: &'a (dyn Fn(String) + Send + Sync),
}

/// What came of one request to a model.
pub enum ModelReply {
    Turn(Turn),
    /// There was a wait, so the request is to be made anew.
    Again,
    TooLong(String),
    /// The provider will not serve this request. That ends the assignment, and not the run.
    Declined(String),
    Unavailable(Error),
}

/// Replies with no prose, before that ends the assignment.
const TRIES: u32 = 3;

impl ModelCaller<'_> {
    pub async fn call(
        self,
        request: &ModelRequest<'_>,
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<ModelReply> {
        let agent = self.agent;
        if self.budget.admit(&agent.task, agent.role).await? {
            return Ok(ModelReply::Again);
        }
        let events = |event: ModelEvent| match event {
            ModelEvent::CutOff(usage) => {
                if let Err(error) = self.bill(usage) {
                    tracing::warn!(%error, "a reply that was cut off is not counted");
                }
            }
            event => (self.warn)(event.to_string()),
        };
        // Replies that keep being cut off can reach a cap, and the next call then pauses.
        let must_return = || is_outdated() || self.budget.reached().is_some();
        let reply = agent.model.complete(request, &events, &must_return);
        let shown = |reply: &Result<Turn, ModelFailure>| {
            (
                reply.is_ok(),
                reply
                    .as_ref()
                    .map(|turn| turn.text.clone())
                    .unwrap_or_default(),
            )
        };
        Ok(match track(MODEL, agent.model.name(), reply, shown).await {
            Ok(turn) => {
                self.bill(turn.usage)?;
                ModelReply::Turn(turn)
            }
            Err(ModelFailure::Outdated) => ModelReply::Again,
            Err(ModelFailure::Limited { error, until }) => {
                let ask = Ask::Limit {
                    reason: error.message,
                    fix: error.hint,
                    retry_secs: until.map(|wait| wait.as_secs()),
                };
                self.budget.pause(&agent.task, agent.role, ask).await?;
                ModelReply::Again
            }
            Err(ModelFailure::Unavailable(error)) => ModelReply::Unavailable(error),
            Err(ModelFailure::TooLong(why)) => ModelReply::TooLong(why),
            Err(ModelFailure::Declined(why)) => ModelReply::Declined(why),
        })
    }

    fn bill(self, usage: TokenUsage) -> Result<()> {
        let agent = self.agent;
        agent.journal.record(JournalEntry::Spent {
            task: agent.task.clone(),
            role: agent.role,
            model: agent.model.name().to_owned(),
            usage,
            dollars: agent.model.tariff.dollars(&usage),
            notional: agent.model.is_notional(),
        })
    }

    /// Asks with no tools and no standing state, so the model knows nothing but `text`.
    pub async fn prose(self, system: &str, text: String) -> Result<AssignmentEnd<String>> {
        let messages = [Message::User {
            results: Vec::new(),
            text,
        }];
        let request = ModelRequest {
            system,
            messages: &messages,
            tools: &[],
        };
        let mut tries = 0;
        while tries < TRIES {
            match self.call(&request, &|| false).await? {
                ModelReply::Turn(turn)
                    if turn.stop == StopReason::Done && !turn.text.trim().is_empty() =>
                {
                    return Ok(AssignmentEnd::HandedOff(turn.text));
                }
                ModelReply::Turn(_) => tries += 1,
                ModelReply::Again => {}
                ModelReply::TooLong(why) => {
                    return Ok(AssignmentEnd::NoHandOff(format!(
                        "its request outgrew the model's window ({why})"
                    )));
                }
                ModelReply::Declined(why) => return Ok(AssignmentEnd::NoHandOff(why)),
                ModelReply::Unavailable(error) => return Ok(AssignmentEnd::Unavailable(error)),
            }
        }
        Ok(AssignmentEnd::NoHandOff(format!(
            "{TRIES} times, it gave no whole answer in prose"
        )))
    }
}
