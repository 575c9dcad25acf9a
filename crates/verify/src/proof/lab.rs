//! A set-up clone of the change, in which the check is run on one variation after another.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::task::block_in_place;

use super::change::Overlay;
use super::check_run::CheckRun;
use super::command;
use super::plan::CheckPlan;
use super::starting_state::StartingState;
use crate::Verifier;
use crate::measure::OUTPUT_BYTES;
use autobots_core::handoff::Role;
use autobots_core::packages::Project;
use autobots_core::text::shell_word;
use autobots_git::Repo;
use autobots_host::bounded::{self, MB};
use autobots_sandbox::SandboxCommand;
use autobots_workspace::SetupError;
use autobots_workspace::{FolderReads, Workspace, Workspaces};

/// Stands in a mutant's text for the file that it creates when it has really changed a value, and in a
/// watched run's for the file of its notes.
pub const MARKER: &str = "AUTOBOTS_MARKER_PATH";
const MARK: &str = ".git/falsified";
const MUTED: &str = ".git/muted";
/// A mutant is taken to hang after this long, and five times the slowest warm run.
const GRACE: Duration = Duration::from_secs(3);
const LONG_HANG: Duration = Duration::from_secs(120);

/// How long a run may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    ToItsEnd,
    /// Only until a test fails. A mutant can loop for ever, so it gets less time.
    Hasty,
}

/// One set-up clone of the change, in which files are swapped and the check is run again and again.
pub struct Lab {
    workspace: Workspace,
    start: StartingState,
    /// Files that a run has changed, and of which there was no copy.
    known_to_change: BTreeSet<PathBuf>,
    name: String,
    workspaces: Workspaces,
    repo: Repo,
    /// The commands whose failures count for the tests, and so must pass again at the end.
    failed: BTreeSet<String>,
    /// What it would take to open another.
    pub opening_time: Duration,
    /// The time of the slowest run on a warm build.
    pub warm_time: Duration,
    /// Whether files that a run leaves behind are still there for the next.
    pub keeps_litter: bool,
    /// Whether each run is to say which of the clone's files it read.
    pub notes_reads: bool,
}

async fn set_up(
    workspaces: &Workspaces,
    check_plan: &CheckPlan,
    name: &str,
    known_to_change: &BTreeSet<PathBuf>,
) -> Result<(Workspace, StartingState), SetupError> {
    let clone = workspaces.clones.fresh(name, &check_plan.commit).await?;
    let workspace = workspaces
        .set_up(clone, Role::Verifier, &check_plan.project, &[])
        .await?;
    let start = StartingState::of(&workspace, known_to_change).await?;
    Ok((workspace, start))
}

impl Lab {
    /// Opens a lab. Labs that work side by side are in different lanes, each with its own clone and build cache.
    pub async fn open(
        verifier: &Verifier,
        check_plan: &CheckPlan,
        lane: usize,
    ) -> Result<Self, SetupError> {
        let began = Instant::now();
        let name = match lane {
            0 => Role::Verifier.key().to_owned(),
            _ => format!("{}-{lane}", Role::Verifier.key()),
        };
        let known_to_change = BTreeSet::new();
        let (workspace, start) =
            set_up(&verifier.workspaces, check_plan, &name, &known_to_change).await?;
        let opening_time = began
            .elapsed()
            .saturating_sub(workspace.prepared.shared_time());
        Ok(Self {
            workspace,
            start,
            known_to_change,
            name,
            workspaces: verifier.workspaces.clone(),
            repo: verifier.repo.clone(),
            failed: BTreeSet::new(),
            opening_time,
            warm_time: Duration::ZERO,
            keeps_litter: lane == 0,
            notes_reads: false,
        })
    }

    /// Replaces the clone when a file cannot be put back. The new clone keeps a copy of that file.
    async fn start_over(&mut self, check_plan: &CheckPlan) -> Result<(), SetupError> {
        let lost = self.start.restore(&self.workspace).await?;
        if lost.is_empty() {
            return Ok(());
        }
        tracing::debug!(first = ?lost[0], "a run changed what set-up made");
        self.known_to_change.extend(lost);
        let anew = set_up(
            &self.workspaces,
            check_plan,
            &self.name,
            &self.known_to_change,
        );
        let (workspace, start) = Box::pin(anew).await?;
        self.start = start;
        std::mem::replace(&mut self.workspace, workspace)
            .close()
            .await;
        Ok(())
    }

    pub fn project(&self) -> &Project {
        &self.workspace.project
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub async fn close(self) {
        self.workspace.close().await;
    }

    pub async fn first_run(&mut self, check_plan: &CheckPlan) -> Result<CheckRun, SetupError> {
        self.workspace.prepared.reset_services().await?;
        self.execute(check_plan, &check_plan.check, "", check_plan.deadline)
            .await
    }

    /// Runs `command` to its end with `overlay` in place.
    pub async fn run(
        &mut self,
        check_plan: &CheckPlan,
        overlay: &Overlay,
        command: &str,
    ) -> Result<CheckRun, SetupError> {
        self.with(check_plan, overlay, command, "", check_plan.deadline)
            .await
    }

    /// For a run whose failure would be to the tests' credit. One that was stopped counts only if
    /// the unbroken code then passes in good time, and the broken code is stopped again.
    /// `None` if that could not be told.
    pub async fn run_confirmed(
        &mut self,
        check_plan: &CheckPlan,
        overlay: &Overlay,
        command: &str,
        pace: Pace,
    ) -> Result<Option<CheckRun>, SetupError> {
        let mut check_run = self
            .at(
                pace,
                check_plan,
                overlay,
                command,
                self.patience(pace, check_plan),
            )
            .await?;
        if check_run.was_stopped() && !check_plan.passes(&check_run) {
            let untouched = Overlay::new();
            let control = self
                .at(pace, check_plan, &untouched, command, check_plan.deadline)
                .await?;
            if !check_plan.passes(&control) {
                return Ok(None);
            }
            // The time allowed is read again, because a slow control has raised it.
            let patience = self.patience(pace, check_plan);
            let is_quick = Duration::from_millis(control.output.millis) * 2 <= patience;
            // A hang of minutes, just before a quick run, is too costly to see twice.
            let is_plain = is_quick
                && Duration::from_millis(check_run.output.millis) >= LONG_HANG.max(patience);
            if !is_plain {
                check_run = self
                    .at(pace, check_plan, overlay, command, patience)
                    .await?;
            }
            if check_run.was_stopped() && !is_quick {
                return Ok(None);
            }
        }
        // A pass shows that the failures before it were no lasting damage.
        if check_plan.passes(&check_run) {
            self.failed.remove(command);
        } else {
            self.failed.insert(command.to_owned());
        }
        Ok(Some(check_run))
    }

    /// Runs again, on `control`, each command that failed here. Gives the first run that fails even so.
    pub async fn closing_control(
        &mut self,
        check_plan: &CheckPlan,
        control: &Overlay,
    ) -> Result<Option<CheckRun>, SetupError> {
        for command in std::mem::take(&mut self.failed) {
            let check_run = self
                .at(
                    Pace::Hasty,
                    check_plan,
                    control,
                    &command,
                    check_plan.deadline,
                )
                .await?;
            if !check_plan.passes(&check_run) {
                return Ok(Some(check_run));
            }
        }
        Ok(None)
    }

    fn patience(&self, pace: Pace, check_plan: &CheckPlan) -> Duration {
        match pace {
            Pace::ToItsEnd => check_plan.deadline,
            Pace::Hasty => GRACE + self.warm_time * 5,
        }
    }

    async fn at(
        &mut self,
        pace: Pace,
        check_plan: &CheckPlan,
        overlay: &Overlay,
        command: &str,
        deadline: Duration,
    ) -> Result<CheckRun, SetupError> {
        if let Some(time) = check_plan.probe_time
            && check_plan.claim.probes.iter().any(|probe| probe == command)
        {
            // Broken code may keep the server from starting, which the browser would wait long to learn.
            let env = format!("export AUTOBOTS_START_MS={}", (time * 2).as_millis());
            return self
                .with(check_plan, overlay, command, &env, deadline)
                .await;
        }
        if pace == Pace::ToItsEnd || check_plan.tolerates_failures(command) {
            return self.with(check_plan, overlay, command, "", deadline).await;
        }
        let env = r#"export PYTEST_ADDOPTS="$PYTEST_ADDOPTS -x" GOFLAGS="$GOFLAGS -failfast""#;
        let hasty = command::failing_fast(command);
        let mut check_run = self
            .with(check_plan, overlay, &hasty, env, deadline)
            .await?;
        command.clone_into(&mut check_run.command);
        Ok(check_run)
    }

    /// Runs `command` for at most `deadline`, with `overlay` in place and after the shell code `env`. That may
    /// set `at_end` to code that runs after the command, before its servers are stopped.
    pub async fn with(
        &mut self,
        check_plan: &CheckPlan,
        overlay: &Overlay,
        command: &str,
        env: &str,
        deadline: Duration,
    ) -> Result<CheckRun, SetupError> {
        if !self.keeps_litter {
            self.start_over(check_plan).await?;
        }
        self.workspace.prepared.reset_services().await?;
        self.workspace.put(MARK, None)?;
        let mark = self.workspace.clone.dir.join(MARK);
        for path in overlay.keys() {
            self.start.expect_change(path);
        }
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
        let env = format!("{}\n{env}", self.muting(check_plan)?);
        let dir = &self.workspace.clone.dir;
        let look = || block_in_place(|| FolderReads::take(dir));
        let before = self.notes_reads.then(look).flatten();
        let mut check_run = self.execute(check_plan, command, &env, deadline).await?;
        check_run.reads = before.and_then(|before| Some(Box::new((before, look()?))));
        if !check_run.was_stopped() || check_plan.passes(&check_run) {
            self.warm_time = self
                .warm_time
                .max(Duration::from_millis(check_run.output.millis));
        }
        for path in overlay.keys() {
            let blob = self.repo.blob(&check_plan.commit, path)?;
            self.workspace.put(
                path,
                blob.as_ref().map(|blob| (&blob.bytes[..], blob.executable)),
            )?;
        }
        check_run.marked = mark.symlink_metadata().is_ok_and(|it| it.is_file());
        if check_run.marked {
            let notes = bounded::read(&mark, 64 * MB).unwrap_or_default();
            check_run.notes = String::from_utf8_lossy(&notes).into_owned();
        }
        Ok(check_run)
    }

    /// Puts a program that does nothing in the place of each linter.
    fn muting(&mut self, check_plan: &CheckPlan) -> Result<String, SetupError> {
        let dir = &self.workspace.clone.dir;
        let files = self.workspace.prepared.files();
        for linter in &check_plan.linters {
            let installed = Some(format!("node_modules/.bin/{linter}"))
                .filter(|path| files.join(path).symlink_metadata().is_ok());
            for path in installed.into_iter().chain([format!("{MUTED}/{linter}")]) {
                self.start.expect_change(&path);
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
        check_plan: &CheckPlan,
        command: &str,
        env: &str,
        deadline: Duration,
    ) -> Result<CheckRun, SetupError> {
        // Go would answer a repeat from its cache. A server left running would answer for the next mutant.
        let script = format!(
            "export GOFLAGS=\"$GOFLAGS -count=1\"\nat_end=\n{env}\n(eval {})\nstatus=$?\neval \"$at_end\"\ntrap '' TERM\nkill -TERM -$$ 2>/dev/null\nexit $status",
            shell_word(command)
        );
        check_plan.runs.fetch_add(1, Ordering::Relaxed);
        let output = self
            .workspace
            .prepared
            .check(
                command,
                SandboxCommand {
                    cap: OUTPUT_BYTES,
                    ..SandboxCommand::new(script, deadline)
                },
            )
            .await?;
        tracing::debug!(command, exit = %output.exit, millis = output.millis, output = autobots_core::text::clip(&output.text, 2000), "ran a check");
        crate::soundness::confirm(&self.workspace, &output)?;
        Ok(CheckRun::new(command, output))
    }
}
