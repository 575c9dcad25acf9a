//! Runs the user's own command for a notice, away from the files that the team writes.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use futures::FutureExt;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::sink::{Failure, Retry};
use super::{Notice, Origin, payload};
use crate::text::{decode, plain};

const MOST_KEPT: u64 = 2000;

/// Dropping it kills every process that the command started.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

pub async fn send(line: &str, notice: &Notice, origin: &Origin) -> Result<(), Failure> {
    let json = payload::plain(notice, origin);
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).env("AUTOBOTS_DIR", &origin.dir);
    for (field, value) in json.as_object().into_iter().flatten() {
        command.env(
            format!("AUTOBOTS_{}", field.to_uppercase()),
            plain(value.as_str().unwrap_or_default()),
        );
    }
    keep_out_of_checkout(&mut command, origin);
    run(command, format!("{json}\n")).await
}

/// Accepted work lands in the checkout, and a model's code must never run outside the sandbox.
fn keep_out_of_checkout(command: &mut Command, origin: &Origin) {
    let real = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let checkout = real(&origin.dir);
    // With no repo, `doctor` stands wherever the user does, which may be their home.
    let is_repo = checkout.join(".git").exists();
    let is_apart = |folder: &PathBuf| {
        folder.is_absolute() && !(is_repo && real(folder).starts_with(&checkout))
    };
    let home = std::env::home_dir().filter(|home| home.is_dir() && is_apart(home));
    command.current_dir(home.unwrap_or_else(|| "/".into()));
    let path = std::env::var_os("PATH").unwrap_or_default();
    match std::env::join_paths(std::env::split_paths(&path).filter(is_apart)) {
        Ok(path) if !path.is_empty() => command.env("PATH", path),
        _ => command.env_remove("PATH"),
    };
}

pub async fn run(mut command: Command, input: String) -> Result<(), Failure> {
    let broken = |error: std::io::Error| Failure {
        reason: format!("its command could not be run: {error}"),
        fix: "Check that this machine can start programs.".into(),
        retry: Retry::Soon,
    };
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .process_group(0);
    let mut child = command.spawn().map_err(broken)?;
    let group = child.id().map(|id| Group(Pid::from_raw(id as i32)));
    let (stdin, stderr, mut said) = (child.stdin.take(), child.stderr.take(), Vec::new());
    let feed = async {
        // A command need not read its input.
        stdin?.write_all(input.as_bytes()).await.ok()
    };
    let listen = async {
        let mut stderr = stderr?;
        (&mut stderr)
            .take(MOST_KEPT)
            .read_to_end(&mut said)
            .await
            .ok()?;
        tokio::io::copy(&mut stderr, &mut tokio::io::sink())
            .await
            .ok()
    };
    let status = {
        let mut pipes = std::pin::pin!(futures::future::join(feed, listen).fuse());
        tokio::select! {
            _ = &mut pipes => child.wait().await,
            status = child.wait() => {
                drop(group);
                // A process that left the group may hold a pipe for ever.
                let _ = tokio::time::timeout(Duration::from_millis(200), pipes).await;
                status
            }
        }
    };
    let status = status.map_err(broken)?;
    if status.success() {
        return Ok(());
    }
    let said = decode(&said);
    let said = match said.trim() {
        "" => String::new(),
        words => format!(": {words}"),
    };
    let (retry, fix) = match status.code() {
        Some(126 | 127) => (
            Retry::Never,
            "It runs in your home folder: give the program's full path, and make it executable.",
        ),
        _ => (
            Retry::Soon,
            "Make the command exit with 0 once it has delivered.",
        ),
    };
    Err(Failure {
        reason: format!("its command failed ({status}){said}"),
        fix: fix.into(),
        retry,
    })
}
