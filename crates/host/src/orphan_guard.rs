//! Starts a long-lived program so that neither it nor its children outlive Autobots.
//!
//! This is written by hand, because `process-wrap` ends no process group on a drop, or after Autobots is killed.

use std::io;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::task::JoinHandle;

use autobots_core::text::decode;

/// A shell that heads the program's process group, and ends the group when its own input closes, which happens however
/// Autobots ends. PR_SET_PDEATHSIG would miss the children of a launcher such as `npx`, and macOS lacks it.
const GUARD_SCRIPT: &str = "trap '' TERM HUP; read _; kill -s $0 0; sleep 2; kill -s KILL 0";
const LAST_WORDS_KEPT: usize = 4096;

/// The shell that watches over a program. Dropping this ends the program and its children.
pub struct OrphanGuard(Child, Signal);

impl Drop for OrphanGuard {
    /// Signals the group sooner than the guard's script would, so that the program does not act on its closed input.
    fn drop(&mut self) {
        if let Some(group) = self.0.id() {
            let _ = killpg(Pid::from_raw(group as i32), self.1);
        }
    }
}

/// Starts `command` under a guard that will end it with `ended_by`. All three of the program's streams are pipes.
pub fn spawn(command: &mut Command, ended_by: Signal) -> io::Result<(OrphanGuard, Child)> {
    let orphan_guard = Command::new("/bin/sh")
        .args([
            "-c",
            GUARD_SCRIPT,
            ended_by.as_str().trim_start_matches("SIG"),
        ])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let group = orphan_guard.id().ok_or(io::ErrorKind::NotFound)?;
    let program = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(group as i32)
        .spawn()?;
    Ok((OrphanGuard(orphan_guard, ended_by), program))
}

/// Drains the pipe for as long as the program lives, so that it never blocks on it.
pub fn last_words(mut errors: ChildStderr) -> JoinHandle<String> {
    tokio::spawn(async move {
        let mut kept = Vec::new();
        let mut chunk = [0; 4096];
        while let Ok(count @ 1..) = errors.read(&mut chunk).await {
            kept.extend(&chunk[..count]);
            kept.drain(..kept.len().saturating_sub(LAST_WORDS_KEPT));
        }
        decode(&kept)
    })
}
