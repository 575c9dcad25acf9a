//! Finds a browser, starts it, and ends every process of it.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use tempfile::TempDir;

use autobots_core::error::{Error, ErrorContext, Result};

const CHOICE: &str = "AUTOBOTS_BROWSER";
/// Ubuntu's `chromium` is a snap, which cannot start in a sandbox, so the others come first.
const KNOWN: &[&str] = &[
    "google-chrome",
    "google-chrome-stable",
    "/opt/google/chrome/chrome",
    "microsoft-edge",
    "microsoft-edge-stable",
    "/opt/microsoft/msedge/msedge",
    "chromium",
    "chromium-browser",
    "chrome",
    "chrome-headless-shell",
    "/usr/bin/chromium",
    "/usr/bin/chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
pub const FIX: &str = "Install Chromium (`sudo apt install chromium`), Google Chrome or Microsoft Edge, but not as a snap or flatpak. \
    If it is outside /usr and /opt, add its folder to `[sandbox] read`, and set AUTOBOTS_BROWSER to its full path under `[verify] env`.";

const FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--disable-extensions",
    "--disable-breakpad",
    // A page that comes back from this cache tells of no load.
    "--disable-back-forward-cache",
    // Every frame is then in the tab's own process, where its secrets can be found and masked.
    "--disable-site-isolation-trials",
    "--disable-features=IsolateOrigins,site-per-process,IsolateSandboxedIframes",
    // Some sandboxes leave the network open. The browser still calls nobody.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE *.localhost, EXCLUDE 127.0.0.1, EXCLUDE ::1",
];
/// The descriptors on which the browser reads commands and writes answers.
const PIPE: [i32; 2] = [3, 4];
const LAST_MOMENTS: Duration = Duration::from_secs(5);

pub fn find() -> Result<PathBuf> {
    let chosen = std::env::var(CHOICE).ok().filter(|name| !name.is_empty());
    match chosen {
        Some(name) => which::which(&name).map_err(|_| {
            Error::environment(format!("{CHOICE} names {name}, which is no program here."))
                .hint(FIX)
        }),
        None => first_of(KNOWN, std::env::var_os("PATH")),
    }
}

fn first_of(names: &[&str], path: Option<OsString>) -> Result<PathBuf> {
    let locate = |name| which::which_in(name, path.as_ref(), "/").ok();
    let found = names.iter().find_map(locate);
    found.ok_or_else(|| Error::environment("No Chrome, Chromium or Edge was found.").hint(FIX))
}

/// A running browser. Dropping it waits for every child of this process, so there must be no other.
pub struct Chromium {
    child: Child,
    folder: TempDir,
}

impl Chromium {
    /// Starts the browser, and gives the pipe on which it speaks the DevTools protocol. It ends when that pipe closes.
    pub fn start(program: &Path, own_sandbox: bool) -> Result<(Self, UnixStream)> {
        Self::spawn(program, own_sandbox).or_could_not(format_args!("start {}", program.display()))
    }

    fn spawn(program: &Path, own_sandbox: bool) -> io::Result<(Self, UnixStream)> {
        // The browser's helpers outlive it for a moment, and only their parent can wait for them.
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_child_subreaper(true)?;
        let folder = tempfile::Builder::new().prefix("browser-").tempdir()?;
        let (ours, theirs) = UnixStream::pair()?;
        let mut profile = OsString::from("--user-data-dir=");
        profile.push(folder.path().join("profile"));
        let mut command = Command::new(program);
        command
            .args(FLAGS)
            .args((!own_sandbox).then_some("--no-sandbox"))
            .arg(profile)
            .arg("about:blank")
            .current_dir(&folder)
            .env("HOME", folder.path())
            // The browser makes a socket in TMPDIR, whose whole path must fit in about 100 bytes.
            .env("TMPDIR", ".")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(folder.path().join("log"))?)
            .process_group(0);
        // SAFETY: fcntl and dup2 are async-signal-safe, and take plain descriptors.
        unsafe {
            command.pre_exec(move || {
                // Copied onto itself, a descriptor would still close at exec.
                let copy = libc::fcntl(theirs.as_raw_fd(), libc::F_DUPFD_CLOEXEC, PIPE[1] + 1);
                match PIPE.map(|number| libc::dup2(copy, number)) {
                    PIPE => Ok(()),
                    _ => Err(io::Error::last_os_error()),
                }
            })
        };
        let child = command.spawn()?;
        Ok((Self { child, folder }, ours))
    }

    /// What the browser has printed.
    pub fn log(&self) -> String {
        let log = std::fs::read(self.folder.path().join("log")).unwrap_or_default();
        String::from_utf8_lossy(&log).into_owned()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
        let since = Instant::now();
        while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG))
            && since.elapsed() < LAST_MOMENTS
        {
            if status == WaitStatus::StillAlive {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_is_found_by_name_or_place_and_a_missing_one_comes_with_the_fix() {
        let path = || Some("/bin".into());
        assert_eq!(first_of(&["gone", "sh"], path()), Ok("/bin/sh".into()));
        assert_eq!(first_of(&["sh", "/bin/ls"], None), Ok("/bin/ls".into()));
        assert_eq!(
            first_of(&["gone", "/opt/gone"], path())
                .unwrap_err()
                .to_string(),
            format!("No Chrome, Chromium or Edge was found.\n{FIX}")
        );
    }
}
