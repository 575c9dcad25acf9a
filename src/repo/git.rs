//! Runs the `git` program with a deadline, and with nothing that could prompt.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::error::{Context, Error, Result};

const DEADLINE: Duration = Duration::from_secs(600);

/// Set when Autobots is started from a git hook or alias, and would aim git at another repo.
const LOCATIONS: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

pub struct Git {
    command: Command,
    words: Vec<String>,
    input: Vec<u8>,
    deadline: Duration,
}

impl Git {
    /// With the user's settings.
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
            ])
            .envs([
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("GIT_LITERAL_PATHSPECS", "1"),
                ("LC_ALL", "C"),
            ])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        Self {
            command,
            words: Vec::new(),
            input: Vec::new(),
            deadline: DEADLINE,
        }
    }

    /// With nobody's settings.
    pub fn isolated(dir: &Path) -> Self {
        Self::within(dir)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
            .setting("core.attributesFile=/dev/null")
            .by_autobots()
    }

    pub fn by_autobots(self) -> Self {
        self.env("GIT_AUTHOR_NAME", "Autobots")
            .env("GIT_AUTHOR_EMAIL", "autobots@localhost")
            .env("GIT_COMMITTER_NAME", "Autobots")
            .env("GIT_COMMITTER_EMAIL", "autobots@localhost")
    }

    /// Must come before the subcommand.
    pub fn setting(mut self, setting: &str) -> Self {
        self.command.args(["-c", setting]);
        self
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

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    pub async fn bytes(mut self) -> Result<Vec<u8>> {
        let name = format!("git {}", self.words.first().map_or("", String::as_str));
        tracing::debug!(words = ?self.words, "git");
        let mut child = self.command.spawn().map_err(|error| {
            Error::environment(format!("could not run {name}: {error}"))
                .hint("Check that git is installed and that the worktree's folder still exists.")
        })?;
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
            })?
            .or_could_not(format!("run {name}"))?;
        if !output.status.success() {
            return Err(Error::environment(format!(
                "{name} failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )));
        }
        Ok(output.stdout)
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
