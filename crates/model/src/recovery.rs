//! The rule for what follows a failed model call: another try, a pause, a blocked task or the end of the run.

use std::time::Duration;

use super::fault::{FaultKind, ModelFault};
use autobots_config::Limits;
use autobots_host::activity::outage::{LONGEST_OUTAGE, back_off};

/// Further tries of an address that has never answered, and so is probably wrong.
const QUICK_RETRIES: u32 = 4;
/// A limit that lasts longer goes into the inbox, where the human can cut it short.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(600);
/// The provider's clock may be behind ours.
const AFTER_A_RESET: Duration = Duration::from_secs(2);
/// The least that a pause in the inbox lasts.
const LEAST_PAUSE: Duration = Duration::from_secs(60);

/// The user's settings for failed calls, which decide with the fault what happens next.
#[derive(Debug, Clone, Copy)]
pub struct Recovery {
    /// How often to try again. With `None`, the time since the first failure decides, once the address has answered.
    retries: Option<u32>,
    next_window: bool,
}

/// What is known when a call has failed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Circumstances {
    /// How often the request has been made again.
    pub retried: u32,
    /// The time since the request first failed.
    pub lasted: Duration,
    /// Whether a model's server has ever answered at this address.
    pub has_answered: bool,
    /// Whether this model has ever given a turn.
    pub has_worked: bool,
    /// Whether it has rejected another request.
    pub has_rejected: bool,
}

/// What to do after a failed call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Next {
    Retry(Duration),
    /// An item in the inbox, which lapses after so long, or else waits for the human.
    Pause(Option<Duration>),
    Shorten,
    BlockTask,
    Stop,
}

impl Recovery {
    pub fn of(limits: &Limits) -> Self {
        Self {
            retries: limits.retries,
            next_window: limits.next_window,
        }
    }

    pub fn with_one_retry(self) -> Self {
        Self {
            retries: Some(1),
            ..self
        }
    }

    /// Whether the user has chosen a number of tries.
    pub fn is_counted(&self) -> bool {
        self.retries.is_some()
    }

    pub fn after(&self, fault: &ModelFault, known: Circumstances) -> Next {
        let is_over = match self.retries {
            Some(retries) => known.retried >= retries,
            None if known.has_answered => known.lasted >= LONGEST_OUTAGE,
            None => known.retried >= QUICK_RETRIES,
        };
        // A server that keeps asking for a wait of an instant must not be hammered for hours.
        let least = Duration::from_secs((known.retried > QUICK_RETRIES).into());
        match fault.kind {
            FaultKind::TooLong => Next::Shorten,
            FaultKind::Filtered | FaultKind::Oversized => Next::BlockTask,
            FaultKind::Rejected if known.has_worked => Next::BlockTask,
            // Until a model has worked, the settings may be at fault, and then no task could be built.
            FaultKind::Rejected if known.has_rejected || fault.may_be_about_settings() => {
                Next::Stop
            }
            FaultKind::Rejected => Next::BlockTask,
            FaultKind::Quota => Next::Pause(None),
            FaultKind::UsageLimit(left) => self.after_usage_limit(left.unwrap_or_default(), known),
            FaultKind::RateLimited(Some(wait)) if is_over || wait > LONGEST_ASKED_WAIT => {
                Next::Pause(Some(wait.max(LEAST_PAUSE)))
            }
            FaultKind::RateLimited(None) if is_over => Next::Pause(Some(LEAST_PAUSE)),
            _ if is_over || !fault.may_pass() => Next::Stop,
            FaultKind::Passing(Some(wait)) | FaultKind::RateLimited(Some(wait)) => {
                Next::Retry(wait.clamp(least, LONGEST_ASKED_WAIT))
            }
            _ => Next::Retry(back_off(known.retried)),
        }
    }

    /// `left` is zero if the reset is not known, or has gone by.
    fn after_usage_limit(&self, left: Duration, known: Circumstances) -> Next {
        if !self.next_window || known.lasted >= LONGEST_OUTAGE {
            Next::Pause(None)
        } else if left > LONGEST_ASKED_WAIT {
            Next::Pause(Some(left + LEAST_PAUSE))
        } else if left.is_zero() {
            Next::Retry(back_off(known.retried) * 2)
        } else {
            Next::Retry(left + AFTER_A_RESET)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Fails for ever on a simulated clock. Gives how that ends, and after how long.
    fn outlasting(limits: &Limits, kind: FaultKind, has_answered: bool) -> (Next, Circumstances) {
        let mut known = Circumstances {
            has_answered,
            ..Circumstances::default()
        };
        loop {
            match Recovery::of(limits).after(&ModelFault::new(kind, "failed"), known) {
                Next::Retry(wait) => {
                    known.retried += 1;
                    known.lasted += wait;
                }
                next => return (next, known),
            }
        }
    }

    #[test]
    fn what_can_pass_is_tried_for_twelve_hours_and_never_in_a_tight_loop() {
        let instant = Some(Duration::from_millis(1));
        for (kind, ending) in [
            (FaultKind::Passing(None), Next::Stop),
            (FaultKind::Passing(instant), Next::Stop),
            (FaultKind::Passing(Some(HOUR * 24)), Next::Stop),
            (FaultKind::Unreachable, Next::Stop),
            (FaultKind::Stalled, Next::Stop),
            (FaultKind::RateLimited(None), Next::Pause(Some(LEAST_PAUSE))),
            (FaultKind::UsageLimit(None), Next::Pause(None)),
        ] {
            let (next, known) = outlasting(&Limits::default(), kind, true);
            assert_eq!(
                (next, known.lasted.as_secs() / 3600),
                (ending, 12),
                "{kind:?}"
            );
            assert!(u64::from(known.retried) < known.lasted.as_secs() + 10);
        }
    }

    #[test]
    fn what_cannot_pass_ends_in_seconds() {
        for (kind, has_answered) in [
            (FaultKind::Unreachable, false),
            (FaultKind::Passing(None), false),
            (FaultKind::Key, true),
            (FaultKind::NotFound, true),
        ] {
            let (next, known) = outlasting(&Limits::default(), kind, has_answered);
            assert_eq!(next, Next::Stop, "{kind:?}");
            assert!(known.lasted.as_secs() < 10, "{kind:?}");
        }
    }

    #[test]
    fn a_usage_limit_lapses_at_its_reset_unless_the_settings_say_to_ask() {
        let limit = FaultKind::UsageLimit(Some(HOUR * 3));
        let mut limits = Limits::default();
        let lapses = Next::Pause(Some(HOUR * 3 + LEAST_PAUSE));
        assert_eq!(outlasting(&limits, limit, true).0, lapses);
        limits.next_window = false;
        assert_eq!(outlasting(&limits, limit, true).0, Next::Pause(None));
    }

    #[test]
    fn a_rejection_stops_the_run_only_if_no_task_is_likely_to_fare_better() {
        let next = |kind, reason, has_worked, has_rejected| {
            let known = Circumstances {
                has_worked,
                has_rejected,
                ..Circumstances::default()
            };
            Recovery::of(&Limits::default()).after(&ModelFault::new(kind, reason), known)
        };
        let no_tools = "this model does not support tools";
        assert_eq!(
            next(FaultKind::Rejected, no_tools, false, false),
            Next::Stop
        );
        assert_eq!(
            next(FaultKind::Rejected, no_tools, true, true),
            Next::BlockTask
        );
        assert_eq!(
            next(FaultKind::Rejected, "no", false, false),
            Next::BlockTask
        );
        assert_eq!(next(FaultKind::Rejected, "no", false, true), Next::Stop);
        assert_eq!(
            next(FaultKind::Filtered, "no", false, true),
            Next::BlockTask
        );
    }
}
