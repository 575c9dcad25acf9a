//! The throw-away folder that holds one sandbox's HOME and temporary files.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A new folder is unlocked for a moment after it is made, so a sweep leaves alone any that is younger than this.
const SETTLED: Duration = Duration::from_secs(60);

/// One sandbox's throw-away folder, locked for as long as it is in use.
pub struct Scratch {
    root: PathBuf,
    /// Tells other runs that the folder is in use, for exactly as long as this process lives.
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        // The name is short because a socket's whole path must fit in about 100 bytes.
        let root = tempfile::Builder::new()
            .prefix("")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent.canonicalize()?)?
            .keep();
        let lock = File::open(&root)?;
        if let Err(reason) = lock.try_lock() {
            tracing::debug!(%reason, "could not lock a sandbox's folder");
        }
        let scratch = Self { root, _lock: lock };
        fs::create_dir(scratch.home())?;
        fs::create_dir(scratch.tmp())?;
        Ok(scratch)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// Where the backend and the first process write their complaints.
    pub fn log(&self) -> PathBuf {
        self.root.join("log")
    }

    pub fn folder(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        let folder = self.root.join(name);
        fs::create_dir(&folder).map(|()| folder)
    }

    /// Writes a file at a path relative to the folder.
    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> io::Result<PathBuf> {
        let file = self.root.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&self.root))?;
        fs::write(&file, text)?;
        Ok(file)
    }

    /// Removes what killed runs left behind.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let changed = entry.metadata().and_then(|about| about.modified());
            if changed.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SETTLED))
                && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            {
                remove(&entry.path());
            }
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.root);
    }
}

fn remove(folder: &Path) {
    let removed = fs::remove_dir_all(folder).or_else(|_| {
        make_writable(folder);
        fs::remove_dir_all(folder)
    });
    if let Err(reason) = removed {
        tracing::warn!(%reason, ?folder, "could not remove a sandbox's folder");
    }
}

/// Go, for one, makes the folders of its cache read-only.
fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}
