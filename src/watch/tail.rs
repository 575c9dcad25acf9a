//! The stream-tail watcher: it passes on each role's activity as it happens.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Watcher;
use autobots_core::error::Result;
use autobots_host::activity::Activity;
use autobots_host::follow::FileFollower;

/// The watcher that hands each new activity to a callback. Its clones share their place in the stream, so a
/// restarted one repeats nothing.
#[derive(Clone)]
pub struct TailWatcher {
    stream: Arc<Mutex<FileFollower>>,
    show: Arc<dyn Fn(&Activity) + Send + Sync>,
}

impl TailWatcher {
    pub fn new(stream: FileFollower, show: impl Fn(&Activity) + Send + Sync + 'static) -> Self {
        Self {
            stream: Arc::new(Mutex::new(stream)),
            show: Arc::new(show),
        }
    }
}

impl Watcher for TailWatcher {
    fn look(&mut self) -> Result<()> {
        let mut stream = self.stream.lock();
        for activity in stream.values() {
            (self.show)(&activity);
        }
        Ok(())
    }
}
