//! The thread that looks at one sandbox for as long as anything runs in it.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use parking_lot::Mutex;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use nix::unistd::Pid;
use tokio::sync::{oneshot, watch};

use super::disk::{DiskGuard, Reading, WritableFolders};
use super::members::{FirstProcess, Members, Process};
use super::platform::MemoryGauge;
use super::{MB, Overrun, SandboxLimits, THREADS_TO_A_PROCESS};
use crate::{CommandExit, CommandOutput};
use autobots_core::error::Result;

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// Costly looks are spaced out, up to this.
const LONGEST_BETWEEN_LOOKS: Duration = Duration::from_millis(500);
const BETWEEN_LOOKS_AT_A_TIGHT_DISK: Duration = Duration::from_millis(10);
/// What a shell reports for a process that was killed outright.
const KILLED: CommandExit = CommandExit::Code(128 + 9);

/// How many bytes of memory a sandbox holds, in all and by process.
pub struct MemoryUse {
    pub total: u64,
    /// The part that no process's end would free.
    pub in_files: u64,
    pub by_process: HashMap<Pid, u64>,
}

enum Event {
    Began(Reading, watch::Sender<Option<Overrun>>),
    /// A command has ended. The sender is dropped once all that the command did has been judged.
    Ended(oneshot::Sender<()>),
}

#[derive(Default)]
struct Aftermath {
    has_ended_processes: AtomicBool,
    /// A limit that was met while no command was running to be told of it.
    untold: Mutex<Option<Overrun>>,
}

/// The handle of the thread that holds one sandbox to its limits. Dropping it ends the thread.
pub struct LimitWatcher {
    events: mpsc::Sender<Event>,
    folders: WritableFolders,
    aftermath: Arc<Aftermath>,
    /// The limits, if an engine's virtual machine enforces them. Only an exit code then shows that one was met.
    held_by_engine: Option<SandboxLimits>,
}

impl LimitWatcher {
    pub fn start(
        first: FirstProcess,
        limits: SandboxLimits,
        folders: WritableFolders,
    ) -> io::Result<Self> {
        let (events, received) = mpsc::channel();
        let is_in_machine =
            matches!(first, FirstProcess::OfContainer(_)) && !cfg!(target_os = "linux");
        let watcher = Self {
            events,
            folders: folders.clone(),
            aftermath: Arc::default(),
            held_by_engine: is_in_machine.then_some(limits),
        };
        let aftermath = watcher.aftermath.clone();
        let memory = MemoryGauge::new();
        std::thread::Builder::new()
            .name("limits".into())
            .spawn(move || {
                let watch = Watch {
                    limits,
                    members: LazyCell::new(Box::new(move || Members::of(&first))),
                    memory,
                    disk: DiskGuard::new(folders),
                    running: Vec::new(),
                    next_look: None,
                    aftermath,
                };
                watch.until_closed(&received);
            })?;
        Ok(watcher)
    }

    /// Runs a command, which must stop when the future that it is given is ready. Any command that
    /// was running when a limit was met ends as over it, even if it passed: it may have lost a child.
    pub async fn watch<F: Future<Output = Result<CommandOutput>>>(
        &self,
        run: impl FnOnce(BoxFuture<'static, ()>) -> F,
    ) -> Result<CommandOutput> {
        let (tell, told) = watch::channel(None);
        let _ = self.events.send(Event::Began(self.folders.read(), tell));
        let mut stop = told.clone();
        let stop = async move {
            if stop.changed().await.is_err() {
                std::future::pending::<()>().await;
            }
        };
        let mut output = run(stop.boxed()).await?;
        let (judge, judged) = oneshot::channel();
        let _ = self.events.send(Event::Ended(judge));
        let _ = judged.await;
        let by_engine = self.held_by_engine.filter(|_| output.exit == KILLED);
        let overrun = told.borrow().clone();
        if let Some(overrun) = overrun.or(by_engine.map(|limits| limits.memory_overrun())) {
            output.exit = CommandExit::OverLimit(overrun.limit);
            output.text += &format!("\n[autobots] {overrun}\n");
        }
        Ok(output)
    }

    /// Whether a limit has ended processes since the last call.
    pub fn take_has_ended_processes(&self) -> bool {
        let flag = &self.aftermath.has_ended_processes;
        flag.swap(false, Ordering::Relaxed)
    }

    pub fn take_untold(&self) -> Option<Overrun> {
        self.aftermath.untold.lock().take()
    }
}

struct Watch {
    limits: SandboxLimits,
    /// Made on first use, because most sandboxes close before the first look.
    members: LazyCell<Members, Box<dyn FnOnce() -> Members>>,
    memory: MemoryGauge,
    disk: DiskGuard,
    running: Vec<watch::Sender<Option<Overrun>>>,
    /// `None` while nothing runs.
    next_look: Option<Instant>,
    aftermath: Arc<Aftermath>,
}

impl Watch {
    fn until_closed(mut self, events: &mpsc::Receiver<Event>) {
        loop {
            let wait = match self.next_look {
                None => Duration::MAX,
                Some(_) if self.disk.is_tight() => BETWEEN_LOOKS_AT_A_TIGHT_DISK,
                Some(due) => due.saturating_duration_since(Instant::now()),
            };
            let judged = match events.recv_timeout(wait) {
                Ok(Event::Began(reading, tell)) => {
                    self.disk.command_began(reading, self.next_look.is_none());
                    self.running.push(tell);
                    self.next_look.get_or_insert(Instant::now() + BETWEEN_LOOKS);
                    continue;
                }
                Ok(Event::Ended(judged)) => Some(judged),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            self.look_at_disk();
            if self.next_look.is_some_and(|due| due <= Instant::now()) {
                self.look_at_processes();
            }
            drop(judged);
        }
    }

    fn look_at_disk(&mut self) {
        if let Some(overrun) = self.disk.enforce(|| self.members.pause()) {
            self.tell(overrun);
        }
    }

    fn look_at_processes(&mut self) {
        let began = Instant::now();
        self.running.retain(|tell| !tell.is_closed());
        let members = self.members.list();
        let overrun = self
            .enforce_processes(&members)
            .or_else(|| self.enforce_memory(&members));
        let pause = match overrun {
            Some(overrun) => {
                self.tell(overrun);
                BETWEEN_LOOKS
            }
            None => (began.elapsed() * 20).clamp(BETWEEN_LOOKS, LONGEST_BETWEEN_LOOKS),
        };
        let is_idle =
            self.running.is_empty() && members.is_empty() && self.members.list().is_empty();
        self.next_look = (!is_idle).then(|| Instant::now() + pause);
    }

    fn enforce_processes(&mut self, members: &[Process]) -> Option<Overrun> {
        let most_threads = self.limits.threads();
        let threads: u64 = members.iter().map(|process| process.threads).sum();
        if members.len() as u64 <= self.limits.processes && threads <= most_threads {
            return None;
        }
        let weigh = |process: &Process| process.threads.max(THREADS_TO_A_PROCESS);
        self.members.pause().end_heaviest(most_threads / 2, weigh);
        Some(self.limits.process_overrun())
    }

    fn enforce_memory(&mut self, members: &[Process]) -> Option<Overrun> {
        let most = self.limits.memory_mb * MB;
        if self.memory.at_most(members, &self.members.machinery) <= most
            || self.memory.exactly(members).total <= most
        {
            return None;
        }
        // Shares shift while processes come and go, so the reading that counts is of paused ones.
        let mut paused = self.members.pause();
        let used = self.memory.exactly(&paused.0);
        if used.total <= most {
            return None;
        }
        if used.in_files > most / 4 {
            paused.end(|_| true);
            self.memory.remove_files();
        } else {
            let weigh = |process: &Process| used.by_process.get(&process.pid).map_or(0, |n| *n);
            paused.end_heaviest(most / 2, weigh);
        }
        Some(self.limits.memory_overrun())
    }

    fn tell(&mut self, overrun: Overrun) {
        tracing::info!(limit = %overrun.limit, "a sandbox met a limit");
        let aftermath = &self.aftermath;
        aftermath.has_ended_processes.store(true, Ordering::Relaxed);
        self.running
            .retain(|tell| tell.send(Some(overrun.clone())).is_ok());
        if self.running.is_empty() {
            *aftermath.untold.lock() = Some(overrun);
        }
    }
}
