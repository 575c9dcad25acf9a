//! Gives each port that the result listens on an address on the user's own loopback.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

use crate::error::{Context, Error, Result};
use crate::sandbox::Hatch;

/// Whatever the result asks for, it takes no more of the user's ports than this.
const MOST: usize = 16;

pub struct Doors {
    /// For the first port that is found.
    asked: Option<TcpListener>,
    is_private: bool,
    /// By the port inside.
    open: BTreeMap<u16, SocketAddr>,
}

impl Doors {
    /// Takes the port that the user asked for at once, so that a clash shows before set-up.
    pub async fn new(asked: Option<u16>, is_private: bool) -> Result<Self> {
        let mut doors = Self {
            asked: None,
            is_private,
            open: BTreeMap::new(),
        };
        if let Some(port) = asked {
            let door = bind(port).await.map_err(|reason| {
                Error::input(format!("port {port} cannot be used: {reason}"))
                    .hint("Give another to --port, or leave the flag out to get a free one.")
            })?;
            doors.asked = Some(door);
        }
        Ok(doors)
    }

    /// Where the user reaches `server`. `None` if they know already, or there are too many.
    pub(super) async fn open(
        &mut self,
        hatch: &mut Hatch,
        server: SocketAddr,
    ) -> Result<Option<SocketAddr>> {
        if self.open.contains_key(&server.port()) || self.open.len() >= MOST {
            return Ok(None);
        }
        let door = match self.asked.take() {
            Some(door) => Some(door),
            None if !self.is_private => None,
            None => match bind(server.port()).await {
                Ok(door) => Some(door),
                Err(_) => Some(bind(0).await.or_could_not("find a free port")?),
            },
        };
        let address = match &door {
            Some(door) => door.local_addr().or_could_not("forward a port")?,
            None if server.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, server.port()).into(),
            None => server,
        };
        door.into_iter()
            .for_each(|door| hatch.forward(door, server));
        self.open.insert(server.port(), address);
        Ok(Some(address))
    }

    pub(super) fn any(&self) -> bool {
        !self.open.is_empty()
    }

    /// Whether other machines can reach it.
    pub(super) fn exposes(&self, server: SocketAddr) -> bool {
        !self.is_private && !server.ip().is_loopback()
    }
}

async fn bind(port: u16) -> std::io::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await
}
