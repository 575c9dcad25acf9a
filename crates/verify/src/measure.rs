//! Runs one check command, and judges its result against how things stood before.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::diagnosis;
use super::test_results::test_results;
use autobots_core::baseline::{CheckFailure, Measure};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::{Check, CheckResult, Transcript};
pub use autobots_core::packages::GateCommand;
use autobots_core::packages::GateSource;
use autobots_core::text::{counted, digest, headline, listed, pattern, plain};
use autobots_sandbox::{CommandExit, CommandOutput, SandboxCommand};
use autobots_workspace::SetupError;
use autobots_workspace::{Workspace, transcript};

/// Enough to hold the name of every failing test in a large suite.
pub const OUTPUT_BYTES: usize = 4 * 1024 * 1024;

/// The result of one run of a check command, before it is judged against how things stood earlier.
#[derive(Clone)]
pub struct Measured {
    pub measure: Measure,
    pub skipped: u32,
    /// After a build: the folders of the front end that hold a secret, each with its digest.
    pub leaks: BTreeSet<(String, String)>,
    /// Whether single tests fail, in a suite that runs.
    runs_with_failures: bool,
    exit: CommandExit,
    pub(super) run: Transcript,
}

/// Each command once, under its first name.
pub fn distinct(gates: impl Iterator<Item = GateCommand>) -> Vec<GateCommand> {
    let mut seen = BTreeSet::new();
    gates
        .filter(|gate| seen.insert(gate.command.clone()))
        .collect()
}

impl Measured {
    /// `again` says that another check has already used this workspace's services.
    pub async fn by_running(
        gate: &GateCommand,
        workspace: &Workspace,
        again: bool,
        deadline: Duration,
    ) -> Result<Self, SetupError> {
        if again {
            workspace.prepared.reset_services().await?;
        }
        let command = SandboxCommand {
            cap: OUTPUT_BYTES,
            ..SandboxCommand::new(&gate.command, deadline)
        };
        let output = workspace.prepared.check(&gate.command, command).await?;
        super::soundness::confirm(workspace, &output)?;
        let mut measured = Self::of_output(gate, &output, &workspace.prepared.refused_hosts());
        if let Some(CheckFailure::Unnamed(digests)) = &mut measured.measure.failure {
            let text = without_circumstances(&plain(&output.text), &workspace.clone.dir);
            *digests = format!("{digests} {}", fingerprint(&text, output.exit));
        }
        if gate.source == GateSource::Build && output.ok() {
            measured.leaks = workspace.secrets_in_front_end();
        }
        Ok(measured)
    }

    pub fn of_output(gate: &GateCommand, output: &CommandOutput, refused_hosts: &[String]) -> Self {
        let text = plain(&output.text);
        let test_results = test_results(&text);
        let failure = (!output.ok()).then(|| match &test_results {
            Some(test_results)
                if !test_results.broken
                    && !test_results.failing.is_empty()
                    && matches!(output.exit, CommandExit::Code(_)) =>
            {
                CheckFailure::Tests(test_results.failing.clone())
            }
            _ if gate.source == GateSource::Project
                && !output.exit.was_cut_short()
                && diagnosis::found_no_tests(&text, test_results.as_ref()) =>
            {
                CheckFailure::NoTestsYet
            }
            _ if gate.source == GateSource::Build
                && !output.exit.was_cut_short()
                && diagnosis::lacked_internet(&text, refused_hosts) =>
            {
                CheckFailure::NoInternet
            }
            _ => CheckFailure::Unnamed(fingerprint(&text, output.exit)),
        });
        let measure = Measure {
            name: gate.name.clone(),
            command: gate.command.clone(),
            source: gate.source,
            millis: output.millis,
            passed: test_results
                .as_ref()
                .map_or(0, |test_results| test_results.passed),
            failure,
        };
        Self {
            skipped: test_results
                .as_ref()
                .map_or(0, |test_results| test_results.skipped),
            runs_with_failures: matches!(measure.failure, Some(CheckFailure::Tests(_)))
                && test_results.is_some_and(|test_results| {
                    diagnosis::are_single_failures(&text, &test_results)
                }),
            measure,
            leaks: BTreeSet::new(),
            exit: output.exit,
            run: transcript(&gate.command, output),
        }
    }
}

/// Equal for two runs that differ only in their timings and the order of their lines.
fn fingerprint(output: &str, exit: CommandExit) -> String {
    let output =
        pattern!(r"\d+(\.\d+)? ?(ms|s|secs?|seconds)\b|\d+\.\d+|\d\d:\d\d:\d\d|0x[0-9a-f]+")
            .replace_all(output, "");
    let mut lines: Vec<&str> = output.lines().collect();
    lines.sort_unstable();
    digest(format!("{exit}\n{}", lines.join("\n")))
}

/// `output`, less where and when it was made: the clone's path, temporary names, dates, durations and process ids.
fn without_circumstances(output: &str, clone: &Path) -> String {
    let clone = clone.to_string_lossy();
    let output = output
        .replace(&*clone, "")
        .replace(&clone.replace(' ', "%20"), "");
    let temporary = pattern!(r#"/(?:tmp|var/folders)/[^\s:'"()]+|\btmp[._-]?[A-Za-z0-9_]{6,}"#);
    let output = temporary.replace_all(&output, "");
    let varying = pattern!(
        r"(?x)
          [0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T\ ][0-9:_.]+Z?)?
        | (?:[0-9]+(?:[.,][0-9]+)?\ ?(?:[mµn]?s|m|mins?|minutes?|secs?|(?:milli)?seconds?)\ ?)+\b
        | (?i:\b(?:pid|node|process)[\ :=]+[0-9]+)"
    );
    varying.replace_all(&output, "").into_owned()
}

impl Measured {
    /// Its run, if this failure at the start leaves the check unable to show anything.
    pub fn if_it_cannot_run(&self) -> Option<Transcript> {
        let cannot_run = match (self.measure.source, self.measure.failure.as_ref()?) {
            (_, CheckFailure::NoTestsYet | CheckFailure::NoInternet) => false,
            (GateSource::Project, _) => !self.runs_with_failures,
            (GateSource::Build, _) => true,
            (GateSource::Lint | GateSource::Plan | GateSource::Task, _) => false,
        };
        cannot_run.then(|| self.run.clone())
    }

    /// An error if a command that the user gave cannot even start, or never ends.
    pub fn require_usable(&self) -> Result<()> {
        let fix = match (self.measure.source, self.exit) {
            (GateSource::Project, CommandExit::Code(126 | 127)) => {
                "Install the program that it names, or set `check` under [verify] in autobots.toml. \
                 A program in an unusual folder also needs that folder in `read` under [sandbox]."
            }
            (_, CommandExit::TimedOut) => {
                "Raise `command_secs` under [limits] in autobots.toml, or use a command that ends by itself."
            }
            (_, CommandExit::OverLimit(limit)) => limit.fix(),
            _ => return Ok(()),
        };
        Err(Error::environment(format!(
            "a check cannot run on the starting commit:\n{}",
            self.run
        ))
        .hint(fix))
    }

    /// The result as `gate`'s, given the same command's result `before` the task.
    pub fn judge(&self, gate: &GateCommand, before: Option<&Measure>) -> Check {
        let command = headline(&gate.command, 120);
        let old = before.and_then(|before| before.failure.as_ref());
        let passed_before = before.is_some() && old.is_none();
        let (result, mut detail) = match (&self.measure.failure, old) {
            (None, _) => (
                CheckResult::Pass,
                format!("`{command}` passes in a fresh clone."),
            ),
            (Some(_), _) if gate.source == GateSource::Lint && !passed_before => (
                CheckResult::Skipped,
                format!("`{command}` fails. It has not passed before, so it does not count."),
            ),
            (Some(CheckFailure::NoTestsYet), None | Some(CheckFailure::NoTestsYet))
                if !passed_before =>
            {
                (
                    CheckResult::Skipped,
                    format!("`{command}` finds no tests yet."),
                )
            }
            (Some(CheckFailure::NoInternet), None | Some(CheckFailure::NoInternet))
                if !passed_before =>
            {
                (
                    CheckResult::Skipped,
                    format!("`{command}` could not be tried, because it needs the internet."),
                )
            }
            (Some(CheckFailure::Tests(now)), Some(CheckFailure::Tests(old)))
                if now.is_subset(old) && self.may_keep_failing(gate, before) =>
            {
                (
                    CheckResult::Pass,
                    format!(
                        "`{command}` passes, but for {} that failed before this task: {}.",
                        counted(now.len(), "test"),
                        listed(now.iter().take(10))
                    ),
                )
            }
            (Some(now @ CheckFailure::Unnamed(_)), Some(old))
                if now.is_like(old)
                    && matches!(gate.source, GateSource::Project | GateSource::Build) =>
            {
                (
                    CheckResult::Skipped,
                    format!(
                        "`{command}` fails just as it did before this task, so it shows nothing either way."
                    ),
                )
            }
            (Some(CheckFailure::Tests(now)), old) => {
                let new = now.iter().filter(|name| {
                    gate.source == GateSource::Task
                        || !matches!(old, Some(CheckFailure::Tests(old)) if old.contains(*name))
                });
                (
                    CheckResult::Fail,
                    format!(
                        "`{command}` fails in a fresh clone, at: {}.",
                        listed(new.take(10))
                    ),
                )
            }
            (Some(CheckFailure::NoInternet), _) => (
                CheckResult::Fail,
                format!(
                    "`{command}` now needs the internet, which a check does not have. Keep what it fetches in the repo, or fetch it when the app runs."
                ),
            ),
            (Some(CheckFailure::Unnamed(_) | CheckFailure::NoTestsYet), _) => (
                CheckResult::Fail,
                format!("`{command}` fails in a fresh clone ({}).", self.exit),
            ),
        };
        if result == CheckResult::Fail && self.run.output.contains(autobots_sandbox::PORT_BLAME) {
            detail += " A port that it needs may be held by another program, such as a dev server.";
        }
        let excuses_old_failures = result == CheckResult::Pass && self.measure.failure.is_some();
        Check {
            hints: excuses_old_failures.into(),
            ..Check::new(&gate.name, result, detail).with(self.run.clone())
        }
    }

    /// A task's own check must show something, so a red one needs a pass that was not there before.
    fn may_keep_failing(&self, gate: &GateCommand, before: Option<&Measure>) -> bool {
        gate.source != GateSource::Task
            || before.is_some_and(|before| self.measure.passed > before.passed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_outputs_are_alike_whatever_their_place_and_time_but_not_whatever_their_error() {
        let digest = |clone: &str, output: &str| {
            let output = output.replace("CLONE", clone);
            fingerprint(
                &without_circumstances(&output, Path::new(clone)),
                CommandExit::Code(1),
            )
        };
        let first = digest(
            "/my home/work/verifier",
            "(node:41) CLONE/a.js: no b\nin 950ms\n/tmp/x1/o _logs/2026-01-02T03_04_05_678Z-debug-0.log",
        );
        let second = "(node:7) CLONE/a.js: no b\nin 1m 2.5s\n/tmp/y22/o _logs/2026-01-03T09_00_01_002Z-debug-0.log";
        let elsewhere = "/my home/verify-0/verifier-2";
        assert_eq!(first, digest(elsewhere, second));
        assert_ne!(first, digest(elsewhere, &second.replace("no b", "no c")));
        assert_ne!(
            first,
            digest(elsewhere, &second.replace("a.js", "lib/a.js"))
        );
    }
}
