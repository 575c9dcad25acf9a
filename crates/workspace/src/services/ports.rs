//! Chooses the ports of one sandbox's services.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, TcpListener};

use autobots_core::error::{ErrorContext, Result};

/// Hands out ports to one sandbox's services, none twice.
pub struct Ports {
    /// Whether the sandbox has ports of its own. If not, the usual one may be the user's own server's.
    private: bool,
    taken: BTreeSet<u16>,
}

impl Ports {
    pub fn new(private: bool) -> Self {
        Self {
            private,
            taken: BTreeSet::new(),
        }
    }

    pub fn are_private(&self) -> bool {
        self.private
    }

    /// The port that the project expects if that is safe, so that an address in its code works too.
    pub fn near(&mut self, expected: u16) -> Result<u16> {
        if self.private && expected >= 1024 && self.taken.insert(expected) {
            Ok(expected)
        } else {
            self.any()
        }
    }

    pub fn any(&mut self) -> Result<u16> {
        // Each listener is held until one gets a new port, so that the system offers no port twice.
        let mut held = Vec::new();
        loop {
            let listener =
                TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).or_could_not("find a free port")?;
            let port = listener
                .local_addr()
                .or_could_not("find a free port")?
                .port();
            if self.taken.insert(port) {
                return Ok(port);
            }
            held.push(listener);
        }
    }
}
