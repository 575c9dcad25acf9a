//! Keeps a sandbox's commands from taking the machine's memory, disk or processes.
//!
//! One thread watches each sandbox from outside, so the same code serves every backend, and no
//! command can reach it. The kernel's own limits would not do: one on address space breaks Node
//! and Chrome, and an ordinary user seldom has a cgroup, or on a Mac ever.

mod disk;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod members;
mod watcher;

use std::fmt;
use std::io;

use nix::libc;
use serde::{Deserialize, Serialize};

pub use disk::WritableFolders;
#[cfg(target_os = "linux")]
use linux as platform;
#[cfg(target_os = "macos")]
use macos as platform;
pub use members::{FirstProcess, ReportedSessions, child_of};
pub use watcher::LimitWatcher;

use autobots_config::Limits;

const MB: u64 = 1024 * 1024;
/// Threads use up process ids too. This many count as one process.
const THREADS_TO_A_PROCESS: u64 = 8;

/// What a command took too much of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Memory,
    Disk,
    Processes,
}

impl Limit {
    /// The next step for the user, if the work really needs more.
    pub fn fix(self) -> &'static str {
        match self {
            Self::Memory => "Raise `memory_mb` under [limits] in autobots.toml.",
            Self::Disk => "Free some disk space.",
            Self::Processes => "Raise `processes` under [limits] in autobots.toml.",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Memory => "memory",
            Self::Disk => "disk space",
            Self::Processes => "processes",
        })
    }
}

/// What all the commands of one sandbox may hold together.
#[derive(Debug, Clone, Copy)]
pub struct SandboxLimits {
    pub memory_mb: u64,
    pub processes: u64,
}

impl SandboxLimits {
    /// A limit that the settings leave out comes from the machine's size.
    pub fn new(settings: &Limits) -> Self {
        Self {
            memory_mb: settings.memory_mb.unwrap_or_else(usual_memory_mb),
            processes: settings.processes.unwrap_or_else(usual_processes),
        }
    }

    /// Gives `command` a limit of the kernel's, far above ours, for processes that multiply faster
    /// than the watcher looks. The kernel counts all of a user's, so those that run now are added.
    pub fn set_backstop(&self, command: &mut std::process::Command) {
        let wanted = platform::backstop(self.processes);
        let Some(mut limit) = kernel_process_limit().filter(|limit| wanted < limit.rlim_cur) else {
            return;
        };
        limit.rlim_cur = wanted;
        limit.rlim_max = wanted;
        // SAFETY: `limit` outlives the call.
        let lower = move || match unsafe { libc::setrlimit(libc::RLIMIT_NPROC, &limit) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        // SAFETY: setrlimit is a bare system call.
        unsafe { std::os::unix::process::CommandExt::pre_exec(command, lower) };
    }

    pub fn threads(&self) -> u64 {
        self.processes * THREADS_TO_A_PROCESS
    }

    fn memory_overrun(&self) -> Overrun {
        Overrun {
            limit: Limit::Memory,
            what: format!(
                "The sandbox's processes together took more than its memory limit of {} MB. \
                 Look for a leak or an endless loop, stop servers that are not needed, or use fewer workers.",
                self.memory_mb
            ),
        }
    }

    fn process_overrun(&self) -> Overrun {
        Overrun {
            limit: Limit::Processes,
            what: format!(
                "The sandbox passed its limit of {} processes, or {} threads. \
                 Look for a loop that starts them and never waits, or use fewer workers.",
                self.processes,
                self.threads()
            ),
        }
    }
}

/// A limit that was met. It displays as the advice that a role reads.
#[derive(Clone)]
pub struct Overrun {
    pub limit: Limit,
    what: String,
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} Servers in the background may have been stopped too, and test databases start anew. \
             If the work needs more, that is a step for the user: {}",
            self.what,
            self.limit.fix()
        )
    }
}

fn usual_memory_mb() -> u64 {
    // SAFETY: neither call takes a pointer.
    let sizes =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let machine = match sizes.map(u64::try_from) {
        [Ok(pages @ 1..), Ok(size)] => pages.saturating_mul(size),
        _ => 8192 * MB,
    };
    machine.min(platform::memory_allowed()) / 2 / MB
}

/// A test runner starts a browser or two for each core.
fn usual_processes() -> u64 {
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let of_user = kernel_process_limit().map_or(u64::MAX, |limit| limit.rlim_cur);
    let allowed = of_user.min(platform::processes_allowed());
    (32 * cores).max(1024).min(allowed / 2)
}

fn kernel_process_limit() -> Option<libc::rlimit> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` outlives the call.
    (unsafe { libc::getrlimit(libc::RLIMIT_NPROC, &mut limit) } == 0).then_some(limit)
}
