//! A sandbox whose first process is this program, seen from outside: sends it commands, and ends it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};

use parking_lot::{Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use serde::Serialize;
use tokio::sync::oneshot;

use super::limits::{FirstProcess, ReportedSessions, SandboxLimits, child_of};
use super::scratch::Scratch;
use super::wire::{self, START, Start, WireAnswer, WireReply, WireRequest};
use super::{CommandOutput, SandboxCommand};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::headline;
use autobots_host::activity::Heartbeat;

/// How long the first process may take to answer, beyond a command's own time.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long the first process may take to end everything, before it is killed itself.
const LAST_WORDS: Duration = Duration::from_secs(5);

/// The outer end of a sandbox whose first process is this program, as under every backend but a container.
pub struct ServedSandbox {
    child: Child,
    socket: UnixStream,
    lines: mpsc::Sender<Vec<u8>>,
    waiting: Waiting,
    sessions: ReportedSessions,
    next: AtomicU64,
    is_still: AtomicBool,
    is_serving: AtomicBool,
    program: PathBuf,
    /// The sandbox's own root, if it has overlays.
    root: Option<File>,
    scratch: Scratch,
}

type Callers = HashMap<u64, (oneshot::Sender<WireAnswer>, Heartbeat)>;

/// Who waits for which answer. `None` once no more can come.
#[derive(Clone)]
struct Waiting(Arc<Mutex<Option<Callers>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, Option<Callers>> {
        self.0.lock()
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<WireAnswer>> {
        Some(self.lock().as_mut()?.remove(&id)?.0)
    }

    fn deliver(&self, WireReply { id, answer }: WireReply) {
        if matches!(answer, WireAnswer::Printed) {
            self.lock()
                .as_ref()
                .and_then(|callers| callers.get(&id))
                .inspect(|(_, heartbeat)| heartbeat.alive());
        } else if let Some(caller) = self.take(id) {
            let _ = caller.send(answer);
        }
    }
}

/// Stops a command whose caller has gone.
struct Asked<'a>(&'a ServedSandbox, u64);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        if self.0.waiting.take(self.1).is_some() {
            let _ = self.0.send(&WireRequest::Cancel(self.1));
        }
    }
}

impl ServedSandbox {
    /// Starts `program` as the first process, through the backend's own program if it has one.
    pub(super) async fn start(
        wrapper: Option<process::Command>,
        program: &Path,
        start: Start,
        scratch: Scratch,
        limits: SandboxLimits,
    ) -> Result<Self> {
        let mut command = match wrapper {
            Some(mut wrapper) => {
                wrapper.arg(program);
                wrapper
            }
            None => process::Command::new(program),
        };
        limits.set_backstop(&mut command);
        let sessions = ReportedSessions::default();
        let action = format!("start {}", command.get_program().display());
        let waiting = Waiting(Arc::new(Mutex::new(Some(Callers::new()))));
        let (child, socket) =
            spawn(command, &scratch, waiting.clone(), sessions.clone()).or_could_not(&action)?;
        let sandbox = Self {
            lines: write_in_background(&socket).or_could_not(&action)?,
            child,
            socket,
            waiting,
            sessions,
            next: AtomicU64::new(START + 1),
            is_still: AtomicBool::new(true),
            is_serving: AtomicBool::new(false),
            program: program.to_owned(),
            root: None,
            scratch,
        };
        match sandbox.ask(START, &start, PATIENCE).await? {
            WireAnswer::Ready => Ok(sandbox),
            _ => Err(sandbox.fault("did not start")),
        }
    }

    /// When `stop` is ready the command is stopped, and its output so far is returned.
    pub async fn run(
        &self,
        command: SandboxCommand,
        stop: impl Future<Output = ()>,
    ) -> Result<CommandOutput> {
        let id = self.next.fetch_add(1, Ordering::Relaxed);
        let limit = command.timeout.saturating_add(PATIENCE);
        self.is_still.store(false, Ordering::Relaxed);
        let request = WireRequest::Run(id, command);
        let mut asked = std::pin::pin!(self.ask(id, &request, limit));
        let answer = tokio::select! {
            biased;
            answer = &mut asked => answer,
            () = stop => {
                self.send(&WireRequest::Cancel(id))?;
                asked.await
            }
        };
        match answer? {
            WireAnswer::Ran {
                output,
                is_still,
                is_serving,
            } => {
                self.is_serving.store(is_serving, Ordering::Relaxed);
                self.is_still.store(is_still, Ordering::Relaxed);
                Ok(output)
            }
            WireAnswer::Fault(reason) => {
                Err(self.fault(&format!("could not run a command: {reason}")))
            }
            WireAnswer::Ready | WireAnswer::Began(_) | WireAnswer::Printed => {
                Err(self.fault("answered out of turn"))
            }
        }
    }

    pub(super) fn first_process(&self) -> FirstProcess {
        let pid = Pid::from_raw(self.child.id().cast_signed());
        FirstProcess::Child(pid, self.sessions.clone())
    }

    /// Call it before any command runs, while the first process is the backend's only child.
    pub(super) fn open_root(&mut self) -> io::Result<()> {
        let backend = Pid::from_raw(self.child.id().cast_signed());
        let first = child_of(backend).ok_or(io::ErrorKind::NotFound)?;
        self.root = Some(File::open(format!("/proc/{first}/root"))?);
        Ok(())
    }

    pub fn as_seen(&self, path: &Path) -> PathBuf {
        match (&self.root, path.strip_prefix("/")) {
            (Some(root), Ok(path)) => Path::new("/proc/self/fd")
                .join(root.as_raw_fd().to_string())
                .join(path),
            _ => path.to_owned(),
        }
    }

    pub fn is_still(&self) -> bool {
        self.is_still.load(Ordering::Relaxed)
    }

    pub fn is_serving(&self) -> bool {
        self.is_serving.load(Ordering::Relaxed)
    }

    pub fn outputs(&self) -> PathBuf {
        self.scratch.tmp().join("autobots-output")
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.home()
    }

    /// A folder that is at the same path inside and outside.
    pub fn tmp(&self) -> PathBuf {
        self.scratch.tmp()
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    pub async fn close(mut self) {
        let _ = self.send(&WireRequest::Close);
        let _ = tokio::task::spawn_blocking(move || self.wait_or_kill()).await;
    }

    async fn ask(&self, id: u64, message: &impl Serialize, limit: Duration) -> Result<WireAnswer> {
        let (caller, answer) = oneshot::channel();
        match self.waiting.lock().as_mut() {
            Some(callers) => callers.insert(id, (caller, Heartbeat::current())),
            None => return Err(self.fault("has stopped")),
        };
        let _asked = Asked(self, id);
        self.send(message)?;
        match tokio::time::timeout(limit, answer).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(_)) => Err(self.fault("has stopped")),
            Err(_) => Err(self.fault("does not answer")),
        }
    }

    fn send(&self, message: &impl Serialize) -> Result<()> {
        let line = wire::line(message).or_could_not("send a command to the sandbox")?;
        self.lines.send(line).map_err(|_| self.fault("has stopped"))
    }

    fn fault(&self, what: &str) -> Error {
        let log = fs::read(self.scratch.log()).unwrap_or_default();
        let message = match headline(&String::from_utf8_lossy(&log), 400) {
            said if said.is_empty() => format!("the sandbox {what}"),
            said => format!("the sandbox {what}: {said}"),
        };
        Error::environment(message).hint("Run `autobots doctor` to check the sandbox.")
    }

    fn wait_or_kill(&mut self) {
        let since = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if since.elapsed() > LAST_WORDS {
                let _ = self.child.kill();
                let _ = self.child.wait();
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for ServedSandbox {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        self.wait_or_kill();
    }
}

/// Starts the process from a thread that then reads its replies for as long as it lives.
/// Bubblewrap dies with the thread that started it, so a pooled thread would not do.
fn spawn(
    mut command: process::Command,
    scratch: &Scratch,
    waiting: Waiting,
    sessions: ReportedSessions,
) -> io::Result<(Child, UnixStream)> {
    // Unlike a pipe, a socket cannot be opened again through /proc.
    let (ours, theirs) = UnixStream::pair()?;
    command
        .arg("__sandbox")
        .env_clear()
        .current_dir("/")
        .stdin(OwnedFd::from(theirs.try_clone()?))
        .stdout(OwnedFd::from(theirs))
        .stderr(File::create(scratch.log())?);
    // SAFETY: setsid is async-signal-safe. It takes the user's terminal, and its Ctrl-C, away.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    let replies = BufReader::new(ours.try_clone()?);
    let (started, child) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let _ = started.send(command.spawn());
        drop(command);
        let replies = replies.lines().map_while(io::Result::ok);
        for reply in replies.map_while(|line| serde_json::from_str::<WireReply>(&line).ok()) {
            match reply.answer {
                WireAnswer::Began(session) => sessions.add(Pid::from_raw(session)),
                _ => waiting.deliver(reply),
            }
        }
        *waiting.lock() = None;
    })?;
    Ok((child.recv().map_err(io::Error::other)??, ours))
}

/// One writer keeps lines whole, even when a caller is cancelled halfway.
fn write_in_background(socket: &UnixStream) -> io::Result<mpsc::Sender<Vec<u8>>> {
    let mut socket = socket.try_clone()?;
    let (sender, lines) = mpsc::channel::<Vec<u8>>();
    thread::Builder::new()
        .spawn(move || lines.iter().try_for_each(|line| socket.write_all(&line)))?;
    Ok(sender)
}
