//! A loopback stand-in for Slack, Discord, ntfy and a plain webhook, which refuses what they refuse.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use base64::Engine;
use serde_json::{Value, json};
use tokio::sync::watch;

/// Ends every address, and must never be shown.
pub const SECRET: &str = "Zq81mWv0TnXr5KdLb72h";

/// Serves routes until it is dropped.
pub struct Serving(Option<tokio::runtime::Runtime>);

impl Serving {
    pub fn start(listener: std::net::TcpListener, routes: axum::Router) -> Self {
        listener.set_nonblocking(true).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await
        });
        Self(Some(runtime))
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.0.take().unwrap().shutdown_background();
    }
}

/// A server that takes notices, and keeps them for a test to read.
pub struct Receiver {
    address: String,
    shared: Arc<Shared>,
    _serving: Serving,
}

#[derive(Default)]
struct Shared {
    tries: Mutex<usize>,
    answers: Mutex<VecDeque<Answer>>,
    received: Mutex<Vec<Received>>,
    is_held: watch::Sender<bool>,
}

type Answer = (u16, Vec<(&'static str, String)>, String);

/// A message that the service took.
#[derive(Debug, Clone)]
pub struct Received {
    pub kind: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Receiver {
    pub fn start() -> Self {
        let shared = Arc::<Shared>::default();
        let routes = axum::Router::new()
            .fallback(axum::routing::post(take))
            .with_state(shared.clone());
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        Self {
            address,
            shared,
            _serving: Serving::start(listener, routes),
        }
    }

    pub fn url(&self, kind: &str) -> String {
        format!("{}/{kind}/{SECRET}", self.address)
    }

    /// The settings of a sink that is named after its kind.
    pub fn sink(&self, kind: &str) -> String {
        format!(
            "[notify.sinks.{kind}]\nkind = '{kind}'\nurl = '{}'\n",
            self.url(kind)
        )
    }

    /// Turns away the next `times` requests.
    pub fn fail(&self, times: usize, status: u16, headers: &[(&'static str, &str)], body: &str) {
        let headers = headers
            .iter()
            .map(|&(name, value)| (name, value.into()))
            .collect();
        let answers = std::iter::repeat_n((status, headers, body.to_owned()), times);
        self.shared.answers.lock().unwrap().extend(answers);
    }

    pub fn mend(&self) {
        self.shared.answers.lock().unwrap().clear();
    }

    /// While it is held, requests get no answer.
    pub fn hold(&self, is_held: bool) {
        self.shared.is_held.send_replace(is_held);
    }

    pub fn tries(&self) -> usize {
        *self.shared.tries.lock().unwrap()
    }

    pub fn received(&self, kind: &str) -> Vec<Received> {
        let all = self.shared.received.lock().unwrap();
        all.iter().filter(|one| one.kind == kind).cloned().collect()
    }

    /// One field of each notice that the plain webhook took.
    pub fn each(&self, field: &str) -> Vec<String> {
        let text = |one: &Received| one.json()[field].as_str().unwrap_or_default().to_owned();
        self.received("webhook").iter().map(text).collect()
    }
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// Decoded from RFC 2047, as ntfy does.
    pub fn header(&self, name: &str) -> String {
        let value = self
            .headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap());
        match value
            .strip_prefix("=?UTF-8?B?")
            .and_then(|rest| rest.strip_suffix("?="))
        {
            Some(data) => {
                String::from_utf8(base64::prelude::BASE64_STANDARD.decode(data).unwrap()).unwrap()
            }
            None => value.to_owned(),
        }
    }

    /// The body of the 400 that the real service would give.
    fn refusal(&self) -> Option<String> {
        let json = self.json();
        let is_json = json.is_object() && self.header("content-type") == "application/json";
        let fits = |text: &Value, most| {
            text.as_str()
                .is_some_and(|text| (1..=most).contains(&text.encode_utf16().count()))
        };
        let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let (is_fine, refusal) = match self.kind.as_str() {
            "slack" => {
                let sections = items(&json["blocks"])
                    .into_iter()
                    .flat_map(|block| items(&block["elements"]));
                let mut texts = sections.flat_map(|section| items(&section["elements"]));
                (
                    is_json
                        && fits(&json["text"], 40_000)
                        && texts.all(|text| fits(&text["text"], 3000)),
                    "invalid_payload".to_owned(),
                )
            }
            "discord" => {
                let flags = json["flags"].as_u64().unwrap_or_default() & !(1 << 2 | 1 << 12);
                (
                    is_json && fits(&json["content"], 2000) && flags == 0,
                    json!({"message": "Invalid Form Body", "code": 50035}).to_string(),
                )
            }
            "ntfy" => {
                let priority = self.header("x-priority");
                let is_known = ["", "1", "2", "3", "4", "5"].contains(&priority.as_str());
                (
                    self.body.len() < 4096 && is_known,
                    json!({"http": 400, "error": "invalid request"}).to_string(),
                )
            }
            _ => (is_json, "not JSON".to_owned()),
        };
        (!is_fine).then_some(refusal)
    }
}

async fn take(
    State(shared): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    *shared.tries.lock().unwrap() += 1;
    drop(
        shared
            .is_held
            .subscribe()
            .wait_for(|is_held| !is_held)
            .await,
    );
    if let Some((status, headers, body)) = shared.answers.lock().unwrap().pop_front() {
        return (
            StatusCode::from_u16(status).unwrap(),
            AppendHeaders(headers),
            body,
        )
            .into_response();
    }
    let Some(kind) = uri.path()[1..].strip_suffix(&format!("/{SECRET}")) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let received = Received {
        kind: kind.into(),
        query: uri.query().unwrap_or_default().into(),
        headers,
        body: String::from_utf8(body.into()).unwrap(),
    };
    if let Some(refusal) = received.refusal() {
        return (StatusCode::BAD_REQUEST, refusal).into_response();
    }
    shared.received.lock().unwrap().push(received);
    "ok".into_response()
}
