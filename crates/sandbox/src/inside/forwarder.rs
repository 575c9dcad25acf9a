//! Takes connections from a private loopback to the proxy's socket file.

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, UnixStream};

use crate::port_forward::shortened;
use crate::wire::Forward;

/// The wait after a connection could not be taken, as when there are too many open files.
const RESPITE: Duration = Duration::from_millis(100);

/// The hidden subcommand `autobots __forward JSON`, for a container. It prints a line once it listens.
pub fn forward() -> ExitCode {
    let run = || -> io::Result<()> {
        let forward = serde_json::from_str(&std::env::args().nth(2).unwrap_or_default())?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(async {
            start(forward).await?;
            writeln!(io::stdout())?;
            std::future::pending().await
        })
    };
    if let Err(reason) = run() {
        let _ = writeln!(io::stderr(), "{reason}");
    }
    ExitCode::FAILURE
}

pub async fn start(forward: Forward) -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, forward.port)).await?;
    tokio::spawn(accept(listener, forward.socket.clone(), None));
    for (port, host) in forward.servers {
        let named = host.trim_matches(['[', ']']).parse::<IpAddr>();
        // A port below 1024 cannot be had. The tool then says that its registry does not answer.
        if let Ok(listener) =
            TcpListener::bind((named.unwrap_or(Ipv4Addr::LOCALHOST.into()), port)).await
        {
            tokio::spawn(accept(
                listener,
                forward.socket.clone(),
                Some(format!("{host}:{port}")),
            ));
        }
    }
    Ok(())
}

async fn accept(listener: TcpListener, socket: PathBuf, server: Option<String>) {
    loop {
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(RESPITE).await;
            continue;
        };
        let socket = socket.clone();
        let server = server.clone();
        tokio::spawn(async move { join(client, &socket, server).await });
    }
}

/// A client that believes it has reached `server` itself gets a tunnel to it.
async fn join(mut client: TcpStream, socket: &Path, server: Option<String>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut proxy = {
        let (_folder, short) = shortened(socket)?;
        UnixStream::connect(short).await?
    };
    if let Some(server) = server {
        proxy
            .write_all(format!("CONNECT {server} HTTP/1.1\r\n\r\n").as_bytes())
            .await?;
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(proxy.read_u8().await?);
        }
    }
    copy_bidirectional(&mut client, &mut proxy).await.map(drop)
}
