//! One call, from its start to its result. A call that is dropped gets a result too.

use std::sync::Arc;

use parking_lot::Mutex;
use std::time::Instant;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::stream::Scope;
use super::{ActivityKind, MODEL, WaitReason};

struct Call {
    heartbeat: Heartbeat,
    tool: String,
    began: Instant,
    ending: (bool, String),
}

/// Reports on a call from wherever its work is done. Outside a call it does nothing.
#[derive(Clone, Default)]
pub struct Heartbeat(Option<Arc<Live>>);

struct Live {
    scope: Scope,
    call: u64,
    /// When the last sign of life was written. After a wait, the next one is written at once.
    told: Mutex<Option<Instant>>,
}

tokio::task_local! {
    static HEARTBEAT: Heartbeat;
}

/// Runs `work` as one call. `result` says whether it went well, and what came of it.
pub fn track<T>(
    tool: &str,
    text: &str,
    work: impl Future<Output = T>,
    result: impl FnOnce(&T) -> (bool, String),
) -> impl Future<Output = T> {
    // `work` goes on the heap, or each layer around it would hold another copy on the stack.
    track_boxed(tool, text, Box::pin(work), result)
}

async fn track_boxed<T>(
    tool: &str,
    text: &str,
    work: impl Future<Output = T>,
    result: impl FnOnce(&T) -> (bool, String),
) -> T {
    let outer = Heartbeat::current();
    // Checks inside a tool call, as when hooks run, are part of that call. The guard's request is not.
    if outer.0.is_some() && tool != MODEL {
        return work.await;
    }
    let own = async {
        let mut call = Call::begin(tool, text);
        let outcome = HEARTBEAT.scope(call.heartbeat.clone(), work).await;
        call.ending = result(&outcome);
        outcome
    };
    outer.waiting(WaitReason::Calls, "", own).await
}

impl Call {
    fn begin(tool: &str, text: &str) -> Self {
        let live = Scope::current().map(|scope| {
            let call = scope.stream.next_call();
            scope.write(
                ActivityKind::Call {
                    call,
                    tool: tool.into(),
                },
                text,
            );
            Arc::new(Live {
                scope,
                call,
                told: Mutex::new(Some(Instant::now())),
            })
        });
        Self {
            heartbeat: Heartbeat(live),
            tool: tool.into(),
            began: Instant::now(),
            ending: (false, "interrupted".into()),
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let tool = self.tool.clone();
        let millis = self.began.elapsed().as_millis() as u64;
        let (ok, text) = &self.ending;
        self.heartbeat.write(
            |call| ActivityKind::Result {
                call,
                tool,
                ok: *ok,
                millis,
            },
            text,
        );
    }
}

impl Heartbeat {
    pub fn current() -> Self {
        HEARTBEAT.try_with(Self::clone).unwrap_or_default()
    }

    pub fn alive(&self) {
        let Some(live) = &self.0 else { return };
        let mut told = live.told.lock();
        if told.is_none_or(|told| told.elapsed() >= live.scope.stream.pace()) {
            *told = Some(Instant::now());
            self.write(|call| ActivityKind::Alive { call }, "");
        }
    }

    /// Runs `wait`, which is the reason that nothing happens meanwhile.
    pub async fn waiting<T>(&self, on: WaitReason, why: &str, wait: impl Future<Output = T>) -> T {
        self.write(|call| ActivityKind::Waiting { call, on }, why);
        let outcome = wait.await;
        self.write(|call| ActivityKind::Resumed { call }, "");
        if let Some(live) = &self.0 {
            *live.told.lock() = None;
        }
        outcome
    }

    /// Waits for a permit that other calls hold, so that this one is not taken for stuck.
    pub async fn permit<'a>(&self, permits: &'a Semaphore) -> SemaphorePermit<'a> {
        match permits.try_acquire() {
            Ok(permit) => permit,
            Err(_) => self
                .waiting(WaitReason::Calls, "", permits.acquire())
                .await
                .expect("the semaphore is never closed"),
        }
    }

    fn write(&self, act: impl FnOnce(u64) -> ActivityKind, text: &str) {
        if let Some(live) = &self.0 {
            live.scope.write(act(live.call), text);
        }
    }
}
