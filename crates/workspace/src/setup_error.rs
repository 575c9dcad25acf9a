//! Why a clone could not be made ready, and what a person can do about it.

use regex::Regex;
use serde::{Deserialize, Serialize};

use autobots_core::error::Error;
use autobots_sandbox::{CommandExit, CommandOutput};

/// Why a clone could not be made ready: the project's fault, or the machine's.
#[derive(Debug, Clone, PartialEq)]
pub enum SetupError {
    /// The project's set-up or a service failed.
    Setup(SetupFailure),
    /// The sandbox or the disk failed.
    Fault(Error),
}

/// A step of the project's set-up that failed, with what it printed and what a person can do about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetupFailure {
    pub command: String,
    pub output: String,
    pub fix: String,
}

impl From<Error> for SetupError {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl SetupError {
    /// A set-up that failed for want of room at `place` is no fault of the project's.
    pub(super) fn unless_full(self, place: &std::path::Path) -> Self {
        match &self {
            Self::Setup(failure) => autobots_host::disk_space::rule_out(place, &failure.output)
                .err()
                .map_or(self, Self::Fault),
            Self::Fault(_) => self,
        }
    }
}

/// Known causes of a failure, each with its fix. The first that matches the output counts.
const CAUSES: &[(&str, &str)] = &[
    (
        r"No space left on device|ENOSPC",
        "The disk is full. Make room, and try again.",
    ),
    (
        r"are in sync|lockfile had changes, but lockfile is frozen|changed significantly since poetry\.lock|Pipfile\.lock is out-of-date|OUTDATED_LOCKFILE|lockfile needs to be updated|lockfile would have been (?:modified|created)|needs to be updated,? but `?--locked|because --locked was passed|updates to go\.mod needed|missing go\.sum entry",
        "The lockfile no longer matches the list of dependencies. Install them once with the project's package manager, and commit the lockfile.",
    ),
    (
        r"SELF_SIGNED_CERT|UNABLE_TO_(?:GET_ISSUER|VERIFY)|CERTIFICATE_VERIFY_FAILED|UnknownIssuer|SSL certificate problem|x509:",
        "The package registry's certificate is not trusted. Set SSL_CERT_FILE and NODE_EXTRA_CA_CERTS to your network's certificates.",
    ),
    (
        r"\bE40[13]\b|FETCH_40[13]|\b40[13]\b.*(?:Unauthorized|Forbidden|Client Error)|ENEEDAUTH|Invalid authentication|no token found",
        "The package registry refused access. Sign in with the package manager. Install scripts, source builds and `[verify] setup` never get credentials.",
    ),
    (
        r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ECONNRESET|ETIMEDOUT|ENETUNREACH|Could(?:n't| not) resolve host|failure in name resolution|Failed to establish a new connection|dns error|no such host|Connection refused",
        "The package registry could not be reached. Check the network, and any proxy or registry settings.",
    ),
    (
        r"No interpreter found|requires a different Python|pyenv: version .* is not installed|EBADENGINE|UNSUPPORTED_ENGINE|engine .* is incompatible|toolchain .* is not installed|requires go >=",
        "The project asks for a version of its language that is not installed. Install the version that the output names.",
    ),
    (
        r"ensurepip is not",
        "Python cannot make virtual environments. Install the python3-venv package.",
    ),
    (
        r"\bE404\b|ETARGET|FETCH_404|NO_MATCHING_VERSION|No matching distribution|not found in the package registry|no matching package|failed to select a version|Couldn't find (?:any versions|package)|unknown revision",
        "A dependency, or that version of it, is not in the registry. Correct its name or version.",
    ),
];

const NO_KNOWN_CAUSE: &str = "Mend what the output describes. If the project is set up another way, \
    give that command as `[verify] setup` in autobots.toml.";

impl SetupFailure {
    /// Whether its `fix` says what to do. If not, other settings may be what is needed.
    pub fn has_known_cause(&self) -> bool {
        !self.fix.starts_with(NO_KNOWN_CAUSE)
    }

    pub(super) fn of(command: &str, output: &CommandOutput) -> Self {
        let find = |pattern: &str| Regex::new(pattern).ok()?.captures(&output.text);
        let missing = find(r"(?m)([\w.+-]+): (?:command )?not found$");
        let fix = if output.exit == CommandExit::TimedOut {
            "It ran out of time. Raise `[limits] command_secs`, or check the network.".to_owned()
        } else if let CommandExit::OverLimit(limit) = output.exit {
            format!("It was {}. {}", output.exit, limit.fix())
        } else if let Some(found) = missing {
            format!(
                "The program `{}` is missing. Install it, and put it on PATH.",
                &found[1]
            )
        } else if let Some((_, fix)) = CAUSES.iter().find(|(sign, _)| find(sign).is_some()) {
            (*fix).to_owned()
        } else {
            NO_KNOWN_CAUSE.to_owned()
        };
        Self {
            command: command.to_owned(),
            output: output.text.clone(),
            fix,
        }
    }
}
