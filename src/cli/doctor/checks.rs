//! The part of `doctor` that sets the project up in a fresh clone and runs its checks.

use crate::cli::Session;
use crate::run::RunOptions;
use autobots_core::error::{Error, Result};
use autobots_core::text::listed;
use autobots_sandbox::SandboxLauncher;

/// Gives the lines that say how the checks stand. With `repairs`, checks that cannot run go to the set-up assignment.
pub async fn run(
    session: &Session,
    run_options: &RunOptions,
    launcher: SandboxLauncher,
    repairs: bool,
) -> Result<Vec<String>> {
    let Some(head) = run_options.repo.head().await else {
        return Ok(vec!["There is no commit yet, so nothing was run.".into()]);
    };
    session.console.aside(&format!(
        "Setting up commit {} in a fresh clone, and running its checks. This can take a few minutes.",
        head.short()
    ));
    let examined = run_options.examine(launcher, &head).await?;
    let mut baseline = examined.baseline;
    if repairs && !baseline.not_ready.is_empty() {
        baseline = Box::pin(run_options.repair(&head, baseline)).await?;
    }
    let lines = baseline.describe().into_iter();
    let mut lines: Vec<String> = lines
        .map(|(_, line)| examined.redactor.redact(&line))
        .collect();
    if !examined.env_files.is_empty() {
        lines.push(format!(
            "Not given to the checks: {}. To hand such a file over, name it in `env_files` under [verify].",
            listed(&examined.env_files)
        ));
    }
    if baseline.not_ready.is_empty() {
        return Ok(lines);
    }
    if !baseline.wanted_hosts.is_empty() {
        return Err(Error::environment(lines.join("\n")).hint(format!(
            "If you trust {}, allow that with `autobots trust --host {}`. `team start` asks the same.",
            listed(&baseline.wanted_hosts),
            baseline.wanted_hosts.join(" --host ")
        )));
    }
    let by_model = if repairs {
        ""
    } else {
        "Run `autobots doctor --repair`, and a model looks for what is lacking; `team start` does the same. "
    };
    Err(Error::environment(lines.join("\n")).hint(format!(
        "{by_model}For keys or passwords, name your file of them in `env_files`. For a database or another server, \
         add it to `services`. Both go under [verify] in autobots.toml."
    )))
}
