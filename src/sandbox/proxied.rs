//! Joins one sandbox to the proxy, for as long as the sandbox is open.

use std::fs;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use tokio::net::{TcpListener, UnixListener};

use super::environment::Env;
use super::hatch::shortened;
use super::scratch::Scratch;
use super::wire::Forward;
use crate::proxy::{Authority, ProxyAccess, Reach, Server};

/// On a private loopback. It is below the ports that the system hands out, and no server's usual one.
const PORT: u16 = 23128;

/// How a sandbox's commands get to this machine.
#[derive(Clone, Copy)]
pub enum Loopback {
    /// A forwarder inside takes their connections to a socket file.
    Private,
    /// They reach this machine's own, under this name.
    Shared(&'static str),
}

pub struct Proxied {
    pub server: Server,
    /// Commands must be able to read it.
    pub folder: PathBuf,
    pub env: Env,
    pub forward: Option<Forward>,
}

impl Proxied {
    pub async fn start(
        access: &ProxyAccess,
        scratch: &Scratch,
        loopback: Loopback,
    ) -> io::Result<Self> {
        let authority = Authority::get()?;
        let certificate = scratch.write("proxy/ca.pem", &authority.pem())?;
        let java_store = certificate.with_extension("jks");
        fs::write(&java_store, authority.java_store())?;
        let (server, host, port, forward) = match loopback {
            Loopback::Private => {
                let socket = certificate.with_file_name("socket");
                let (_folder, short) = shortened(&socket)?;
                let server = Server::on_file(UnixListener::bind(short)?, access.clone());
                let mut servers = access.local_servers();
                servers.remove(&PORT);
                let forward = Forward {
                    socket,
                    port: PORT,
                    servers,
                };
                (server, "127.0.0.1", PORT, Some(forward))
            }
            Loopback::Shared(host) => {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
                let port = listener.local_addr()?.port();
                (Server::on_port(listener, access.clone()), host, port, None)
            }
        };
        let env = access.variables(&Reach {
            host,
            port,
            certificate: &certificate,
            java_store: &java_store,
            has_local_servers: forward.is_some(),
        });
        let folder = certificate.with_file_name("");
        Ok(Self {
            server,
            folder,
            env,
            forward,
        })
    }
}
