//! Runs a command of the user's on the host, and leaves none of its processes behind.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use futures::FutureExt;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::activity::Heartbeat;

/// A process that left its group may hold a pipe for ever, so output is awaited only this long after the exit.
const LAST_OUTPUT: Duration = Duration::from_millis(500);

/// A child's process group, which gets a signal when this is dropped.
pub struct ProcessGroup {
    leader: Option<Pid>,
    signal: Signal,
}

impl ProcessGroup {
    /// `child` must have been started with `process_group(0)`.
    pub fn of(child: &Child, signal: Signal) -> Self {
        let leader = child.id().map(|id| Pid::from_raw(id.cast_signed()));
        Self { leader, signal }
    }

    /// Sends no signal after all.
    pub fn spare(mut self) {
        self.leader = None;
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            let _ = killpg(leader, self.signal);
        }
    }
}

/// Feeds `input` to `command`, and keeps the first `most_kept` bytes of each of its outputs.
///
/// Every process that it started is killed when it exits, or when this future is dropped, as by a deadline.
pub async fn run(mut command: Command, input: &[u8], most_kept: usize) -> io::Result<Output> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let group = ProcessGroup::of(&child, Signal::SIGKILL);
    let stdin = child.stdin.take();
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let status = {
        let pipes = futures::future::join3(
            // A command need not read its input.
            async { stdin?.write_all(input).await.ok() },
            keep(child.stdout.take(), &mut stdout, most_kept),
            keep(child.stderr.take(), &mut stderr, most_kept),
        );
        let mut pipes = std::pin::pin!(pipes.fuse());
        tokio::select! {
            _ = &mut pipes => child.wait().await?,
            status = child.wait() => {
                drop(group);
                let _ = tokio::time::timeout(LAST_OUTPUT, pipes).await;
                status?
            }
        }
    };
    Ok(Output {
        status,
        stdout,
        stderr,
    })
}

async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>, most: usize) -> Option<()> {
    let mut pipe = pipe?;
    let mut chunk = vec![0; 16 * 1024];
    loop {
        let length = pipe.read(&mut chunk).await.ok().filter(|read| *read > 0)?;
        kept.extend(&chunk[..length.min(most - kept.len())]);
        Heartbeat::current().alive();
    }
}

/// Whether `folder` is a full path that lies outside `checkout`.
pub fn is_apart(folder: &Path, checkout: Option<&Path>) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    folder.is_absolute() && checkout.is_none_or(|it| !real(folder).starts_with(real(it)))
}

/// This process's `PATH`, less the folders of `checkout`. Accepted work is committed there, and a
/// model's code must never pass for a program on the host.
pub fn path_apart_from(checkout: Option<&Path>) -> OsString {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| is_apart(folder, checkout));
    match std::env::join_paths(folders) {
        Ok(path) if !path.is_empty() => path,
        _ => "/usr/bin:/bin".into(),
    }
}
