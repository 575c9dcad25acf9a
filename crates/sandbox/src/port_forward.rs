//! Lets the user reach a server that runs in a sandbox, and see what it prints.
//!
//! Autobots listens on a socket file, and the inner side (`inside/port_forward.rs`) connects to it: once to
//! talk, and once more for each visitor. All that a command could get by connecting there is a visitor who was
//! coming to it anyway, so the sandbox gains no way out.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::running::Place;
use super::{CommandExit, Sandbox, SandboxCommand, wire};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::shell_word;

const A_YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
const LONGEST_MESSAGE: u64 = 256 * 1024;
/// The wait after a connection could not be taken, as when there are too many open files.
const RESPITE: Duration = Duration::from_millis(100);

/// What the inner side is started with.
#[derive(Serialize, Deserialize)]
pub(super) struct ServerSpec {
    pub socket: PathBuf,
    pub script: String,
}

/// Asks the inner side for a connection to `server`, which begins with the visitor's number.
#[derive(Serialize, Deserialize)]
pub(super) struct InnerConnection {
    pub visitor: u64,
    pub server: SocketAddr,
}

/// What the inner side reports of the script that it runs.
#[derive(Serialize, Deserialize)]
pub enum ServerEvent {
    Printed(String),
    /// Everywhere that the script's processes listen now.
    Listening(Vec<SocketAddr>),
    /// The script has ended, and so has all that it started.
    Ended(CommandExit),
}

#[derive(Default)]
struct Queue {
    next: u64,
    waiting: BTreeMap<u64, TcpStream>,
}

#[derive(Clone, Default)]
struct Visitors(Arc<Mutex<Queue>>);

impl Visitors {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock()
    }

    fn admit(&self, visitor: TcpStream) -> u64 {
        let mut queue = self.queue();
        queue.next += 1;
        let number = queue.next;
        queue.waiting.insert(number, visitor);
        number
    }

    async fn join(self, mut inside: UnixStream) -> Option<()> {
        let number = inside.read_u64().await.ok()?;
        let mut visitor = self.queue().waiting.remove(&number)?;
        let copied = tokio::io::copy_bidirectional(&mut visitor, &mut inside).await;
        copied.ok().map(drop)
    }
}

/// The outer side of the way to a server in a sandbox. Dropping it closes every forwarded port and connection.
pub struct PortForward {
    sights: mpsc::Receiver<ServerEvent>,
    calls: mpsc::UnboundedSender<InnerConnection>,
    visitors: Visitors,
    tasks: JoinSet<()>,
    _folder: tempfile::TempDir,
}

impl PortForward {
    /// Opens the outer side, and gives the command that starts the inner side and runs `script` under it.
    pub fn open(sandbox: &Sandbox, script: &str) -> Result<(Self, SandboxCommand)> {
        let Place::Host(served) = &sandbox.place else {
            return Err(Error::environment(
                "a container's ports cannot be forwarded",
            ));
        };
        let action = "open a way into the sandbox";
        let folder = tempfile::tempdir_in(served.tmp()).or_could_not(action)?;
        let server = ServerSpec {
            socket: folder.path().join("s"),
            script: script.to_owned(),
        };
        let (_held, path) = shortened(&server.socket).or_could_not(action)?;
        let socket = UnixListener::bind(path).or_could_not(action)?;
        let program = shell_word(&served.program().to_string_lossy());
        let mut command = SandboxCommand::new(format!("exec {program} __attend"), A_YEAR);
        command.stdin = Some(serde_json::to_string(&server).or_could_not(action)?);

        let (seen, sights) = mpsc::channel(64);
        let (calls, called) = mpsc::unbounded_channel();
        let visitors = Visitors::default();
        let mut tasks = JoinSet::new();
        tasks.spawn(serve(socket, seen, called, visitors.clone()));
        let port_forward = Self {
            sights,
            calls,
            visitors,
            tasks,
            _folder: folder,
        };
        Ok((port_forward, command))
    }

    /// The next report of the inner side, or `None` once that has gone.
    pub async fn next(&mut self) -> Option<ServerEvent> {
        self.sights.recv().await
    }

    /// Passes the bytes of each connection to `listener` on to `server`, in the sandbox, and back.
    pub fn forward(&mut self, listener: TcpListener, server: SocketAddr) {
        let visitors = self.visitors.clone();
        let calls = self.calls.clone();
        self.tasks.spawn(async move {
            loop {
                match listener.accept().await {
                    Ok((visitor, _)) => {
                        let _ = visitor.set_nodelay(true);
                        let visitor = visitors.admit(visitor);
                        let _ = calls.send(InnerConnection { visitor, server });
                    }
                    Err(_) => tokio::time::sleep(RESPITE).await,
                }
            }
        });
    }
}

async fn serve(
    socket: UnixListener,
    seen: mpsc::Sender<ServerEvent>,
    mut called: mpsc::UnboundedReceiver<InnerConnection>,
    visitors: Visitors,
) {
    let Ok((inner_end, _)) = socket.accept().await else {
        return;
    };
    let (from, mut to) = inner_end.into_split();
    let hear = async {
        let mut from = BufReader::new(from);
        loop {
            let mut line = String::new();
            let mut bounded = (&mut from).take(LONGEST_MESSAGE);
            bounded.read_line(&mut line).await.ok()?;
            seen.send(serde_json::from_str(&line).ok()?).await.ok()?;
        }
    };
    let call = async {
        while let Some(line) = called.recv().await.and_then(|call| wire::line(&call).ok()) {
            // If the inner side has gone, its last reports are still to be read.
            let _ = to.write_all(&line).await;
        }
        None
    };
    let join = async {
        let mut joined = JoinSet::new();
        loop {
            while joined.try_join_next().is_some() {}
            match socket.accept().await {
                Ok((inside, _)) => drop(joined.spawn(visitors.clone().join(inside))),
                Err(_) => tokio::time::sleep(RESPITE).await,
            }
        }
    };
    let _: Option<()> = tokio::select! { end = hear => end, end = call => end, end = join => end };
}

/// A socket's path must fit in about 100 bytes. This one does, for as long as the folder is held.
pub(super) fn shortened(socket: &Path) -> io::Result<(File, PathBuf)> {
    let folder = File::open(socket.parent().unwrap_or(socket))?;
    let path = match (cfg!(target_os = "linux"), socket.file_name()) {
        (true, Some(name)) => {
            Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(name)
        }
        _ => socket.to_owned(),
    };
    Ok((folder, path))
}
