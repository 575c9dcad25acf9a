//! An open sandbox, on this machine's own system or in a container.

use std::path::{Path, PathBuf};

use super::container::Container;
use super::served::Served;
use super::{Command, Output};
use crate::error::Result;
use crate::proxy::{Miss, Server};

/// Dropping it ends every process in it, and waits the moment that takes.
pub struct Sandbox {
    pub(super) place: Place,
    pub(super) proxy: Option<Server>,
}

pub(super) enum Place {
    Host(Served),
    Container(Container),
}

impl Sandbox {
    /// A command that fails is an `Output`; an error means that the sandbox itself failed.
    /// Dropping the future stops the command.
    pub async fn run(&self, command: Command) -> Result<Output> {
        match &self.place {
            Place::Host(served) => served.run(command).await,
            Place::Container(container) => container.run(command).await,
        }
    }

    /// The requests that the proxy refused or could not deliver, since the last call.
    pub fn take_misses(&self) -> Vec<Miss> {
        self.proxy
            .as_ref()
            .map(Server::take_misses)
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

    /// Asks every process to end, kills those that do not, and returns when all are gone.
    pub async fn close(self) {
        match self.place {
            Place::Host(served) => served.close().await,
            Place::Container(container) => container.close().await,
        }
    }
}
