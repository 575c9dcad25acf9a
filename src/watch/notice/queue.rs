//! One sink's queue, and the task that works through it in order.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use tokio::sync::{Notify, mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until, timeout};

use super::Notice;
use super::ledger::LedgerEntry;
use super::outbox::Shared;
use super::sink::{Retry, Sink, SinkFailure};
use autobots_core::text::headline;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The longest pause between tries. It lets a sink that comes back get its notices within half a minute.
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// The failed try at which the human is warned. A failure or two is not worth their attention.
const WARN_AT_TRY: u32 = 3;
/// How long a desktop that is not there is waited for.
const STALE: TimeDelta = TimeDelta::minutes(10);

/// The notices that one sink has yet to get. Dropping it ends the task that sends them, and any try under way.
pub struct Queue {
    pub sink: Arc<Sink>,
    notices: mpsc::UnboundedSender<Notice>,
    state: Arc<State>,
    task: AbortHandle,
}

#[derive(Default)]
struct State {
    progress: watch::Sender<Progress>,
    hurry: Notify,
}

#[derive(Default)]
struct Progress {
    left: usize,
    /// When the first notice in the queue last failed, and what came of that.
    failed: Option<(Instant, Retry)>,
}

struct SinkSender {
    sink: Arc<Sink>,
    shared: Arc<Shared>,
    state: Arc<State>,
    warned: HashSet<String>,
}

impl Queue {
    pub fn start(sink: Sink, shared: Arc<Shared>) -> Self {
        let sink = Arc::new(sink);
        let state = Arc::<State>::default();
        let (notices, waiting) = mpsc::unbounded_channel();
        let courier = SinkSender {
            sink: sink.clone(),
            shared,
            state: state.clone(),
            warned: HashSet::new(),
        };
        let task = tokio::spawn(courier.work(waiting)).abort_handle();
        Self {
            sink,
            notices,
            state,
            task,
        }
    }

    pub fn push(&self, notice: Notice) {
        self.state
            .progress
            .send_modify(|progress| progress.left += 1);
        let _ = self.notices.send(notice);
    }

    /// Cuts short a pause, and waits until the queue is empty, a try fails or time is up.
    /// Gives the number of notices left.
    pub async fn drain(&self, deadline: Duration) -> usize {
        let start = Instant::now();
        let mut progress = self.state.progress.subscribe();
        if progress.borrow().failed.is_some() {
            self.state.hurry.notify_one();
        }
        let settled = progress.wait_for(|progress| match progress.failed {
            Some((at, Retry::After(wait))) => (at + wait).duration_since(start) > deadline,
            Some((at, _)) => at >= start,
            None => progress.left == 0,
        });
        drop(timeout(deadline, settled).await);
        progress.borrow().left
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl SinkSender {
    async fn work(mut self, mut waiting: mpsc::UnboundedReceiver<Notice>) {
        while let Some(notice) = waiting.recv().await {
            let delivered = self.deliver(&notice).await;
            let key = notice.key;
            let sink = self.sink.name.clone();
            self.shared.ledger().append(&if delivered {
                LedgerEntry::Delivered { key, sink }
            } else {
                LedgerEntry::GivenUp { key, sink }
            });
            self.shared.sync_soon();
            self.state.progress.send_modify(|progress| {
                progress.left -= 1;
                progress.failed = None;
            });
        }
    }

    async fn deliver(&mut self, notice: &Notice) -> bool {
        let mut pause = FIRST_PAUSE;
        let mut tries = 0;
        while let Err(failure) = self.sink.send(notice, &self.shared.origin).await {
            tries += 1;
            tracing::info!(
                sink = self.sink.name,
                reason = self.shared.hide(&failure.reason),
                "a notice was not delivered"
            );
            if failure.retry == Retry::Never {
                self.warn("was not sent a notice", &failure);
                return false;
            }
            if self.sink.may_be_absent() && Utc::now() - notice.at > STALE {
                return false;
            }
            let asked = match failure.retry {
                Retry::After(wait) => wait,
                _ => Duration::ZERO,
            };
            if tries == WARN_AT_TRY || asked > LONGEST_PAUSE {
                self.warn("will get its notices late, once it works again", &failure);
            }
            let now = Instant::now();
            self.state
                .progress
                .send_modify(|progress| progress.failed = Some((now, failure.retry)));
            sleep_until(now + asked).await;
            tokio::select! {
                () = sleep_until(now + pause) => {}
                () = self.state.hurry.notified() => {}
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        self.warned.clear();
        true
    }

    /// Warns the human of a failing sink: once for each thing to fix, until the sink has worked again.
    fn warn(&mut self, outcome: &str, SinkFailure { reason, fix, .. }: &SinkFailure) {
        if !self.sink.may_be_absent() && self.warned.insert(fix.clone()) {
            let name = &self.sink.name;
            let reason = self.shared.hide(reason);
            let reason = headline(&reason, 300);
            self.shared.terminal.warn(format!(
                "The sink {name} {outcome}: {reason}.\n{fix} Try it with `autobots doctor --notify`."
            ));
        }
    }
}
