//! The stream-tail watcher: it passes on each role's activity as it happens.

use std::sync::{Arc, Mutex, PoisonError};

use super::Watcher;
use crate::activity::Activity;
use crate::error::Result;
use crate::follow::Follower;

/// Its clones share their place in the stream, so a restarted one repeats nothing.
#[derive(Clone)]
pub struct Tail {
    stream: Arc<Mutex<Follower>>,
    show: Arc<dyn Fn(&Activity) + Send + Sync>,
}

impl Tail {
    pub fn new(stream: Follower, show: impl Fn(&Activity) + Send + Sync + 'static) -> Self {
        Self {
            stream: Arc::new(Mutex::new(stream)),
            show: Arc::new(show),
        }
    }
}

impl Watcher for Tail {
    fn look(&mut self) -> Result<()> {
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream.values().for_each(|activity| (self.show)(&activity));
        Ok(())
    }
}
