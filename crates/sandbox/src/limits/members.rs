//! Finds the processes of one sandbox among the machine's, and pauses or ends them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::platform;

/// How long a process that is not the sandbox's goes unread. Its id may pass to one that is.
const STRANGERS_KEPT: Duration = Duration::from_secs(5);
/// A process stuck in the kernel must not hold up the next command.
const KILL_TIME: Duration = Duration::from_secs(3);
const MOST_PAUSE_ROUNDS: usize = 50;

/// One process of this machine, with the figures that the limits are judged by.
#[derive(Debug, Clone, Copy)]
pub struct Process {
    pub pid: Pid,
    pub parent: Pid,
    pub session: Pid,
    pub threads: u64,
    /// Its resident memory, which is cheap to learn and too high where pages are shared.
    pub resident: u64,
}

/// The session of each command, as the first process reports it on macOS. There, an orphan's
/// parent is launchd, and only its session says whose it is.
#[derive(Clone, Default)]
pub struct ReportedSessions(Arc<Mutex<Vec<Pid>>>);

impl ReportedSessions {
    pub fn add(&self, session: Pid) {
        let mut sessions = self.0.lock();
        sessions.push(session);
    }

    fn take(&self) -> Vec<Pid> {
        std::mem::take(&mut self.0.lock())
    }
}

/// How to find a sandbox's first process. That process leads a session, which holds what runs the sandbox and
/// none of its commands.
pub enum FirstProcess {
    Child(Pid, ReportedSessions),
    /// The last of its arguments is this name. It is not found if it is in a virtual machine.
    OfContainer(String),
}

pub fn child_of(parent: Pid) -> Option<Pid> {
    let mut processes = platform::all()
        .into_iter()
        .rev()
        .filter_map(platform::describe);
    processes.find(|it| it.parent == parent).map(|it| it.pid)
}

/// Finds the processes that belong to one sandbox, anew at each look.
pub struct Members {
    first: Option<Pid>,
    /// A container's commands are children of its engine, and share only their namespace.
    namespace: Option<u64>,
    reported: ReportedSessions,
    sessions: HashSet<Pid>,
    strangers: HashSet<Pid>,
    strangers_since: Instant,
    /// The processes of the first one's session, as last seen.
    pub machinery: Vec<Pid>,
}

impl Members {
    pub fn of(first: &FirstProcess) -> Self {
        let (first, namespace, reported) = match first {
            FirstProcess::Child(pid, reported) => (Some(*pid), None, reported.clone()),
            FirstProcess::OfContainer(name) => {
                let pid = platform::first_of_container(name);
                let namespace = pid.and_then(platform::namespace);
                (pid, namespace, ReportedSessions::default())
            }
        };
        Self {
            first,
            namespace,
            reported,
            sessions: HashSet::new(),
            strangers: HashSet::new(),
            strangers_since: Instant::now(),
            machinery: Vec::new(),
        }
    }

    /// Everything that the sandbox's commands have started.
    pub fn list(&mut self) -> Vec<Process> {
        // Once a container has gone, its namespace's number is given out again.
        let is_there =
            |first: &Pid| self.namespace.is_none() || platform::namespace(*first) == self.namespace;
        let Some(first) = self.first.filter(is_there) else {
            return Vec::new();
        };
        let reported = self.reported.take();
        if !reported.is_empty() || self.strangers_since.elapsed() > STRANGERS_KEPT {
            self.strangers.clear();
            self.strangers_since = Instant::now();
        }
        self.sessions.extend(reported);
        let (strangers, unknown): (HashSet<Pid>, HashSet<Pid>) = platform::all()
            .into_iter()
            .partition(|pid| self.strangers.contains(pid));
        self.strangers = strangers;
        let described = unknown.into_iter().filter_map(platform::describe).collect();
        let (inside, outside) = with_descendants(described, |process| {
            process.pid == first
                || self.sessions.contains(&process.session)
                || self.namespace.is_some() && platform::namespace(process.pid) == self.namespace
        });
        // A process whose parent ended between the two readings has a new parent by the next look.
        let read: HashSet<Pid> = outside.iter().map(|process| process.pid).collect();
        for process in outside {
            let parent = process.parent;
            if parent.as_raw() <= 1 || read.contains(&parent) || self.strangers.contains(&parent) {
                self.strangers.insert(process.pid);
            }
        }
        let (machinery, members): (Vec<Process>, Vec<Process>) = inside
            .into_iter()
            .partition(|process| process.session == first || process.pid == first);
        self.machinery = machinery.iter().map(|process| process.pid).collect();
        if cfg!(target_os = "macos") {
            self.sessions = members.iter().map(|process| process.session).collect();
        }
        members
    }

    /// Stops every member where it is, so that none can multiply or write while it is judged.
    pub fn pause(&mut self) -> Paused {
        let mut paused = HashMap::new();
        for _ in 0..MOST_PAUSE_ROUNDS {
            let before = paused.len();
            for process in self.list() {
                let _ = kill(process.pid, Signal::SIGSTOP);
                paused.insert(process.pid, process);
            }
            if paused.len() == before {
                break;
            }
        }
        Paused(paused.into_values().collect())
    }
}

/// A sandbox's stopped processes. Dropping it lets the survivors go on.
pub struct Paused(pub Vec<Process>);

impl Paused {
    /// Kills the processes that `is_doomed` picks, and returns once they are gone and what they held is free.
    pub fn end(&mut self, is_doomed: impl Fn(&Process) -> bool) {
        let mut doomed: Vec<Process> = self.0.extract_if(.., |each| is_doomed(each)).collect();
        for process in &doomed {
            let _ = kill(process.pid, Signal::SIGKILL);
        }
        let since = Instant::now();
        while !doomed.is_empty() && since.elapsed() < KILL_TIME {
            thread::sleep(Duration::from_millis(5));
            doomed.retain(|process| kill(process.pid, None).is_ok());
        }
    }

    /// Ends whole sessions, the heaviest first, until the rest weigh at most `allowed`.
    /// So a database outlives a test that leaks.
    pub fn end_heaviest(&mut self, allowed: u64, weigh: impl Fn(&Process) -> u64) {
        let doomed = heaviest_sessions(&self.0, allowed, weigh);
        self.end(|process| doomed.contains(&process.session));
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        for process in &self.0 {
            let _ = kill(process.pid, Signal::SIGCONT);
        }
    }
}

fn heaviest_sessions(
    all: &[Process],
    allowed: u64,
    weigh: impl Fn(&Process) -> u64,
) -> HashSet<Pid> {
    let mut weights: HashMap<Pid, u64> = HashMap::new();
    for process in all {
        *weights.entry(process.session).or_default() += weigh(process);
    }
    let mut sessions: Vec<(u64, Pid)> = weights.into_iter().map(|(id, sum)| (sum, id)).collect();
    sessions.sort_unstable();
    let mut kept = 0;
    sessions.retain(|(weight, _)| {
        kept += weight;
        kept > allowed
    });
    sessions.into_iter().map(|(_, session)| session).collect()
}

/// Those that `is_root` picks with all that they started, and the rest.
fn with_descendants(
    all: Vec<Process>,
    is_root: impl Fn(&Process) -> bool,
) -> (Vec<Process>, Vec<Process>) {
    let (mut inside, mut outside): (Vec<_>, Vec<_>) = all.into_iter().partition(is_root);
    let mut done = 0;
    while done < inside.len() {
        let parents: HashSet<Pid> = inside[done..].iter().map(|process| process.pid).collect();
        done = inside.len();
        inside.extend(outside.extract_if(.., |process| parents.contains(&process.parent)));
    }
    (inside, outside)
}
