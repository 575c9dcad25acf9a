//! What macOS tells of processes and their memory. Untested: this has never been run on a Mac.

use std::collections::HashMap;
use std::fs::Metadata;

use nix::libc;
use nix::unistd::{Pid, getsid};

use super::members::Process;
use super::watcher::MemoryUse;

pub fn all() -> Vec<Pid> {
    // SAFETY: with no buffer, the call only counts.
    let count = unsafe { libc::proc_listallpids(std::ptr::null_mut(), 0) };
    let mut ids: Vec<libc::pid_t> = vec![0; count.max(0) as usize + 256];
    let size = size_of_val(ids.as_slice()) as libc::c_int;
    // SAFETY: the buffer is `size` bytes long.
    unsafe { libc::proc_listallpids(ids.as_mut_ptr().cast(), size) };
    let listed = ids.into_iter().filter(|id| *id > 0);
    listed.map(Pid::from_raw).collect()
}

/// `None` for a process that has gone, or is another user's.
pub fn describe(pid: Pid) -> Option<Process> {
    let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
    // SAFETY: both structs hold only numbers, and each call fills the one that its flavour names.
    let (about, usage) = unsafe {
        let mut about: libc::proc_bsdinfo = std::mem::zeroed();
        let mut usage: libc::rusage_info_v0 = std::mem::zeroed();
        let buffer = (&raw mut about).cast();
        if libc::proc_pidinfo(pid.as_raw(), libc::PROC_PIDTBSDINFO, 0, buffer, size) != size {
            return None;
        }
        libc::proc_pid_rusage(pid.as_raw(), libc::RUSAGE_INFO_V0, (&raw mut usage).cast());
        (about, usage)
    };
    Some(Process {
        pid,
        parent: Pid::from_raw(about.pbi_ppid as i32),
        session: getsid(Some(pid)).ok()?,
        // macOS limits each process's threads by itself.
        threads: 1,
        // Activity Monitor's figure: with compressed pages, and without shared libraries.
        resident: usage.ri_phys_footprint,
    })
}

pub fn namespace(_: Pid) -> Option<u64> {
    None
}

/// Finds nothing, because on macOS a container is in a virtual machine.
pub fn first_of_container(_: &str) -> Option<Pid> {
    None
}

pub fn unnamed_files(_: &[Process]) -> Vec<Metadata> {
    Vec::new()
}

/// Measures one sandbox's memory. On macOS no files live in memory, so only processes count.
pub struct MemoryGauge;

impl MemoryGauge {
    pub fn new() -> Self {
        Self
    }

    pub fn at_most(&mut self, members: &[Process], _: &[Pid]) -> u64 {
        members.iter().map(|process| process.resident).sum()
    }

    pub fn exactly(&self, members: &[Process]) -> MemoryUse {
        let each = members
            .iter()
            .map(|process| (process.pid, process.resident));
        let by_process: HashMap<Pid, u64> = each.collect();
        MemoryUse {
            total: by_process.values().sum(),
            in_files: 0,
            by_process,
        }
    }

    pub fn remove_files(&mut self) {}
}

pub fn memory_allowed() -> u64 {
    u64::MAX
}

pub fn processes_allowed() -> u64 {
    u64::MAX
}

/// The number for the kernel's own limit on processes, with a margin for what the user's other programs start later.
pub fn backstop(processes: u64) -> u64 {
    all().len() as u64 + processes + 1024
}
