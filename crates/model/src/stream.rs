//! Reads one answer off the network, within a deadline and a size.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures::{StreamExt, stream};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::Turn;
use super::fault::{FaultKind, ModelFault};
use super::wire::{Pace, Reader};
use autobots_host::activity::Heartbeat;

/// Each token travels in an event of some hundred bytes, so this is room for the longest answers.
pub const LARGEST_REPLY: usize = 64 << 20;
const LARGEST_ERROR: usize = 64 << 10;
/// How many deadlines a model gets for work that its provider is known to hide.
pub const HIDDEN_WORK: u32 = 4;

/// Takes a reply's prose as it comes, which may be prose of a reply that is then cut off.
#[derive(Clone)]
pub struct TextEcho(pub Arc<dyn Fn(&str) + Send + Sync>);

impl fmt::Debug for TextEcho {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Echo")
    }
}

/// The prose that one event adds, in any of the three formats.
fn prose_in(event: &Value) -> Option<&str> {
    match event["type"].as_str() {
        Some("content_block_delta") => event["delta"]["text"].as_str(),
        Some("response.output_text.delta") => event["delta"].as_str(),
        _ => event["choices"][0]["delta"]["content"].as_str(),
    }
}

/// Sends `request` and reads the turn, streamed or not.
pub async fn turn(
    request: RequestBuilder,
    mut reader: Box<dyn Reader>,
    stall: Duration,
    echo: Option<&TextEcho>,
) -> Result<Turn, ModelFault> {
    let deadline = Instant::now() + stall;
    let stalled = |_| ModelFault::stalled(stall);
    let mut body = Body::open(request, stall).await?;
    // Servers mislabel their answers, so the first line decides what this is.
    let mut opening = String::new();
    while opening.trim_start_matches('\u{feff}').trim().is_empty() {
        let lines = timeout_at(deadline, body.lines()).await.map_err(stalled)?;
        opening = lines?.ok_or_else(|| ModelFault::passing("sent an empty answer"))?;
    }
    let opening = opening.trim_start_matches('\u{feff}').trim_start();
    let fields = ["data:", "event:", "id:", "retry:", ":"];
    if !fields.iter().any(|field| opening.starts_with(field)) {
        let rest = timeout_at(deadline, body.rest()).await.map_err(stalled)??;
        reader.whole(&parse(&format!("{opening}{rest}"))?)?;
        return reader
            .finish()
            .inspect(|turn| echo.iter().for_each(|echo| echo.0(&turn.text)));
    }
    let mut pieces = 0;
    let followed = follow(
        opening,
        body,
        reader.as_mut(),
        deadline,
        stall,
        echo,
        &mut pieces,
    );
    let turn = match followed.await {
        Ok(()) => reader.finish(),
        // What comes after the reason for stopping is only figures, and not worth a second call.
        Err(Interrupted::Line(fault)) => reader.finish().or(Err(fault)),
        Err(Interrupted::Said(fault)) => Err(fault),
    };
    turn.map_err(|fault| ModelFault {
        is_from_server: true,
        pieces,
        ..fault
    })
}

/// Sends `request` and reads a JSON answer.
pub async fn json(request: RequestBuilder, patience: Duration) -> Result<Value, ModelFault> {
    let body = Body::open(request, patience).await?;
    let text = timeout(patience, body.rest()).await;
    parse(&text.map_err(|_| ModelFault::stalled(patience))??)
}

enum Interrupted {
    /// The connection failed or fell silent.
    Line(ModelFault),
    /// The server sent an error, or nonsense.
    Said(ModelFault),
}

async fn follow(
    opening: &str,
    body: Body,
    reader: &mut dyn Reader,
    mut deadline: Instant,
    stall: Duration,
    echo: Option<&TextEcho>,
    pieces: &mut u64,
) -> Result<(), Interrupted> {
    let rest = stream::try_unfold(body, async |mut body| {
        Ok::<_, ModelFault>(body.lines().await?.map(|lines| (lines, body)))
    });
    // The blank line ends a last event that the server left open.
    let text = stream::iter([Ok(opening.to_owned())])
        .chain(rest)
        .chain(stream::iter([Ok("\n\n".to_owned())]));
    let mut events = pin!(text.eventsource());
    let mut allowed = stall;
    let heartbeat = Heartbeat::current();
    loop {
        let event = match timeout_at(deadline, events.next()).await {
            Err(_) => return Err(Interrupted::Line(ModelFault::stalled(allowed))),
            Ok(None) => return Ok(()),
            Ok(Some(Err(eventsource_stream::EventStreamError::Transport(fault)))) => {
                return Err(Interrupted::Line(fault));
            }
            Ok(Some(Err(_))) => return Err(Interrupted::Line(ModelFault::cut())),
            Ok(Some(Ok(event))) => event,
        };
        match event.data.trim() {
            "[DONE]" => {
                reader.closed();
                return Ok(());
            }
            data if data.is_empty() || event.event == "ping" => {}
            data => {
                let pace = parse(data).and_then(|json| {
                    if let Some(echo) = echo
                        && let Some(prose) = prose_in(&json)
                    {
                        echo.0(prose);
                    }
                    reader.event(&json)
                });
                allowed = match pace.map_err(Interrupted::Said)? {
                    Pace::Idle => continue,
                    Pace::Writing => stall,
                    Pace::Hidden => stall * HIDDEN_WORK,
                    Pace::Ended => return Ok(()),
                };
                deadline = Instant::now() + allowed;
                *pieces += 1;
                heartbeat.alive();
            }
        }
    }
}

fn parse(text: &str) -> Result<Value, ModelFault> {
    let json = serde_json::from_str(text).map_err(|_| {
        ModelFault::passing(format!("sent something that is not an answer: {text}"))
    })?;
    ModelFault::inside(&json).map_or(Ok(json), Err)
}

/// A body that is handed on in whole lines, so that no character is split and the event parser
/// never scans a long line twice.
struct Body {
    response: Response,
    unfinished: Vec<u8>,
    room: usize,
}

impl Body {
    /// The body of a successful answer.
    async fn open(request: RequestBuilder, patience: Duration) -> Result<Self, ModelFault> {
        let response = timeout(patience, request.send())
            .await
            .map_err(|_| ModelFault::stalled(patience))?
            .map_err(|error| ModelFault::unreachable(&error.without_url()))?;
        let status = response.status();
        let headers = response.headers().clone();
        let mut body = Self {
            response,
            unfinished: Vec::new(),
            room: LARGEST_REPLY,
        };
        if status.is_success() {
            return Ok(body);
        }
        body.room = LARGEST_ERROR;
        let said = timeout(patience, body.rest()).await;
        let said = said.ok().and_then(Result::ok).unwrap_or_default();
        Err(ModelFault::from_status(status.as_u16(), &headers, &said))
    }

    async fn lines(&mut self) -> Result<Option<String>, ModelFault> {
        let mut lines = std::mem::take(&mut self.unfinished);
        while let Some(chunk) = self.response.chunk().await.map_err(|_| ModelFault::cut())? {
            self.room = self.room.checked_sub(chunk.len()).ok_or_else(|| {
                let reason = format!("sent an answer of over {} MB", LARGEST_REPLY >> 20);
                ModelFault::new(FaultKind::Oversized, reason)
            })?;
            // `contains` is much faster than the search below, which tells on a huge line.
            if chunk.contains(&b'\n') {
                let end = chunk.iter().rposition(|byte| *byte == b'\n');
                let (whole, unfinished) = chunk.split_at(end.map_or(0, |end| end + 1));
                lines.extend_from_slice(whole);
                self.unfinished = unfinished.to_vec();
                break;
            }
            lines.extend_from_slice(&chunk);
        }
        Ok((!lines.is_empty()).then(|| String::from_utf8_lossy(&lines).into_owned()))
    }

    async fn rest(mut self) -> Result<String, ModelFault> {
        let mut text = String::new();
        while let Some(lines) = self.lines().await? {
            text.push_str(&lines);
        }
        Ok(text)
    }
}
