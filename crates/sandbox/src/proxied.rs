//! Joins one sandbox to the proxy, for as long as the sandbox is open.

use std::fs;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use tokio::net::{TcpListener, UnixListener};

use super::environment::Env;
use super::port_forward::shortened;
use super::scratch::Scratch;
use super::wire::Forward;
use crate::proxy::{CertificateAuthority, ProxyAccess, ProxyReach, ProxyServer};

/// The proxy's port on a private loopback. It is below the ports that the system hands out, and no server's usual one.
const PORT: u16 = 23128;

/// How a sandbox's commands get to this machine.
#[derive(Clone, Copy)]
pub enum Loopback {
    /// A forwarder inside takes their connections to a socket file.
    Private,
    /// They reach this machine's own, under this name.
    Shared(&'static str),
}

/// One sandbox's link to the proxy: its server, and the files and variables that lead commands there.
pub struct Proxied {
    pub server: ProxyServer,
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
        let authority = CertificateAuthority::get()?;
        let certificate = scratch.write("proxy/ca.pem", &authority.pem())?;
        let java_store = certificate.with_extension("jks");
        fs::write(&java_store, authority.java_store())?;
        let (server, host, port, forward) = match loopback {
            Loopback::Private => {
                let socket = certificate.with_file_name("socket");
                let (_folder, short) = shortened(&socket)?;
                let server = ProxyServer::on_file(UnixListener::bind(short)?, access.clone());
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
                (
                    ProxyServer::on_port(listener, access.clone()),
                    host,
                    port,
                    None,
                )
            }
        };
        let env = access.variables(&ProxyReach {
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
