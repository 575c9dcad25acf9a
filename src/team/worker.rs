//! The actor that the Generator, Evaluator and Verifier each are: take a ticket, work, report to the Lead.
//!
//! It has one job for each task that is with its role.

use std::marker::PhantomData;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};

use super::crew::{Crew, News};
use super::failpoint;
use super::job::{Jobs, Report, Ticket};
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

impl<D: Duty> Actor for Worker<D> {
    type Msg = WorkerMessage;
    type State = Jobs;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<WorkerMessage>,
        (): (),
    ) -> Result<Jobs, ActorProcessingErr> {
        Ok(Jobs::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<WorkerMessage>,
        message: WorkerMessage,
        jobs: &mut Jobs,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            WorkerMessage::Assign(ticket) if !jobs.has(&ticket) => {
                failpoint::pass(ticket.role.key());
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
                jobs.start(ticket, work, move |ticket, report| {
                    drop(myself.cast(WorkerMessage::Done(ticket, report)))
                });
            }
            WorkerMessage::Done(ticket, report) if jobs.end(&ticket) => {
                // A panic in one task's job is no reason to end the others'.
                let report = report.unwrap_or_else(|panic| {
                    let text = format!(
                        "The {} crashed on task {}: {panic}",
                        ticket.role, ticket.task
                    );
                    self.crew.audience.tell(News::Warning(text));
                    Report::Record(vec![ticket.interrupted(panic)])
                });
                self.roster
                    .tell_lead(LeadMessage::Reported(ticket, Ok(report)));
            }
            WorkerMessage::Assign(_) | WorkerMessage::Done(..) => {}
        }
        Ok(())
    }
}
