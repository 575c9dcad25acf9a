//! The tools that run commands. Doc comments on the argument types are written for the model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Toolbox};
use crate::project::Unready;
use crate::sandbox::Command;
use crate::text::{clip, plain};
use crate::workspace::{setup_transcript, transcript};

/// Run a command from the repo's root, with no input, and no network but its own loopback. A server started with `&` stays up; `cd` and variables do not last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    command: String,
    #[serde(default)]
    #[schemars(with = "u64")]
    timeout_secs: Option<u64>,
    /// Ask the human for it, with a `reason`. The command then cannot see your servers.
    #[serde(default)]
    network: bool,
    #[serde(default)]
    reason: String,
}

/// Install what the manifests ask for, and update lockfiles. The only way to reach a registry.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstallDependencies {}

pub async fn run(toolbox: &mut Toolbox<'_>, bash: Bash) -> Result<String, Denial> {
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
    let output = match bash.network {
        true => {
            crate::handoff::said("reason", &bash.reason)?;
            bench.run_online(command).await?
        }
        // Only this sandbox lasts long enough for its output to be paged.
        false => {
            command.keep_in = bench.sandbox().outputs();
            bench.run(command).await?
        }
    };
    toolbox.runs.push(transcript(&bash.command, &output));
    Ok(
        format!("{}\n[{}]", plain(&output.text).trim_end(), output.exit)
            .trim_start_matches('\n')
            .to_owned(),
    )
}

pub async fn install(toolbox: &Toolbox<'_>, _: InstallDependencies) -> Result<String, Denial> {
    match toolbox.workspace.bench.install().await {
        Ok(said) => Ok(clip(&said, 16 * 1024)),
        Err(Unready::Setup(failure)) => Err(format!(
            "{}\nIf your edit of the manifest caused this, mend it. If the environment did, call report_blocked.",
            setup_transcript(&failure)
        )
        .into()),
        Err(Unready::Fault(error)) => Err(error.into()),
    }
}
