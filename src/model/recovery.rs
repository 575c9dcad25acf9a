//! The rule for what follows a failed model call: another try, a pause, a blocked task or the end of the run.

use std::time::Duration;

use super::fault::{Fault, Kind};
use crate::activity::outage::{LONGEST_OUTAGE, back_off};
use crate::config::Limits;

/// Further tries of an address that has never answered, and so is probably wrong.
const QUICK_RETRIES: u32 = 4;
/// A limit that lasts longer goes into the inbox, where the human can cut it short.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(600);
/// The provider's clock may be behind ours.
const AFTER_A_RESET: Duration = Duration::from_secs(2);
/// The least that a pause in the inbox lasts.
const LEAST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy)]
pub struct Recovery {
    /// With none, the clock decides.
    retries: Option<u32>,
    next_window: bool,
}

/// What is known when a call has failed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Circumstances {
    /// How often the request has been made again.
    pub retried: u32,
    /// Since its first failure.
    pub lasted: Duration,
    /// Whether a model's server has ever answered at this address.
    pub has_answered: bool,
    /// Whether this model has ever given a turn.
    pub has_worked: bool,
    /// Whether it has rejected another request.
    pub has_rejected: bool,
}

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

    /// Whether the user has chosen a number of tries.
    pub fn is_counted(&self) -> bool {
        self.retries.is_some()
    }

    pub fn after(&self, fault: &Fault, known: Circumstances) -> Next {
        let is_over = match self.retries {
            Some(retries) => known.retried >= retries,
            None if known.has_answered => known.lasted >= LONGEST_OUTAGE,
            None => known.retried >= QUICK_RETRIES,
        };
        // A server that keeps asking for a wait of an instant must not be hammered for hours.
        let least = Duration::from_secs((known.retried > QUICK_RETRIES).into());
        match fault.kind {
            Kind::TooLong => Next::Shorten,
            Kind::Filtered | Kind::Oversized => Next::BlockTask,
            Kind::Rejected if known.has_worked => Next::BlockTask,
            // Until a model has worked, the settings may be at fault, and then no task could be built.
            Kind::Rejected if known.has_rejected || fault.may_be_about_settings() => Next::Stop,
            Kind::Rejected => Next::BlockTask,
            Kind::Quota => Next::Pause(None),
            Kind::UsageLimit(left) => self.after_usage_limit(left.unwrap_or_default(), known),
            Kind::RateLimited(Some(wait)) if is_over || wait > LONGEST_ASKED_WAIT => {
                Next::Pause(Some(wait.max(LEAST_PAUSE)))
            }
            Kind::RateLimited(None) if is_over => Next::Pause(Some(LEAST_PAUSE)),
            _ if is_over || !fault.may_pass() => Next::Stop,
            Kind::Passing(Some(wait)) | Kind::RateLimited(Some(wait)) => {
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
    fn outlasting(limits: &Limits, kind: Kind, has_answered: bool) -> (Next, Circumstances) {
        let mut known = Circumstances {
            has_answered,
            ..Circumstances::default()
        };
        loop {
            match Recovery::of(limits).after(&Fault::new(kind, "failed"), known) {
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
            (Kind::Passing(None), Next::Stop),
            (Kind::Passing(instant), Next::Stop),
            (Kind::Passing(Some(HOUR * 24)), Next::Stop),
            (Kind::Unreachable, Next::Stop),
            (Kind::Stalled, Next::Stop),
            (Kind::RateLimited(None), Next::Pause(Some(LEAST_PAUSE))),
            (Kind::UsageLimit(None), Next::Pause(None)),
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
            (Kind::Unreachable, false),
            (Kind::Passing(None), false),
            (Kind::Key, true),
            (Kind::NotFound, true),
        ] {
            let (next, known) = outlasting(&Limits::default(), kind, has_answered);
            assert_eq!(next, Next::Stop, "{kind:?}");
            assert!(known.lasted.as_secs() < 10, "{kind:?}");
        }
    }

    #[test]
    fn a_usage_limit_lapses_at_its_reset_unless_the_settings_say_to_ask() {
        let limit = Kind::UsageLimit(Some(HOUR * 3));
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
            Recovery::of(&Limits::default()).after(&Fault::new(kind, reason), known)
        };
        let no_tools = "this model does not support tools";
        assert_eq!(next(Kind::Rejected, no_tools, false, false), Next::Stop);
        assert_eq!(next(Kind::Rejected, no_tools, true, true), Next::BlockTask);
        assert_eq!(next(Kind::Rejected, "no", false, false), Next::BlockTask);
        assert_eq!(next(Kind::Rejected, "no", false, true), Next::Stop);
        assert_eq!(next(Kind::Filtered, "no", false, true), Next::BlockTask);
    }
}
