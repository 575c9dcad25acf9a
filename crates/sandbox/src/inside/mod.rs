//! The first process of a sandbox: runs the commands that it is sent, and ends them all when
//! Autobots closes the sandbox or dies.

mod forwarder;
mod port_forward;
mod ports;
mod processes;
mod shell;

use std::collections::HashMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use nix::libc;
use nix::unistd::Pid;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::wire::{self, Confine, START, Start, WireAnswer, WireReply, WireRequest};
pub use forwarder::forward;
pub use port_forward::serve_port_forward;
use processes::Processes;
use shell::Shell;
pub use shell::{BASH, CANNOT_START, SH};

/// The time between TERM and KILL.
pub const GRACE: Duration = Duration::from_secs(1);
/// The time between TERM and KILL when the sandbox was dropped, which holds up a thread of Autobots.
const SHORT_GRACE: Duration = Duration::from_millis(100);

/// The hidden subcommand `autobots __sandbox`.
pub fn serve() -> ExitCode {
    match serve_until_closed() {
        Ok(()) => ExitCode::SUCCESS,
        Err(reason) => {
            let _ = writeln!(io::stderr(), "{reason}");
            ExitCode::FAILURE
        }
    }
}

fn serve_until_closed() -> io::Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let start: Start = serde_json::from_str(&line)?;
    withhold_inherited_files();
    #[cfg(target_os = "linux")]
    become_first_process(&start.confine)?;
    let processes = Arc::new(Processes::default());
    let shell = Arc::new(Shell::new(start.workdir, start.env, processes.clone())?);
    // Landlock binds only the thread that starts commands. The main thread stays outside, so a
    // signal to this process is one that leaves the sandbox, and is refused.
    let served = std::thread::scope(|scope| {
        let serving = scope.spawn(|| {
            confine(&start.confine)?;
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_all().build()?;
            runtime.block_on(async {
                if let Some(forward) = start.forward.clone() {
                    forwarder::start(forward).await?;
                }
                let grace = take_requests(shell, &processes).await?;
                // The runtime goes on draining output, or a server's goodbye would kill it.
                let processes = processes.clone();
                Ok(tokio::task::spawn_blocking(move || processes.end_all(grace)).await?)
            })
        });
        serving.join()
    });
    let served = served.unwrap_or_else(|_| Err(io::Error::other("its first process panicked")));
    served.inspect_err(|_| processes.end_all(SHORT_GRACE))
}

/// Returns how long the remaining processes get to end by themselves.
async fn take_requests(shell: Arc<Shell>, processes: &Arc<Processes>) -> io::Result<Duration> {
    let mut requests = read_in_background()?;
    let mut child_ended = signal(SignalKind::child())?;
    let mut terminated = signal(SignalKind::terminate())?;
    let mut cancels: HashMap<u64, oneshot::Sender<()>> = HashMap::new();
    // Dropped on return, so that a command that ends with the sandbox is not reported as failed.
    let mut running = JoinSet::new();
    reply(START, WireAnswer::Ready);
    loop {
        tokio::select! {
            _ = child_ended.recv() => drop(processes.reap()),
            // As process 1 of a namespace, a TERM is a command's doing.
            _ = terminated.recv() => if std::process::id() != 1 {
                return Ok(GRACE);
            },
            request = requests.recv() => match request {
                Some(WireRequest::Run(id, command)) => {
                    let (cancel, cancelled) = oneshot::channel();
                    cancels.retain(|_, cancel| !cancel.is_closed());
                    cancels.insert(id, cancel);
                    let (shell, processes) = (shell.clone(), processes.clone());
                    while running.try_join_next().is_some() {}
                    running.spawn(async move {
                        let on_start = |session: Pid| if cfg!(target_os = "macos") {
                            reply(id, WireAnswer::Began(session.as_raw()));
                        };
                        let on_output = || reply(id, WireAnswer::Printed);
                        let ran = shell.run(command, cancelled, on_start, on_output).await;
                        // Only Linux shows a process that has detached itself.
                        let is_still = !processes.reap() && cfg!(target_os = "linux");
                        let is_serving = processes.may_serve();
                        reply(id, match ran {
                            Ok(output) => WireAnswer::Ran { output, is_still, is_serving },
                            Err(reason) => WireAnswer::Fault(reason.to_string()),
                        });
                    });
                }
                Some(WireRequest::Cancel(id)) => drop(cancels.remove(&id)),
                Some(WireRequest::Close) => return Ok(GRACE),
                None => return Ok(SHORT_GRACE),
            },
        }
    }
}

/// The channel closes with standard input, which the kernel does however Autobots ends.
fn read_in_background() -> io::Result<mpsc::UnboundedReceiver<WireRequest>> {
    let (sender, requests) = mpsc::unbounded_channel();
    std::thread::Builder::new().spawn(move || {
        let lines = io::stdin().lines().map_while(Result::ok);
        lines
            .map_while(|line| serde_json::from_str(&line).ok())
            .try_for_each(|request| sender.send(request).ok())
    })?;
    Ok(requests)
}

fn reply(id: u64, answer: WireAnswer) {
    if let Ok(line) = wire::line(&WireReply { id, answer }) {
        // If Autobots is gone, the end of its requests follows.
        let _ = io::stdout().write_all(&line);
    }
}

/// Whatever started Autobots may have left files open, which no view would hide.
fn withhold_inherited_files() {
    for entry in std::fs::read_dir("/dev/fd").into_iter().flatten().flatten() {
        if let Ok(number @ 3..) = entry.file_name().to_string_lossy().parse::<i32>() {
            // SAFETY: this only sets a flag, and fails harmlessly on a closed descriptor.
            unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

#[cfg(target_os = "linux")]
fn become_first_process(confine: &Confine) -> io::Result<()> {
    use nix::sys::prctl;
    if matches!(confine, Confine::Landlock(..)) {
        super::landlock::leave_root()?;
    }
    // Leaves the user's kernel keyring behind. Where the call is barred, so are the keys.
    // SAFETY: a null name asks for a new, nameless keyring.
    unsafe {
        let nameless = std::ptr::null::<libc::c_char>();
        libc::syscall(
            libc::SYS_keyctl,
            libc::KEYCTL_JOIN_SESSION_KEYRING,
            nameless,
        )
    };
    // Commands run as the same user, who could otherwise trace this process and forge replies.
    prctl::set_dumpable(false)?;
    Ok(prctl::set_child_subreaper(true)?)
}

fn confine(confine: &Confine) -> io::Result<()> {
    match confine {
        Confine::Nothing => Ok(()),
        #[cfg(target_os = "linux")]
        Confine::AbstractSockets => super::landlock::scope_abstract_sockets(),
        #[cfg(target_os = "linux")]
        Confine::Landlock(view, closed_ports) => super::landlock::restrict(view, closed_ports),
        #[cfg(not(target_os = "linux"))]
        _ => Err(io::Error::other("it exists only on Linux")),
    }
}
