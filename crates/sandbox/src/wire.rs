//! What Autobots and the first process of a sandbox say to each other, one JSON value a line.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::command::{CommandOutput, SandboxCommand};
use super::view::View;

/// The first line that a sandbox's first process reads. It is answered as request number [`START`].
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub workdir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub confine: Confine,
    pub forward: Option<Forward>,
}

/// The ports of a private loopback that lead to the proxy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Forward {
    pub socket: PathBuf,
    /// The proxy's own.
    pub port: u16,
    /// Registries on the user's machine: the host that names each port.
    pub servers: BTreeMap<u16, String>,
}

pub const START: u64 = 0;

/// What the first process must still do to confine its commands.
#[derive(Serialize, Deserialize)]
pub enum Confine {
    Nothing,
    /// With the host's network come its abstract sockets, which no mount can hide.
    AbstractSockets,
    /// With the ports that commands may not connect to.
    Landlock(View, BTreeSet<u16>),
}

/// What Autobots asks of a sandbox's first process. A number pairs each command with its replies.
#[derive(Serialize, Deserialize)]
pub enum WireRequest {
    Run(u64, SandboxCommand),
    Cancel(u64),
    Close,
}

/// One line from the first process, about the request with this `id`.
#[derive(Serialize, Deserialize)]
pub struct WireReply {
    pub id: u64,
    pub answer: WireAnswer,
}

/// What the first process reports of a request: its progress, its result, or a fault.
#[derive(Serialize, Deserialize)]
pub enum WireAnswer {
    Ready,
    /// The command has started, and leads this session. Only macOS needs to be told.
    Began(i32),
    /// The command is still running, and has just printed something.
    Printed,
    Ran {
        output: CommandOutput,
        /// No process of any command is left.
        is_still: bool,
        /// A command that may serve has a process left in its group.
        is_serving: bool,
    },
    Fault(String),
}

pub fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
