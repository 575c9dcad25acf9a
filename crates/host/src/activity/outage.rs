//! Waits out trouble that can pass, such as an overloaded model, a locked signing key or a registry that is down.
//!
//! Each wait is in the stream. From there the stuck-tool watcher tells the human once, and `team status` shows it.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::stream::Scope;
use super::{Heartbeat, OUTAGE, WaitReason, track};
use crate::power;
use autobots_core::error::{Cause, Error, Result};

/// How long one outage is waited out: a night. Time for which the machine sleeps does not count.
pub const LONGEST_OUTAGE: Duration = Duration::from_secs(12 * 3600);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The pause after a failure that follows `retried` others. It doubles each time, less up to a
/// quarter so that callers who failed together part ways.
pub fn back_off(retried: u32) -> Duration {
    let full = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(retried));
    let jitter = (RandomState::new().hash_one(retried) % 250) as u32;
    full.min(LONGEST_PAUSE) * (1000 - jitter) / 1000
}

/// Lets `length` go by, in view of the human, and with the work clock stopped.
pub async fn wait_out(on: WaitReason, why: &str, length: Duration) {
    let _stopped = StoppedClock::new();
    Heartbeat::current()
        .waiting(on, why, power::pause(length))
        .await;
}

/// Makes `attempt` again for as long as `trouble` gives a reason for its outcome that can pass.
/// Outside a run it makes only one, because a person is waiting for the answer.
pub async fn outlast<T, F: Future<Output = T>>(
    what: &str,
    attempt: impl Fn() -> F,
    trouble: impl Fn(&T) -> Option<String>,
) -> T {
    let mut outcome = Box::pin(attempt()).await;
    if trouble(&outcome).is_none() || Scope::current().is_none() {
        return outcome;
    }
    let again = async {
        let began = Instant::now();
        let mut retried = 0;
        while began.elapsed() < LONGEST_OUTAGE
            && let Some(why) = trouble(&outcome)
        {
            tracing::warn!(what, retried, "trying again");
            wait_out(WaitReason::Outage, &why, back_off(retried)).await;
            retried += 1;
            outcome = Box::pin(attempt()).await;
        }
        outcome
    };
    let shown = |outcome: &T| match trouble(outcome) {
        Some(why) => (false, why),
        None => (true, String::new()),
    };
    track(OUTAGE, what, again, shown).await
}

/// [`outlast`], for work whose error says whether it can pass.
pub async fn while_busy<T, F: Future<Output = Result<T>>>(
    what: &str,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let trouble = |outcome: &Result<T>| {
        let error = outcome.as_ref().err();
        error
            .filter(|error| error.cause == Cause::Busy)
            .map(Error::to_string)
    };
    outlast(what, attempt, trouble).await
}

/// A clock that stands still while an outage is waited out, and while the machine sleeps.
pub fn work_clock() -> Duration {
    clock().read(Instant::now())
}

struct WorkClock {
    /// The clock's reading at the instant `since`.
    before: Duration,
    since: Instant,
    waits: u32,
}

impl WorkClock {
    fn read(&self, now: Instant) -> Duration {
        match self.waits {
            0 => self.before + (now - self.since),
            _ => self.before,
        }
    }

    fn count_waits(&mut self, change: i32, now: Instant) {
        self.before = self.read(now);
        self.since = now;
        self.waits = self.waits.saturating_add_signed(change);
    }
}

fn clock() -> MutexGuard<'static, WorkClock> {
    static CLOCK: LazyLock<Mutex<WorkClock>> = LazyLock::new(|| {
        Mutex::new(WorkClock {
            before: Duration::ZERO,
            since: Instant::now(),
            waits: 0,
        })
    });
    CLOCK.lock()
}

/// Stops the work clock until it is dropped.
struct StoppedClock;

impl StoppedClock {
    fn new() -> Self {
        clock().count_waits(1, Instant::now());
        Self
    }
}

impl Drop for StoppedClock {
    fn drop(&mut self) {
        clock().count_waits(-1, Instant::now());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_that_overlap_are_taken_off_the_work_clock_once() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut clock = WorkClock {
            before: Duration::ZERO,
            since: start,
            waits: 0,
        };
        for (change, second) in [(1, 10), (1, 20), (-1, 500)] {
            clock.count_waits(change, at(second));
        }
        assert_eq!(clock.read(at(800)).as_secs(), 10);
        clock.count_waits(-1, at(900));
        assert_eq!(clock.read(at(905)).as_secs(), 15);
    }
}
