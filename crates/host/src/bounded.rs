//! Reads a file that someone else supplied, in bounded time and memory.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

pub const MB: u64 = 1 << 20;
const WAIT_FOR_A_WRITER: Duration = Duration::from_secs(2);

/// Opens a regular file. A pipe or a device might never end, and a repo can link to one.
pub fn open(path: &Path) -> io::Result<File> {
    let flags = nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Opens a file that the user has named, which may be a pipe, as in `--plan <(command)`.
pub fn open_named(path: &Path) -> io::Result<File> {
    if !path.metadata()?.file_type().is_fifo() {
        return File::open(path);
    }
    // Opening a pipe waits for its writer, and cannot be called off.
    let path = path.to_owned();
    let (opened, opening) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || opened.send(File::open(path)))?;
    opening
        .recv_timeout(WAIT_FOR_A_WRITER)
        .map_err(|_| io::Error::other("it is a pipe that nothing writes to"))?
}

/// All of a regular file, unless it has more than `most` bytes, which is a whole number of [`MB`].
pub fn read(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    all_of(open(path)?, most)
}

/// Like [`read`], for a file that the user has named, which may be a pipe.
pub fn read_named(path: &Path, most: u64) -> io::Result<Vec<u8>> {
    all_of(open_named(path)?, most)
}

fn all_of(file: File, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(most + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most {
        Err(io::Error::other(format!("it is over {} MB", most / MB)))
    } else {
        Ok(bytes)
    }
}
