//! Runs one hook's command to its end or its deadline, and leaves none of its processes behind.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;
use std::time::Duration;

use tokio::process::Command;

use autobots_config::{HookSettings, Settings};
use autobots_core::text::{duration, pattern};
use autobots_host::process;

/// Room for a changed call that writes a large file.
pub(super) const MOST_KEPT: usize = 8 * 1024 * 1024;

/// The variables to keep from a hook: those that a provider reads, and any other that holds one of `keys`.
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
    // Accepted work is committed to the checkout, where it must not pass for a program or for Python's own `json`.
    if pattern!(r"python[\d.]*\s+-c").is_match(&hook.command) {
        command.env("PYTHONSAFEPATH", "1");
    }
    command.env("PATH", process::path_apart_from(Some(checkout)));
    command
}

pub async fn run(command: Command, input: String, deadline: Duration) -> Result<Output, String> {
    let work = process::run(command, input.as_bytes(), MOST_KEPT);
    match tokio::time::timeout(deadline, work).await {
        Ok(output) => output.map_err(|error| format!("could not be run: {error}")),
        Err(_) => Err(format!(
            "gave no answer in {}, and was stopped.",
            duration(deadline.as_secs())
        )),
    }
}
