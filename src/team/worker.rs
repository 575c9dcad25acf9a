//! The actor that the Generator, Evaluator and Verifier each are: take a ticket, work, report to the Lead.

use std::marker::PhantomData;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::crew::Crew;
use super::failpoint;
use super::job::{Report, Slot, Ticket};
use super::lead::LeadMessage;
use super::supervisor::Roster;
use crate::error::Result;

/// What one role does with a ticket.
pub trait Duty: Send + Sync + 'static {
    fn perform(crew: &Crew, ticket: &Ticket) -> impl Future<Output = Result<Report>> + Send;
}

pub enum WorkerMessage {
    Assign(Ticket),
    Done(Ticket, Result<Report, String>),
}

pub struct Worker<D> {
    crew: Arc<Crew>,
    roster: Roster,
    duty: PhantomData<D>,
}

impl<D> Worker<D> {
    pub fn new(crew: Arc<Crew>, roster: Roster) -> Self {
        Self {
            crew,
            roster,
            duty: PhantomData,
        }
    }
}

#[derive(Default)]
pub struct WorkerState {
    slot: Slot,
    ticket: Option<Ticket>,
}

impl<D: Duty> Actor for Worker<D> {
    type Msg = WorkerMessage;
    type State = WorkerState;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<WorkerMessage>,
        (): (),
    ) -> Result<WorkerState, ActorProcessingErr> {
        Ok(WorkerState::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<WorkerMessage>,
        message: WorkerMessage,
        state: &mut WorkerState,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            WorkerMessage::Assign(ticket) if state.ticket.as_ref() != Some(&ticket) => {
                failpoint::pass(ticket.role.key());
                state.ticket = Some(ticket.clone());
                let (crew, own) = (self.crew.clone(), ticket.clone());
                let work = self.crew.on(&ticket, async move {
                    let report = async {
                        crew.budget.admit(&own.task, own.role).await?;
                        D::perform(&crew, &own).await
                    };
                    report
                        .await
                        .unwrap_or_else(|error| match error.halts_the_run() {
                            true => Report::Halt(error),
                            false => Report::Record(vec![own.interrupted(error.to_string())]),
                        })
                });
                state.slot.start(work, move |report| {
                    drop(myself.cast(WorkerMessage::Done(ticket, report)))
                });
            }
            WorkerMessage::Done(ticket, report) if state.ticket.as_ref() == Some(&ticket) => {
                state.ticket = None;
                self.roster
                    .tell_lead(LeadMessage::Reported(ticket, Ok(report?)));
            }
            WorkerMessage::Assign(_) | WorkerMessage::Done(..) => {}
        }
        Ok(())
    }
}
