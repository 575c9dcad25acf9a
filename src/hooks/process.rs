//! Runs one hook's command to its end or its deadline, and leaves none of its processes behind.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use futures::FutureExt;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use crate::activity::Pulse;
use crate::config::{HookSettings, Settings};
use crate::text::{duration, pattern};

/// Room for a changed call that writes a large file.
pub(super) const MOST_KEPT: usize = 8 * 1024 * 1024;

/// Dropping it kills every process that the command started.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = killpg(self.0, Signal::SIGKILL);
    }
}

/// Those that a provider reads, and any other that holds one of `keys`.
pub fn key_variables(settings: &Settings, keys: &[String]) -> Vec<OsString> {
    let named = settings.providers.values();
    let named = named.filter_map(|provider| provider.api_key_env.as_deref());
    let copies = std::env::vars_os().filter(|(_, value)| {
        let value = value.to_string_lossy();
        !value.trim().is_empty() && keys.iter().any(|key| key.trim() == value.trim())
    });
    named
        .chain(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"])
        .map(OsString::from)
        .chain(copies.map(|(name, _)| name))
        .collect()
}

pub fn command(hook: &HookSettings, checkout: &Path, withheld: &[OsString]) -> Command {
    let shell = Some("/bin/bash").filter(|bash| Path::new(bash).exists());
    let mut command = Command::new(shell.unwrap_or("/bin/sh"));
    command
        .args(["-c", &hook.command])
        .current_dir(checkout)
        .env("PWD", checkout)
        .env("CLAUDE_PROJECT_DIR", checkout)
        .envs(hook.plugin.iter().map(|root| ("CLAUDE_PLUGIN_ROOT", root)))
        // Python's caches would count as a change to the plugin.
        .env("PYTHONDONTWRITEBYTECODE", "1");
    for name in withheld {
        command.env_remove(name);
    }
    // Accepted work lands in the checkout, where it must not pass for a program or for Python's own `json`.
    if pattern!(r"python[\d.]*\s+-c").is_match(&hook.command) {
        command.env("PYTHONSAFEPATH", "1");
    }
    let is_apart = |folder: &PathBuf| {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        folder.is_absolute() && !real.starts_with(checkout)
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    match std::env::join_paths(std::env::split_paths(&path).filter(is_apart)) {
        Ok(path) if !path.is_empty() => command.env("PATH", path),
        _ => command.env("PATH", "/usr/bin:/bin"),
    };
    command
}

pub async fn run(
    mut command: Command,
    input: String,
    deadline: Duration,
) -> Result<Output, String> {
    let broken = |error: std::io::Error| format!("could not be run: {error}");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(0);
    let mut child = command.spawn().map_err(broken)?;
    let group = child.id().map(|id| Group(Pid::from_raw(id as i32)));
    let (stdin, out, err) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    // A hook need not read its input.
    let feed = async { stdin?.write_all(input.as_bytes()).await.ok() };
    let work = async {
        let pipes = futures::future::join3(feed, keep(out, &mut stdout), keep(err, &mut stderr));
        let mut pipes = std::pin::pin!(pipes.fuse());
        tokio::select! {
            _ = &mut pipes => child.wait().await,
            status = child.wait() => {
                drop(group);
                // A process that left the group may hold a pipe for ever.
                let _ = tokio::time::timeout(Duration::from_secs(2), pipes).await;
                status
            }
        }
    };
    let status = tokio::time::timeout(deadline, work).await.map_err(|_| {
        format!(
            "gave no answer in {}, and was stopped.",
            duration(deadline.as_secs())
        )
    })?;
    Ok(Output {
        status: status.map_err(broken)?,
        stdout,
        stderr,
    })
}

async fn keep(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Option<()> {
    let (mut pipe, mut chunk) = (pipe?, vec![0; 16 * 1024]);
    loop {
        let length = pipe.read(&mut chunk).await.ok().filter(|read| *read > 0)?;
        kept.extend(&chunk[..length.min(MOST_KEPT - kept.len())]);
        Pulse::current().alive();
    }
}
