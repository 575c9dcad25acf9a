//! One running program, and one conversation in it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use crate::wire::Manner;
use parking_lot::Mutex;
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::claude::{self, Claude};
use super::codex::Codex;
use super::{Engine, Program, past};
use crate::fault::{FaultKind, ModelFault};
use crate::stream::{HIDDEN_WORK, LARGEST_REPLY};
use crate::{Message, ModelEvent, ModelRequest, TextEcho, ToolCall, ToolResult, ToolSpec, Turn};
use autobots_host::activity::Heartbeat;
use autobots_host::orphan_guard;
use autobots_host::orphan_guard::OrphanGuard;

/// Replies in a row that a program may ask for by itself, beyond the reach of the caps.
const MOST_ALONE: u32 = 6;
const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(2);

/// One program's side of the exchange.
pub(super) trait Dialect: Send {
    /// What sets the program up, before anything is said.
    fn greet(&mut self) -> Value;
    fn say(&mut self, text: &str) -> Vec<Value>;
    /// `more` follows the result.
    fn answer(&self, request_id: &Value, result: &ToolResult, more: &str) -> Value;
    fn hear(&mut self, message: &Value, heard: &mut Heard) -> Result<(), ModelFault>;
}

/// What has come since the last turn was given out.
#[derive(Default)]
pub(super) struct Heard {
    pub turn: Turn,
    /// The tool calls, each with the request id that its answer must quote.
    pub calls: VecDeque<(Value, ToolCall)>,
    pub to_send: Vec<Value>,
    pub replies: u32,
    /// A reply is still coming, so its size and its end are not known.
    pub is_replying: bool,
    /// The model thinks, or writes a call, neither of which need be streamed.
    pub is_working_unseen: bool,
    pub made_progress: bool,
    /// The program waits for the user's next message.
    pub is_idle: bool,
    /// Why the program is trying again by itself.
    pub trouble: Option<String>,
    /// The program has taken up the conversation.
    pub has_begun: bool,
    /// Whether the account pays for usage past the subscription's, once that has been said.
    pub is_paying_extra: Option<bool>,
}

/// One running process of Claude Code or Codex, which holds one conversation.
pub struct ProgramSession {
    _orphan_guard: OrphanGuard,
    child: Child,
    input: ChildStdin,
    unsent: VecDeque<u8>,
    output: BufReader<ChildStdout>,
    /// As much of a line as has come.
    line: Vec<u8>,
    last_words: JoinHandle<String>,
    dialect: Box<dyn Dialect>,
    heard: Heard,
    /// The request id of the call that the loop is running.
    running: Option<Value>,
    /// The process was given a history, and has not yet answered.
    is_resuming: bool,
    made_for: (String, Vec<ToolSpec>),
    /// The program works in an empty folder, so it finds none of a project's settings.
    _folder: TempDir,
}

impl ProgramSession {
    /// A new process, which takes up the conversation as its own, or else is told of it as text.
    pub fn open(
        program: &Program,
        model: (&str, &Manner),
        request: &ModelRequest<'_>,
        as_text: bool,
    ) -> Result<Self, ModelFault> {
        let (past, words) = if as_text {
            (Vec::new(), past::retold(request.messages))
        } else {
            past::resumed(request.messages)
        };
        let mut session = Self::start(program, model, request, &past)?;
        session.say(&words);
        Ok(session)
    }

    /// A new process, to which nothing has been said yet.
    pub(super) fn start(
        program: &Program,
        model: (&str, &Manner),
        request: &ModelRequest<'_>,
        past: &[Message],
    ) -> Result<Self, ModelFault> {
        let failed =
            |error| ModelFault::new(FaultKind::Lasting, format!("could not be started: {error}"));
        let folder = TempDir::new().map_err(failed)?;
        let mut command = program.command(folder.path()).map_err(failed)?;
        let mut dialect: Box<dyn Dialect> = match program.engine {
            Engine::ClaudeCode => {
                claude::give_past(&mut command, folder.path(), past, model.1).map_err(failed)?;
                Box::new(Claude::new(&mut command, model, request, past))
            }
            Engine::Codex => Box::new(Codex::new(&mut command, model, request, past)),
        };
        // Asked to end, Claude Code gives up the open call and pays for one more request.
        let (orphan_guard, mut child) =
            orphan_guard::spawn(command.current_dir(folder.path()), Signal::SIGKILL)
                .map_err(failed)?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        Ok(Self {
            _orphan_guard: orphan_guard,
            child,
            input,
            unsent: VecDeque::new(),
            output: BufReader::new(output),
            line: Vec::new(),
            last_words: orphan_guard::last_words(errors),
            heard: Heard {
                to_send: vec![dialect.greet()],
                ..Heard::default()
            },
            dialect,
            running: None,
            is_resuming: !past.is_empty(),
            made_for: (request.system.to_owned(), request.tools.to_vec()),
            _folder: folder,
        })
    }

    /// The process that gave the conversation's last turn, with the answer to that turn.
    pub fn carried_on(request: &ModelRequest<'_>) -> Option<Self> {
        let [
            ..,
            Message::Assistant(turn),
            Message::User { results, text },
        ] = request.messages
        else {
            return None;
        };
        let mut session = turn
            .replay
            .live
            .take()
            .filter(|session| session.serves(request))?;
        match (session.running.take(), results.first()) {
            (Some(request_id), Some(result)) => {
                let answer = session.dialect.answer(&request_id, result, text);
                session.heard.to_send.push(answer);
            }
            _ => session.say(text),
        }
        Some(session)
    }

    /// This idle process with the request's first message, if it was started for such a request.
    pub(super) fn asked(mut self, request: &ModelRequest<'_>) -> Option<Self> {
        let [Message::User { text, .. }] = request.messages else {
            return None;
        };
        self.say(text);
        self.serves(request).then_some(self)
    }

    fn serves(&self, request: &ModelRequest<'_>) -> bool {
        self.made_for.0 == request.system && self.made_for.1 == request.tools
    }

    fn say(&mut self, text: &str) {
        self.heard.to_send.extend(self.dialect.say(text));
    }

    /// Whether the fault may be that the program, or its server, would not take the history.
    pub fn balked(&self, fault: &ModelFault) -> bool {
        self.is_resuming && (fault.kind == FaultKind::Rejected || !self.heard.has_begun)
    }

    pub fn is_paying_extra(&mut self) -> Option<bool> {
        self.heard.is_paying_extra.take()
    }

    /// Answers what the program asks as it starts. It returns only on a fault, and may be dropped at any time.
    pub(super) async fn idle(&mut self) -> Result<(), ModelFault> {
        loop {
            self.send().await;
            self.listen().await?;
        }
    }

    /// Takes what has come of a turn that failed.
    pub fn unfinished(&mut self) -> Turn {
        let turn = &mut self.heard.turn;
        Turn {
            text: std::mem::take(&mut turn.text),
            usage: std::mem::take(&mut turn.usage),
            ..Turn::default()
        }
    }

    /// This session, ready for another try after a failure that its process outlived.
    pub fn retried(mut self) -> Option<Self> {
        let before = std::mem::take(&mut self.heard);
        self.heard.has_begun = before.has_begun;
        self.say("Continue.");
        before.is_idle.then_some(self)
    }

    /// Listens until the program makes a call or has finished speaking.
    pub async fn turn(
        &mut self,
        stall: Duration,
        echo: Option<&TextEcho>,
        events: &(dyn Fn(ModelEvent) + Send + Sync),
    ) -> Result<Turn, ModelFault> {
        let mut progressed = Instant::now();
        let mut has_told = false;
        (self.heard.is_idle, self.heard.replies) = (false, 0);
        loop {
            let patience = stall
                * if self.heard.is_working_unseen {
                    HIDDEN_WORK
                } else {
                    1
                };
            let deadline = progressed + patience;
            let stalled = |_| ModelFault::stalled(patience);
            timeout_at(deadline, self.send()).await.map_err(stalled)?;
            let heard = &mut self.heard;
            if !heard.is_replying
                && let Some((request_id, call)) = heard.calls.pop_front()
            {
                self.running = Some(request_id);
                heard.turn.calls.push(call);
            }
            if heard.is_idle || self.running.is_some() {
                self.is_resuming = false;
                return Ok(std::mem::take(&mut heard.turn));
            }
            if heard.replies > MOST_ALONE {
                return Err(ModelFault::new(
                    FaultKind::Rejected,
                    format!(
                        "replied {MOST_ALONE} times in a row without a call to any of its role's tools"
                    ),
                ));
            }
            let said = heard.turn.text.len();
            timeout_at(deadline, self.listen())
                .await
                .map_err(stalled)??;
            if let Some(echo) = echo.filter(|_| self.heard.turn.text.len() > said) {
                echo.0(&self.heard.turn.text[said..]);
            }
            if let Some(reason) = self.heard.trouble.take()
                && !std::mem::replace(&mut has_told, true)
            {
                events(ModelEvent::Retrying {
                    reason,
                    wait: Duration::ZERO,
                });
            }
            if std::mem::take(&mut self.heard.made_progress) {
                progressed = Instant::now();
                Heartbeat::current().alive();
            }
        }
    }

    /// A write fails only once the program has gone, which the next read tells better.
    async fn send(&mut self) {
        let lines = self
            .heard
            .to_send
            .drain(..)
            .map(|message| format!("{message}\n"));
        self.unsent.extend(lines.flat_map(String::into_bytes));
        let _ = self.input.write_all_buf(&mut self.unsent).await;
    }

    async fn listen(&mut self) -> Result<(), ModelFault> {
        let mut output = (&mut self.output).take(LARGEST_REPLY as u64);
        let _ = output.read_until(b'\n', &mut self.line).await;
        let line = std::mem::take(&mut self.line);
        if !line.ends_with(b"\n") {
            return Err(self.crash().await);
        }
        match serde_json::from_slice(&line) {
            Ok(message) => self.dialect.hear(&message, &mut self.heard),
            // A launcher may print lines of its own.
            Err(_) => Ok(()),
        }
    }

    async fn crash(&mut self) -> ModelFault {
        let status = match timeout(LAST_WORDS_PATIENCE, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it broke off its output".into(),
        };
        let said = timeout(LAST_WORDS_PATIENCE, &mut self.last_words).await;
        let said = said.ok().and_then(Result::ok).unwrap_or_default();
        let last = said.trim().lines().last().unwrap_or("It said nothing");
        ModelFault::passing(format!("crashed ({status}). {last}"))
    }
}

/// Keeps a program's process in the turn that it gave, so that the process ends when the conversation is dropped.
#[derive(Clone, Default)]
pub struct Live(Arc<Mutex<Option<ProgramSession>>>);

impl Live {
    pub fn of(session: ProgramSession) -> Self {
        Self(Arc::new(Mutex::new(Some(session))))
    }

    pub fn take(&self) -> Option<ProgramSession> {
        self.0.lock().take()
    }
}

/// Any two are equal, because the process is no part of what a turn says.
impl PartialEq for Live {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Live {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Live")
    }
}
