//! Starts a group of watchers under one supervisor, and ends them together.

use std::sync::Arc;

use super::WatcherActor;
use crate::team::supervisor::{Crash, Supervisor};

/// A callback that tells the human of a watcher's crash.
pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

/// The watchers' part of the supervision tree. Dropping it ends them.
pub struct Watchers {
    supervisor: Supervisor,
    watchers: Vec<WatcherActor>,
}

impl Watchers {
    pub async fn start(root: &Supervisor, warn: Warn) -> Self {
        let always_restart = move |crash: &Crash| {
            warn(crash.warning("watchers' supervisor"));
            true
        };
        Self {
            supervisor: root.add_supervisor(always_restart).await,
            watchers: Vec::new(),
        }
    }

    pub async fn add(&mut self, watcher: WatcherActor) {
        self.watchers.push(watcher.clone());
        self.supervisor.add(watcher).await;
    }

    /// Ends the watchers, and has each look once more, so that nothing is left untold.
    pub async fn end(self) {
        drop(self.supervisor);
        for watcher in self.watchers {
            // A panic in this last look ends only its own task.
            let _ = tokio::spawn(async move { watcher.look() }).await;
        }
    }
}
