//! A set-up clone of the change, in which the check is run on one variation after another.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::Claim;
use super::change::{Change, Overlay};
use super::command;
use crate::handoff::{CommitId, Role, Transcript};
use crate::project::{Project, Unready};
use crate::repo::Repo;
use crate::sandbox::{Command, Exit, Output};
use crate::text::{pattern, plain, shell_word};
use crate::verify::Verifier;
use crate::verify::measure::OUTPUT_BYTES;
use crate::verify::tally::{Tally, tally};
use crate::workspace::{Workspace, transcript};

/// Stands in a mutant's text for the file that it creates when it has really changed a value.
pub const MARKER: &str = "AUTOBOTS_MARKER_PATH";
const MARK: &str = ".git/falsified";
const MUTED: &str = ".git/muted";
/// A mutant is taken to hang after this long, and five times the slowest warm run.
const GRACE: Duration = Duration::from_secs(3);

/// How every lab of one proof runs and reads the check.
pub struct Protocol {
    pub claim: Claim,
    pub check: String,
    commit: CommitId,
    project: Project,
    deadline: Duration,
    /// The first run's tests, if its runner is known, and its time.
    pub green: Option<Tally>,
    pub green_time: Duration,
    linters: Vec<&'static str>,
    /// The check narrowed to the likeliest tests. Each mutant meets it first.
    pub likeliest: Option<String>,
    /// Browser probes that count as tests.
    pub probes: Vec<String>,
    /// Something after the tests, such as a coverage threshold, fails on any edit.
    pub tests_alone_decide: bool,
    ends: Option<Instant>,
    runs: AtomicU32,
}

impl Protocol {
    pub fn new(claim: &Claim, commit: CommitId, deadline: Duration) -> Self {
        let mut project = claim.before.project.clone();
        project.expect_check(&claim.check);
        Self {
            claim: claim.clone(),
            check: claim.check.trim().to_owned(),
            commit,
            project,
            deadline,
            green: None,
            green_time: Duration::ZERO,
            linters: Vec::new(),
            likeliest: None,
            probes: Vec::new(),
            tests_alone_decide: false,
            ends: None,
            runs: AtomicU32::new(0),
        }
    }

    /// Scales what follows from the first run, and starts the budget.
    pub fn calibrate(&mut self, first: &Trial, change: &Change, budget: Duration) {
        self.green = first.tally.clone();
        self.green_time = Duration::from_millis(first.output.millis);
        self.ends = Some(Instant::now() + budget);
        // A check that is only a linter has nothing else to show.
        if self.green.is_some() || command::names_a_runner(&change.scripts) {
            self.linters = command::linters_in(&change.scripts);
            self.check = command::without_linters(&self.check).trim().to_owned();
        }
    }

    pub fn is_spent(&self) -> bool {
        self.ends.is_some_and(|ends| Instant::now() >= ends)
    }

    pub fn time_left(&self) -> Duration {
        self.ends.map_or(Duration::ZERO, |ends| {
            ends.saturating_duration_since(Instant::now())
        })
    }

    pub fn runs(&self) -> u32 {
        self.runs.load(Ordering::Relaxed)
    }

    /// Tests that failed before the change, and that the first run was allowed to fail.
    pub fn tolerated(&self) -> BTreeSet<String> {
        self.green
            .iter()
            .flat_map(|green| green.failing.clone())
            .collect()
    }

    pub fn passes(&self, trial: &Trial) -> bool {
        let (Some(tally), Some(green), Exit::Code(1..)) =
            (&trial.tally, &self.green, trial.output.exit)
        else {
            return trial.output.ok();
        };
        let only_coverage = || {
            pattern!(r"(?i)coverage (threshold|failure)|required test coverage|coverage for \w+ .*does not meet").is_match(&trial.text)
        };
        !tally.broken
            && tally.failing.is_subset(&green.failing)
            && tally.passed >= green.passed
            && (!tally.failing.is_empty() || self.tests_alone_decide || only_coverage())
    }
}

pub struct Trial {
    command: String,
    pub output: Output,
    text: String,
    pub tally: Option<Tally>,
    /// The mutant really changed a value.
    pub marked: bool,
}

impl Trial {
    pub fn did_not_build(&self) -> bool {
        pattern!(r"(?m)^error: could not compile|\[(build|setup) failed\]|^# \S+.*\n\S+\.go:\d+:\d+: |error TS\d+|^\W*E?\s*(Syntax|Indentation|Tab)Error\b.*(invalid syntax|indent|outside|Unexpected (token|identifier|reserved)[^\n]*[^N]$)|COMPILATION ERROR|^> Compilation (?:failed|error)|Transform failed|[Ss]yntax error")
            .is_match(&self.text)
    }

    pub fn lacks_a_name(&self) -> bool {
        pattern!(
            r"\b(NameError|ReferenceError|TS2304)\b|error\[E04(25|33)\]|\.go:\d+:\d+: undefined: |cannot find symbol|Unresolved reference"
        )
        .is_match(&self.text)
    }

    /// It failed before its tests could say anything about behaviour.
    pub fn is_broken(&self) -> bool {
        self.did_not_build()
            || self.tally.as_ref().is_some_and(|tally| tally.broken)
            || pattern!(r"\b(ImportError|ModuleNotFoundError|ERR_MODULE_NOT_FOUND)\b|Cannot find module|does not provide an export named").is_match(&self.text)
    }

    pub fn failing(&self) -> impl Iterator<Item = &String> {
        self.tally.iter().flat_map(|tally| &tally.failing)
    }

    pub fn transcript(&self) -> Transcript {
        transcript(&self.command, &self.output)
    }
}

pub struct Lab {
    workspace: Workspace,
    repo: Repo,
    pub opening_time: Duration,
    /// Of the slowest run on a warm build.
    pub warm_time: Duration,
    /// Whether files that a run leaves behind are still there for the next.
    pub keeps_litter: bool,
}

impl Lab {
    /// Each lane has a clone and a build cache of its own.
    pub async fn open(
        verifier: &Verifier,
        protocol: &Protocol,
        lane: usize,
    ) -> Result<Self, Unready> {
        let (began, owner) = (Instant::now(), Role::Verifier);
        let name = if lane == 0 {
            owner.key().to_owned()
        } else {
            format!("{}-{lane}", owner.key())
        };
        let clone = verifier
            .workspaces
            .clones
            .fresh(&name, &protocol.commit)
            .await?;
        let workspace = verifier
            .workspaces
            .set_up(clone, owner, &protocol.project, &[])
            .await?;
        // What set-up made must outlast the tidying between runs.
        // `git add -A` would copy unchanged files too, since it cannot touch the borrowed objects.
        let keep = "git update-index -q --refresh; git ls-files -zmo --exclude-standard \
            | git update-index -z --add --remove --replace --stdin";
        workspace
            .bench
            .run(Command::new(keep, protocol.deadline))
            .await?;
        Ok(Self {
            workspace,
            repo: verifier.repo.clone(),
            opening_time: began.elapsed(),
            warm_time: Duration::ZERO,
            keeps_litter: lane == 0,
        })
    }

    pub fn project(&self) -> &Project {
        &self.workspace.project
    }

    pub async fn close(self) {
        self.workspace.close().await;
    }

    pub async fn first_run(&mut self, protocol: &Protocol) -> Result<Trial, Unready> {
        self.execute(protocol, &protocol.check, "", protocol.deadline)
            .await
    }

    /// Runs `command` to its end with `overlay` in place.
    pub async fn run(
        &mut self,
        protocol: &Protocol,
        overlay: &Overlay,
        command: &str,
    ) -> Result<Trial, Unready> {
        self.with(protocol, overlay, command, "", protocol.deadline)
            .await
    }

    /// Runs `command` only until a test fails. A mutant can loop for ever, so it gets less time.
    pub async fn run_hastily(
        &mut self,
        protocol: &Protocol,
        overlay: &Overlay,
        command: &str,
    ) -> Result<Trial, Unready> {
        let patience = GRACE + self.warm_time * 5;
        if !protocol.tolerated().is_empty() {
            return self.with(protocol, overlay, command, "", patience).await;
        }
        let env = r#"export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -x" GOFLAGS="$GOFLAGS -failfast""#;
        self.with(
            protocol,
            overlay,
            &command::failing_fast(command),
            env,
            patience,
        )
        .await
    }

    async fn with(
        &mut self,
        protocol: &Protocol,
        overlay: &Overlay,
        command: &str,
        env: &str,
        deadline: Duration,
    ) -> Result<Trial, Unready> {
        if !self.keeps_litter {
            self.workspace
                .bench
                .run(Command::new(
                    "git clean -qfd; git checkout-index -aqf",
                    protocol.deadline,
                ))
                .await?;
        }
        self.workspace.bench.reset_services().await?;
        self.workspace.put(MARK, None)?;
        let mark = self.workspace.clone.dir.join(MARK);
        // Removals go first, since a file may take the place of a folder.
        for (path, _) in overlay.iter().filter(|(_, blob)| blob.is_none()) {
            self.workspace.put(path, None)?;
        }
        for (path, blob) in overlay
            .iter()
            .filter_map(|(path, blob)| Some((path, blob.as_ref()?)))
        {
            let marked = str::from_utf8(&blob.bytes)
                .map(|text| text.replace(MARKER, &mark.to_string_lossy()));
            self.workspace.put(
                path,
                Some((
                    marked.as_ref().map_or(&blob.bytes[..], String::as_bytes),
                    blob.executable,
                )),
            )?;
        }
        let trial = self
            .execute(
                protocol,
                command,
                &format!("{}\n{env}", self.muting(protocol)?),
                deadline,
            )
            .await?;
        if matches!(trial.output.exit, Exit::Code(_)) {
            self.warm_time = self
                .warm_time
                .max(Duration::from_millis(trial.output.millis));
        }
        for path in overlay.keys() {
            let blob = self.repo.blob(&protocol.commit, path)?;
            self.workspace.put(
                path,
                blob.as_ref().map(|blob| (&blob.bytes[..], blob.executable)),
            )?;
        }
        Ok(Trial {
            marked: mark.symlink_metadata().is_ok(),
            ..trial
        })
    }

    /// Puts a program that does nothing in the place of each linter.
    fn muting(&self, protocol: &Protocol) -> Result<String, Unready> {
        let dir = &self.workspace.clone.dir;
        for linter in &protocol.linters {
            let installed = Some(format!("node_modules/.bin/{linter}"))
                .filter(|path| dir.join(path).symlink_metadata().is_ok());
            for path in installed.into_iter().chain([format!("{MUTED}/{linter}")]) {
                self.workspace.put(&path, Some((b"#!/bin/sh\n", true)))?;
            }
        }
        Ok(format!(
            "export PATH={}:\"$PATH\"",
            shell_word(&dir.join(MUTED).to_string_lossy())
        ))
    }

    async fn execute(
        &self,
        protocol: &Protocol,
        command: &str,
        env: &str,
        deadline: Duration,
    ) -> Result<Trial, Unready> {
        // Go would answer a repeat from its cache. A server left running would answer for the next mutant.
        let script = format!(
            "export GOFLAGS=\"$GOFLAGS -count=1\"\n{env}\n(eval {})\nstatus=$?\ntrap '' TERM\nkill -TERM -$$ 2>/dev/null\nexit $status",
            shell_word(command)
        );
        protocol.runs.fetch_add(1, Ordering::Relaxed);
        let output = self
            .workspace
            .bench
            .check(
                command,
                Command {
                    cap: OUTPUT_BYTES,
                    ..Command::new(script, deadline)
                },
            )
            .await?;
        tracing::debug!(command, exit = %output.exit, millis = output.millis, output = crate::text::clip(&output.text, 2000), "ran a check");
        crate::verify::soundness::confirm(&self.workspace, &output)?;
        let text = plain(&output.text);
        Ok(Trial {
            command: command.to_owned(),
            tally: tally(&text),
            text,
            output,
            marked: false,
        })
    }
}
