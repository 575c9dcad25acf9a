//! Starts a long-lived program so that neither it nor its children outlive Autobots.

use std::io;
use std::process::Stdio;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::task::JoinHandle;

use crate::text::decode;

/// Leads the program's process group, and ends it when its own input closes, as that does however
/// Autobots ends. PR_SET_PDEATHSIG would miss the children of a launcher such as `npx`, and macOS.
const KEEPER: &str = "trap '' TERM HUP; read _; kill -s $0 0; sleep 2; kill -s KILL 0";
const LAST_WORDS_KEPT: usize = 4096;

/// Dropping it ends the program.
pub struct Keeper(Child, Signal);

impl Drop for Keeper {
    /// Sooner than the keeper would, so that the program does not act on its closed input.
    fn drop(&mut self) {
        if let Some(group) = self.0.id() {
            let _ = killpg(Pid::from_raw(group as i32), self.1);
        }
    }
}

/// All three of the program's streams are pipes.
pub fn spawn(command: &mut Command, ended_by: Signal) -> io::Result<(Keeper, Child)> {
    let keeper = Command::new("/bin/sh")
        .args(["-c", KEEPER, ended_by.as_str().trim_start_matches("SIG")])
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .current_dir("/")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let group = keeper.id().ok_or(io::ErrorKind::NotFound)?;
    let program = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(group as i32)
        .spawn()?;
    Ok((Keeper(keeper, ended_by), program))
}

/// Drains the pipe for as long as the program lives, so that it never blocks on it.
pub fn last_words(mut errors: ChildStderr) -> JoinHandle<String> {
    tokio::spawn(async move {
        let (mut kept, mut chunk) = (Vec::new(), [0; 4096]);
        while let Ok(count @ 1..) = errors.read(&mut chunk).await {
            kept.extend(&chunk[..count]);
            kept.drain(..kept.len().saturating_sub(LAST_WORDS_KEPT));
        }
        decode(&kept)
    })
}
