//! One request to a role's model: within the caps, in the stream, and on the bill.

use super::{Budget, Ending};
use crate::activity::{MODEL, track};
use crate::error::{Error, Result};
use crate::journal::{Ask, Entry};
use crate::model::{Event, Failure, Message, Request, Stop, Turn, Usage};
use crate::tools::Seat;

#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub seat: &'a Seat,
    pub budget: &'a Budget,
    /// Tells the human of something that decides nothing.
    pub warn: &'a (dyn Fn(String) + Send + Sync),
}

pub enum Reply {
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

impl Caller<'_> {
    pub async fn call(
        self,
        request: &Request<'_>,
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<Reply> {
        let seat = self.seat;
        if self.budget.admit(&seat.task, seat.role).await? {
            return Ok(Reply::Again);
        }
        let events = |event: Event| match event {
            Event::CutOff(usage) => {
                if let Err(error) = self.bill(usage) {
                    tracing::warn!(%error, "a reply that was cut off is not counted");
                }
            }
            event => (self.warn)(event.to_string()),
        };
        // Replies that keep being cut off can reach a cap, and the next call then pauses.
        let must_return = || is_outdated() || self.budget.reached().is_some();
        let reply = seat.model.complete(request, &events, &must_return);
        let shown = |reply: &Result<Turn, Failure>| {
            (
                reply.is_ok(),
                reply
                    .as_ref()
                    .map(|turn| turn.text.clone())
                    .unwrap_or_default(),
            )
        };
        Ok(match track(MODEL, seat.model.name(), reply, shown).await {
            Ok(turn) => {
                self.bill(turn.usage)?;
                Reply::Turn(turn)
            }
            Err(Failure::Outdated) => Reply::Again,
            Err(Failure::Limited { error, until }) => {
                let ask = Ask::Limit {
                    reason: error.message,
                    fix: error.hint,
                    retry_secs: until.map(|wait| wait.as_secs()),
                };
                self.budget.pause(&seat.task, seat.role, ask).await?;
                Reply::Again
            }
            Err(Failure::Unavailable(error)) => Reply::Unavailable(error),
            Err(Failure::TooLong(why)) => Reply::TooLong(why),
            Err(Failure::Declined(why)) => Reply::Declined(why),
        })
    }

    fn bill(self, usage: Usage) -> Result<()> {
        let seat = self.seat;
        seat.journal.record(Entry::Spent {
            task: seat.task.clone(),
            role: seat.role,
            model: seat.model.name().to_owned(),
            usage,
            dollars: seat.model.tariff.dollars(&usage),
            notional: seat.model.is_notional(),
        })
    }

    /// Asks with no tools and no standing state, so the model knows nothing but `text`.
    pub async fn prose(self, system: &str, text: String) -> Result<Ending<String>> {
        let messages = [Message::User {
            results: Vec::new(),
            text,
        }];
        let request = Request {
            system,
            messages: &messages,
            tools: &[],
        };
        let mut tries = 0;
        while tries < TRIES {
            match self.call(&request, &|| false).await? {
                Reply::Turn(turn) if turn.stop == Stop::Done && !turn.text.trim().is_empty() => {
                    return Ok(Ending::HandedOff(turn.text));
                }
                Reply::Turn(_) => tries += 1,
                Reply::Again => {}
                Reply::TooLong(why) => {
                    return Ok(Ending::NoHandOff(format!(
                        "its request outgrew the model's window ({why})"
                    )));
                }
                Reply::Declined(why) => return Ok(Ending::NoHandOff(why)),
                Reply::Unavailable(error) => return Ok(Ending::Unavailable(error)),
            }
        }
        Ok(Ending::NoHandOff(format!(
            "{TRIES} times, it gave no whole answer in prose"
        )))
    }
}
