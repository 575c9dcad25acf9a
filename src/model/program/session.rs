//! One running program, and one conversation in it.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use nix::sys::signal::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::claude::Claude;
use super::codex::Codex;
use super::{Engine, Program};
use crate::activity::Pulse;
use crate::keeper::{self, Keeper};
use crate::model::fault::{Fault, Kind};
use crate::model::stream::{HIDDEN_WORK, LARGEST_REPLY};
use crate::model::{Echo, Event, Message, Request, ToolCall, ToolResult, ToolSpec, Turn};

/// Replies in a row that a program may ask for by itself, beyond the reach of the caps.
const MOST_ALONE: u32 = 6;
const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(2);

/// One program's side of the exchange.
pub(super) trait Dialect: Send {
    fn say(&mut self, text: &str) -> Vec<Value>;
    /// `more` follows the result.
    fn answer(&self, ticket: &Value, result: &ToolResult, more: &str) -> Value;
    fn hear(&mut self, message: &Value, heard: &mut Heard) -> Result<(), Fault>;
}

/// What has come since the last turn was given out.
#[derive(Default)]
pub(super) struct Heard {
    pub turn: Turn,
    /// Each with the ticket that its answer must quote.
    pub calls: VecDeque<(Value, ToolCall)>,
    pub to_send: Vec<Value>,
    pub replies: u32,
    /// A reply is still coming, so its size and its end are not known.
    pub is_replying: bool,
    pub is_thinking: bool,
    pub made_progress: bool,
    /// The program waits for the user's next message.
    pub is_idle: bool,
    /// Why it is trying again by itself.
    pub trouble: Option<String>,
}

pub struct Session {
    _keeper: Keeper,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_words: JoinHandle<String>,
    dialect: Box<dyn Dialect>,
    heard: Heard,
    /// The ticket of the call that the loop is running.
    running: Option<Value>,
    made_for: (String, Vec<ToolSpec>),
    /// The program works in an empty folder, so it finds none of a project's settings.
    _folder: TempDir,
}

impl Session {
    /// A new process, which is told all that the conversation holds.
    pub fn open(program: &Program, model: &str, request: &Request<'_>) -> Result<Self, Fault> {
        let failed = |error| Fault::new(Kind::Rejected, format!("could not be started: {error}"));
        let (folder, mut command) = (TempDir::new().map_err(failed)?, program.command());
        let mut dialect: Box<dyn Dialect> = match program.engine {
            Engine::ClaudeCode => Box::new(Claude::new(&mut command, model, request)),
            Engine::Codex => Box::new(Codex::new(&mut command, model, request)),
        };
        // Asked to end, Claude Code gives up the open call and pays for one more request.
        let (keeper, mut child) =
            keeper::spawn(command.current_dir(folder.path()), Signal::SIGKILL).map_err(failed)?;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(failed(std::io::ErrorKind::BrokenPipe.into()));
        };
        Ok(Self {
            _keeper: keeper,
            child,
            input,
            output: BufReader::new(output),
            last_words: keeper::last_words(errors),
            heard: Heard {
                to_send: dialect.say(&retold(request.messages)),
                ..Heard::default()
            },
            dialect,
            running: None,
            made_for: (request.system.to_owned(), request.tools.to_vec()),
            _folder: folder,
        })
    }

    /// The process that gave the conversation's last turn, with the answer to that turn.
    pub fn carried_on(request: &Request<'_>) -> Option<Self> {
        let [
            ..,
            Message::Assistant(turn),
            Message::User { results, text },
        ] = request.messages
        else {
            return None;
        };
        let mut session = turn.replay.live.take()?;
        let (system, tools) = &session.made_for;
        if system != request.system || tools != request.tools {
            return None;
        }
        let messages = match (session.running.take(), results.first()) {
            (Some(ticket), Some(result)) => vec![session.dialect.answer(&ticket, result, text)],
            _ => session.dialect.say(text),
        };
        session.heard.to_send.extend(messages);
        Some(session)
    }

    /// After a failure that the program itself outlived.
    pub fn retried(mut self) -> Option<Self> {
        let to_send = self.dialect.say("Continue.");
        let usage = self.heard.turn.usage;
        let was_idle = std::mem::take(&mut self.heard).is_idle;
        (self.heard.to_send, self.heard.turn.usage) = (to_send, usage);
        was_idle.then_some(self)
    }

    /// Listens until the program makes a call or has finished speaking.
    pub async fn turn(
        &mut self,
        stall: Duration,
        echo: Option<&Echo>,
        events: &(dyn Fn(Event) + Send + Sync),
    ) -> Result<Turn, Fault> {
        let mut progressed = Instant::now();
        (self.heard.is_idle, self.heard.replies) = (false, 0);
        loop {
            let patience = stall
                * if self.heard.is_thinking {
                    HIDDEN_WORK
                } else {
                    1
                };
            let (deadline, stalled) = (progressed + patience, |_| Fault::stalled(patience));
            timeout_at(deadline, self.send()).await.map_err(stalled)?;
            let heard = &mut self.heard;
            if !heard.is_replying
                && let Some((ticket, call)) = heard.calls.pop_front()
            {
                self.running = Some(ticket);
                heard.turn.calls.push(call);
            }
            if heard.is_idle || self.running.is_some() {
                return Ok(std::mem::take(&mut heard.turn));
            }
            if heard.replies > MOST_ALONE {
                return Err(Fault::new(
                    Kind::Rejected,
                    format!(
                        "replied {MOST_ALONE} times in a row without a call to any of its role's tools"
                    ),
                ));
            }
            let said = heard.turn.text.len();
            let Some(line) = timeout_at(deadline, self.line()).await.map_err(stalled)? else {
                return Err(self.crash().await);
            };
            // A launcher may print lines of its own.
            let Ok(message) = serde_json::from_slice(&line) else {
                continue;
            };
            self.dialect.hear(&message, &mut self.heard)?;
            if let Some(echo) = echo.filter(|_| self.heard.turn.text.len() > said) {
                echo.0(&self.heard.turn.text[said..]);
            }
            if let Some(reason) = self.heard.trouble.take() {
                events(Event::Retrying {
                    reason,
                    wait: Duration::ZERO,
                });
            }
            if std::mem::take(&mut self.heard.made_progress) {
                progressed = Instant::now();
                Pulse::current().alive();
            }
        }
    }

    /// A write fails only once the program has gone, which the next read tells better.
    async fn send(&mut self) {
        for message in std::mem::take(&mut self.heard.to_send) {
            let _ = self
                .input
                .write_all(format!("{message}\n").as_bytes())
                .await;
        }
    }

    async fn line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        let mut output = (&mut self.output).take(LARGEST_REPLY as u64);
        output.read_until(b'\n', &mut line).await.ok()?;
        line.ends_with(b"\n").then_some(line)
    }

    async fn crash(&mut self) -> Fault {
        let status = match timeout(LAST_WORDS_PATIENCE, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it broke off its output".into(),
        };
        let said = timeout(LAST_WORDS_PATIENCE, &mut self.last_words).await;
        let said = said.ok().and_then(Result::ok).unwrap_or_default();
        let last = said.trim().lines().last().unwrap_or("It said nothing");
        Fault::passing(format!("crashed ({status}). {last}"))
    }
}

/// A turn's hold on the process that gave it, which so ends with its conversation.
#[derive(Clone, Default)]
pub struct Live(Arc<Mutex<Option<Session>>>);

impl Live {
    pub fn of(session: Session) -> Self {
        Self(Arc::new(Mutex::new(Some(session))))
    }

    fn take(&self) -> Option<Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// It is no part of what a turn says.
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

/// A conversation as one message, for a process that has seen none of it.
fn retold(messages: &[Message]) -> String {
    let mut parts = Vec::new();
    for (place, message) in messages.iter().enumerate() {
        if place == 1 {
            parts.push("You were interrupted. This is what happened since the message above. Carry on from its end, with real tool calls.".into());
        }
        match message {
            Message::User { results, text } => {
                parts.extend(
                    results
                        .iter()
                        .map(|result| format!("<result>\n{}\n</result>", result.text)),
                );
                parts.push(text.clone());
            }
            Message::Assistant(turn) => {
                parts.extend((!turn.text.is_empty()).then(|| format!("You said: {}", turn.text)));
                parts.extend(
                    turn.calls
                        .iter()
                        .map(|call| format!("You called {}: {}", call.name, call.arguments)),
                );
            }
        }
    }
    parts.join("\n\n")
}
