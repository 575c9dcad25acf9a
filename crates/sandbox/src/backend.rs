//! The ways to confine a command, and what each one does and does not hold.

use std::fmt;

use serde::Serialize;

/// The mechanism of the operating system that confines commands, if any does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxBackend {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

const ENVIRONMENT: &str = "Commands start with none of your keys or other environment variables.";
const READS: &str =
    "Commands can read system folders and toolchains, but not your credentials or other files.";
const WRITES: &str = "Commands can write only in the team's own copy and in temporary folders.";
const FROZEN: &str = "The plan, the trail and Autobots' settings are read-only to commands.";
const SHARED_TMP: &str =
    "There is no private /tmp, so a program that ignores TMPDIR fails to write there.";

impl SandboxBackend {
    /// Whether the user must agree to its gaps. A Mac's own sandbox passes a self-test instead.
    pub fn needs_consent(self) -> bool {
        matches!(self, Self::Landlock | Self::None)
    }

    /// The name under which the user's consent to a weaker backend is stored.
    pub fn consent(self) -> String {
        format!("sandbox {self:?}").to_lowercase()
    }

    /// What the user can rely on.
    pub fn holds(self) -> Vec<&'static str> {
        match self {
            Self::Bubblewrap => vec![
                ENVIRONMENT,
                READS,
                WRITES,
                FROZEN,
                "Commands can read package registries, and set-up a few download hosts too. Any other host needs your yes.",
                "Commands cannot see or stop your other programs.",
                "Everything that a command starts ends with the sandbox.",
            ],
            Self::Landlock => vec![
                ENVIRONMENT,
                READS,
                WRITES,
                "Commands cannot read the memory or the environment of your other programs.",
                "Everything that a command starts ends with the sandbox.",
            ],
            Self::Seatbelt => vec![
                ENVIRONMENT,
                READS,
                WRITES,
                FROZEN,
                "Of other machines, commands can read package registries, and set-up a few download hosts too. Any other needs your yes.",
                "Commands cannot stop your other programs.",
            ],
            Self::None => vec![ENVIRONMENT],
        }
    }

    /// What the user must know before they agree to this backend.
    pub fn gaps(self) -> Vec<&'static str> {
        match self {
            Self::Bubblewrap => Vec::new(),
            Self::Landlock => vec![
                "Commands can reach the internet, and a server that you start while they run. Before Linux 6.7, they can reach every server on this machine.",
                "Commands can edit the plan, the trail and Autobots' settings in the team's copy. Such edits are dropped afterwards.",
                "Commands can see the names and arguments of your other programs, and use their shared memory.",
                "Commands can tell whether any file exists, and can change the permissions and dates of yours.",
                SHARED_TMP,
                "Commands cannot open a pseudo-terminal, so a test that needs one fails.",
                "Before Linux 7.1, commands can use this machine's socket files, such as Docker's or your desktop's, and get out of the sandbox through them.",
                "Before Linux 6.12, commands can stop your other programs, and can leave programs running.",
                "Before Linux 6.2, commands can empty any file of yours.",
            ],
            Self::Seatbelt => vec![
                "Commands can reach a server that you start while they run, and other machines can reach theirs.",
                "Commands can talk to the window server and the list of applications, which the browser needs.",
                "Commands can see the names of your other programs, and tell whether any file exists.",
                "A program that detaches itself can keep running after the sandbox ends.",
                SHARED_TMP,
            ],
            Self::None => vec![
                "There is no sandbox. Code that a model wrote can read, change and delete everything that you can, including your keys.",
                "Commands can reach the internet and every server on this machine.",
                "Commands can stop your other programs, leave programs running and tamper with the evidence.",
            ],
        }
    }
}

impl fmt::Display for SandboxBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        })
    }
}
