//! Tells a full disk from a fault in the work.

use std::path::Path;

use nix::sys::statvfs::statvfs;

use autobots_core::error::{Error, Result};
use autobots_core::text::pattern;

/// With fewer free bytes than this, the disk counts as full whatever a failed command printed.
const NONE_LEFT: u64 = 128 * 1024;
/// With fewer free bytes than this, a command that speaks of a full disk is believed: it may since have
/// removed what it wrote.
const LITTLE_LEFT: u64 = 1024 * 1024 * 1024;

/// An error if the disk that holds `path` is full.
pub fn require(path: &Path) -> Result<()> {
    at_least(path, NONE_LEFT)
}

/// An error if the disk that holds `path` may be why a command failed with this output.
/// The words alone are not enough, because a test of how code meets a full disk prints them too.
pub fn rule_out(path: &Path, output: &str) -> Result<()> {
    if output.contains("Disk quota exceeded") {
        // Free space says nothing of a quota, so try it.
        let tried = tempfile::tempfile_in(path)
            .and_then(|mut file| std::io::Write::write_all(&mut file, &[0; NONE_LEFT as usize]));
        if tried.is_err_and(|error| error.kind() == std::io::ErrorKind::QuotaExceeded) {
            return Err(full(path));
        }
    }
    let says_so =
        pattern!(r"(?i)no space left on device|\bENOSPC\b|disk is full|out of disk ?space");
    at_least(
        path,
        if says_so.is_match(output) {
            LITTLE_LEFT
        } else {
            NONE_LEFT
        },
    )
}

fn at_least(path: &Path, bytes: u64) -> Result<()> {
    let Some(disk) = path.ancestors().find_map(|path| statvfs(path).ok()) else {
        return Ok(());
    };
    let blocks = if nix::unistd::geteuid().is_root() {
        disk.blocks_free()
    } else {
        disk.blocks_available()
    };
    // Some file systems count neither blocks nor files, and say 0 for all of them.
    let no_bytes =
        disk.blocks() > 0 && u128::from(blocks) * u128::from(disk.fragment_size()) < bytes.into();
    let no_files = disk.files() > 0 && disk.files_available() == 0;
    if no_bytes || no_files {
        Err(full(path))
    } else {
        Ok(())
    }
}

fn full(path: &Path) -> Error {
    Error::disk_full(format!(
        "the disk that holds {} is full (No space left on device)",
        path.display()
    ))
    .hint("Free some disk space.")
}
