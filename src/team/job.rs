//! Long work, started by an actor and returned to it as a message, so that no handler waits.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use tokio::task::JoinHandle;

use crate::agent::{Ending, REPEATS};
use crate::error::Error;
use crate::handoff::{Block, Role};
use crate::journal::Entry;
use crate::plan::TaskId;
use crate::review::Step;
use crate::tools::Seat;

/// Names one piece of work. A result that bears an old ticket is dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ticket {
    pub task: TaskId,
    pub turn: u32,
    pub role: Role,
}

pub enum Report {
    Record(Vec<Entry>),
    /// The run cannot go on for now, through no fault of the task.
    Halt(Error),
}

impl Ticket {
    pub fn entry(&self, step: Step) -> Entry {
        Entry::stepped(&self.task, self.turn, None, step)
    }

    pub fn interrupted(&self, reason: String) -> Entry {
        self.entry(Step::Interrupted {
            role: self.role,
            reason,
        })
    }
}

impl Report {
    pub fn of(seat: &Seat, ending: Ending<Step>) -> Self {
        let role = seat.role;
        let step = match ending {
            Ending::HandedOff(step) => step,
            Ending::Blocked(block) => Step::Blocked { role, block },
            Ending::NoHandOff(why) => return Self::unfinished(seat, &why),
            Ending::Looping => {
                return Self::unfinished(
                    seat,
                    &format!(
                        "it repeated the same calls {REPEATS} times in a row, though it was warned"
                    ),
                );
            }
            Ending::Unavailable(error) => return Self::Halt(error),
        };
        Self::Record(vec![Entry::stepped(
            &seat.task,
            seat.turn,
            Some(seat.model.name()),
            step,
        )])
    }

    /// These are Autobots' own words, so no model is named for them.
    fn unfinished(seat: &Seat, why: &str) -> Self {
        let reason = format!(
            "The {}'s model, {}, did not finish: {why}",
            seat.role,
            seat.model.name()
        );
        let block = Block::new(reason, "Should the team try again? A stronger model or a smaller task may help.")
            .recommending("Reply with a hint on where to start. If it happens again, name a stronger model under [models].");
        Self::Record(vec![Entry::stepped(
            &seat.task,
            seat.turn,
            None,
            Step::Blocked {
                role: Role::Lead,
                block,
            },
        )])
    }
}

/// At most one job for each task. A job ends when it is replaced or dropped.
#[derive(Default)]
pub struct Jobs(BTreeMap<TaskId, (Ticket, JoinHandle<()>)>);

impl Jobs {
    pub fn has(&self, ticket: &Ticket) -> bool {
        self.0
            .get(&ticket.task)
            .is_some_and(|(own, _)| own == ticket)
    }

    /// Forgets a job that has delivered. False if another has taken its place.
    pub fn end(&mut self, ticket: &Ticket) -> bool {
        self.has(ticket) && self.0.remove(&ticket.task).is_some()
    }

    /// `deliver` gets the report, or the message of a panic.
    pub fn start(
        &mut self,
        ticket: Ticket,
        work: impl Future<Output = Report> + Send + 'static,
        deliver: impl FnOnce(Ticket, Result<Report, String>) + Send + 'static,
    ) {
        let earlier = self
            .0
            .remove(&ticket.task)
            .map(|(_, job)| job)
            .inspect(JoinHandle::abort);
        let own = ticket.clone();
        let job = tokio::spawn(async move {
            // The two jobs would share a conversation and the task's kept work.
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            let report = AssertUnwindSafe(work)
                .catch_unwind()
                .await
                .map_err(|panic| {
                    let text = panic
                        .downcast_ref::<&str>()
                        .copied()
                        .or(panic.downcast_ref::<String>().map(String::as_str));
                    text.unwrap_or("it panicked").to_owned()
                });
            deliver(own, report);
        });
        self.0.insert(ticket.task.clone(), (ticket, job));
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        self.0.values().for_each(|(_, job)| job.abort());
    }
}
