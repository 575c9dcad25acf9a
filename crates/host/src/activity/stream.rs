//! Appends to the stream, and says whose work the code that is running now belongs to.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use chrono::{SubsecRound, Utc};

use super::record::VERSION;
use super::{Activity, ActivityKind};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::Role;
use autobots_core::plan::TaskId;
use autobots_core::text::{Redactor, clip, plain};

const LONGEST_TEXT: usize = 2000;

/// A handle for appending to a run's activity stream. Its clones write to the same file.
#[derive(Clone)]
pub struct ActivityStream(Arc<Shared>);

struct Shared {
    file: File,
    redactor: Redactor,
    calls: AtomicU64,
    /// The file may end in half a line.
    torn: AtomicBool,
    pace: Duration,
    listener: OnceLock<Listener>,
}

type Listener = Box<dyn Fn(&Activity) + Send + Sync>;

/// A role at work.
#[derive(Clone)]
pub(super) struct Scope {
    pub stream: ActivityStream,
    role: Role,
    task: Option<TaskId>,
}

tokio::task_local! {
    static SCOPE: Scope;
}

impl ActivityStream {
    /// A call's signs of life are written at most once in each `pace`.
    pub fn open(path: &Path, redactor: Redactor, pace: Duration) -> Result<Self> {
        let opened = File::options().create(true).append(true).open(path);
        let file = opened.or_could_not("open the activity stream")?;
        // Calls are numbered from the file's length. Each adds more than a byte, so that is above every number in use.
        let length = file.metadata().map_or(0, |file| file.len());
        let stream = Self(Arc::new(Shared {
            file,
            redactor,
            calls: AtomicU64::new(length),
            torn: AtomicBool::new(length > 0),
            pace,
            listener: OnceLock::new(),
        }));
        stream.write(ActivityKind::Started, None, None, "");
        Ok(stream)
    }

    /// Tells `listener` of each line as it is written, for output that must keep its exact order with other output.
    pub fn listen(&self, listener: impl Fn(&Activity) + Send + Sync + 'static) {
        let _ = self.0.listener.set(Box::new(listener));
    }

    /// Every call that `work` makes is put down to this role and task.
    pub async fn scope<T>(
        &self,
        role: Role,
        task: Option<TaskId>,
        work: impl Future<Output = T>,
    ) -> T {
        let stream = self.clone();
        SCOPE.scope(Scope { stream, role, task }, work).await
    }

    pub fn write(&self, act: ActivityKind, role: Option<Role>, task: Option<TaskId>, text: &str) {
        let activity = Activity {
            v: VERSION,
            at: Utc::now().trunc_subsecs(3),
            act,
            role,
            task,
            text: clip(&plain(&self.0.redactor.redact(text)), LONGEST_TEXT),
        };
        self.0
            .listener
            .get()
            .inspect(|listener| listener(&activity));
        let Ok(json) = serde_json::to_string(&activity) else {
            return;
        };
        let start = if self.0.torn.swap(false, Ordering::Relaxed) {
            "\n"
        } else {
            ""
        };
        if (&self.0.file)
            .write_all(format!("{start}{json}\n").as_bytes())
            .is_err()
        {
            self.0.torn.store(true, Ordering::Relaxed);
        }
    }

    pub(super) fn next_call(&self) -> u64 {
        self.0.calls.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn pace(&self) -> Duration {
        self.0.pace
    }
}

/// The task that the code which is running now works on.
pub fn current_task() -> Option<TaskId> {
    Scope::current()?.task
}

impl Scope {
    /// The stream of the work that is running now. `None` outside a run, as in `autobots verify`.
    pub fn current() -> Option<Self> {
        SCOPE.try_with(Self::clone).ok()
    }

    pub fn write(&self, act: ActivityKind, text: &str) {
        self.stream
            .write(act, Some(self.role), self.task.clone(), text);
    }
}
