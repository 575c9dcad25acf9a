//! The one kind of supervisor: it restarts a child that fails, and waits longer each time.
//!
//! A run has three. The root has the other two as its children: one for the Lead and the roles,
//! and one for the watchers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use ractor::{Actor, ActorCell, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use autobots_core::error::{ErrorContext, Result};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// A place under a supervisor. It outlives the actors that fill it.
pub trait Child: Send + Sync + 'static {
    /// Starts an actor that is linked to `supervisor`. `crash` is why the last one ended, if one did.
    fn spawn(&self, supervisor: ActorCell, crash: Option<String>) -> Spawning<'_>;

    /// Tells whoever must know of `crash`, and says whether the child is to be started again.
    fn restarts_after(&self, crash: &Crash) -> bool;

    /// A number that changes when the child gets something done. Its crashes are then counted anew.
    fn progress(&self) -> usize {
        0
    }
}

/// An actor that is being started.
pub type Spawning<'a> = BoxFuture<'a, Result<ActorId, ActorProcessingErr>>;

/// One failure of a child.
pub struct Crash {
    pub reason: String,
    /// How often the child has failed with no progress in between, this time included.
    pub count: u32,
    /// How long the supervisor will wait before a restart.
    pub wait: Duration,
}

impl Crash {
    /// For the human. `who` is such as "Lead" or "inbox watcher".
    pub fn warning(&self, who: impl std::fmt::Display) -> String {
        let millis = self.wait.as_millis();
        format!(
            "The {who} crashed, and restarts in {millis} ms: {}",
            self.reason
        )
    }
}

/// A running supervisor. Dropping this kills it, and every actor below it.
pub struct Supervisor(Arc<Family>);

/// What a supervisor needs to come back from a crash of its own.
#[derive(Default)]
struct Family {
    address: Mutex<Option<ActorRef<StartChild>>>,
    children: Mutex<Vec<Arc<dyn Child>>>,
}

impl Supervisor {
    pub async fn root() -> Result<Self> {
        let spawned = Actor::spawn(None, SupervisorActor, ()).await;
        let (address, _) = spawned.or_could_not("start the run's supervisor")?;
        let family = Family::default();
        *family.address.lock() = Some(address);
        Ok(Self(Arc::new(family)))
    }

    /// Returns once the child is running.
    pub async fn add(&self, child: impl Child) {
        let child: Arc<dyn Child> = Arc::new(child);
        self.0.children.lock().push(child.clone());
        let (started, is_started) = oneshot::channel();
        self.0.start(child, None, Some(started));
        // A failure to start fails this supervisor, which its own supervisor then reports.
        let _ = is_started.await;
    }

    /// Adds a supervisor below this one. `restarts_after` is as in [`Child`].
    pub async fn add_supervisor(
        &self,
        restarts_after: impl Fn(&Crash) -> bool + Send + Sync + 'static,
    ) -> Self {
        let family = Arc::<Family>::default();
        self.add(NestedSupervisor {
            family: family.clone(),
            restarts_after,
        })
        .await;
        Self(family)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.0.children.lock().clear();
        if let Some(address) = self.0.address.lock().take() {
            address.kill();
        }
    }
}

impl Family {
    fn start(
        &self,
        child: Arc<dyn Child>,
        crash: Option<String>,
        started: Option<oneshot::Sender<()>>,
    ) {
        let record = ChildRecord {
            child,
            progress: 0,
            crashes: 0,
        };
        if let Some(address) = &*self.address.lock() {
            let _ = address.cast(StartChild {
                record,
                crash,
                started,
            });
        }
    }
}

struct NestedSupervisor<F> {
    family: Arc<Family>,
    restarts_after: F,
}

impl<F: Fn(&Crash) -> bool + Send + Sync + 'static> Child for NestedSupervisor<F> {
    fn spawn(&self, supervisor: ActorCell, crash: Option<String>) -> Spawning<'_> {
        async move {
            let (address, _) = Actor::spawn_linked(None, SupervisorActor, (), supervisor).await?;
            let id = self.family.address.lock().insert(address).get_id();
            for child in self.family.children.lock().iter() {
                self.family.start(child.clone(), crash.clone(), None);
            }
            Ok(id)
        }
        .boxed()
    }

    fn restarts_after(&self, crash: &Crash) -> bool {
        (self.restarts_after)(crash)
    }
}

struct SupervisorActor;

struct ChildRecord {
    child: Arc<dyn Child>,
    /// The child's progress at its last crash, and how often it has crashed there.
    progress: usize,
    crashes: u32,
}

struct StartChild {
    record: ChildRecord,
    crash: Option<String>,
    started: Option<oneshot::Sender<()>>,
}

impl Actor for SupervisorActor {
    type Msg = StartChild;
    type State = BTreeMap<ActorId, ChildRecord>;
    type Arguments = ();

    async fn pre_start(
        &self,
        _: ActorRef<StartChild>,
        (): (),
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok(BTreeMap::new())
    }

    async fn handle(
        &self,
        myself: ActorRef<StartChild>,
        start: StartChild,
        children: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let spawning = start.record.child.spawn(myself.get_cell(), start.crash);
        children.insert(spawning.await?, start.record);
        if let Some(started) = start.started {
            let _ = started.send(());
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        myself: ActorRef<StartChild>,
        event: SupervisionEvent,
        children: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let SupervisionEvent::ActorFailed(actor, reason) = event else {
            return Ok(());
        };
        let Some(mut record) = children.remove(&actor.get_id()) else {
            return Ok(());
        };
        let progress = record.child.progress();
        if std::mem::replace(&mut record.progress, progress) != progress {
            record.crashes = 0;
        }
        let wait = LONGEST_WAIT.min(FIRST_WAIT * 2u32.pow(record.crashes.min(8)));
        record.crashes += 1;
        let crash = Crash {
            reason: reason.to_string(),
            count: record.crashes,
            wait,
        };
        if record.child.restarts_after(&crash) {
            myself.send_after(wait, move || StartChild {
                record,
                crash: Some(crash.reason),
                started: None,
            });
        }
        Ok(())
    }
}
