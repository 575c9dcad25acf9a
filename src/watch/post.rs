//! The actor that each watcher is: it looks when its source changes, and at intervals in case it is not told.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use notify::{RecursiveMode, Watcher as _};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::task::AbortHandle;

use crate::error::Result;

const POLL: Duration = Duration::from_millis(500);

pub trait Watcher: Send + 'static {
    /// Reports what is new. It must not wait.
    fn look(&mut self) -> Result<()>;
}

type Make = dyn Fn() -> Box<dyn Watcher> + Send + Sync;

/// A watcher's place, which outlives its crashes.
#[derive(Clone)]
pub struct Post {
    pub(super) name: &'static str,
    source: PathBuf,
    make: Arc<Make>,
    /// Empty before the first look, and after one that panicked.
    watcher: Arc<Mutex<Option<Box<dyn Watcher>>>>,
    /// A look is in the mailbox already.
    due: Arc<AtomicBool>,
}

pub struct Look;

pub struct Alarms {
    _changes: Option<notify::RecommendedWatcher>,
    poll: AbortHandle,
}

impl Drop for Alarms {
    fn drop(&mut self) {
        self.poll.abort();
    }
}

impl Post {
    /// `source` is a file, or a folder with all that is under it.
    pub fn new<W: Watcher>(
        name: &'static str,
        source: PathBuf,
        make: impl Fn() -> W + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            source,
            make: Arc::new(move || Box::new(make())),
            watcher: Arc::default(),
            due: Arc::default(),
        }
    }

    pub(super) fn look(&self) {
        let mut place = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        let mut watcher = place.take().unwrap_or_else(&*self.make);
        match watcher.look() {
            Ok(()) => *place = Some(watcher),
            // The next look starts afresh.
            Err(error) => tracing::debug!(watcher = self.name, %error, "could not look"),
        }
    }

    fn on_change(&self, myself: ActorRef<Look>) -> notify::Result<notify::RecommendedWatcher> {
        // As on a file system that reports no changes.
        if std::env::var_os("AUTOBOTS_POLL").is_some() {
            return Err(notify::Error::generic("AUTOBOTS_POLL is set"));
        }
        let due = self.due.clone();
        let mut changes =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                // Our own reading is an event too.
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

impl Actor for Post {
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
