//! The stuck-tool watcher: it pairs each call in the stream with its result, and reports when none comes.
//!
//! It kills nothing. Deadlines do that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use chrono::{DateTime, Utc};

use super::Watcher;
use super::patience::{Patience, is_quiet_by_nature};
use crate::watch::notice::{Notice, NoticeTopic, Outbox};
use autobots_core::error::Result;
use autobots_core::text::{duration, headline};
use autobots_host::activity::outage::LONGEST_OUTAGE;
use autobots_host::activity::{
    Activity, ActivityKind, MODEL, OUTAGE, OpenCall, OpenCalls, PAUSE, WaitReason,
};
use autobots_host::follow::FileFollower;
use autobots_host::power;

/// An install, a build or a command that keeps printing gets this many times as long as a silent one.
const PRINTING: u32 = 6;
/// A job that no worker takes is reported by then, however patient the settings are with slow commands.
const UNTAKEN: Duration = Duration::from_secs(20);

/// The watcher that posts a notice when a call is silent, slow or held up for too long, and another when that clears.
pub struct StuckTool {
    stream: FileFollower,
    outbox: Outbox,
    after: Duration,
    open_calls: OpenCalls,
    patience: Patience,
    /// How often each open call has cleared. Its time limit doubles each time, so that it cannot nag the human.
    cleared: BTreeMap<u64, u32>,
    /// The open calls that get no notice, because another call has already reported the same outage.
    spoken_for: BTreeSet<u64>,
    last_look: DateTime<Utc>,
    woke: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Reason {
    SilentCommand,
    LongCommand,
    StalledModel,
    Waiting(WaitReason),
}

const REASONS: [Reason; 5] = [
    Reason::SilentCommand,
    Reason::LongCommand,
    Reason::StalledModel,
    Reason::Waiting(WaitReason::Approval),
    Reason::Waiting(WaitReason::Worker),
];

impl Watcher for StuckTool {
    fn look(&mut self) -> Result<()> {
        let now = Utc::now();
        if between(std::mem::replace(&mut self.last_look, now), now) >= power::SLEEP {
            self.woke = Some(now);
        }
        let mut stream = self.stream.clone();
        for activity in stream.values() {
            self.take(&activity);
        }
        self.stream = stream;
        for call in self.open_calls.open() {
            if self.shares_an_outage(call) {
                self.spoken_for.insert(call.call);
            }
            if !self.spoken_for.contains(&call.call)
                && let Some((reason, quiet)) = self.stuck(call, now)
            {
                self.outbox.post(stuck_notice(call, reason, quiet));
            }
        }
        Ok(())
    }
}

impl StuckTool {
    pub fn new(stream: PathBuf, outbox: Outbox, after: Duration) -> Self {
        Self {
            stream: FileFollower::from_start(stream),
            outbox,
            after,
            open_calls: OpenCalls::default(),
            patience: Patience::default(),
            cleared: BTreeMap::new(),
            spoken_for: BTreeSet::new(),
            last_look: Utc::now(),
            woke: None,
        }
    }

    /// Applies one activity, and clears the call that it shows moving. The outbox knows what was reported, so a
    /// restarted watcher still says when that clears.
    fn take(&mut self, activity: &Activity) {
        match activity.act {
            ActivityKind::Started => {
                for call in self.open_calls.open() {
                    self.clear(call, true, "the team has started again");
                }
            }
            ActivityKind::Alive { call } => {
                let cleared = self
                    .open_calls
                    .get(call)
                    .filter(|open| open.outage.is_none())
                    .is_some_and(|open| self.clear(open, false, "it is moving again"));
                *self.cleared.entry(call).or_default() += u32::from(cleared);
            }
            ActivityKind::Result { call, ok, .. } => {
                if let Some(open) = self.open_calls.get(call) {
                    let was_cut = !ok
                        && ["interrupted", "timed out"]
                            .iter()
                            .any(|end| activity.text.trim_end_matches(']').ends_with(end));
                    self.clear(
                        open,
                        true,
                        if was_cut {
                            "it was ended"
                        } else {
                            "it has finished"
                        },
                    );
                    if !was_cut {
                        self.patience
                            .learn(open, between(open.resumed, activity.at));
                    }
                }
                self.cleared.remove(&call);
                self.spoken_for.remove(&call);
            }
            _ => {}
        }
        self.open_calls.apply(activity);
    }

    /// Whether another call has reported this outage. Tasks that are built side by side meet one together,
    /// and the human hears of it once.
    fn shares_an_outage(&self, call: &OpenCall) -> bool {
        let has_told = |other: &OpenCall| {
            other.tool == call.tool
                && other.outage.is_some()
                && self.outbox.has(&key(other, Reason::StalledModel))
        };
        call.outage.is_some() && self.open_calls.open().any(has_told)
    }

    fn stuck(&self, call: &OpenCall, now: DateTime<Utc>) -> Option<(Reason, Duration)> {
        let since =
            |then: DateTime<Utc>| between(self.woke.map_or(then, |woke| woke.max(then)), now);
        let after = self.after
            * 2u32.pow(
                self.cleared
                    .get(&call.call)
                    .map_or(0, |times| *times.min(&8)),
            );
        let over = |reason, time: Duration, limit| (time >= limit).then_some((reason, time));
        // A wait, as for an approval, is no part of a command's silence or of its running time.
        let quiet = since(call.alive.max(call.resumed));
        let running = since(call.resumed);
        match &call.waiting {
            Some((WaitReason::Calls, _)) => None,
            Some((WaitReason::Worker, _)) => over(
                Reason::Waiting(WaitReason::Worker),
                since(call.alive),
                after.min(UNTAKEN),
            ),
            // The inbox has told of this pause already, and nobody need act.
            Some((WaitReason::RateLimit, _)) if call.tool == PAUSE => None,
            Some((wait, _)) if wait.is_outage() => {
                over(Reason::Waiting(*wait), since(call.quiet_since()), after)
            }
            Some((wait, _)) => over(Reason::Waiting(*wait), since(call.alive), after),
            None if call.tool == MODEL => over(Reason::StalledModel, quiet, after),
            None if running < self.patience.with(call) => None,
            None => over(Reason::SilentCommand, quiet, after)
                .filter(|_| !is_quiet_by_nature(call))
                .or(over(Reason::LongCommand, running, after * PRINTING)),
        }
    }

    /// Posts that `call` is no longer stuck if it was reported, and says whether it was. Only its end clears
    /// a command that is merely long.
    fn clear(&self, call: &OpenCall, has_ended: bool, how: &str) -> bool {
        let mut reasons = REASONS
            .iter()
            .filter(|reason| has_ended || **reason != Reason::LongCommand);
        let was_stuck = reasons.any(|reason| self.outbox.has(&key(call, *reason)));
        if was_stuck {
            let title = format!("The {} is no longer held up", call.role);
            self.outbox.post(Notice {
                key: format!("cleared:{}:{}", call.call, call.alive.timestamp_millis()),
                at: Utc::now(),
                topic: NoticeTopic::Cleared,
                task: call.task.clone(),
                text: format!(
                    "Cleared: the {}'s {} is no longer stuck, because {how}.",
                    call.role,
                    subject(call)
                ),
                title,
            });
        }
        was_stuck
    }
}

/// The key of a stuck notice, which stays the same until the call shows a new sign of life. All that an
/// outage does to a call has one key.
fn key(call: &OpenCall, reason: Reason) -> String {
    let (since, reason) = match reason {
        _ if call.outage.is_some() => (call.quiet_since(), Reason::StalledModel),
        Reason::LongCommand => (call.began, reason),
        _ => (call.alive, reason),
    };
    format!(
        "stuck:{}:{}:{reason:?}",
        call.call,
        since.timestamp_millis()
    )
}

fn subject(call: &OpenCall) -> String {
    match (call.tool.as_str(), headline(&call.text, 120)) {
        (MODEL, name) => format!("request to {name}"),
        (PAUSE, _) => "work".into(),
        (OUTAGE, what) => what,
        (tool, text) if text.is_empty() => format!("{tool} call"),
        (tool, text) => format!("{tool} call `{text}`"),
    }
}

fn stuck_notice(call: &OpenCall, reason: Reason, time: Duration) -> Notice {
    let why = call
        .waiting
        .as_ref()
        .map_or("", |(_, why)| why.trim_end_matches('.'));
    let deadline = "It may only be slow. If it hangs, its deadline ends it and the team goes on.";
    let waits_it_out = format!(
        "The team tries again by itself, for up to {}, and it costs no round. `autobots team stop` ends the wait.",
        duration(LONGEST_OUTAGE.as_secs())
    );
    let (title, state, next) = match reason {
        Reason::SilentCommand => ("A silent command", "has printed nothing", deadline.into()),
        Reason::LongCommand => ("A long command", "has run", deadline.into()),
        Reason::StalledModel => (
            "A stalled model",
            "has had no answer",
            "The model may only be thinking. At its deadline, the team asks again.".into(),
        ),
        Reason::Waiting(WaitReason::RateLimit) => (
            "A rate limit",
            "has been held up",
            format!("{why}. The team waits it out, and it costs no round."),
        ),
        Reason::Waiting(WaitReason::Retry) => (
            "A failing model server",
            "has been held up",
            format!("{why}. {waits_it_out}"),
        ),
        Reason::Waiting(WaitReason::Outage) => (
            "An outage",
            "has been held up",
            format!("{why}.\n{waits_it_out}"),
        ),
        Reason::Waiting(WaitReason::Worker) => (
            "A wait for a worker",
            "has been held up",
            format!("{why}. The job waits, and nothing runs on this machine in its place."),
        ),
        Reason::Waiting(WaitReason::Approval | WaitReason::Calls) => (
            "A wait for your approval",
            "has been held up",
            format!("{why}. `autobots team inbox` says how to answer."),
        ),
    };
    Notice {
        key: key(call, reason),
        at: Utc::now(),
        topic: NoticeTopic::Stuck,
        task: call.task.clone(),
        title: format!("{title} holds up the {}", call.role),
        text: format!(
            "{title}: the {}'s {} {state} for {}.\n{next}",
            call.role,
            subject(call),
            duration(time.as_secs())
        ),
    }
}

fn between(earlier: DateTime<Utc>, later: DateTime<Utc>) -> Duration {
    (later - earlier).to_std().unwrap_or_default()
}
