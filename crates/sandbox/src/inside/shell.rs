//! Runs one script to its end or its deadline, and collects what it prints.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::signal::Signal;
use nix::unistd::{Pid, User, getuid, setsid};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::GRACE;
use super::processes::{Family, Processes};
use crate::capture::Capture;
use crate::environment::Env;
use crate::{CommandExit, CommandOutput, SandboxCommand};

/// How long output is still collected after the shell has ended, if a child holds the pipe open.
const DRAIN: Duration = Duration::from_millis(100);
/// The least time between two reports that a command is printing.
const HEARTBEAT: Duration = Duration::from_millis(100);
/// The most that a pipe can hold on Linux.
const PIPE_SIZE: usize = 1 << 20;
/// What a shell reports for a command that it cannot start.
pub const CANNOT_START: CommandExit = CommandExit::Code(126);

// The script comes on descriptor 3: an argument is limited in length, and `pkill -f NAME` would
// match the shell that runs it. Only built-ins read it, so no PATH can turn it into an empty,
// passing script.
const SCRIPT: i32 = 3;
pub const BASH: &str = r#"IFS= read -r -d '' __script <&3; exec 3<&-; eval "$__script""#;
pub const SH: &str = "__script=; while IFS= read -r __line <&3 || [ -n \"$__line\" ]; \
                  do __script=\"$__script$__line\n\"; done; exec 3<&-; eval \"$__script\"";

/// The shell that runs each command inside a sandbox, with the folder and the variables that it starts from.
pub struct Shell {
    program: PathBuf,
    name: &'static str,
    loader: &'static str,
    workdir: PathBuf,
    env: Env,
    processes: Arc<Processes>,
}

impl Shell {
    pub fn new(workdir: PathBuf, mut env: Env, processes: Arc<Processes>) -> io::Result<Self> {
        let path = format!("/bin:/usr/bin:{}", env.get("PATH").map_or("", |path| path));
        let (program, name, loader) = [("bash", BASH), ("sh", SH)]
            .into_iter()
            .find_map(|(name, loader)| {
                Some((which::which_in(name, Some(&path), "/").ok()?, name, loader))
            })
            .ok_or_else(|| io::Error::other("neither bash nor sh is installed"))?;
        let user = User::from_uid(getuid()).ok().flatten();
        let user = user.map_or_else(|| "autobots".to_owned(), |user| user.name);
        let shell = program.display().to_string();
        for (name, value) in [("USER", &user), ("LOGNAME", &user), ("SHELL", &shell)] {
            env.entry(name.into()).or_insert_with(|| value.clone());
        }
        Ok(Self {
            program,
            name,
            loader,
            workdir,
            env,
            processes,
        })
    }

    pub async fn run(
        &self,
        command: SandboxCommand,
        cancel: oneshot::Receiver<()>,
        on_start: impl Fn(Pid),
        on_output: impl Fn(),
    ) -> io::Result<CommandOutput> {
        let since = Instant::now();
        let output = |exit, text| CommandOutput {
            exit,
            text,
            millis: since.elapsed().as_millis() as u64,
        };
        let (limit, may_serve) = (command.timeout, command.may_serve);
        let mut capture = Capture::new(command.cap).keeping_in(command.keep_in.clone());
        let cwd = match &command.cwd {
            Some(cwd) => self.workdir.join(cwd),
            None => self.workdir.clone(),
        };
        let (shell, mut printed) = match self.spawn(command, &cwd) {
            Ok(started) => started,
            Err(reason) if is_the_commands_fault(&reason) => {
                let text = format!("could not start in {}: {reason}\n", cwd.display());
                return Ok(output(CANNOT_START, text));
            }
            Err(reason) => return Err(reason),
        };
        on_start(shell);
        let ended = supervise(shell, self.processes.watch(shell, may_serve), limit, cancel);
        tokio::pin!(ended);
        let exit = tokio::select! {
            exit = &mut ended => exit,
            () = collect(&mut printed, &mut capture, on_output) => ended.await,
        };
        let drained = timeout(DRAIN, collect(&mut printed, &mut capture, || {})).await;
        if drained.is_err() {
            // On a busy machine the time can run out with the shell's last words unread.
            let mut rest = vec![0; PIPE_SIZE];
            let count = nix::unistd::read(&printed, &mut rest).unwrap_or(0);
            capture.push(&rest[..count]);
            // A server left running would die of a closed pipe, or stall on a full one.
            tokio::spawn(
                async move { tokio::io::copy(&mut printed, &mut tokio::io::sink()).await },
            );
        }
        Ok(output(exit?, capture.into_text()))
    }

    fn spawn(&self, command: SandboxCommand, cwd: &Path) -> io::Result<(Pid, pipe::Receiver)> {
        if command.script.contains('\0') {
            let reason = "the command holds a NUL character";
            return Err(io::Error::new(ErrorKind::InvalidInput, reason));
        }
        let script = feed(command.script)?;
        let stdin = command.stdin.map(feed).transpose()?;
        let (printed, prints) = io::pipe()?;
        let printed = pipe::Receiver::from_owned_fd(printed.into())?;
        let mut shell = process::Command::new(&self.program);
        shell
            .args(["-c", self.loader, self.name])
            .env_clear()
            .envs(&self.env)
            .env("PWD", cwd)
            .envs(command.env)
            .current_dir(cwd)
            .stdin(stdin.map_or_else(Stdio::null, Stdio::from))
            .stdout(prints.try_clone()?)
            .stderr(prints);
        let prepare = move || {
            setsid()?;
            // SAFETY: both are plain descriptors, and the runtime took 3 before `script` was made.
            match unsafe { libc::dup2(script.as_raw_fd(), SCRIPT) } {
                SCRIPT => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        };
        // SAFETY: setsid and dup2 are async-signal-safe.
        let pid = unsafe { shell.pre_exec(prepare) }.spawn()?.id();
        Ok((Pid::from_raw(pid as i32), printed))
    }
}

/// A pipe from which `text` can be read.
fn feed(text: String) -> io::Result<OwnedFd> {
    let (reader, writer) = io::pipe()?;
    let mut writer = pipe::Sender::from_owned_fd(writer.into())?;
    tokio::spawn(async move { writer.write_all(text.as_bytes()).await });
    Ok(reader.into())
}

async fn collect(printed: &mut pipe::Receiver, capture: &mut Capture, on_output: impl Fn()) {
    let mut buffer = vec![0; 64 * 1024];
    let mut told = Instant::now();
    while let Ok(count @ 1..) = printed.read(&mut buffer).await {
        capture.push(&buffer[..count]);
        if told.elapsed() >= HEARTBEAT {
            told = Instant::now();
            on_output();
        }
    }
}

async fn supervise(
    shell: Pid,
    mut exit: oneshot::Receiver<CommandExit>,
    limit: Duration,
    cancel: oneshot::Receiver<()>,
) -> io::Result<CommandExit> {
    tokio::select! {
        biased;
        exit = &mut exit => return exit.map_err(io::Error::other),
        () = sleep(limit) => {}
        _ = cancel => {}
    }
    let mut family = Family::of(shell);
    family.signal(Signal::SIGTERM);
    let _ = timeout(GRACE, exit).await;
    family.signal(Signal::SIGKILL);
    Ok(CommandExit::TimedOut)
}

/// A folder that is gone or a variable that is too long, as against a machine out of resources.
fn is_the_commands_fault(reason: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        reason.kind(),
        NotFound | NotADirectory | PermissionDenied | InvalidInput | ArgumentListTooLong
    )
}
