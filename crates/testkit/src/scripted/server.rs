//! Serves a script over HTTP, with the faults that it asks for.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::rules::{Checked, require, text};
use super::{Reply, Seen, Wire, anthropic, chat, responses};

/// No key is needed, as on a local server, but one that starts with this gets a 401.
const WRONG_KEY: &str = "wrong";
const PING_EVERY: Duration = Duration::from_millis(50);

/// Runs on a thread of its own until it is dropped.
pub struct Server {
    address: SocketAddr,
    shared: Arc<Shared>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Reply + Send + Sync>,
    refusals: Mutex<Vec<String>>,
}

impl Server {
    /// `script` answers each valid request, and may block.
    pub fn start(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            script: Box::new(script),
            refusals: Mutex::default(),
        });
        let speak = |wire| post(move |state, headers, body| answer(wire, state, headers, body));
        let routes = Router::new()
            .route("/v1/messages", speak(Wire::Anthropic))
            .route("/v1/responses", speak(Wire::Responses))
            .route("/v1/chat/completions", speak(Wire::Chat))
            .route("/v1/models", get(models))
            .layer(DefaultBodyLimit::max(32 << 20))
            .with_state(shared.clone());
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let listener = {
            let _inside = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().spawn(move || {
            let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
            runtime.spawn(axum::serve(listener, routes).into_future());
            let _ = runtime.block_on(stopped);
            // A script that is still blocked must not hold up whoever dropped the server.
            runtime.shutdown_background();
        })?;
        Ok(Self {
            address,
            shared,
            running: Some((stop, thread)),
        })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Why each refused request was refused. A script that panicked is listed too.
    pub fn refusals(&self) -> Vec<String> {
        self.shared.refusals().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Shared {
    fn refusals(&self) -> MutexGuard<'_, Vec<String>> {
        self.refusals.lock()
    }

    fn refuse(&self, wire: Wire, status: u16, reason: String) -> Response {
        let response = whole(status, error(wire, status, &reason));
        self.refusals().push(reason);
        response
    }
}

fn key(headers: &HeaderMap) -> Checked<Option<String>> {
    let header = |name| Some(headers.get(name)?.to_str().unwrap_or_default());
    let bearer = header("authorization").map(|value| value.strip_prefix("Bearer ").unwrap_or(""));
    match bearer.or(header("x-api-key")) {
        Some(key) if key.is_empty() || key.starts_with(WRONG_KEY) => {
            Err(format!("Incorrect API key provided: {key}"))
        }
        key => Ok(key.map(str::to_owned)),
    }
}

async fn models(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let list = json!({"object": "list", "data": [{"id": "scripted", "object": "model"}]});
    match key(&headers) {
        Ok(_) => whole(200, list.to_string()),
        Err(reason) => shared.refuse(Wire::Chat, 401, reason),
    }
}

async fn answer(
    wire: Wire,
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let seen = match key(&headers).map(|key| read(wire, key, &headers, &body)) {
        Ok(Ok(seen)) => seen,
        Ok(Err(reason)) => return shared.refuse(wire, 400, reason),
        Err(reason) => return shared.refuse(wire, 401, reason),
    };
    let for_script = shared.clone();
    tokio::task::spawn_blocking(move || respond(&seen, &(for_script.script)(&seen)))
        .await
        .unwrap_or_else(|panic| shared.refuse(wire, 400, format!("the script failed: {panic}")))
}

fn read(wire: Wire, key: Option<String>, headers: &HeaderMap, body: &[u8]) -> Checked<Seen> {
    let kind = headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    require(
        kind.is_some_and(|kind| kind.starts_with(b"application/json")),
        "content-type must be application/json",
    )?;
    require(
        wire != Wire::Anthropic || headers.contains_key("anthropic-version"),
        "the anthropic-version header is required",
    )?;
    let body: Value = serde_json::from_slice(body).map_err(|e| format!("invalid JSON: {e}"))?;
    let mut seen = Seen {
        wire,
        body: Value::Null,
        key,
        model: text(&body["model"]).to_owned(),
        system: String::new(),
        tools: Vec::new(),
        may_search: false,
        turn: 0,
        texts: Vec::new(),
        results: Vec::new(),
        images: Vec::new(),
    };
    require(!seen.model.is_empty(), "model is required")?;
    match wire {
        Wire::Anthropic => anthropic::read(&body, &mut seen)?,
        Wire::Responses => responses::read(&body, &mut seen)?,
        Wire::Chat => chat::read(&body, &mut seen)?,
    }
    Ok(Seen { body, ..seen })
}

fn respond(seen: &Seen, reply: &Reply) -> Response {
    let (rendered, ping) = match seen.wire {
        Wire::Anthropic => (anthropic::write(seen, reply), anthropic::PING),
        Wire::Responses => (responses::write(seen, reply), responses::PING),
        Wire::Chat => (chat::write(seen, reply), chat::PING),
    };
    let status = reply.status.max(200);
    let mut response = match (&reply.body, &reply.frames) {
        (Some(body), _) => whole(status, body.clone()),
        _ if status != 200 => whole(status, error(seen.wire, status, &reply.text)),
        (_, Some(frames)) => streamed(frames, reply, ping),
        _ if reply.unstreamed || seen.body["stream"] != true => {
            whole(status, rendered.whole.to_string())
        }
        _ => streamed(&rendered.frames, reply, ping),
    };
    for (name, value) in &reply.headers {
        let name = HeaderName::try_from(name).expect("a valid header name");
        let value = HeaderValue::try_from(value).expect("a valid header value");
        response.headers_mut().insert(name, value);
    }
    response
}

fn whole(status: u16, body: String) -> Response {
    let status = StatusCode::from_u16(status).expect("a valid status");
    (status, [(CONTENT_TYPE, "application/json")], body).into_response()
}

fn error(wire: Wire, status: u16, message: &str) -> String {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    let mut body = json!({"error": {"type": kind, "message": message}});
    if wire == Wire::Anthropic {
        body["type"] = "error".into();
    }
    body.to_string()
}

fn streamed(frames: &[String], reply: &Reply, ping: &'static str) -> Response {
    let count = reply.cut_after.or(reply.stall_after).unwrap_or(usize::MAX);
    let writes: Vec<Bytes> = (frames.iter().take(count))
        .flat_map(|frame| {
            let size = reply.write_size.unwrap_or(usize::MAX).max(1);
            frame.as_bytes().chunks(size).map(Bytes::copy_from_slice)
        })
        .collect();
    let pause = Duration::from_millis(reply.pause_ms);
    let writes = stream::iter(writes).then(move |bytes| async move {
        // Either way the write before this one is flushed by itself.
        if pause.is_zero() {
            tokio::task::yield_now().await;
        } else {
            tokio::time::sleep(pause).await;
        }
        Ok(bytes)
    });
    let after = |wait, item: io::Result<Bytes>| async move {
        tokio::time::sleep(wait).await;
        item
    };
    let ending = match reply.stall_after {
        Some(_) if reply.pings => stream::iter([": ping\n\n", ping].into_iter().cycle())
            .then(move |ping| after(PING_EVERY, Ok(Bytes::from(ping))))
            .boxed(),
        Some(_) => stream::pending().boxed(),
        None if reply.abort => {
            let broken = Err(io::ErrorKind::ConnectionAborted.into());
            stream::once(after(PING_EVERY, broken)).boxed()
        }
        None => stream::empty().boxed(),
    };
    let body = Body::from_stream(writes.chain(ending));
    ([(CONTENT_TYPE, "text/event-stream")], body).into_response()
}
