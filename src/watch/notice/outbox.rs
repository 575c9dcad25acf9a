//! Takes each notice once, records it, shows it, and hands it to the sinks' queues.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::runtime::Handle;

use super::ledger::{Ledger, LedgerEntry};
use super::queue::Queue;
use super::sink::Sink;
use super::{Notice, NoticeOrigin, NoticeTopic, Terminal, Urgency, secrets};
use autobots_config::NotifySettings;
use autobots_core::error::Result;
use autobots_core::text::{Redactor, counted};

/// The handle through which watchers post notices. Sending stops when its last clone is dropped.
#[derive(Clone)]
pub struct Outbox {
    pub(super) shared: Arc<Shared>,
    queues: Arc<[Queue]>,
}

pub(super) struct Shared {
    pub origin: NoticeOrigin,
    pub terminal: Arc<dyn Terminal>,
    ledger: Mutex<Ledger>,
    /// The run's redactor, and one for the sinks' own secrets.
    redactors: [Redactor; 2],
    rings_for: Vec<NoticeTopic>,
    runtime: Handle,
    /// How many deliveries the last flush left undone.
    left: AtomicUsize,
}

impl Outbox {
    /// Starts to send what `ledger` says is still owed. It needs a tokio runtime.
    pub fn open(
        ledger: &Path,
        settings: &NotifySettings,
        origin: NoticeOrigin,
        redactor: Redactor,
        terminal: Arc<dyn Terminal>,
    ) -> Result<Self> {
        let sinks = Sink::each(settings)
            .map(|(_, sink)| sink)
            .collect::<Result<Vec<_>>>()?;
        let (ledger, owed) = Ledger::open(ledger)?;
        let shared = Arc::new(Shared {
            origin,
            terminal,
            ledger: Mutex::new(ledger),
            redactors: [redactor, Redactor::new(secrets(settings))],
            rings_for: if settings.bell {
                settings.kinds.clone()
            } else {
                Vec::new()
            },
            runtime: Handle::current(),
            left: AtomicUsize::new(0),
        });
        let queues = sinks
            .into_iter()
            .map(|sink| Queue::start(sink, shared.clone()))
            .collect();
        let outbox = Self { shared, queues };
        for (notice, to) in owed {
            let queues = outbox
                .wanting(&notice)
                .filter(|queue| to.contains(&queue.sink.name));
            for queue in queues {
                queue.push(notice.clone());
            }
        }
        Ok(outbox)
    }

    /// Records, shows and queues `notice`, unless its key was posted before. It never
    /// waits for a sink, and never fails.
    pub fn post(&self, notice: Notice) {
        let shared = &self.shared;
        let mut notice = notice.cleaned(|text| shared.hide(text));
        if notice.topic == super::NoticeTopic::Question && notice.text.contains(Redactor::MARK) {
            notice.text += "\nA notice hides what looks like a password. To read it whole: autobots team inbox";
        }
        {
            let mut ledger = shared.ledger();
            if ledger.has(&notice.key) {
                return;
            }
            let to = self
                .wanting(&notice)
                .map(|queue| queue.sink.name.clone())
                .collect();
            ledger.append(&LedgerEntry::Posted {
                notice: notice.clone(),
                to,
            });
        }
        let ring = notice.urgency() != Urgency::Quiet && shared.rings_for.contains(&notice.topic);
        shared.terminal.show(&notice, ring);
        for queue in self.wanting(&notice) {
            queue.push(notice.clone());
        }
        shared.sync_soon();
    }

    pub fn has(&self, key: &str) -> bool {
        self.shared.ledger().has(key)
    }

    /// Waits for the queues: at most `deadline`, and not for a sink that has just failed.
    pub async fn flush(&self, deadline: Duration) {
        let counts =
            futures::future::join_all(self.queues.iter().map(|queue| queue.drain(deadline))).await;
        self.shared.ledger().catch_up();
        let behind = self
            .queues
            .iter()
            .zip(counts)
            .filter(|(queue, left)| *left > 0 && !queue.sink.may_be_absent());
        let (parts, counts): (Vec<_>, Vec<_>) = behind
            .map(|(queue, left)| {
                (
                    format!(
                        "{} for the sink {}",
                        counted(left, "notice"),
                        queue.sink.name
                    ),
                    left,
                )
            })
            .unzip();
        let left = counts.iter().sum();
        if self.shared.left.swap(left, Ordering::Relaxed) != left && left > 0 {
            self.shared.terminal.warn(format!(
                "Not delivered yet: {}. `autobots doctor --notify` says why, and `autobots team resume` tries again.",
                parts.join(", ")
            ));
        }
    }

    fn wanting(&self, notice: &Notice) -> impl Iterator<Item = &Queue> {
        let topic = notice.topic;
        self.queues
            .iter()
            .filter(move |queue| queue.sink.kinds.contains(&topic))
    }
}

impl Shared {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    pub fn hide(&self, text: &str) -> String {
        let [runs, sinks] = &self.redactors;
        runs.redact(&sinks.redact(text))
    }

    /// Syncs the ledger in the background. Only a power cut can lose a line that is not
    /// synced, so nobody waits for this.
    pub fn sync_soon(&self) {
        self.runtime.spawn_blocking(self.ledger().file.sync_later());
    }
}
