//! What Linux tells of processes and their memory.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::libc;
use nix::sys::statvfs::statvfs;
use nix::unistd::Pid;

use super::THREADS_TO_A_PROCESS;
use super::disk::{bytes_of, product, walk};
use super::members::Process;
use super::watcher::MemoryUse;

/// Where bubblewrap and the container engines give a sandbox a tmpfs of its own.
const OWN_TMPFS: &[&str] = &["/dev", "/dev/shm", "/tmp", "/run", "/var/tmp"];

pub fn all() -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.map(Pid::from_raw).collect()
}

pub fn describe(pid: Pid) -> Option<Process> {
    let stat = read(format!("/proc/{pid}/stat"));
    // The name, in brackets, may hold anything. The state, after it, is field 3 in proc(5).
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    // SAFETY: the call takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    Some(Process {
        pid,
        parent: Pid::from_raw(field(4)? as i32),
        session: Pid::from_raw(field(6)? as i32),
        threads: field(20)?,
        resident: field(24)? * page,
    })
}

pub fn namespace(pid: Pid) -> Option<u64> {
    Some(fs::metadata(format!("/proc/{pid}/ns/pid")).ok()?.ino())
}

/// The first process of the container `name`. The engine's client and a subshell have the same arguments, but
/// neither is a process 1.
pub fn first_of_container(name: &str) -> Option<Pid> {
    let ending = format!("\0{name}\0");
    let is_first = |line: &str| line.starts_with("NSpid:") && line.ends_with("\t1");
    all().into_iter().find(|pid| {
        read(format!("/proc/{pid}/cmdline")).ends_with(&ending)
            && read(format!("/proc/{pid}/status")).lines().any(is_first)
    })
}

/// The files that a process holds open, each as its link in `/proc`.
fn open_files(pid: Pid) -> impl Iterator<Item = (PathBuf, Metadata)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd"));
    let links = entries.into_iter().flatten().flatten();
    links
        .filter_map(|link| Some((link.path(), fs::metadata(link.path()).ok()?)))
        .filter(|(_, about)| about.is_file())
}

/// Open files that have no name, so that no walk finds them.
pub fn unnamed_files(members: &[Process]) -> Vec<Metadata> {
    let mut seen = HashSet::new();
    let open = members.iter().flat_map(|process| open_files(process.pid));
    open.map(|(_, about)| about)
        .filter(|about| about.nlink() == 0 && seen.insert((about.dev(), about.ino())))
        .collect()
}

/// Measures one sandbox's memory: what its processes hold, and its files that live in memory.
pub struct MemoryGauge {
    since: SystemTime,
    /// The sandbox's own tmpfs mounts, each as it is reached from here. Found at the first look.
    tmpfs: Option<Vec<PathBuf>>,
    /// The files in the machine's `/dev/shm` that the sandbox was seen to make.
    files: HashSet<PathBuf>,
}

impl MemoryGauge {
    pub fn new() -> Self {
        Self {
            // The kernel stamps a file with the time of its last tick.
            since: SystemTime::now() - Duration::from_millis(20),
            tmpfs: None,
            files: HashSet::new(),
        }
    }

    /// An upper bound on the sandbox's memory, which is cheap to compute.
    pub fn at_most(&mut self, members: &[Process], machinery: &[Pid]) -> u64 {
        let own = self.tmpfs.get_or_insert_with(|| own_tmpfs(machinery));
        if own.is_empty() {
            self.note_files(members);
        }
        let resident: u64 = members.iter().map(|process| process.resident).sum();
        let unnamed: u64 = unnamed_files(members).iter().map(bytes_of).sum();
        resident + self.in_files() + unnamed
    }

    /// A page that several processes share is split among them. The pages of programs and of other
    /// files on disk are left out, because the kernel takes those back when it needs them.
    pub fn exactly(&self, members: &[Process]) -> MemoryUse {
        let shm = fs::metadata("/dev/shm").map(|about| about.dev()).ok();
        let mut seen = HashSet::new();
        let mut by_process = HashMap::new();
        let mut all_private = 0;
        let mut all_mapped = 0;
        let mut all_unnamed = 0;
        for process in members.iter().filter(|process| !borrows_memory(process)) {
            let sums = read(format!("/proc/{}/smaps_rollup", process.pid));
            let private = bytes_after(&sums, "Pss_Anon:")
                .or_else(|| bytes_after(&sums, "Pss:"))
                .or_else(|| Some(describe(process.pid)?.resident))
                .unwrap_or(0)
                + bytes_after(&sums, "SwapPss:").unwrap_or(0);
            let mapped = bytes_after(&sums, "Pss_Shmem:").unwrap_or(0);
            let is_memfd = |link: &Path| {
                link.read_link()
                    .is_ok_and(|name| name.to_string_lossy().starts_with("/memfd:"))
            };
            let unnamed: u64 = open_files(process.pid)
                .filter(|(_, about)| about.nlink() == 0)
                .filter(|(link, about)| Some(about.dev()) == shm || is_memfd(link))
                .filter(|(_, about)| seen.insert((about.dev(), about.ino())))
                .map(|(_, about)| bytes_of(&about))
                .sum();
            by_process.insert(process.pid, private + mapped.max(unnamed));
            all_private += private;
            all_mapped += mapped;
            all_unnamed += unnamed;
        }
        let in_files = self.in_files();
        MemoryUse {
            // What is mapped is mostly those same files.
            total: all_private + all_mapped.max(in_files + all_unnamed),
            in_files,
            by_process,
        }
    }

    /// Removes the sandbox's files that live in memory. None of its processes may be running, or one could turn a
    /// folder into a link that leads outside.
    pub fn remove_files(&mut self) {
        for file in self.files.drain() {
            let _ = fs::remove_file(file);
        }
        for tmpfs in self.tmpfs.iter().flatten() {
            walk(tmpfs, |path, about| {
                if about.is_file() {
                    let _ = fs::remove_file(path);
                }
            });
        }
    }

    fn in_files(&self) -> u64 {
        let own = self.tmpfs.iter().flatten().filter_map(|tmpfs| {
            let size = statvfs(tmpfs).ok()?;
            let used = size.blocks().saturating_sub(size.blocks_free());
            Some(product(used, size.fragment_size()))
        });
        let files = self.files.iter().flat_map(fs::symlink_metadata);
        own.chain(files.map(|about| bytes_of(&about))).sum()
    }

    fn note_files(&mut self, members: &[Process]) {
        let shm = fs::metadata("/dev/shm").map(|about| about.dev()).ok();
        for (link, about) in members.iter().flat_map(|process| open_files(process.pid)) {
            // A link's own mode says whether the file is open for writing.
            if Some(about.dev()) == shm
                && about.created().is_ok_and(|made| made >= self.since)
                && link
                    .symlink_metadata()
                    .is_ok_and(|link| link.mode() & 0o200 != 0)
                && let Ok(name) = link.read_link()
                && name.parent() == Some(Path::new("/dev/shm"))
            {
                self.files.insert(name);
            }
        }
    }
}

/// Between `vfork` and `exec`, a child shows all of its parent's memory as its own.
fn borrows_memory(process: &Process) -> bool {
    const KCMP_VM: libc::c_int = 1;
    let [child, parent] = [process.pid, process.parent].map(Pid::as_raw);
    // SAFETY: this kind of comparison takes no pointer.
    unsafe { libc::syscall(libc::SYS_kcmp, child, parent, KCMP_VM, 0usize, 0usize) == 0 }
}

/// The writable tmpfs that these processes have mounted, and this one has not.
fn own_tmpfs(machinery: &[Pid]) -> Vec<PathBuf> {
    let ours = read("/proc/self/mountinfo");
    let devices = ours.lines().filter_map(|mount| mount.split(' ').nth(2));
    let mut known: HashSet<String> = devices.map(String::from).collect();
    let mut found = Vec::new();
    // With no list of our own, the machine's would pass for the sandbox's.
    for pid in machinery.iter().filter(|_| !ours.is_empty()) {
        for mount in read(format!("/proc/{pid}/mountinfo")).lines() {
            if let [_, _, device, _, place, options, ..] = mount.split(' ').collect::<Vec<_>>()[..]
                && mount.contains(" - tmpfs ")
                && options.starts_with("rw")
                && OWN_TMPFS.contains(&place)
                && let path = PathBuf::from(format!("/proc/{pid}/root{place}"))
                && let Ok(about) = path.symlink_metadata()
                // Another mount may lie over it.
                && device == format!("{}:{}", libc::major(about.dev()), libc::minor(about.dev()))
                && known.insert(device.to_owned())
            {
                found.push(path);
            }
        }
    }
    found
}

pub fn memory_allowed() -> u64 {
    let files = ["memory.max", "memory.high", "memory.limit_in_bytes"];
    cgroup_limit(Path::new("/"), "memory", &files)
}

pub fn processes_allowed() -> u64 {
    cgroup_limit(Path::new("/"), "pids", &["pids.max"])
}

/// The lowest limit on this process's cgroup or one above it, in either version of cgroups.
fn cgroup_limit(root: &Path, controller: &str, files: &[&str]) -> u64 {
    let mounted = root.join("sys/fs/cgroup");
    let mut limits = Vec::new();
    for line in read(root.join("proc/self/cgroup")).lines() {
        if let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..]
            && (controllers.is_empty() || controllers.split(',').any(|name| name == controller))
        {
            for group in Path::new(group.trim_start_matches('/')).ancestors() {
                let folder = mounted.join(controllers).join(group);
                let texts = files.iter().map(|file| read(folder.join(file)));
                limits.extend(texts.filter_map(|text| text.trim().parse::<u64>().ok()));
            }
        }
    }
    limits.into_iter().min().unwrap_or(u64::MAX)
}

/// The number for the kernel's own limit on processes. Linux counts threads, and the margin is for those that
/// the user's other programs start later.
pub fn backstop(processes: u64) -> u64 {
    // As in "0.20 0.18 0.12 1/80 11206".
    let load = read("/proc/loadavg");
    let threads = load
        .split(['/', ' '])
        .nth(4)
        .and_then(|all| all.parse().ok());
    threads.map_or(u64::MAX, |now: u64| {
        now + processes * THREADS_TO_A_PROCESS + 4096
    })
}

/// From a line such as `Shmem:   12 kB`.
fn bytes_after(text: &str, label: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// Empty if the process has gone.
fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_above_this_process_counts() {
        for (listed, folder) in [("0::/a/b", ""), ("5:cpu:/c\n4:memory:/a/b", "memory/")] {
            let root = tempfile::tempdir().unwrap();
            let put = |path: &str, text: &str| {
                let file = root.path().join(path);
                fs::create_dir_all(file.parent().unwrap()).unwrap();
                fs::write(file, text).unwrap();
            };
            put("proc/self/cgroup", listed);
            let limit = || cgroup_limit(root.path(), "memory", &["limit"]);
            assert_eq!(limit(), u64::MAX);
            for (group, text) in [
                ("a/b", "max\n"),
                ("a", "500\n"),
                (".", "900\n"),
                ("c", "1\n"),
            ] {
                put(&format!("sys/fs/cgroup/{folder}{group}/limit"), text);
            }
            assert_eq!(limit(), 500);
        }
    }
}
