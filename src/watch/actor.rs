//! The actor that each watcher is: it looks when its source changes, and at intervals in case it is not told.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use parking_lot::Mutex;
use std::time::Duration;

use notify::{RecursiveMode, Watcher as _};
use ractor::{Actor, ActorCell, ActorProcessingErr, ActorRef};
use tokio::task::AbortHandle;

use super::Warn;
use crate::team::supervisor::{Child, Crash, Spawning};
use autobots_core::error::Result;

const POLL: Duration = Duration::from_millis(500);
/// The human hears of only the first this many crashes of one watcher.
const TOLD: u32 = 3;

/// Something that reads one source, such as the journal or the branch, and reports what is new there.
pub trait Watcher: Send + 'static {
    /// Reports what is new. It must not wait.
    fn look(&mut self) -> Result<()>;
}

type Make = dyn Fn() -> Box<dyn Watcher> + Send + Sync;

/// The actor that runs one watcher. It outlives the watcher's crashes, and makes a new watcher after each.
#[derive(Clone)]
pub struct WatcherActor {
    name: &'static str,
    source: PathBuf,
    make: Arc<Make>,
    /// The watcher itself. Empty before the first look, and after one that failed or panicked.
    watcher: Arc<Mutex<Option<Box<dyn Watcher>>>>,
    /// Whether a look is in the mailbox already, so that a burst of changes sends only one.
    due: Arc<AtomicBool>,
    warn: Warn,
}

/// The one message of a watcher's actor: look at the source now.
pub struct Look;

/// What wakes a watcher's actor: file-system events and a timer. Dropping this stops both.
pub struct Alarms {
    _changes: Option<notify::RecommendedWatcher>,
    poll: AbortHandle,
}

impl Drop for Alarms {
    fn drop(&mut self) {
        self.poll.abort();
    }
}

impl WatcherActor {
    /// An actor for the watchers that `make` makes. `source` is a file, or a folder with all that is under it.
    pub fn new<W: Watcher>(
        name: &'static str,
        source: PathBuf,
        warn: Warn,
        make: impl Fn() -> W + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            source,
            make: Arc::new(move || Box::new(make())),
            watcher: Arc::default(),
            due: Arc::default(),
            warn,
        }
    }

    pub(super) fn look(&self) {
        let mut place = self.watcher.lock();
        let mut watcher = place.take().unwrap_or_else(&*self.make);
        match watcher.look() {
            Ok(()) => *place = Some(watcher),
            // The watcher is dropped, so the next look starts with a new one.
            Err(error) => tracing::debug!(watcher = self.name, %error, "could not look"),
        }
    }

    fn on_change(&self, myself: ActorRef<Look>) -> notify::Result<notify::RecommendedWatcher> {
        // `AUTOBOTS_POLL` leaves only the timer, as on a file system that reports no changes.
        if std::env::var_os("AUTOBOTS_POLL").is_some() {
            return Err(notify::Error::generic("AUTOBOTS_POLL is set"));
        }
        let due = self.due.clone();
        let mut changes =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                // Access events are ignored, because the watcher's own reading causes them.
                if !event.is_ok_and(|event| event.kind.is_access())
                    && !due.swap(true, Ordering::SeqCst)
                {
                    let _ = myself.cast(Look);
                }
            })?;
        changes.watch(&self.source, RecursiveMode::Recursive)?;
        Ok(changes)
    }
}

impl Child for WatcherActor {
    fn spawn(&self, supervisor: ActorCell, _: Option<String>) -> Spawning<'_> {
        let spawning = Actor::spawn_linked(None, self.clone(), (), supervisor);
        async { Ok(spawning.await?.0.get_id()) }.boxed()
    }

    /// A watcher is never given up, because that would leave the human in the dark.
    fn restarts_after(&self, crash: &Crash) -> bool {
        if crash.count <= TOLD {
            let warning = crash.warning(format_args!("{} watcher", self.name));
            (self.warn)(warning);
        }
        true
    }
}

impl Actor for WatcherActor {
    type Msg = Look;
    type State = Alarms;
    type Arguments = ();

    async fn pre_start(
        &self,
        myself: ActorRef<Look>,
        (): (),
    ) -> Result<Alarms, ActorProcessingErr> {
        let changes = self.on_change(myself.clone());
        let changes =
            changes.inspect_err(|error| tracing::info!(watcher = self.name, %error, "polls only"));
        myself.cast(Look)?;
        let poll = tokio::spawn(async move {
            loop {
                tokio::time::sleep(POLL).await;
                let _ = myself.cast(Look);
            }
        });
        Ok(Alarms {
            _changes: changes.ok(),
            poll: poll.abort_handle(),
        })
    }

    async fn handle(
        &self,
        _: ActorRef<Look>,
        _: Look,
        _: &mut Alarms,
    ) -> Result<(), ActorProcessingErr> {
        self.due.store(false, Ordering::SeqCst);
        self.look();
        Ok(())
    }
}
