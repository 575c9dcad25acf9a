//! The tools that run commands. Doc comments on the argument types are written for the model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Toolbox, arguments};
use crate::guard::{Action, Need};
use crate::model::ToolCall;
use crate::project::Unready;
use crate::proxy::Miss;
use crate::sandbox::Command;
use crate::text::{clip, plain};
use crate::workspace::{setup_transcript, transcript};

/// Run a command from the repo's root, with no input. It can read package registries, and reach its own loopback. A server started with `&` stays up; `cd` and variables do not last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    command: String,
    #[serde(default)]
    #[schemars(with = "u64")]
    timeout_secs: Option<u64>,
    /// It needs another host, for this `reason`. The human is asked, and then it runs again.
    #[serde(default)]
    network: bool,
    #[serde(default)]
    reason: String,
}

/// Install what the manifests ask for, and update lockfiles. Also fetches a missing
/// tool, and the language version in `.nvmrc`, `.python-version` or a manifest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstallDependencies {}

pub async fn run(toolbox: &mut Toolbox<'_>, call: &ToolCall) -> Result<String, Denial> {
    let bash: Bash = arguments(call)?;
    crate::handoff::said("command", &bash.command)?;
    let asked = bash
        .timeout_secs
        .filter(|secs| *secs > 0)
        .map(Duration::from_secs);
    let deadline = asked.map_or(toolbox.deadline, |asked| asked.min(toolbox.deadline));
    let (bench, mut command) = (
        &toolbox.workspace.bench,
        Command::new(&bash.command, deadline),
    );
    if bash.network {
        crate::handoff::said("reason", &bash.reason)?;
    }
    let action = Action::of(call, Need::Shell, &toolbox.workspace.clone.dir);
    bench.take_misses();
    let output = match toolbox.seat.kit.policy.gives_network(&action) {
        true => bench.run_online(command).await?,
        // Only this sandbox lasts long enough for its output to be paged.
        false => {
            command.keep_in = bench.sandbox().outputs();
            bench.run(command).await?
        }
    };
    toolbox.runs.push(transcript(&bash.command, &output));
    let misses = bench.take_misses();
    if bash.network || !output.ok() {
        toolbox.wanted_hosts = Miss::not_allowed(&misses).collect();
    }
    let mut notes: String = misses.iter().map(|miss| format!("\n{miss}")).collect();
    if let Some(overrun) = bench.sandbox().take_background_overrun() {
        notes += &format!(
            "\n[autobots] Before this command, something in the background was stopped. {overrun}"
        );
    }
    let text = format!(
        "{}{notes}\n[{}]",
        plain(&output.text).trim_end(),
        output.exit
    );
    Ok(text.trim_start_matches('\n').to_owned())
}

pub async fn install(toolbox: &mut Toolbox<'_>, _: InstallDependencies) -> Result<String, Denial> {
    let bench = &toolbox.workspace.bench;
    let installed = bench.install().await;
    if installed.is_err() {
        toolbox.wanted_hosts = bench.take_lacking_hosts();
    }
    match installed {
        Ok(said) => Ok(clip(&said, 16 * 1024)),
        Err(Unready::Setup(failure)) => Err(format!(
            "{}\nIf your edit of the manifest caused this, mend it. If the environment did, call report_blocked.",
            setup_transcript(&failure)
        )
        .into()),
        Err(Unready::Fault(error)) => Err(error.into()),
    }
}
