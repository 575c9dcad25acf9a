//! Runs one check command, and judges its result against how things stood before.

use std::path::Path;
use std::time::Duration;

use super::diagnosis;
use super::tally::tally;
use crate::error::{Error, Result};
use crate::handoff::{Check, CheckResult, Transcript};
use crate::journal::{Failure, Measure, Source};
pub use crate::project::Gate;
use crate::project::Unready;
use crate::sandbox::{Command, Exit, Output};
use crate::text::{counted, digest, headline, listed, pattern, plain};
use crate::workspace::{Workspace, transcript};

/// Enough to hold the name of every failing test in a large suite.
pub const OUTPUT_BYTES: usize = 4 * 1024 * 1024;

#[derive(Clone)]
pub struct Measured {
    pub measure: Measure,
    pub skipped: u32,
    /// Whether single tests fail, in a suite that runs.
    runs_with_failures: bool,
    exit: Exit,
    pub(super) run: Transcript,
}

/// Each command once, under its first name.
pub fn distinct(gates: impl Iterator<Item = Gate>) -> Vec<Gate> {
    let mut seen = std::collections::BTreeSet::new();
    gates
        .filter(|gate| seen.insert(gate.command.clone()))
        .collect()
}

impl Gate {
    /// `again` says that another check has already used this workspace's services.
    pub async fn run(
        &self,
        workspace: &Workspace,
        again: bool,
        deadline: Duration,
    ) -> Result<Measured, Unready> {
        if again {
            workspace.bench.reset_services().await?;
        }
        let command = Command {
            cap: OUTPUT_BYTES,
            ..Command::new(&self.command, deadline)
        };
        let output = workspace.bench.check(&self.command, command).await?;
        super::soundness::confirm(workspace, &output)?;
        let mut measured = self.measured(&output, &workspace.bench.refused_hosts());
        if let Some(Failure::Unnamed(digests)) = &mut measured.measure.failure {
            let text = without_circumstances(&plain(&output.text), &workspace.clone.dir);
            *digests = format!("{digests} {}", fingerprint(&text, output.exit));
        }
        Ok(measured)
    }

    pub fn measured(&self, output: &Output, refused_hosts: &[String]) -> Measured {
        let text = plain(&output.text);
        let tally = tally(&text);
        let failure = (!output.ok()).then(|| match &tally {
            Some(tally)
                if !tally.broken
                    && !tally.failing.is_empty()
                    && matches!(output.exit, Exit::Code(_)) =>
            {
                Failure::Tests(tally.failing.clone())
            }
            _ if self.source == Source::Project
                && !output.exit.was_cut_short()
                && diagnosis::found_no_tests(&text, tally.as_ref()) =>
            {
                Failure::NoTestsYet
            }
            _ if self.source == Source::Build
                && !output.exit.was_cut_short()
                && diagnosis::lacked_internet(&text, refused_hosts) =>
            {
                Failure::NoInternet
            }
            _ => Failure::Unnamed(fingerprint(&text, output.exit)),
        });
        let measure = Measure {
            name: self.name.clone(),
            command: self.command.clone(),
            source: self.source,
            millis: output.millis,
            passed: tally.as_ref().map_or(0, |tally| tally.passed),
            failure,
        };
        Measured {
            skipped: tally.as_ref().map_or(0, |tally| tally.skipped),
            runs_with_failures: matches!(measure.failure, Some(Failure::Tests(_)))
                && tally.is_some_and(|tally| diagnosis::are_single_failures(&text, &tally)),
            measure,
            exit: output.exit,
            run: transcript(&self.command, output),
        }
    }
}

/// Equal for two runs that differ only in their timings and the order of their lines.
fn fingerprint(output: &str, exit: Exit) -> String {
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
            (_, Failure::NoTestsYet | Failure::NoInternet) => false,
            (Source::Project, _) => !self.runs_with_failures,
            (Source::Build, _) => true,
            (Source::Lint | Source::Plan | Source::Task, _) => false,
        };
        cannot_run.then(|| self.run.clone())
    }

    /// An error if a command that the user gave cannot even start, or never ends.
    pub fn require_usable(&self) -> Result<()> {
        let fix = match (self.measure.source, self.exit) {
            (Source::Project, Exit::Code(126 | 127)) => {
                "Install the program that it names, or set `check` under [verify] in autobots.toml. \
                 A program in an unusual folder also needs that folder in `read` under [sandbox]."
            }
            (_, Exit::TimedOut) => {
                "Raise `command_secs` under [limits] in autobots.toml, or use a command that ends by itself."
            }
            (_, Exit::OverLimit(limit)) => limit.fix(),
            _ => return Ok(()),
        };
        Err(Error::environment(format!(
            "a check cannot run on the starting commit:\n{}",
            self.run
        ))
        .hint(fix))
    }

    /// The result as `gate`'s, given the same command's result `before` the task.
    pub fn judge(&self, gate: &Gate, before: Option<&Measure>) -> Check {
        let command = headline(&gate.command, 120);
        let old = before.and_then(|before| before.failure.as_ref());
        let passed_before = before.is_some() && old.is_none();
        let (result, detail) = match (&self.measure.failure, old) {
            (None, _) => (
                CheckResult::Pass,
                format!("`{command}` passes in a fresh clone."),
            ),
            (Some(_), _) if gate.source == Source::Lint && !passed_before => (
                CheckResult::Skipped,
                format!("`{command}` fails. It has not passed before, so it does not count."),
            ),
            (Some(Failure::NoTestsYet), None | Some(Failure::NoTestsYet)) if !passed_before => (
                CheckResult::Skipped,
                format!("`{command}` finds no tests yet."),
            ),
            (Some(Failure::NoInternet), None | Some(Failure::NoInternet)) if !passed_before => (
                CheckResult::Skipped,
                format!("`{command}` could not be tried, because it needs the internet."),
            ),
            (Some(Failure::Tests(now)), Some(Failure::Tests(old)))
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
            (Some(now @ Failure::Unnamed(_)), Some(old))
                if now.is_like(old) && matches!(gate.source, Source::Project | Source::Build) =>
            {
                (
                    CheckResult::Skipped,
                    format!(
                        "`{command}` fails just as it did before this task, so it shows nothing either way."
                    ),
                )
            }
            (Some(Failure::Tests(now)), old) => {
                let new = now.iter().filter(|name| {
                    gate.source == Source::Task
                        || !matches!(old, Some(Failure::Tests(old)) if old.contains(*name))
                });
                (
                    CheckResult::Fail,
                    format!(
                        "`{command}` fails in a fresh clone, at: {}.",
                        listed(new.take(10))
                    ),
                )
            }
            (Some(Failure::NoInternet), _) => (
                CheckResult::Fail,
                format!(
                    "`{command}` now needs the internet, which a check does not have. Keep what it fetches in the repo, or fetch it when the app runs."
                ),
            ),
            (Some(Failure::Unnamed(_) | Failure::NoTestsYet), _) => (
                CheckResult::Fail,
                format!("`{command}` fails in a fresh clone ({}).", self.exit),
            ),
        };
        Check::new(&gate.name, result, detail).with(self.run.clone())
    }

    /// A task's own check must show something, so a red one needs a pass that was not there before.
    fn may_keep_failing(&self, gate: &Gate, before: Option<&Measure>) -> bool {
        gate.source != Source::Task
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
                Exit::Code(1),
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
