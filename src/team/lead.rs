//! The Lead: it asks the rules what is next, has it done, and records the result. It remembers nothing else.

use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc::UnboundedSender;

use super::crew::{Crew, News};
use super::job::{Report, Slot, Ticket};
use super::supervisor::Roster;
use super::worker::WorkerMessage;
use super::{adoption, approval, boundary, failpoint, landing, ruling};
use crate::error::Result;
use crate::handoff::Role;
use crate::journal::Entry;
use crate::review::{Action, Event};

pub enum LeadMessage {
    /// The run has begun, or the human has moved it on.
    Look,
    /// An `Err` is a panic in the Lead's own job.
    Reported(Ticket, Result<Report, String>),
    Restarted {
        role: Role,
        reason: String,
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
            LeadMessage::Look => Ok(()),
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
            let settings = &self.crew.kit.settings;
            if let Some(owed) = self
                .crew
                .journal
                .read(|history| boundary::owed(history, settings))
            {
                let ticket = owed.ticket.clone();
                self.start(
                    myself,
                    state,
                    ticket,
                    boundary::cross(self.crew.clone(), owed),
                );
                continue;
            }
            approval::in_advance(&self.crew)?;
            let is_planned = || {
                self.crew.plan_only
                    && self
                        .crew
                        .journal
                        .read(|history| history.run.open_cycle().is_none())
            };
            let Some((ticket, action)) = self.next().filter(|_| !is_planned()) else {
                return self.rest();
            };
            let builds_on_tip = matches!(
                action,
                Action::Start
                    | Action::Commit
                    | Action::Assign {
                        role: Role::Generator
                    }
            );
            if builds_on_tip && !adoption::strangers(&self.crew)?.is_empty() {
                let (crew, task) = (self.crew.clone(), Some(ticket.task.clone()));
                let work = async move {
                    adoption::adopt(&crew, task)
                        .await
                        .map_or_else(Report::Halt, Report::Record)
                };
                self.start(
                    myself,
                    state,
                    Ticket {
                        role: Role::Lead,
                        ..ticket
                    },
                    work,
                );
                continue;
            }
            match action {
                Action::Start => self.crew.journal.record(Entry::decided(
                    &ticket.task,
                    Event::Started {
                        base: self.crew.tip()?,
                    },
                ))?,
                Action::Assign { role } if role != Role::Lead => {
                    self.roster
                        .tell(role, WorkerMessage::Assign(ticket.clone()));
                    state.awaited = Some(ticket);
                }
                _ => self.start(
                    myself,
                    state,
                    ticket.clone(),
                    perform(self.crew.clone(), ticket, action),
                ),
            }
        }
        Ok(())
    }

    fn start(
        &self,
        myself: &ActorRef<LeadMessage>,
        state: &mut LeadState,
        ticket: Ticket,
        work: impl Future<Output = Report> + Send + 'static,
    ) {
        state.awaited = Some(ticket.clone());
        let (myself, work) = (myself.clone(), self.crew.on(&ticket, work));
        state.slot.start(work, move |report| {
            drop(myself.cast(LeadMessage::Reported(ticket, report)))
        });
    }

    fn rest(&self) -> Result<()> {
        self.crew.budget.stop_clock()?;
        self.crew.journal.read(|history| {
            let is_planned = self.crew.plan_only
                && (history.run.open_cycle().is_none() || history.run.proposed().is_some());
            if self.crew.waits && !history.run.is_finished() && !is_planned {
                self.crew.audience.tell(News::Waiting(history));
            } else {
                let _ = self.ended.send(Ok(()));
            }
        });
        Ok(())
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
