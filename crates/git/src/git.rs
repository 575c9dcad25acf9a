//! Runs the `git` program with a deadline, and with nothing that could prompt.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::locks::GitProcessLock;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_host::disk_space;
use autobots_host::process::ProcessGroup;

const DEADLINE: Duration = Duration::from_secs(600);

/// Variables that are set when Autobots is started from a git hook or alias, and would aim git at another repo.
const LOCATIONS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// A builder for one run of the `git` program.
pub struct Git {
    command: Command,
    words: Vec<String>,
    input: Vec<u8>,
    deadline: Duration,
    /// The folder in which git works, and the repo that it writes to.
    places: Vec<PathBuf>,
    process_lock: Option<GitProcessLock>,
    may_prompt: bool,
}

/// Runs git for a caller that is not async, as are those that usually read through `git2`.
pub fn wait_for<T: Send>(work: impl Future<Output = Result<T>> + Send) -> Result<T> {
    let run = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().build().or_could_not("run git")?;
        runtime.block_on(work)
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run);
        let joined = thread.or_could_not("run git")?.join();
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Git {
    /// A git command in `dir`, with the user's settings.
    pub fn within(dir: &Path) -> Self {
        let mut command = Command::new("git");
        for name in LOCATIONS {
            command.env_remove(name);
        }
        command
            .current_dir(dir)
            .args([
                "-c",
                "core.hooksPath=/dev/null",
                "-c",
                "core.fsmonitor=false",
                "-c",
                "submodule.recurse=false",
                // The journal names commits, so they must be on the disk before it does.
                "-c",
                "core.fsync=loose-object,reference",
                "-c",
                "core.fsyncMethod=batch",
            ])
            .envs([
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("GIT_LITERAL_PATHSPECS", "1"),
                ("LC_ALL", "C"),
            ])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        Self {
            command,
            words: Vec::new(),
            input: Vec::new(),
            deadline: DEADLINE,
            places: vec![dir.to_owned()],
            process_lock: None,
            may_prompt: false,
        }
    }

    /// In a git directory, away from the checkout, where a relative ssh command or credential
    /// helper could be a model's file.
    pub fn inside(git_dir: &Path) -> Self {
        Self::within(git_dir)
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", git_dir)
    }

    /// A git command in `dir` that reads neither the user's settings nor the system's.
    pub fn isolated(dir: &Path) -> Self {
        Self::within(dir)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .env("GIT_DEFAULT_REF_FORMAT", "files")
            .setting("core.attributesFile=/dev/null")
            .by_autobots()
    }

    pub fn by_autobots(self) -> Self {
        self.env("GIT_AUTHOR_NAME", "Autobots")
            .env("GIT_AUTHOR_EMAIL", "autobots@localhost")
            .env("GIT_COMMITTER_NAME", "Autobots")
            .env("GIT_COMMITTER_EMAIL", "autobots@localhost")
    }

    /// Gives git one setting for this command. Call it before adding the subcommand.
    pub fn setting(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
    }

    pub fn settings(self, settings: &[String]) -> Self {
        settings.iter().fold(self, |git, one| git.setting(one))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            self.words.push(arg.as_ref().to_string_lossy().into_owned());
            self.command.arg(arg);
        }
        self
    }

    /// Lists the paths that differ between two trees or commits, for [`Self::names`].
    pub fn differing(self, from: &str, to: &str) -> Self {
        self.args(["diff-tree", "-r", "-z", "--name-only", from, to])
    }

    /// Brings the index in line with the files at `paths`, each of which ends in a NUL.
    pub fn updating_index(self, paths: Vec<u8>) -> Self {
        let words = [
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        self.args(words).input(paths)
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    pub fn holding_lock(mut self, process_lock: &GitProcessLock) -> Self {
        self.places.push(process_lock.git_dir().to_owned());
        self.process_lock = Some(process_lock.clone());
        self
    }

    /// A signing program may ask at the terminal. Every other git is kept away from it, so that
    /// Ctrl-C cannot cut one short, or make its failure look like an answer.
    pub fn may_prompt(mut self) -> Self {
        self.may_prompt = true;
        self
    }

    fn name(&self) -> String {
        format!("git {}", self.words.first().map_or("", String::as_str))
    }

    async fn output(&mut self) -> Result<Output> {
        let name = self.name();
        tracing::debug!(words = ?self.words, "git");
        // The process lock is an empty file, so it can stand for no input.
        let stdin = if self.input.is_empty() {
            self.process_lock
                .as_ref()
                .and_then(GitProcessLock::hold)
                .map_or_else(Stdio::null, Stdio::from)
        } else {
            Stdio::piped()
        };
        if self.may_prompt {
            self.command.kill_on_drop(true)
        } else {
            self.command.process_group(0)
        };
        let mut child = self.command.stdin(stdin).spawn().map_err(|error| {
            Error::environment(format!("could not run {name}: {error}"))
                .hint("Check that git is installed and that the worktree's folder still exists.")
        })?;
        // This ends a git whose caller has gone. On TERM, unlike KILL, git removes its lock files.
        let group = (!self.may_prompt).then(|| ProcessGroup::of(&child, Signal::SIGTERM));
        let stdin = child.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit status says why.
                let _ = stdin.write_all(&self.input).await;
            }
        };
        let both = async { tokio::join!(feed, child.wait_with_output()).1 };
        let output = tokio::time::timeout(self.deadline, both)
            .await
            .map_err(|_| {
                Error::environment(format!(
                    "{name} gave no answer in {} seconds",
                    self.deadline.as_secs()
                ))
            })?;
        if let Some(group) = group {
            group.spare();
        }
        output.or_could_not(format!("run {name}"))
    }

    fn failure(&self, output: &Output) -> Error {
        let said = String::from_utf8_lossy(&output.stderr);
        let message = format!("{} failed: {}", self.name(), said.trim());
        // Git often says no more than that it could not write.
        match self
            .places
            .iter()
            .try_for_each(|place| disk_space::rule_out(place, &said))
        {
            // Git has no exit code for a ref that another git holds.
            Ok(())
                if said.contains(".lock': File exists")
                    || said.contains("cannot lock references") =>
            {
                Error::busy(message)
            }
            Ok(()) => Error::environment(message),
            Err(full) => Error {
                message: format!("{}, and {message}", full.message),
                ..full
            },
        }
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let output = self.output().await?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(&output))
        }
    }

    /// `None` on one of the exit codes with which this command says no.
    pub async fn text_unless(mut self, refusals: &[i32]) -> Result<Option<String>> {
        let output = self.output().await?;
        match output.status.code() {
            Some(0) => Ok(Some(
                String::from_utf8_lossy(&output.stdout)
                    .trim_end()
                    .to_owned(),
            )),
            Some(code) if refusals.contains(&code) => self
                .places
                .iter()
                .try_for_each(|place| disk_space::require(place))
                .map(|()| None),
            _ => Err(self.failure(&output)),
        }
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?)
            .trim_end_matches('\n')
            .to_owned())
    }

    /// The fields of `-z` output. Paths need not be UTF-8.
    pub async fn fields(self) -> Result<Vec<Vec<u8>>> {
        Ok(self
            .bytes()
            .await?
            .split(|byte| *byte == 0)
            .filter(|field| !field.is_empty())
            .map(<[u8]>::to_vec)
            .collect())
    }

    /// The fields of `-z` output, for showing.
    pub async fn names(self) -> Result<Vec<String>> {
        Ok(self
            .fields()
            .await?
            .iter()
            .map(|field| String::from_utf8_lossy(field).into_owned())
            .collect())
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }
}
