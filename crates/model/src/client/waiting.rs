//! Waits between the tries of a request, while the trouble may pass.
//!
//! The retries are written by hand, and not with a retry crate, because of what a wait must do: a rate limit's
//! wait is shared by all callers of the model, each wait is shown to the human, and the machine may sleep in
//! the middle. `recovery.rs` holds the rule for when to try again.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use super::{Model, ModelEvent, ModelFailure};
use crate::fault::{FaultKind, ModelFault};
use crate::recovery::{Circumstances, Next};
use autobots_core::text::duration;
use autobots_host::activity::WaitReason;
use autobots_host::activity::outage::wait_out;
use autobots_host::power;

/// How many different reasons are shown for one request's failures.
const MOST_TOLD: usize = 5;
const WAKING_WAIT: Duration = Duration::from_secs(3);

/// One request's failures so far.
#[derive(Default)]
pub(super) struct Failures {
    pub retried: u32,
    since: Option<Instant>,
    told: Vec<String>,
}

impl Model {
    /// Waits until the next try, in view of the human, or says why there is none.
    pub(super) async fn recover(
        &self,
        fault: &ModelFault,
        failures: &mut Failures,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
        is_outdated: &(dyn Fn() -> bool + Send + Sync),
    ) -> Result<(), ModelFailure> {
        let wait = if fault.may_pass() && !fault.is_from_server && power::is_waking() {
            WAKING_WAIT
        } else {
            self.wait_after(fault, failures)?
        };
        let mut reason = self.source.tell(&self.name, fault);
        tracing::warn!(%reason, ?wait, "trying a model call again");
        let is_news = failures.told.len() < MOST_TOLD && !failures.told.contains(&reason);
        if is_news || self.recovery.is_counted() {
            failures.told.push(reason.clone());
            events(ModelEvent::Retrying {
                reason: reason.clone(),
                wait,
            });
        }
        let on = if matches!(
            fault.kind,
            FaultKind::RateLimited(_) | FaultKind::UsageLimit(_)
        ) {
            let mut held = self.held.lock();
            *held = held
                .take()
                .max(Some((SystemTime::now() + wait, reason.clone())));
            WaitReason::RateLimit
        } else {
            WaitReason::Retry
        };
        if fault.kind == FaultKind::Stalled {
            reason += ". If it is only slow, raise limits.stall_secs";
        }
        wait_out(on, &reason, wait).await;
        self.wait_for_others().await;
        if is_outdated() {
            return Err(ModelFailure::Outdated);
        }
        Ok(())
    }

    /// A rate limit is the account's, so one caller's wait holds the rest. Says whether it waited.
    pub(super) async fn wait_for_others(&self) -> bool {
        let mut waited = false;
        loop {
            let held = self.held.lock().clone();
            let left = held.and_then(|(until, reason)| {
                Some((until.duration_since(SystemTime::now()).ok()?, reason))
            });
            let Some((left, reason)) = left else {
                return waited;
            };
            wait_out(WaitReason::RateLimit, &reason, left).await;
            waited = true;
        }
    }

    /// How long to wait before the next try, or why there is none.
    fn wait_after(
        &self,
        fault: &ModelFault,
        failures: &mut Failures,
    ) -> Result<Duration, ModelFailure> {
        let known = Circumstances {
            retried: failures.retried,
            lasted: failures.since.get_or_insert_with(Instant::now).elapsed(),
            has_answered: self.source.has_answered(fault.is_from_server),
            has_worked: self.has_worked.load(Ordering::Relaxed),
            has_rejected: self
                .has_rejected
                .fetch_or(fault.kind == FaultKind::Rejected, Ordering::Relaxed),
        };
        failures.retried += 1;
        let mut error = self.source.explain(&self.name, fault);
        Err(match self.recovery.after(fault, known) {
            Next::Retry(wait) => return Ok(wait),
            Next::Shorten => ModelFailure::TooLong(error.message),
            Next::BlockTask => ModelFailure::Declined(error.message),
            Next::Pause(until) => ModelFailure::Limited { error, until },
            Next::Stop => {
                if fault.may_pass() && known.retried > 0 {
                    let lasted = duration(known.lasted.as_secs());
                    error.message += &format!(" (tried {} times in {lasted})", failures.retried);
                }
                ModelFailure::Unavailable(error)
            }
        })
    }
}
