//! A shell script to run in a sandbox, and what came of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Limit;
use autobots_core::error::Result;

/// A shell script to run in a sandbox, with its input, its deadline and a cap on its output.
#[derive(Clone, Serialize, Deserialize)]
pub struct SandboxCommand {
    /// Runs under bash, or sh where there is none.
    pub script: String,
    /// Absolute, or relative to the sandbox's working folder, which is the default.
    pub cwd: Option<PathBuf>,
    /// Added to the sandbox's environment.
    pub env: BTreeMap<String, String>,
    pub stdin: Option<String>,
    pub timeout: Duration,
    /// How many bytes of output to keep.
    pub cap: usize,
    /// A folder, from `Sandbox::outputs`, for the whole of an output that passes the cap.
    pub keep_in: Option<PathBuf>,
    /// It may start a server on a fixed port. On a shared loopback it then waits for its task's [`crate::PortTurn`].
    pub may_serve: bool,
}

impl SandboxCommand {
    pub fn new(script: impl Into<String>, timeout: Duration) -> Self {
        Self {
            script: script.into(),
            cwd: None,
            env: BTreeMap::new(),
            stdin: None,
            timeout,
            cap: 16 * 1024,
            keep_in: None,
            may_serve: false,
        }
    }
}

/// How a command ended, what it printed, and how long it took.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommandOutput {
    pub exit: CommandExit,
    /// Standard output and error as they came. Over the cap, the middle gives way to a line that
    /// says how many bytes were cut.
    pub text: String,
    pub millis: u64,
}

impl CommandOutput {
    pub fn ok(&self) -> bool {
        self.exit == CommandExit::Code(0)
    }

    /// What the activity stream says of a command's end.
    pub fn for_stream(ran: &Result<Self>) -> (bool, String) {
        match ran {
            Ok(output) => (output.ok(), output.exit.to_string()),
            Err(error) => (false, error.message.clone()),
        }
    }
}

/// How a command ended: by itself, or stopped by Autobots.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandExit {
    Code(i32),
    Signal(i32),
    TimedOut,
    /// The output ends with what the limit is, and what to do.
    OverLimit(Limit),
}

impl CommandExit {
    /// Whether Autobots ended the command, so that its output does not say how it would have ended.
    pub fn was_cut_short(self) -> bool {
        matches!(self, Self::TimedOut | Self::OverLimit(_))
    }
}

impl fmt::Display for CommandExit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::OverLimit(limit) => write!(f, "stopped at the limit on {limit}"),
        }
    }
}
