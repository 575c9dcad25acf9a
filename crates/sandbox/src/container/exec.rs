//! Runs one command in a container to its end or its deadline, and collects what it prints.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::image::{ContainerImage, complaint};
use super::scripts;
use crate::capture::Capture;
use crate::inside::{CANNOT_START, GRACE};
use crate::{CommandExit, CommandOutput, SandboxCommand};
use autobots_host::activity::Heartbeat;

/// How long the engine may take to answer, beyond a command's own time.
const PATIENCE: Duration = Duration::from_secs(60);

/// The way into one running container.
pub struct ContainerExec {
    pub image: Arc<ContainerImage>,
    pub name: String,
}

impl ContainerExec {
    pub async fn run(
        &self,
        command: &SandboxCommand,
        cwd: &Path,
        cancel: oneshot::Receiver<()>,
        heartbeat: Heartbeat,
    ) -> io::Result<CommandOutput> {
        let mark = format!("\u{1e}{:016x}:", RandomState::new().hash_one(&self.name));
        let Some(script) = scripts::command(command, cwd, &self.image.shell, &mark) else {
            return Ok(CommandOutput {
                exit: CANNOT_START,
                text: "could not start: the command holds a NUL character\n".into(),
                millis: 0,
            });
        };
        let mut client = self.shell(script)?;
        let mut stream = BufReader::new(client.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let mut first = String::new();
        timeout(PATIENCE, stream.read_line(&mut first)).await??;
        let Ok(leader) = first.trim().parse() else {
            let refusal = timeout(PATIENCE, client.wait_with_output()).await??;
            let said = [first.into_bytes(), refusal.stderr].concat();
            return Err(io::Error::other(complaint(&said)));
        };

        let since = Instant::now();
        let mut printed = Printed::new(mark, command.cap);
        let ended = tokio::select! {
            biased;
            code = printed.until_end(&mut stream, &heartbeat) => Some(code),
            () = sleep(command.timeout) => None,
            _ = cancel => None,
        };
        let millis = since.elapsed().as_millis() as u64;
        let exit = match ended {
            Some(Some(code)) => CommandExit::Code(code),
            // The command killed its whole group, unless the container is gone.
            Some(None) => self.ask(":".into()).await.map(|_| CommandExit::Signal(9))?,
            None => {
                let family = self.ask(scripts::signal("TERM", leader, &[])).await?;
                let family: Vec<_> = family.split_whitespace().flat_map(str::parse).collect();
                let _ = timeout(GRACE, printed.until_end(&mut stream, &heartbeat)).await;
                self.ask(scripts::signal("KILL", leader, &family)).await?;
                CommandExit::TimedOut
            }
        };
        // A server left running would die of a closed pipe, or stall on a full one.
        tokio::spawn(async move {
            let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
            client.wait_with_output().await
        });
        let text = printed.into_text();
        Ok(CommandOutput { exit, text, millis })
    }

    fn shell(&self, script: String) -> io::Result<Child> {
        let mut client = tokio::process::Command::from(self.image.exec(&self.name))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let mut input = client.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        tokio::spawn(async move { input.write_all(script.as_bytes()).await });
        Ok(client)
    }

    /// What one of our own scripts prints.
    async fn ask(&self, script: String) -> io::Result<String> {
        let output = timeout(PATIENCE, self.shell(script)?.wait_with_output()).await??;
        if output.status.success() {
            Ok(String::from_utf8_lossy(&output.stdout).into_owned())
        } else {
            Err(io::Error::other(complaint(&output.stderr)))
        }
    }
}

/// A command's output, which ends with a mark and its exit code. The engine's own exit code would
/// come too late if a server holds the output open, and could be a failure of the engine.
struct Printed {
    mark: Vec<u8>,
    /// What may yet turn out to be the start of the last line.
    held: Vec<u8>,
    capture: Capture,
}

impl Printed {
    /// The mark's first byte must be nowhere else in it.
    fn new(mark: String, cap: usize) -> Self {
        Self {
            mark: mark.into_bytes(),
            held: Vec::new(),
            capture: Capture::new(cap),
        }
    }

    /// `None` if the stream ends with no mark. Nothing is lost if this is cancelled.
    async fn until_end(
        &mut self,
        stream: &mut BufReader<ChildStdout>,
        heartbeat: &Heartbeat,
    ) -> Option<i32> {
        loop {
            let bytes = stream.fill_buf().await.ok().filter(|b| !b.is_empty())?;
            let count = bytes.len();
            let code = self.push(bytes);
            stream.consume(count);
            heartbeat.alive();
            if code.is_some() {
                return code;
            }
        }
    }

    fn push(&mut self, bytes: &[u8]) -> Option<i32> {
        self.held.extend_from_slice(bytes);
        let mut starts = (0..self.held.len()).filter(|&at| self.held[at] == self.mark[0]);
        let start = starts.find(|&at| self.held[at..].iter().zip(&self.mark).all(|(a, b)| a == b));
        let start = start.unwrap_or(self.held.len());
        self.capture.push(&self.held[..start]);
        self.held.drain(..start);
        let rest = self.held.get(self.mark.len()..)?;
        let end = rest.iter().position(|&byte| byte == b'\n')?;
        let code = str::from_utf8(&rest[..end]).ok()?.parse().ok();
        self.held.clear();
        code
    }

    fn into_text(self) -> String {
        self.capture.into_text()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_is_found_however_the_output_is_split() {
        let stream = b"one\x1eab\x1e two\x1eabc:42\na server's later words";
        for piece in 1..stream.len() {
            let mut printed = Printed::new("\x1eabc:".into(), 100);
            let code = stream.chunks(piece).find_map(|piece| printed.push(piece));
            assert_eq!(code, Some(42));
            assert_eq!(printed.into_text(), "one\x1eab\x1e two");
        }
    }
}
