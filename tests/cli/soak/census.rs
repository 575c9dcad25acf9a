//! Counts a process's descendants and open files, from `/proc`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Census {
    /// Itself and its descendants, zombies included.
    pub processes: usize,
    /// Its own open files, pipes and sockets, less one for each clone's folder, which a job keeps.
    pub handles: usize,
}

impl Census {
    pub fn of(id: u32) -> Self {
        let open = fs::read_dir(format!("/proc/{id}/fd"))
            .into_iter()
            .flatten()
            .flatten();
        let open = Vec::from_iter(open.filter_map(|handle| handle.path().read_link().ok()));
        let is_clone = |path: &&PathBuf| {
            path.is_dir() && path.parent().is_some_and(|parent| parent.ends_with("work"))
        };
        let clones = BTreeSet::from_iter(open.iter().filter(is_clone));
        Self {
            processes: family(id).len(),
            handles: open.len() - clones.len(),
        }
    }

    /// The least of some looks, since what has leaked is there in all of them.
    pub fn at_rest(id: u32) -> Self {
        (0..20).fold(Self::of(id), |least, _| {
            std::thread::sleep(Duration::from_millis(25));
            least.with(Self::of(id), usize::min)
        })
    }

    pub fn with(self, other: Self, pick: fn(usize, usize) -> usize) -> Self {
        Self {
            processes: pick(self.processes, other.processes),
            handles: pick(self.handles, other.handles),
        }
    }
}

/// The process and all its descendants.
pub fn family(id: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{id}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children = String::from_iter(lists);
    let descendants = children
        .split_whitespace()
        .flat_map(|child| family(child.parse().unwrap()));
    [id].into_iter().chain(descendants).collect()
}
