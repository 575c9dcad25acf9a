//! The tools that run commands. Doc comments on the argument types are written for the model.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Toolbox};
use crate::project::Unready;
use crate::sandbox::Command;
use crate::text::{clip, plain};
use crate::workspace::{setup_transcript, transcript};

/// Run a shell command from the repo's root, in a sandbox with no network but its own loopback. Input is empty. Output past 16 KB is cut in the middle. Start a server with `&` and it stays up for later calls; `cd` and variables do not last.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bash {
    command: String,
    /// Give up sooner than the usual deadline, for a command that may hang.
    #[serde(default)]
    #[schemars(with = "u64")]
    timeout_secs: Option<u64>,
    /// Ask for the network for this one command. The human may refuse. It then runs apart: it sees your files but not your servers, and all that it starts ends with it.
    #[serde(default)]
    network: bool,
    /// With `network`: why the task needs it, for the human.
    #[serde(default)]
    reason: String,
}

/// Install what the manifests now ask for, and update the lockfiles. To add a dependency, edit the manifest, then call this. It is the only way to reach a registry.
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
