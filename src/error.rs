//! The error that reaches a person: what went wrong, and what to do next.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is, which decides the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Autobots or the machine that it runs on.
    Environment,
    /// Arguments, settings or an input file.
    Input,
    /// Nobody's: the run cannot go on without the human.
    Pause,
    /// Of something that every task needs, such as the workers. Trying again at once would not help.
    Outage,
    /// Something is locked or in use for now, so the same step may work later.
    Busy,
    /// The run was told to stop, which is no failure.
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub cause: Cause,
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn environment(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Environment,
            message: message.into(),
            hint: None,
        }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Input,
            message: message.into(),
            hint: None,
        }
    }

    pub fn pause(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Pause,
            ..Self::environment(message)
        }
    }

    pub fn outage(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Outage,
            ..Self::environment(message)
        }
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Busy,
            ..Self::environment(message)
        }
    }

    pub fn stopped(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Stopped,
            ..Self::environment(message)
        }
    }

    /// Whether another try at the same step could only fail again. Git reports a full disk only in words.
    pub fn halts_the_run(&self) -> bool {
        let is_full = ["No space left on device", "Disk quota exceeded"]
            .iter()
            .any(|words| self.message.contains(words));
        is_full || matches!(self.cause, Cause::Pause | Cause::Outage)
    }

    /// Adds the next step.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, "\n{hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

/// Turns a lower-level failure into "could not ACTION: reason".
pub trait Context<T> {
    fn or_could_not(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn or_could_not(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|reason| Error::environment(format!("could not {action}: {reason}")))
    }
}
