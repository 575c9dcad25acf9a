//! Removes folders whole, and finds who is working in one.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use autobots_core::error::{ErrorContext, Result};

/// Moves a folder out of the way first, so that what a kill leaves of it is never taken for the whole.
pub async fn discard(dir: PathBuf) -> Result<()> {
    let aside = dir.with_added_extension(format!("old-{}", std::process::id()));
    remove(if fs::rename(&dir, &aside).is_ok() {
        aside
    } else {
        dir
    })
    .await
}

pub(super) async fn remove(dir: PathBuf) -> Result<()> {
    let removing = format!("remove {}", dir.display());
    let work = move || -> io::Result<()> {
        match fs::remove_dir_all(&dir) {
            Err(_) if dir.symlink_metadata().is_ok() => {
                unlock(&dir);
                fs::remove_dir_all(&dir)
            }
            _ => Ok(()),
        }
    };
    tokio::task::spawn_blocking(work)
        .await
        .or_could_not(&removing)?
        .or_could_not(&removing)
}

/// Commands can leave folders that their owner may not write to.
fn unlock(dir: &Path) {
    let mut queue = vec![dir.to_owned()];
    while let Some(dir) = queue.pop() {
        let _ = fs::set_permissions(&dir, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(&dir).into_iter().flatten().flatten();
        queue.extend(
            entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path()),
        );
    }
}

/// Whether this process, or on Linux any other, stands in the folder.
pub fn is_occupied(dir: &Path) -> bool {
    std::env::current_dir().is_ok_and(|here| here.starts_with(dir)) || !commands_in(dir).is_empty()
}

/// The words of each process that stands in the folder. Only Linux tells.
pub(super) fn commands_in(dir: &Path) -> Vec<Vec<String>> {
    let words = |process: PathBuf| {
        process
            .join("cwd")
            .read_link()
            .ok()
            .filter(|cwd| cwd.starts_with(dir))?;
        let line = fs::read(process.join("cmdline")).ok()?;
        Some(
            String::from_utf8_lossy(&line)
                .split('\0')
                .map(str::to_owned)
                .collect(),
        )
    };
    entries(Path::new("/proc")).filter_map(words).collect()
}

pub(super) fn entries(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(dir)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The folder of a worktree's runs. In a worktree that the team made, it is a link to the first one's.
pub fn store_dir(git_dir: &Path) -> std::path::PathBuf {
    let dir = git_dir.join("autobots");
    dir.canonicalize().unwrap_or(dir)
}
