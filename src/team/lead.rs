//! The Lead: it asks the rules what is next, has it done, and records the result. It remembers nothing else.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

use super::control::Answer;
use super::crew::{Crew, News};
use super::job::{Report, Slot, Ticket};
use super::supervisor::Roster;
use super::worker::WorkerMessage;
use super::{failpoint, landing, ruling};
use crate::error::Result;
use crate::handoff::Role;
use crate::journal::Entry;
use crate::review::{Action, Event};

pub enum LeadMessage {
    Begin,
    /// An `Err` is a panic in the Lead's own job.
    Reported(Ticket, Result<Report, String>),
    Restarted {
        role: Role,
        reason: String,
    },
    Answered {
        id: String,
        answer: Answer,
        receipt: oneshot::Sender<Result<()>>,
    },
}

pub struct Lead {
    pub crew: Arc<Crew>,
    pub roster: Roster,
    pub ended: UnboundedSender<Result<()>>,
}

#[derive(Default)]
pub struct LeadState {
    slot: Slot,
    awaited: Option<Ticket>,
}

impl Actor for Lead {
    type Msg = LeadMessage;
    type State = LeadState;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<LeadMessage>,
        (): (),
    ) -> Result<LeadState, ActorProcessingErr> {
        Ok(LeadState::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<LeadMessage>,
        message: LeadMessage,
        state: &mut LeadState,
    ) -> Result<(), ActorProcessingErr> {
        let recorded = match message {
            LeadMessage::Begin => Ok(()),
            LeadMessage::Reported(ticket, report) if state.awaited.as_ref() == Some(&ticket) => {
                if ticket.role == Role::Generator {
                    failpoint::pass("lead");
                }
                state.awaited = None;
                match report? {
                    Report::Record(entries) => entries
                        .into_iter()
                        .try_for_each(|entry| self.crew.journal.record(entry)),
                    Report::Halt(error) => Err(error),
                }
            }
            LeadMessage::Reported(ticket, _) => {
                tracing::warn!(?ticket, "dropped an outdated report");
                return Ok(());
            }
            LeadMessage::Restarted { role, reason } => self.note_restart(role, reason, state),
            LeadMessage::Answered {
                id,
                answer,
                receipt,
            } => {
                let _ = receipt.send(answer.record(&self.crew.journal, &id));
                Ok(())
            }
        };
        if let Err(error) = recorded.and_then(|()| self.advance(&myself, state)) {
            let _ = self.ended.send(Err(error));
            myself.stop(None);
        }
        Ok(())
    }
}

impl Lead {
    fn next(&self) -> Option<(Ticket, Action)> {
        self.crew.journal.read(|history| {
            let (task, action) = history.run.next()?;
            let turn = history.run.get(&task)?.review.turn;
            let role = if let Action::Assign { role } = action {
                role
            } else {
                Role::Lead
            };
            Some((Ticket { task, turn, role }, action))
        })
    }

    fn note_restart(&self, role: Role, reason: String, state: &mut LeadState) -> Result<()> {
        let Some((ticket, _)) = self
            .next()
            .filter(|(ticket, _)| role == Role::Lead || role == ticket.role)
        else {
            return Ok(());
        };
        // The rules refuse this while a commit is landing, which then simply goes on.
        if self
            .crew
            .journal
            .offer(Ticket { role, ..ticket }.interrupted(reason))?
            .is_ok()
        {
            state.awaited = None;
        }
        Ok(())
    }

    fn advance(&self, myself: &ActorRef<LeadMessage>, state: &mut LeadState) -> Result<()> {
        while state.awaited.is_none() {
            let Some((ticket, action)) = self.next() else {
                self.rest();
                break;
            };
            match action {
                Action::Start => {
                    self.crew.journal.record(Entry::decided(
                        &ticket.task,
                        Event::Started {
                            base: self.crew.tip()?,
                        },
                    ))?;
                    continue;
                }
                Action::Assign { role } if role != Role::Lead => self
                    .roster
                    .tell(role, WorkerMessage::Assign(ticket.clone())),
                _ => {
                    let (myself, delivered) = (myself.clone(), ticket.clone());
                    let work = perform(self.crew.clone(), ticket.clone(), action);
                    state.slot.start(work, move |report| {
                        drop(myself.cast(LeadMessage::Reported(delivered, report)))
                    });
                }
            }
            state.awaited = Some(ticket);
        }
        Ok(())
    }

    fn rest(&self) {
        self.crew.journal.read(|history| {
            if self.crew.waits && !history.run.is_finished() {
                self.crew.audience.tell(News::Waiting(history));
            } else {
                let _ = self.ended.send(Ok(()));
            }
        });
    }
}

async fn perform(crew: Arc<Crew>, ticket: Ticket, action: Action) -> Report {
    let entries = match action {
        Action::Commit => landing::commit(&crew, &ticket)
            .await
            .map(|entry| vec![entry]),
        Action::Land { commit, parent } => landing::land(&crew, &ticket, &commit, &parent).await,
        Action::Start | Action::Assign { .. } => return ruling::rule(&crew, &ticket).await,
    };
    entries.map_or_else(Report::Halt, Report::Record)
}
