//! Has tasks take turns at a loopback that their sandboxes share, as on a Mac.
//!
//! One task's server would else hold another's port, or answer its checks.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};

use autobots_core::plan::TaskId;
use autobots_host::activity::{Heartbeat, current_task};

type Place = OnceCell<SemaphorePermit<'static>>;

static LOOPBACK: Semaphore = Semaphore::const_new(1);
/// Each task's place in the queue, so that no work of a task waits for other work of the same one.
static PLACES: Mutex<BTreeMap<Option<TaskId>, Weak<Place>>> = Mutex::new(BTreeMap::new());

/// A task's right to start servers. It passes on when the task has dropped every copy.
#[derive(Clone)]
pub struct PortTurn(Arc<Place>);

impl PortTurn {
    /// Waits for the running task's turn, first come, first served. `on_arrival` runs unless the task had it already.
    pub(super) async fn take(on_arrival: impl FnOnce()) -> Self {
        let turn = {
            let mut places = PLACES.lock();
            places.retain(|_, place| place.strong_count() > 0);
            let known = places.entry(current_task()).or_default();
            let place = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&place);
            Self(place)
        };
        let arrive = async || {
            let permit = Heartbeat::current().permit(&LOOPBACK).await;
            on_arrival();
            permit
        };
        turn.0.get_or_init(arrive).await;
        turn
    }

    /// Keeps every task out for a moment, if none has the turn.
    pub(super) fn between_turns() -> Option<SemaphorePermit<'static>> {
        LOOPBACK.try_acquire().ok()
    }
}
