//! The error that reaches a person: what went wrong, and what to do next.

use std::any::Any;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// A result that fails with the [`Error`] that a person reads, unless another error type is named.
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
    /// Something that every task needs is down, such as the workers. Trying again at once would not help.
    Outage,
    /// The disk or the user's quota is full.
    DiskFull,
    /// Something is locked or in use for now, so the same step may work later.
    Busy,
    /// The run was told to stop, which is no failure.
    Stopped,
}

/// A failure as a person reads it: a message, a hint at the next step, and the [`Cause`] that code decides by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    pub cause: Cause,
    pub message: String,
    pub hint: Option<String>,
    /// Whether the hint already says how to carry on with the run.
    pub says_to_resume: bool,
}

impl Error {
    pub fn environment(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Environment,
            message: message.into(),
            hint: None,
            says_to_resume: false,
        }
    }

    pub fn input(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::Input,
            ..Self::environment(message)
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

    pub fn disk_full(message: impl Into<String>) -> Self {
        Self {
            cause: Cause::DiskFull,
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

    /// Whether another try at the same step could only fail again.
    pub fn halts_the_run(&self) -> bool {
        matches!(self.cause, Cause::Pause | Cause::Outage | Cause::DiskFull)
    }

    /// Adds the next step.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self.says_to_resume = false;
        self
    }

    /// Adds a next step that ends in `autobots team resume`, so that the run's end does not say it again.
    pub fn resume_hint(self, hint: impl Into<String>) -> Self {
        Self {
            says_to_resume: true,
            ..self.hint(hint)
        }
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
pub trait ErrorContext<T> {
    fn or_could_not(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: fmt::Display + Any> ErrorContext<T> for Result<T, E> {
    fn or_could_not(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|reason| {
            let message = format!("could not {action}: {reason}");
            if is_disk_full(&reason) {
                Error::disk_full(message)
            } else {
                Error::environment(message)
            }
        })
    }
}

fn is_disk_full(reason: &dyn Any) -> bool {
    let kind = reason.downcast_ref().map(io::Error::kind);
    let cause = reason.downcast_ref().map(|error: &Error| error.cause);
    matches!(
        kind,
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
    ) || cause == Some(Cause::DiskFull)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_halts_the_run_and_words_about_one_do_not() {
        let full = Err::<(), _>(io::Error::from(io::ErrorKind::StorageFull));
        let wrapped = full.or_could_not("write a file").or_could_not("set up");
        assert!(wrapped.is_err_and(|error| error.halts_the_run()));
        let quoted = Err::<(), _>("the test printed: No space left on device");
        assert!(
            quoted
                .or_could_not("check")
                .is_err_and(|error| !error.halts_the_run())
        );
    }
}
