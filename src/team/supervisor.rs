//! The root of the tree. It restarts an actor that fails, with back-off, and tells the Lead.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::mpsc::UnboundedSender;

use super::crew::{Crew, News};
use super::critic::Critic;
use super::evaluator::Evaluator;
use super::generator::Generator;
use super::lead::{Lead, LeadMessage};
use super::planner::Planner;
use super::verifier::Verifier;
use super::worker::{Duty, Worker, WorkerMessage};
use crate::error::{Error, Result};
use crate::handoff::Role;

const FIRST_WAIT: Duration = Duration::from_millis(100);
/// Failures of one actor with nothing landed between them. The rules block a task well before this,
/// so it is reached only when the Lead cannot even do that.
const HOPELESS: u32 = 6;

/// Who is alive now. A restarted actor has a new address, so nobody keeps one.
#[derive(Clone, Default)]
pub struct Roster(Arc<Mutex<Addresses>>);

#[derive(Default)]
struct Addresses {
    lead: Option<ActorRef<LeadMessage>>,
    workers: BTreeMap<Role, ActorRef<WorkerMessage>>,
}

// A message to a dead actor may be lost: its restart makes the Lead hand the work out again.
impl Roster {
    pub fn tell_lead(&self, message: LeadMessage) {
        let _ = self
            .addresses()
            .lead
            .as_ref()
            .map(|lead| lead.cast(message).is_ok());
    }

    pub fn tell(&self, role: Role, message: WorkerMessage) {
        let _ = self
            .addresses()
            .workers
            .get(&role)
            .map(|worker| worker.cast(message).is_ok());
    }

    fn addresses(&self) -> MutexGuard<'_, Addresses> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Supervisor {
    pub crew: Arc<Crew>,
    pub roster: Roster,
    pub ended: UnboundedSender<Result<()>>,
}

pub struct Restart {
    role: Role,
    reason: String,
}

#[derive(Default)]
pub struct Children {
    roles: BTreeMap<ActorId, Role>,
    /// By role and by how many commits had landed.
    failures: BTreeMap<(Role, usize), u32>,
}

impl Supervisor {
    async fn spawn(
        &self,
        role: Role,
        myself: &ActorRef<Restart>,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let id = match role {
            Role::Generator => self.spawn_worker::<Generator>(role, myself).await?,
            Role::Evaluator => self.spawn_worker::<Evaluator>(role, myself).await?,
            Role::Verifier => self.spawn_worker::<Verifier>(role, myself).await?,
            Role::Planner => self.spawn_worker::<Planner>(role, myself).await?,
            Role::Critic => self.spawn_worker::<Critic>(role, myself).await?,
            Role::Guard => return Ok(()),
            Role::Lead => {
                let lead = Lead {
                    crew: self.crew.clone(),
                    roster: self.roster.clone(),
                    ended: self.ended.clone(),
                };
                let (address, _) = Actor::spawn_linked(None, lead, (), myself.get_cell()).await?;
                self.roster.addresses().lead.insert(address).get_id()
            }
        };
        children.roles.insert(id, role);
        Ok(())
    }

    async fn spawn_worker<D: Duty>(
        &self,
        role: Role,
        myself: &ActorRef<Restart>,
    ) -> Result<ActorId, ActorProcessingErr> {
        let worker = Worker::<D>::new(self.crew.clone(), self.roster.clone());
        let (address, _) = Actor::spawn_linked(None, worker, (), myself.get_cell()).await?;
        self.roster
            .addresses()
            .workers
            .insert(role, address.clone());
        Ok(address.get_id())
    }
}

impl Actor for Supervisor {
    type Msg = Restart;
    type State = Children;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Restart>,
        (): (),
    ) -> Result<Children, ActorProcessingErr> {
        let mut children = Children::default();
        for role in Role::ALL {
            self.spawn(role, &myself, &mut children).await?;
        }
        self.roster.tell_lead(LeadMessage::Look);
        Ok(children)
    }

    async fn handle(
        &self,
        myself: ActorRef<Restart>,
        Restart { role, reason }: Restart,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        if role == Role::Lead {
            self.crew.journal.replay()?;
        }
        self.spawn(role, &myself, children).await?;
        self.roster
            .tell_lead(LeadMessage::Restarted { role, reason });
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<Restart>,
        event: SupervisionEvent,
        children: &mut Children,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(cell, error) = event else {
            return Ok(());
        };
        let Some(role) = children.roles.remove(&cell.get_id()) else {
            return Ok(());
        };
        let (reason, landed) = (
            error.to_string(),
            self.crew.journal.read(|history| history.landed.len()),
        );
        let failures = children.failures.entry((role, landed)).or_default();
        *failures += 1;
        if *failures >= HOPELESS {
            let error = Error::environment(format!("the {role} keeps failing: {reason}"));
            let _ = self.ended.send(Err(
                error.hint("This is a fault in Autobots. Please report it.")
            ));
            return Ok(());
        }
        let wait = FIRST_WAIT * 2u32.pow(*failures - 1);
        self.crew.audience.tell(News::Warning(format!(
            "The {role} crashed, and restarts in {} ms: {reason}",
            wait.as_millis()
        )));
        myself.send_after(wait, move || Restart { role, reason });
        Ok(())
    }
}
