//! An open sandbox, on this machine's own system or in a container.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::container::Container;
use super::limits::{LimitWatcher, SandboxLimits, WritableFolders};
use super::served::ServedSandbox;
use super::{CommandOutput, PortTurn, SandboxCommand, SandboxPolicy, users_ports};
use crate::proxy::{ProxyMiss, ProxyServer};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::text::pattern;

/// How the words of [`Sandbox::blame_a_port`] begin.
pub const PORT_BLAME: &str = "One of the user's own programs, such as their dev server, may hold";

/// An open sandbox, ready to run commands. Dropping it ends every process in it, and waits the moment that takes.
pub struct Sandbox {
    watcher: LimitWatcher,
    pub(super) place: Place,
    proxy: Option<ProxyServer>,
    pub(super) ports: Ports,
}

/// What a sandbox knows of the ports on its loopback.
pub(super) struct Ports {
    pub free: u16,
    /// The user's own servers hold these.
    pub closed: BTreeSet<u16>,
    is_shared: bool,
    /// Kept for as long as a command that may serve has a process left.
    turn: Mutex<Option<PortTurn>>,
}

impl Ports {
    /// Call it before the sandbox's own proxy starts. `is_guarded` closes the ports of the user's servers.
    pub fn choose(policy: &SandboxPolicy, is_shared: bool, is_guarded: bool) -> Self {
        let mut closed = is_guarded.then(users_ports::look).unwrap_or_default();
        let registries = policy
            .proxy
            .iter()
            .flat_map(|access| access.local_servers().into_keys());
        // Landlock would close these to other machines too.
        for port in registries
            .chain(policy.open_ports.iter().copied())
            .chain([53, 80, 443])
        {
            closed.remove(&port);
        }
        Self {
            free: users_ports::free_port(is_shared),
            closed,
            is_shared,
            turn: Mutex::default(),
        }
    }
}

pub(super) enum Place {
    Host(ServedSandbox),
    Container(Container),
}

impl Sandbox {
    pub(super) fn new(
        place: Place,
        proxy: Option<ProxyServer>,
        ports: Ports,
        limits: SandboxLimits,
        writable: WritableFolders,
    ) -> Result<Self> {
        let first = match &place {
            Place::Host(served) => served.first_process(),
            Place::Container(container) => container.first_process(),
        };
        let watcher = LimitWatcher::start(first, limits, writable);
        Ok(Self {
            watcher: watcher.or_could_not("watch a sandbox's limits")?,
            place,
            proxy,
            ports,
        })
    }

    /// Runs one command. A command that fails still gives a `CommandOutput`; an error means that the sandbox itself
    /// failed. Dropping the future stops the command.
    pub async fn run(&self, command: SandboxCommand) -> Result<CommandOutput> {
        let mut turn = None;
        if command.may_serve && self.ports.is_shared {
            turn = Some(PortTurn::take(|| {}).await);
            self.ports.turn.lock().clone_from(&turn);
        }
        let run = |stop| async move {
            match &self.place {
                Place::Host(served) => served.run(command, stop).await,
                Place::Container(container) => container.run(command, stop).await,
            }
        };
        let output = Box::pin(self.watcher.watch(run)).await;
        if let (Some(turn), Place::Host(served)) = (turn, &self.place) {
            *self.ports.turn.lock() = served.is_serving().then_some(turn);
        }
        output
    }

    /// A port on which a command can start the app.
    pub fn free_port(&self) -> u16 {
        self.ports.free
    }

    /// Whether a server of the user's holds this port, so that commands can neither use nor reach it.
    pub fn is_closed(&self, port: u16) -> bool {
        self.ports.closed.contains(&port)
    }

    /// What to tell of a command that failed, if a server of the user's may be why.
    pub fn blame_a_port(&self, command: &str, output: &str) -> Option<String> {
        let numbers =
            pattern!(r"(?i)(?:port|:|localhost|\.0\.[01])\W{0,3}(\d{4,5})\b").captures_iter(output);
        let in_output = numbers.filter_map(|found| found[1].parse().ok());
        let named = users_ports::named_in(command)
            .chain(in_output)
            .find(|port| self.is_closed(*port));
        let is_in_use = !self.ports.closed.is_empty()
            && pattern!(r"(?i)EADDRINUSE|already in use").is_match(output);
        let port = named
            .map(|port| format!("port {port}"))
            .or(is_in_use.then(|| "the port".into()))?;
        Some(format!(
            "{PORT_BLAME} {port} and so keep it closed here. \
             Start the app on `$PORT`, which is free, or have the user stop that program."
        ))
    }

    /// Whether a limit has ended processes since the last call. Servers may be among them.
    pub fn take_has_met_limit(&self) -> bool {
        self.watcher.take_has_ended_processes()
    }

    /// What to tell a role of a limit that its background processes met between two commands.
    pub fn take_background_overrun(&self) -> Option<String> {
        Some(self.watcher.take_untold()?.to_string())
    }

    /// The requests that the proxy refused or could not deliver, since the last call.
    pub fn take_misses(&self) -> Vec<ProxyMiss> {
        self.proxy
            .as_ref()
            .map(ProxyServer::take_misses)
            .unwrap_or_default()
    }

    /// Whether nothing at all was running when the last command ended. A container cannot tell.
    pub fn is_still(&self) -> bool {
        matches!(&self.place, Place::Host(served) if served.is_still())
    }

    /// The `autobots` program, as commands can call it. In a container it only says that it is not there.
    pub fn program(&self) -> &Path {
        match &self.place {
            Place::Host(served) => served.program(),
            Place::Container(container) => container.program(),
        }
    }

    /// Where long output can be kept. A container has no such place, since no file tool runs there.
    pub fn outputs(&self) -> Option<PathBuf> {
        match &self.place {
            Place::Host(served) => Some(served.outputs()),
            Place::Container(_) => None,
        }
    }

    /// A path by which this process reaches what commands see at `path`. It differs only in a sandbox with overlays,
    /// whose folders on the host hold just the changes, and must not be written while it is open.
    pub fn as_seen(&self, path: &Path) -> PathBuf {
        match &self.place {
            Place::Host(served) => served.as_seen(path),
            Place::Container(_) => path.to_owned(),
        }
    }

    /// Its HOME and its temporary folder, on the host. A container keeps the latter in memory.
    pub fn own_folders(&self) -> (PathBuf, Option<PathBuf>) {
        match &self.place {
            Place::Host(served) => (served.home(), Some(served.tmp())),
            Place::Container(container) => (container.home(), None),
        }
    }

    /// Asks every process to end, kills those that do not, and returns when all are gone.
    pub async fn close(self) {
        match self.place {
            Place::Host(served) => served.close().await,
            Place::Container(container) => container.close().await,
        }
    }
}
