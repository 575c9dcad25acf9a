//! The inner side of a port forward: runs a script, reports what it prints and where it listens, and carries
//! each visitor's bytes to it.

use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;
use std::process::{self, ExitCode, Stdio};
use std::time::Duration;

use nix::unistd::Pid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, pipe};
use tokio::net::{TcpStream, UnixStream};

use super::ports;
use super::processes::Processes;
use crate::port_forward::{InnerConnection, ServerEvent, ServerSpec, shortened};
use crate::wire;

const LOOK: Duration = Duration::from_millis(200);
const LONGEST_LINE: usize = 16 * 1024;

/// The hidden subcommand `autobots __attend`.
pub fn serve_port_forward() -> ExitCode {
    let attended = || {
        let server = serde_json::from_reader(io::stdin())?;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build()?.block_on(run(server))
    };
    match attended() {
        Ok(()) => ExitCode::SUCCESS,
        Err(reason) => {
            let _ = writeln!(io::stderr(), "{reason}");
            ExitCode::FAILURE
        }
    }
}

async fn run(server: ServerSpec) -> io::Result<()> {
    let (_held, socket) = shortened(&server.socket)?;
    let (from, mut to) = UnixStream::connect(&socket).await?.into_split();
    tokio::spawn(take_calls(from, socket));
    let mut report = async |sight| to.write_all(&wire::line(&sight)?).await;

    // So that a server which detaches itself is still found, and waited for.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let (shell, printed) = spawn(&server.script)?;
    let processes = Processes::default();
    let exit = processes.watch(shell, false);

    let mut printed = BufReader::new(printed);
    let mut line = Vec::new();
    let mut is_open = true;
    let mut looks = tokio::time::interval(LOOK);
    let mut known = Vec::new();
    looks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    loop {
        let mut bounded =
            (&mut printed).take(LONGEST_LINE.saturating_sub(line.len()).max(1) as u64);
        tokio::select! {
            read = bounded.read_until(b'\n', &mut line), if is_open => {
                is_open = read? > 0;
                if !line.is_empty() {
                    report(ServerEvent::Printed(String::from_utf8_lossy(&line).into_owned())).await?;
                    line.clear();
                }
            }
            _ = looks.tick() => {
                if !processes.reap() && !is_open {
                    return report(ServerEvent::Ended(exit.await.map_err(io::Error::other)?)).await;
                }
                let now = ports::listening();
                if now != known {
                    known.clone_from(&now);
                    report(ServerEvent::Listening(now)).await?;
                }
            }
        }
    }
}

/// The script is not an argument, where a `pkill -f` of its own would match it.
fn spawn(script: &str) -> io::Result<(Pid, pipe::Receiver)> {
    let (printed, prints) = io::pipe()?;
    let shell = ["bash", "sh"]
        .into_iter()
        .find_map(|name| which::which(name).ok());
    let child = process::Command::new(shell.unwrap_or_else(|| "/bin/sh".into()))
        .args(["-c", r#"eval "$__script""#])
        .env("__script", script)
        .stdin(Stdio::null())
        .stdout(prints.try_clone()?)
        .stderr(prints)
        .spawn()?;
    let printed = pipe::Receiver::from_owned_fd(printed.into())?;
    Ok((Pid::from_raw(child.id().cast_signed()), printed))
}

async fn take_calls(from: OwnedReadHalf, socket: PathBuf) -> io::Result<()> {
    let mut lines = BufReader::new(from).lines();
    while let Some(line) = lines.next_line().await? {
        tokio::spawn(carry(serde_json::from_str(&line)?, socket.clone()));
    }
    Ok(())
}

/// Joins one visitor to the server. It connects to Autobots first, so that a visitor whom the server refuses is
/// hung up on.
async fn carry(call: InnerConnection, socket: PathBuf) -> io::Result<()> {
    let mut outside = UnixStream::connect(socket).await?;
    outside.write_u64(call.visitor).await?;
    let mut address = call.server;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let mut server = match TcpStream::connect(address).await {
        Ok(server) => server,
        // IPv6 may be off, or the server may have restarted on IPv4.
        Err(_) => TcpStream::connect((Ipv4Addr::LOCALHOST, address.port())).await?,
    };
    server.set_nodelay(true)?;
    let copied = tokio::io::copy_bidirectional(&mut outside, &mut server).await;
    copied.map(drop)
}
