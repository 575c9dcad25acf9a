//! An assignment is one piece of long work, run as an actor of its own below the role that took it.
//!
//! So no role's handler waits, and a panic in the work reaches the role as a supervision event
//! that concerns no other task.

use std::collections::BTreeMap;

use futures::FutureExt;
use futures::future::BoxFuture;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef};
use tokio::task::JoinHandle;
use tracing::Instrument;

use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::review::ReviewStep;
use autobots_host::activity::ActivityStream;
use autobots_journal::JournalEntry;

/// Names one piece of work. A reply that bears the id of an earlier one is dropped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AssignmentId {
    pub task: TaskId,
    pub turn: u32,
    pub role: Role,
}

impl AssignmentId {
    pub fn entry(&self, step: ReviewStep) -> JournalEntry {
        JournalEntry::stepped(&self.task, self.turn, None, step)
    }

    pub fn interrupted(&self, reason: String) -> JournalEntry {
        self.entry(ReviewStep::Interrupted {
            role: self.role,
            reason,
        })
    }

    /// What the human is told when this work panics.
    pub fn crash_warning(&self, reason: &str) -> String {
        format!("The {} crashed on task {}: {reason}", self.role, self.task)
    }
}

/// Starts `work` as an actor below `supervisor`. Its calls go to `stream`, put down to `role` and `task`.
///
/// The work comes boxed because it is large, and a debug build would copy it through every frame of the caller.
pub async fn spawn(
    supervisor: ActorCell,
    stream: &ActivityStream,
    role: Role,
    task: Option<TaskId>,
    work: BoxFuture<'static, ()>,
) -> Result<(ActorCell, JoinHandle<()>), ActorProcessingErr> {
    let span = tracing::info_span!(
        parent: None,
        "assignment",
        role = role.key(),
        task = task.as_ref().map(TaskId::as_str),
    );
    let stream = stream.clone();
    let work = async move { stream.scope(role, task, work).await };
    let (actor, ended) = Actor::spawn_linked(None, AssignmentActor, (), supervisor).await?;
    actor
        .cast(work.instrument(span).boxed())
        .map_err(|_| "the assignment's actor has gone")?;
    Ok((actor.get_cell(), ended))
}

/// Its one message is the work itself.
struct AssignmentActor;

impl Actor for AssignmentActor {
    type Msg = BoxFuture<'static, ()>;
    type State = ();
    type Arguments = ();

    async fn pre_start(&self, _: ActorRef<Self::Msg>, (): ()) -> Result<(), ActorProcessingErr> {
        Ok(())
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        work: Self::Msg,
        (): &mut (),
    ) -> Result<(), ActorProcessingErr> {
        work.await;
        myself.stop(None);
        Ok(())
    }
}

/// The assignments that one actor supervises: at most one for each task.
#[derive(Default)]
pub struct Assignments(BTreeMap<TaskId, Running>);

struct Running {
    id: AssignmentId,
    actor: ActorCell,
    ended: JoinHandle<()>,
}

impl Assignments {
    pub fn has(&self, id: &AssignmentId) -> bool {
        let running = self.0.get(&id.task);
        running.is_some_and(|running| running.id == *id)
    }

    /// Forgets an assignment that has replied. False if another has taken its place.
    pub fn end(&mut self, id: &AssignmentId) -> bool {
        self.has(id) && self.0.remove(&id.task).is_some()
    }

    /// Forgets the assignment that `actor` ran, and names it.
    pub fn end_actor(&mut self, actor: ActorId) -> Option<AssignmentId> {
        let mut all = self.0.values();
        let id = all.find(|it| it.actor.get_id() == actor)?.id.clone();
        self.end(&id).then_some(id)
    }

    /// Ends the task's earlier assignment first, because the two would share a conversation and files.
    pub async fn start(
        &mut self,
        supervisor: ActorCell,
        stream: &ActivityStream,
        id: AssignmentId,
        work: BoxFuture<'static, ()>,
    ) -> Result<(), ActorProcessingErr> {
        let earlier = self.0.remove(&id.task);
        let earlier = earlier.inspect(|earlier| earlier.actor.kill());
        let work = async move {
            if let Some(earlier) = earlier {
                let _ = earlier.ended.await;
            }
            work.await;
        };
        let (actor, ended) = spawn(
            supervisor,
            stream,
            id.role,
            Some(id.task.clone()),
            work.boxed(),
        )
        .await?;
        self.0.insert(id.task.clone(), Running { id, actor, ended });
        Ok(())
    }
}
