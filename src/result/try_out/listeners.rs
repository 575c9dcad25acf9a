//! Gives each port that the result listens on an address on the user's own loopback.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

use autobots_core::error::{Error, ErrorContext, Result};
use autobots_sandbox::PortForward;

/// Whatever the result asks for, it takes no more of the user's ports than this.
const MOST: usize = 16;

/// The addresses at which the user reaches the servers that the result starts in the sandbox.
pub struct Listeners {
    /// The port that the user asked for with `--port`. It goes to the first server that is found.
    asked: Option<TcpListener>,
    is_private: bool,
    /// The user's address for each server, by the server's port inside the sandbox.
    open: BTreeMap<u16, SocketAddr>,
}

impl Listeners {
    /// Takes the port that the user asked for at once, so that a clash shows before set-up.
    pub async fn new(asked: Option<u16>, is_private: bool) -> Result<Self> {
        let mut listeners = Self {
            asked: None,
            is_private,
            open: BTreeMap::new(),
        };
        if let Some(port) = asked {
            let listener = bind(port).await.map_err(|reason| {
                Error::input(format!("port {port} cannot be used: {reason}"))
                    .hint("Give another to --port, or leave the flag out to get a free one.")
            })?;
            listeners.asked = Some(listener);
        }
        Ok(listeners)
    }

    /// Where the user reaches `server`. `None` if they know already, or there are too many.
    pub(super) async fn open(
        &mut self,
        port_forward: &mut PortForward,
        server: SocketAddr,
    ) -> Result<Option<SocketAddr>> {
        if self.open.contains_key(&server.port()) || self.open.len() >= MOST {
            return Ok(None);
        }
        let listener = match self.asked.take() {
            Some(listener) => Some(listener),
            None if !self.is_private => None,
            None => match bind(server.port()).await {
                Ok(listener) => Some(listener),
                Err(_) => Some(bind(0).await.or_could_not("find a free port")?),
            },
        };
        let address = match &listener {
            Some(listener) => listener.local_addr().or_could_not("forward a port")?,
            None if server.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, server.port()).into(),
            None => server,
        };
        if let Some(listener) = listener {
            port_forward.forward(listener, server);
        }
        self.open.insert(server.port(), address);
        Ok(Some(address))
    }

    pub(super) fn any(&self) -> bool {
        !self.open.is_empty()
    }

    /// Whether other machines can reach `server`.
    pub(super) fn exposes(&self, server: SocketAddr) -> bool {
        !self.is_private && !server.ip().is_loopback()
    }
}

async fn bind(port: u16) -> std::io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}
