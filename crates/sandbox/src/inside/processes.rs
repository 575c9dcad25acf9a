//! Keeps track of every process that commands start: reaps them, and ends them.

use std::collections::{HashMap, HashSet};

use parking_lot::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::libc;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpid};
use tokio::sync::oneshot;

use crate::CommandExit;

/// A process stuck in the kernel must not keep the sandbox open.
const KILL_TIME: Duration = Duration::from_secs(3);

/// The shell of each command, which leads a session and a process group, until the group is empty.
type Shells = HashMap<Pid, Group>;

struct Group {
    /// While the shell runs, someone waits for its exit.
    waiter: Option<oneshot::Sender<CommandExit>>,
    may_serve: bool,
}

/// The processes that a sandbox's commands have started, as its first process tracks them.
#[derive(Default)]
pub struct Processes(Mutex<Shells>);

impl Processes {
    pub fn watch(&self, shell: Pid, may_serve: bool) -> oneshot::Receiver<CommandExit> {
        let (sender, exit) = oneshot::channel();
        let waiter = Some(sender);
        self.shells().insert(shell, Group { waiter, may_serve });
        exit
    }

    /// Whether a command that may serve had a process left at the last [`Self::reap`].
    pub fn may_serve(&self) -> bool {
        self.shells().values().any(|group| group.may_serve)
    }

    /// Collects every child that has ended, orphans too. Says whether anything still runs.
    pub fn reap(&self) -> bool {
        let mut shells = self.shells();
        let has_children = loop {
            let mut status = 0;
            // SAFETY: `status` outlives the call. nix's wrapper loses a real-time signal's victim.
            let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
            if pid <= 0 {
                break pid == 0;
            }
            let group = shells.get_mut(&Pid::from_raw(pid));
            if let Some(waiter) = group.and_then(|group| group.waiter.take()) {
                let _ = waiter.send(if libc::WIFSIGNALED(status) {
                    CommandExit::Signal(libc::WTERMSIG(status))
                } else {
                    CommandExit::Code(libc::WEXITSTATUS(status))
                });
            }
        };
        shells.retain(|shell, group| group.waiter.is_some() || killpg(*shell, None).is_ok());
        has_children || !shells.is_empty()
    }

    /// Ends everything that any command started: TERM, and KILL after `grace`.
    pub fn end_all(&self, grace: Duration) {
        let since = Instant::now();
        if self.reap() {
            self.signal_all(Signal::SIGTERM);
        }
        while self.reap() && since.elapsed() < grace + KILL_TIME {
            if since.elapsed() > grace {
                self.signal_all(Signal::SIGKILL);
            }
            thread::sleep(Duration::from_millis(2));
        }
    }

    fn signal_all(&self, signal: Signal) {
        for pid in offspring() {
            let _ = kill(pid, signal);
        }
        // Only Linux hands orphans to this process and lists them in /proc.
        if !cfg!(target_os = "linux") {
            for shell in self.shells().keys() {
                let _ = killpg(*shell, signal);
            }
        }
    }

    fn shells(&self) -> MutexGuard<'_, Shells> {
        self.0.lock()
    }
}

/// The processes of one command, remembered so that those orphaned by a TERM still get the KILL.
pub struct Family {
    shell: Pid,
    members: HashSet<Pid>,
}

impl Family {
    pub fn of(shell: Pid) -> Self {
        let members = HashSet::new();
        Self { shell, members }
    }

    pub fn signal(&mut self, signal: Signal) {
        self.members = descendants(|process| {
            process.session == self.shell || self.members.contains(&process.pid)
        });
        for pid in &self.members {
            let _ = kill(*pid, signal);
        }
        if signal == Signal::SIGKILL || self.members.is_empty() {
            let _ = killpg(self.shell, signal);
        }
    }
}

/// All that this process started. Only Linux tells.
pub fn offspring() -> HashSet<Pid> {
    descendants(|process| process.parent == getpid())
}

struct Process {
    pid: Pid,
    parent: Pid,
    session: Pid,
}

/// The processes that `is_root` picks, and all that they started.
fn descendants(is_root: impl Fn(&Process) -> bool) -> HashSet<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all: Vec<Process> = entries.filter_map(|entry| describe(&entry)).collect();
    let mut found = HashSet::new();
    loop {
        let before = found.len();
        for process in &all {
            if is_root(process) || found.contains(&process.parent) {
                found.insert(process.pid);
            }
        }
        if found.len() == before {
            return found;
        }
    }
}

fn describe(entry: &fs::DirEntry) -> Option<Process> {
    let id = |text: &str| text.parse().ok().map(Pid::from_raw);
    let pid = id(entry.file_name().to_str()?)?;
    let stat = fs::read(entry.path().join("stat")).ok()?;
    // "pid (name) state parent group session …", where the name may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some(Process {
        pid,
        parent: id(fields.nth(1)?)?,
        session: id(fields.nth(1)?)?,
    })
}
