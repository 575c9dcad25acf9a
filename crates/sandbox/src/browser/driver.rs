//! Runs the Node program in `driver/`, which works the browser through Playwright, and ends every process of it.

use std::io;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use serde_json::Value;

use super::{FETCH_ERROR, NODE, PLAYWRIGHT, chromium};
use autobots_core::error::{Error, ErrorContext, Result};

const FILES: [(&str, &str); 7] = [
    ("main.mjs", include_str!("driver/main.mjs")),
    ("browser.mjs", include_str!("driver/browser.mjs")),
    ("look.mjs", include_str!("driver/look.mjs")),
    ("masking.mjs", include_str!("driver/masking.mjs")),
    ("recording.mjs", include_str!("driver/recording.mjs")),
    ("script.mjs", include_str!("driver/script.mjs")),
    ("steps.mjs", include_str!("driver/steps.mjs")),
];
const LAST_MOMENTS: Duration = Duration::from_secs(5);

/// The browser's program, if there is one and Playwright is there to drive it.
pub fn require_browser() -> Result<PathBuf> {
    let program = chromium::find()?;
    if std::env::var_os(PLAYWRIGHT).is_none() {
        let reason = std::env::var(FETCH_ERROR).unwrap_or_default();
        return Err(Error::environment(format!("Playwright is not here. {reason}").trim_end())
            .hint("It is fetched from npm for a command that names `autobots-browser`. Check the network, and try again."));
    }
    Ok(program)
}

/// Runs `job`, with this process's standard streams. It waits for every child, so there must be no other.
pub fn run(mut job: Value) -> Result<ExitCode> {
    job["program"] = require_browser()?.to_string_lossy().into();
    job["fix"] = chromium::FIX.into();
    start(job).or_could_not("run Node, which drives the browser")
}

fn start(mut job: Value) -> io::Result<ExitCode> {
    // The browser's helpers outlive it for a moment, and only their parent can wait for them.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let folder = tempfile::Builder::new().prefix("browser-").tempdir()?;
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text)?;
    }
    job["folder"] = folder.path().to_string_lossy().into();
    let status = Command::new(std::env::var_os(NODE).unwrap_or_else(|| "node".into()))
        .arg(folder.path().join(FILES[0].0))
        .env("AUTOBOTS_BROWSER_JOB", job.to_string())
        .env("TMPDIR", folder.path())
        // The project's options are for its own code.
        .env_remove("NODE_OPTIONS")
        .status()?;
    let since = Instant::now();
    while let Ok(left) = waitpid(None, Some(WaitPidFlag::WNOHANG))
        && since.elapsed() < LAST_MOMENTS
    {
        if left == WaitStatus::StillAlive {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
    Ok(ExitCode::from(status.code().map_or(1, |code| code as u8)))
}
