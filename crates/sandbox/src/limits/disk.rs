//! Notices that a disk is filling up, judges whether a sandbox did it, and takes the room back.
//!
//! Asking for free space costs nothing, so only that is watched. The sandbox's folders are walked
//! once it has fallen below a reserve.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use nix::sys::statvfs::statvfs;

use super::members::Paused;
use super::{Limit, MB, Overrun, platform};

/// File times come from a clock that lags by up to this much.
const CLOCK_LAG: Duration = Duration::from_millis(10);
/// With so little left, Autobots cannot keep its own records.
const NEXT_TO_NOTHING: Room = Room([4 * MB, 100]);
/// The reserve is a quarter of what was free, and at most this.
const LARGEST_RESERVE: Room = Room([10 * 1024 * MB, 100_000]);
/// A smaller fall is ordinary work on a disk that was full already.
const LEAST_FALL: Room = Room([MB / 4, 100]);
/// Fewer new files in one place than this may be someone's work.
const CROWD: usize = 100;
/// Bounds the watcher's own memory.
const MOST_LISTED: usize = 500_000;

/// An amount of disk space in bytes, then in files: a disk can run out of either.
#[derive(Clone, Copy)]
pub struct Room([u64; 2]);

const BYTES: usize = 0;
const FILES: usize = 1;

/// Where a sandbox can write.
#[derive(Clone)]
pub struct WritableFolders {
    /// By device. No folder lies in another.
    disks: Vec<(u64, Vec<PathBuf>)>,
    /// Autobots' cache. What lies outside it is the user's own.
    cache: PathBuf,
}

impl WritableFolders {
    pub fn new(folders: impl IntoIterator<Item = PathBuf>, cache: &Path) -> Self {
        let mut real: Vec<PathBuf> = folders.into_iter().flat_map(fs::canonicalize).collect();
        real.sort();
        let mut disks: HashMap<u64, Vec<PathBuf>> = HashMap::new();
        for folder in real {
            if let Ok(about) = folder.metadata() {
                let on_disk = disks.entry(about.dev()).or_default();
                if !on_disk.iter().any(|above| folder.starts_with(above)) {
                    on_disk.push(folder);
                }
            }
        }
        Self {
            disks: disks.into_iter().collect(),
            cache: cache.canonicalize().unwrap_or_else(|_| cache.to_owned()),
        }
    }

    pub fn read(&self) -> Reading {
        let free = self.disks.iter().map(|(_, folders)| free_room(folders));
        Reading {
            free: free.collect(),
            at: SystemTime::now() - CLOCK_LAG,
        }
    }
}

/// The free room on each disk at one moment.
#[derive(Clone)]
pub struct Reading {
    free: Vec<Room>,
    at: SystemTime,
}

/// Watches the free space of the disks that one sandbox can write to, and stops the sandbox from filling one.
pub struct DiskGuard {
    folders: WritableFolders,
    /// A fall is measured from here.
    start: Reading,
    /// When the latest command began.
    latest: SystemTime,
}

impl DiskGuard {
    pub fn new(folders: WritableFolders) -> Self {
        let start = folders.read();
        Self {
            folders,
            latest: start.at,
            start,
        }
    }

    /// While anything still runs, the old start holds, or each command would lower the reserve.
    pub fn command_began(&mut self, reading: Reading, was_idle: bool) {
        self.latest = reading.at;
        if was_idle {
            self.start = reading;
        }
    }

    /// Whether a fast writer could fill a disk between two ordinary looks.
    pub fn is_tight(&self) -> bool {
        self.start.free.iter().any(|free| free.0[BYTES] < 2048 * MB)
    }

    /// If the sandbox is filling a disk, ends its processes and removes what filled it.
    pub fn enforce(&mut self, pause: impl FnOnce() -> Paused) -> Option<Overrun> {
        let now = self.folders.read();
        let mut measures = (0..now.free.len()).flat_map(|disk| [(disk, BYTES), (disk, FILES)]);
        let (disk, measure) = measures.find(|&(disk, measure)| {
            let [before, left] = [&self.start, &now].map(|reading| reading.free[disk].0[measure]);
            left < (before / 4).min(LARGEST_RESERVE.0[measure])
                && before - left >= LEAST_FALL.0[measure]
        })?;
        let mut paused = pause();
        let (device, folders) = &self.folders.disks[disk];
        let left = free_room(folders).0[measure];
        let fall = self.start.free[disk].0[measure].saturating_sub(left);
        let mut written = Written::since(self.start.at, folders, measure);
        let unnamed = platform::unnamed_files(&paused.0);
        let on_disk = unnamed.iter().filter(|about| about.dev() == *device);
        written.total += on_disk.map(|about| weigh(about, measure)).sum::<u64>();

        let is_to_blame = fall >= LEAST_FALL.0[measure] && written.total >= fall / 2;
        let overrun = is_to_blame.then(|| {
            paused.end(|_| true);
            let is_stuck = free_room(folders).0[measure] < NEXT_TO_NOTHING.0[measure];
            let may_go = |path: &Path| is_stuck || path.starts_with(&self.folders.cache);
            let removed = written.remove_flood(self.latest, may_go);
            overrun(
                measure,
                fall,
                left,
                written.heaviest.map(|(_, path)| path),
                removed,
            )
        });
        // The next reserve is a share of what is left now.
        self.start = self.folders.read();
        overrun
    }
}

fn overrun(
    measure: usize,
    fall: u64,
    left: u64,
    heaviest: Option<PathBuf>,
    removed: usize,
) -> Overrun {
    let took = match measure {
        BYTES => format!("took {} MB and left {} MB free", fall / MB, left / MB),
        _ => format!("made {fall} files and left room for {left}"),
    };
    let place = heaviest.map_or(String::new(), |path| format!(" Look at {path:?}."));
    Overrun {
        limit: Limit::Disk,
        what: format!(
            "The sandbox's commands were filling the disk: they {took}.{place} \
             Of the files that they had just made, {removed} were removed. \
             Delete what else is not needed, and look for a loop that writes without end."
        ),
    }
}

struct NewEntry {
    path: PathBuf,
    made: SystemTime,
    weight: u64,
    is_folder: bool,
}

/// What was written in some folders since a moment, in one measure.
struct Written {
    total: u64,
    heaviest: Option<(u64, PathBuf)>,
    new: Vec<NewEntry>,
}

impl Written {
    fn since(start: SystemTime, folders: &[PathBuf], measure: usize) -> Self {
        let mut written = Self {
            total: 0,
            heaviest: None,
            new: Vec::new(),
        };
        for folder in folders {
            walk(folder, |path, about| {
                let made = about.created().ok().filter(|made| *made >= start);
                if made.is_none() && !about.modified().is_ok_and(|time| time >= start) {
                    return;
                }
                let weight = weigh(about, measure);
                written.total += weight;
                if written
                    .heaviest
                    .as_ref()
                    .is_none_or(|(most, _)| weight >= *most)
                {
                    written.heaviest = Some((weight, path.to_owned()));
                }
                if let Some(made) = made
                    && (written.new.len() < MOST_LISTED || weight > MB)
                    && !path.iter().any(|name| name == ".git")
                {
                    written.new.push(NewEntry {
                        path: path.to_owned(),
                        made,
                        weight,
                        is_folder: about.is_dir(),
                    });
                }
            });
        }
        written
    }

    /// Removes the few huge new files. If that is not enough, it goes on with the crowds of small
    /// ones made since `latest`, newest first. A lone small file stays, and so does any older one.
    fn remove_flood(&mut self, latest: SystemTime, may_go: impl Fn(&Path) -> bool) -> usize {
        self.new
            .sort_by(|a, b| (b.made, &b.path).cmp(&(a.made, &a.path)));
        let huge = (self.total / 200).max(MB / 4);
        let recent = || self.new.iter().filter(|entry| entry.made >= latest);
        let folders = recent().filter(|entry| entry.is_folder);
        let new_folders: HashSet<&Path> = folders.map(|entry| entry.path.as_path()).collect();
        // The outermost new folder around an entry, or else the old one that holds it.
        let place = |path: &Path| {
            let around = path.ancestors().skip(1);
            let outermost = around.take_while(|up| new_folders.contains(up)).last();
            outermost.or(path.parent()).map(Path::to_owned)
        };
        let mut crowds: HashMap<Option<PathBuf>, usize> = HashMap::new();
        for entry in recent() {
            *crowds.entry(place(&entry.path)).or_default() += 1;
        }
        let large = self.new.iter().filter(|entry| entry.weight >= huge);
        let small = recent().filter(|entry| entry.weight < huge);
        let crowded = small.filter(|entry| crowds[&place(&entry.path)] >= CROWD);
        let mut freed = 0;
        let mut removed = 0;
        for entry in large.chain(crowded).filter(|entry| may_go(&entry.path)) {
            if freed >= self.total - self.total / 4 {
                break;
            }
            if remove(entry) {
                freed += entry.weight;
                removed += 1;
            }
        }
        removed
    }
}

/// Another sandbox may share the folder, and have put a link in the way since the walk.
fn remove(entry: &NewEntry) -> bool {
    let is_real = |folder: &Path| folder.canonicalize().is_ok_and(|real| real == folder);
    if !entry.path.parent().is_some_and(is_real) {
        return false;
    }
    if entry.is_folder {
        fs::remove_dir(&entry.path).is_ok()
    } else {
        fs::remove_file(&entry.path).is_ok()
    }
}

/// Visits all that is below `root`. It follows no link, and stays on one file system.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata)) {
    let Ok(device) = root.symlink_metadata().map(|about| about.dev()) else {
        return;
    };
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Some(about) = entry.metadata().ok().filter(|about| about.dev() == device) else {
                continue;
            };
            let path = entry.path();
            visit(&path, &about);
            if about.is_dir() {
                folders.push(path);
            }
        }
    }
}

/// A file with several names is split among them.
fn weigh(about: &Metadata, measure: usize) -> u64 {
    match measure {
        BYTES if about.is_dir() => bytes_of(about),
        BYTES => bytes_of(about) / about.nlink().max(1),
        _ => 1,
    }
}

pub fn bytes_of(about: &Metadata) -> u64 {
    about.blocks() * 512
}

/// The widths of `statvfs`'s numbers differ between systems.
pub fn product(count: impl Into<u64>, size: impl Into<u64>) -> u64 {
    count.into().saturating_mul(size.into())
}

/// A file system that does not count something never runs out of it.
fn free_room(folders: &[PathBuf]) -> Room {
    let mut room = Room([u64::MAX; 2]);
    if let Some(disk) = folders.iter().find_map(|folder| statvfs(folder).ok()) {
        if disk.blocks() > 0 {
            room.0[BYTES] = product(disk.blocks_available(), disk.fragment_size());
        }
        if disk.files() > 0 && cfg!(target_os = "linux") {
            room.0[FILES] = product(disk.files_available(), 1u8);
        }
    }
    room
}
