//! The tools that run commands. Doc comments on the argument types are written for the model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{ToolDenial, Toolbox, arguments};
use crate::guard::{ToolAction, ToolNeed};
use autobots_core::text::{clip, plain};
use autobots_model::ToolCall;
use autobots_sandbox::SandboxCommand;
use autobots_sandbox::proxy::ProxyMiss;
use autobots_workspace::SetupError;
use autobots_workspace::{setup_transcript, transcript};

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

pub async fn run(toolbox: &mut Toolbox<'_>, call: &ToolCall) -> Result<String, ToolDenial> {
    let bash: Bash = arguments(call)?;
    autobots_core::handoff::said("command", &bash.command)?;
    let asked = bash
        .timeout_secs
        .filter(|secs| *secs > 0)
        .map(Duration::from_secs);
    let deadline = asked.map_or(toolbox.deadline, |asked| asked.min(toolbox.deadline));
    let prepared = &toolbox.workspace.prepared;
    let mut command = SandboxCommand::new(&bash.command, deadline);
    if bash.network {
        autobots_core::handoff::said("reason", &bash.reason)?;
    }
    let action = ToolAction::of(call, ToolNeed::Shell, &toolbox.workspace.clone.dir);
    command.may_serve = !action.is_read_only();
    prepared.take_misses();
    let output = if toolbox.agent.resources.policy.gives_network(&action) {
        prepared.run_online(command).await?
    } else {
        command.keep_in = prepared.sandbox().outputs();
        prepared.run(command).await?
    };
    toolbox.runs.push(transcript(&bash.command, &output));
    toolbox.command_failed = !output.ok();
    let misses = prepared.take_misses();
    if bash.network || !output.ok() {
        toolbox.wanted_hosts = ProxyMiss::not_allowed(&misses).collect();
    }
    let mut notes: String = misses.iter().map(|miss| format!("\n{miss}")).collect();
    if output.ok() && !misses.is_empty() {
        notes += " If the command did its job without that, go on.";
    }
    if let Some(overrun) = prepared.sandbox().take_background_overrun() {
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

pub async fn install(
    toolbox: &mut Toolbox<'_>,
    _: InstallDependencies,
) -> Result<String, ToolDenial> {
    let prepared = &toolbox.workspace.prepared;
    let installed = prepared.install().await;
    if installed.is_err() {
        toolbox.wanted_hosts = prepared.take_lacking_hosts();
    }
    match installed {
        Ok(said) => Ok(clip(&said, 16 * 1024)),
        Err(SetupError::Setup(failure)) => Err(format!(
            "{}\nIf your edit of the manifest caused this, mend it. If the environment did, call report_blocked.",
            setup_transcript(&failure)
        )
        .into()),
        Err(SetupError::Fault(error)) => Err(error.into()),
    }
}
