//! Replaces or removes one file of a clone in which commands may be running.
//!
//! Every step is taken from an open folder, so a link that is swapped in leads nowhere else.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::Path;
use std::time::SystemTime;

use nix::errno::Errno;
use nix::fcntl::{OFlag, openat, renameat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};

use super::tree::{name, open_parent, outward, parent};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::packages::join;

/// `content` is the bytes, and whether they are executable. `None` removes what is at `path`.
pub fn put(root: &Path, path: &str, content: Option<(&[u8], bool)>) -> Result<()> {
    if path.split('/').any(|step| matches!(step, "" | "." | "..")) {
        return Err(Error::input(format!(
            "{path:?} is not the path of a file inside the project"
        )));
    }
    let attempt = || -> io::Result<()> {
        remove(root, path)?;
        if let Some((bytes, executable)) = content {
            create(root, path, bytes, executable)?;
        }
        forget_bytecode(root, path)
    };
    attempt().or_could_not(format_args!("replace {}", root.join(path).display()))
}

/// `None` if something on the way is missing, or is a file or a link.
fn real_parent(root: &Path, path: &str) -> io::Result<Option<OwnedFd>> {
    let no_folder = [Errno::ENOENT, Errno::ENOTDIR, Errno::ELOOP].map(|code| Some(code as i32));
    match open_parent(root, path, false) {
        Err(reason) if no_folder.contains(&reason.raw_os_error()) => Ok(None),
        opened => opened.map(Some),
    }
}

fn remove(root: &Path, path: &str) -> io::Result<()> {
    let Some(folder) = real_parent(root, path)? else {
        return Ok(());
    };
    match unlinkat(&folder, name(path), UnlinkatFlags::NoRemoveDir) {
        Ok(()) | Err(Errno::ENOENT) => Ok(()),
        // A folder. Directly below the root, no step of its path can be swapped.
        Err(Errno::EISDIR | Errno::EPERM) => {
            let aside = tempfile::tempdir_in(root)?.keep();
            let aside_name = aside.file_name().unwrap_or_default();
            let moved = renameat(&folder, name(path), File::open(root)?, aside_name);
            fs::remove_dir_all(&aside)?;
            match moved {
                // Nothing can be moved out of an overlay. Only Linux has those, and it can name an open folder.
                Err(Errno::EXDEV) => fs::remove_dir_all(format!(
                    "/proc/self/fd/{}/{}",
                    folder.as_raw_fd(),
                    name(path)
                )),
                moved => Ok(moved?),
            }
        }
        Err(reason) => Err(reason.into()),
    }
}

fn create(root: &Path, path: &str, bytes: &[u8], executable: bool) -> io::Result<()> {
    for dir in outward(parent(path)).filter(|dir| !dir.is_empty()) {
        if let Some(above) = real_parent(root, dir)? {
            // Takes away a file or a link that stands where a folder must, and never a folder.
            unlinkat(&above, name(dir), UnlinkatFlags::NoRemoveDir).ok();
        }
    }
    let folder = open_parent(root, path, true)?;
    let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
    let mode = Mode::from_bits_truncate(if executable { 0o755 } else { 0o644 });
    let mut file = File::from(openat(&folder, name(path), flags, mode)?);
    file.write_all(bytes)?;
    // The kernel's own stamp is coarse, and could equal that of a build which just ended.
    file.set_modified(SystemTime::now())
}

/// Python takes two versions of one size within a second for the same.
fn forget_bytecode(root: &Path, path: &str) -> io::Result<()> {
    let Some(module) = name(path).strip_suffix(".py") else {
        return Ok(());
    };
    let cache = join(parent(path), "__pycache__");
    let prefix = format!("{module}.");
    // A link can mislead this listing, but not the removal.
    let entries = fs::read_dir(root.join(&cache)).into_iter().flatten();
    entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|file| file.starts_with(&prefix))
        .try_for_each(|file| remove(root, &join(&cache, &file)))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    fn text(root: &Path, path: &str, text: &str) {
        put(root, path, Some((text.as_bytes(), false))).unwrap();
    }

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap();
        let name = |entry: io::Result<fs::DirEntry>| entry.unwrap().file_name();
        let mut names: Vec<_> = entries.map(|e| name(e).into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn a_file_and_a_folder_take_each_others_place() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        text(root, "a/b", "file");
        text(root, "a/b/c/d", "deeper");
        assert_eq!(fs::read(root.join("a/b/c/d")).unwrap(), b"deeper");
        let before = SystemTime::now();
        put(root, "a/b", Some((b"program", true))).unwrap();
        let about = fs::metadata(root.join("a/b")).unwrap();
        assert!(about.permissions().mode() & 0o100 != 0 && about.modified().unwrap() >= before);
        for path in ["a/b/below", "a/b", "a/b", "never/there"] {
            put(root, path, None).unwrap();
        }
        assert_eq!(names(root), ["a"]);
        assert_eq!(names(&root.join("a")), [""; 0]);
        for path in ["", "/a", "../a", "a/..", "a/"] {
            let refusal = put(root, path, None).unwrap_err().message;
            assert!(refusal.contains("inside the project"), "{refusal}");
        }
    }

    #[test]
    fn only_the_modules_own_bytecode_goes() {
        let root = tempfile::tempdir().unwrap();
        for file in ["shop.cpython-311.pyc", "shopping.cpython-311.pyc"] {
            text(root.path(), &format!("src/__pycache__/{file}"), "");
        }
        text(root.path(), "src/shop.py", "");
        let left = names(&root.path().join("src/__pycache__"));
        assert_eq!(left, ["shopping.cpython-311.pyc"]);
    }

    #[test]
    fn a_folder_that_keeps_turning_into_a_link_leads_nowhere_else() {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("clone");
        let outside = top.path().join("outside");
        for path in ["clone/keep", "outside/a.py", "outside/__pycache__/a.pyc"] {
            text(top.path(), path, "mine");
        }
        symlink(&outside, root.join("src")).unwrap();
        put(&root, "src/a.py", None).unwrap();
        text(&root, "src/a.py", "mutant");
        assert!(!root.join("src").is_symlink());

        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    fs::remove_dir_all(root.join("src")).ok();
                    symlink(&outside, root.join("src")).ok();
                }
            });
            for _ in 0..1000 {
                put(&root, "src/a.py", Some((b"mutant", false))).ok();
                put(&root, "src/a.py", None).ok();
                crate::tree::write(&root, "src/a.py", b"mutant", false).ok();
            }
            done.store(true, Ordering::Relaxed);
        });
        assert_eq!(fs::read(outside.join("a.py")).unwrap(), b"mine");
        assert_eq!(names(&outside.join("__pycache__")), ["a.pyc"]);
    }
}
