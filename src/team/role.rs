//! The actor that each of the Planner, Plan-Critic, Generator, Verifier and Evaluator is.
//!
//! It starts an assignment for each request, supervises it, and passes its reply to the Lead.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::sync::Arc;

use futures::FutureExt;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use super::TeamLinks;
use super::assignment::{self, AssignmentId, Assignments};
use super::context::{RunContext, UiEvent};
use super::messages::{HandOff, LeadMessage, Reply, RoleMessage};
use super::supervisor::{Child, Crash, Spawning};
use crate::failpoint;
use autobots_core::error::Result;
use autobots_core::handoff::Role;

/// One role: what it may be asked, what it may answer, and the work in between.
pub trait RoleWork: Send + Sync + Sized + 'static {
    const ROLE: Role;
    /// Marks a hand-off as this role's, for the Lead.
    const SIGN: fn(Self::HandOff) -> HandOff;
    type Request: Send + 'static;
    type HandOff: Send + 'static;
    /// `Infallible` for a role that works only on the Lead's requests.
    type Query: Query;

    fn perform(
        context: &RunContext,
        assignment: &AssignmentId,
        request: Self::Request,
    ) -> impl Future<Output = Result<Reply<Self::HandOff>>> + Send;
}

/// Work that is no step of a task's review, and carries its own way back to whoever asked.
pub trait Query: Send + 'static {
    fn answer(self) -> impl Future<Output = ()> + Send + 'static;
}

impl Query for Infallible {
    async fn answer(self) {}
}

/// The actor for the role `R`.
pub struct RoleActor<R> {
    links: TeamLinks,
    role: PhantomData<R>,
}

/// The work that a role has under way.
#[derive(Default)]
pub struct RoleState {
    assignments: Assignments,
    /// Who is told if the actor of a query panics.
    askers: BTreeMap<ActorId, oneshot::Sender<String>>,
}

impl<R: RoleWork> RoleActor<R> {
    pub(super) fn new(links: &TeamLinks) -> Self {
        Self {
            links: links.clone(),
            role: PhantomData,
        }
    }

    fn pass_on(&self, assignment: AssignmentId, reply: Reply<R::HandOff>) {
        let message = LeadMessage::Replied(assignment, Box::new(reply.map(R::SIGN)));
        self.links.addresses.tell_lead(message);
    }
}

impl<R: RoleWork> Child for RoleActor<R> {
    fn spawn(&self, supervisor: ActorCell, crash: Option<String>) -> Spawning<'_> {
        async move {
            let (actor, _) =
                Actor::spawn_linked(None, Self::new(&self.links), (), supervisor).await?;
            self.links.addresses.register(R::ROLE, actor.get_cell());
            if let Some(reason) = crash {
                let role = R::ROLE;
                self.links
                    .addresses
                    .tell_lead(LeadMessage::Restarted { role, reason });
            }
            Ok(actor.get_id())
        }
        .boxed()
    }

    fn restarts_after(&self, crash: &Crash) -> bool {
        self.links.restarts_after(R::ROLE, crash)
    }
}

impl<R: RoleWork> Actor for RoleActor<R> {
    type Msg = RoleMessage<R>;
    type State = RoleState;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<Self::Msg>,
        (): (),
    ) -> Result<RoleState, ActorProcessingErr> {
        Ok(RoleState::default())
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: Self::Msg,
        RoleState {
            assignments,
            askers,
        }: &mut RoleState,
    ) -> Result<(), ActorProcessingErr> {
        let cell = myself.get_cell();
        let stream = &self.links.stream;
        match message {
            RoleMessage::Assign(context, id, request) if !assignments.has(&id) => {
                failpoint::pass("role-actor");
                let work = perform::<R>(myself, context, id.clone(), request).boxed();
                assignments.start(cell, stream, id, work).await?;
            }
            RoleMessage::Query {
                task,
                query,
                on_crash,
            } => {
                let work = query.answer().boxed();
                let (actor, _) = assignment::spawn(cell, stream, R::ROLE, task, work).await?;
                askers.retain(|_, asker| !asker.is_closed());
                askers.extend(on_crash.map(|asker| (actor.get_id(), asker)));
            }
            RoleMessage::Done(id, reply) if assignments.end(&id) => self.pass_on(id, reply),
            RoleMessage::Assign(..) | RoleMessage::Done(..) => {}
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Self::Msg>,
        event: SupervisionEvent,
        RoleState {
            assignments,
            askers,
        }: &mut RoleState,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(actor, reason) = event else {
            return Ok(());
        };
        let reason = reason.to_string();
        let warn = |text| self.links.reporter.tell(UiEvent::Warning(text));
        match assignments.end_actor(actor.get_id()) {
            Some(id) => {
                warn(id.crash_warning(&reason));
                self.pass_on(id, Reply::Interrupted(reason));
            }
            None if let Some(asker) = askers.remove(&actor.get_id()) => drop(asker.send(reason)),
            None => warn(format!("The {} crashed: {reason}", R::ROLE)),
        }
        Ok(())
    }
}

async fn perform<R: RoleWork>(
    role: ActorRef<RoleMessage<R>>,
    context: Arc<RunContext>,
    id: AssignmentId,
    request: R::Request,
) {
    let work = async {
        context.budget.admit(&id.task, id.role).await?;
        failpoint::pass(id.role.key());
        Box::pin(R::perform(&context, &id, request)).await
    };
    let reply = work.await.unwrap_or_else(Reply::of_error);
    let _ = role.cast(RoleMessage::Done(id, reply));
}
