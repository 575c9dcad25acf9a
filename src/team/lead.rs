//! The Lead: it asks the rules what is next, has it done, and records the result. It remembers nothing else.

use std::collections::BTreeMap;
use std::sync::Arc;

use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::mpsc::UnboundedSender;

use super::crew::{Crew, News};
use super::job::{Jobs, Report, Ticket};
use super::supervisor::Roster;
use super::worker::WorkerMessage;
use super::{adoption, approval, boundary, failpoint, landing, plan_edits, ruling};
use crate::error::Result;
use crate::handoff::Role;
use crate::journal::Entry;
use crate::plan::TaskId;
use crate::review::{Action, Event, Step};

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
    own: Jobs,
    awaited: BTreeMap<TaskId, Ticket>,
    /// The task for which the Lead is moving or measuring the branch, or running the user's hooks.
    /// Those go one at a time, and no work begins on the branch's tip meanwhile.
    at_desk: Option<TaskId>,
}

impl LeadState {
    fn forget(&mut self, task: &TaskId) {
        self.awaited.remove(task);
        self.at_desk.take_if(|other| other == task);
    }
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
            LeadMessage::Reported(ticket, report)
                if state.awaited.get(&ticket.task) == Some(&ticket) =>
            {
                if ticket.role == Role::Generator {
                    failpoint::pass("lead");
                }
                state.own.end(&ticket);
                state.forget(&ticket.task);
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
    fn next(&self) -> Vec<(Ticket, Action)> {
        self.crew.journal.read(|history| {
            let actions = history.run.actions(self.crew.jobs).into_iter();
            let ticketed = actions.filter_map(|(task, action)| {
                let turn = history.run.get(&task)?.review.turn;
                let role = match action {
                    Action::Assign { role } => role,
                    _ => Role::Lead,
                };
                Some((Ticket { task, turn, role }, action))
            });
            ticketed.collect()
        })
    }

    fn note_restart(&self, role: Role, reason: String, state: &mut LeadState) -> Result<()> {
        for (ticket, _) in self.next() {
            let task = ticket.task.clone();
            if role != Role::Lead && (role != ticket.role || state.at_desk.as_ref() == Some(&task))
            {
                continue;
            }
            // The rules refuse this while a commit is landing, which then simply goes on.
            let interrupted = Ticket { role, ..ticket }.interrupted(reason.clone());
            if self.crew.journal.offer(interrupted)?.is_ok() {
                state.forget(&task);
            }
        }
        Ok(())
    }

    fn advance(&self, myself: &ActorRef<LeadMessage>, state: &mut LeadState) -> Result<()> {
        while self.hand_out(myself, state)? {}
        match state.awaited.is_empty() {
            true => self.rest(),
            false => Ok(()),
        }
    }

    /// Sets one thing going, and says whether there was one.
    fn hand_out(&self, myself: &ActorRef<LeadMessage>, state: &mut LeadState) -> Result<bool> {
        let (crew, desk_is_free) = (&self.crew, state.at_desk.is_none());
        if desk_is_free {
            if let Some(owed) = crew
                .journal
                .read(|history| boundary::owed(history, &crew.kit.settings))
            {
                let ticket = owed.ticket.clone();
                self.sit_down(myself, state, ticket, boundary::cross(crew.clone(), owed));
                return Ok(true);
            }
            approval::in_advance(crew)?;
            let next = self.next();
            if next.is_empty() || next.iter().any(|(_, action)| *action == Action::Start) {
                plan_edits::take_up(crew)?;
            }
        }
        if crew.plan_only
            && crew
                .journal
                .read(|history| history.run.open_cycle().is_none())
        {
            return Ok(false);
        }
        let Some((ticket, action)) = self.next().into_iter().find(|(ticket, action)| {
            let needs_desk = builds_on_tip(action) || matches!(action, Action::Land { .. });
            !state.awaited.contains_key(&ticket.task) && (desk_is_free || !needs_desk)
        }) else {
            return Ok(false);
        };
        let (crew, own) = (crew.clone(), ticket.clone());
        match action {
            _ if builds_on_tip(&action) && !adoption::strangers(&crew)?.is_empty() => {
                let work = async move { reported(adoption::adopt(&crew, Some(own.task)).await) };
                self.sit_down(
                    myself,
                    state,
                    Ticket {
                        role: Role::Lead,
                        ..ticket
                    },
                    work,
                );
            }
            Action::Start => {
                let started = Event::Started { base: crew.tip()? };
                crew.journal.record(Entry::decided(&ticket.task, started))?;
            }
            Action::Assign { role: Role::Lead } => self.start(myself, state, ticket, async move {
                ruling::rule(&crew, &own).await
            }),
            Action::Assign { .. }
                if let Some(block) = crew
                    .journal
                    .read(|history| plan_edits::open_question(history, &ticket.task)) =>
            {
                let role = Role::Lead;
                crew.journal
                    .record(ticket.entry(Step::Blocked { role, block }))?;
            }
            Action::Assign { role } => {
                self.roster.tell(role, WorkerMessage::Assign(own));
                state.awaited.insert(ticket.task.clone(), ticket);
            }
            Action::Commit => self.sit_down(myself, state, ticket, async move {
                reported(landing::commit(&crew, &own).await.map(|entry| vec![entry]))
            }),
            Action::Land { commit, parent } => self.sit_down(myself, state, ticket, async move {
                reported(landing::land(&crew, &own, &commit, &parent).await)
            }),
        }
        Ok(true)
    }

    fn sit_down(
        &self,
        myself: &ActorRef<LeadMessage>,
        state: &mut LeadState,
        ticket: Ticket,
        work: impl Future<Output = Report> + Send + 'static,
    ) {
        state.at_desk = Some(ticket.task.clone());
        self.start(myself, state, ticket, work);
    }

    fn start(
        &self,
        myself: &ActorRef<LeadMessage>,
        state: &mut LeadState,
        ticket: Ticket,
        work: impl Future<Output = Report> + Send + 'static,
    ) {
        state.awaited.insert(ticket.task.clone(), ticket.clone());
        let (myself, work) = (myself.clone(), self.crew.on(&ticket, work));
        state.own.start(ticket, work, move |ticket, report| {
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

fn builds_on_tip(action: &Action) -> bool {
    matches!(
        action,
        Action::Start
            | Action::Commit
            | Action::Assign {
                role: Role::Generator
            }
    )
}

fn reported(entries: Result<Vec<Entry>>) -> Report {
    entries.map_or_else(Report::Halt, Report::Record)
}
