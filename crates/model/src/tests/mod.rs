//! Tests of the client against the scripted server, over real HTTP.

mod conversations;
mod dialects;
mod fuzz;
mod images;
mod refusals;
mod routing;
mod troubles;
mod vendors;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::discovery::Machine;
use super::*;
use autobots_config::Settings;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_testkit::scripted::{Call, Reply, Seen, Server, Wire};

const WIRES: [Wire; 3] = [Wire::Anthropic, Wire::Responses, Wire::Chat];
const KEY: &str = "dummy-key-123";

/// A model on a server that gives its replies in order, and repeats the last.
struct Rig {
    model: Model,
    server: Server,
    seen: Arc<Mutex<Vec<Seen>>>,
    events: Mutex<Vec<ModelEvent>>,
}

impl Rig {
    async fn new(wire: Wire, replies: impl Into<Vec<Reply>>) -> Self {
        Self::with(wire, "", replies).await
    }

    /// `more` goes on from the provider's table in the settings.
    async fn with(wire: Wire, more: &str, replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let server = Server::start(move |request| {
            let mut log = log.lock().unwrap();
            log.push(request.clone());
            replies[log.len().min(replies.len()) - 1].clone()
        })
        .unwrap();
        Self {
            model: model_at(wire, &server.url(), more).await,
            server,
            seen,
            events: Mutex::default(),
        }
    }

    async fn ask(&self, messages: &[Message]) -> Result<Turn, ModelFailure> {
        let request = ModelRequest {
            system: "Be brief.",
            messages,
            tools: &tools(),
        };
        let note = |event| {
            if !matches!(event, ModelEvent::CutOff(_)) {
                self.events.lock().unwrap().push(event);
            }
        };
        let outcome = sendable(self.model.complete(&request, &note, &|| false)).await;
        assert_eq!(self.server.refusals(), [""; 0]);
        outcome
    }

    async fn turn(&self) -> Turn {
        self.ask(&[user("Go.")]).await.unwrap()
    }

    async fn error(&self) -> Error {
        match self.ask(&[user("Go.")]).await {
            Err(ModelFailure::Unavailable(error) | ModelFailure::Limited { error, .. }) => error,
            Err(ModelFailure::Declined(why)) => Error::environment(why),
            other => panic!("expected the model to be unavailable: {other:?}"),
        }
    }

    /// Takes one turn and answers it, so that the server judges how that turn is replayed.
    async fn turn_replayed(&self) -> Turn {
        let turn = self.turn().await;
        let history = [user("Go."), Message::Assistant(turn.clone()), answer(&turn)];
        self.ask(&history).await.unwrap();
        turn
    }

    fn requests(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    fn last(&self) -> Seen {
        self.seen.lock().unwrap().last().unwrap().clone()
    }

    fn events(&self) -> Vec<ModelEvent> {
        self.events.lock().unwrap().clone()
    }
}

fn sendable<T: Send>(future: T) -> T {
    future
}

async fn model_at(wire: Wire, url: &str, more: &str) -> Model {
    let (kind, path) = match wire {
        Wire::Anthropic => ("anthropic", ""),
        Wire::Responses => ("openai-responses", "/v1"),
        Wire::Chat => ("openai", "/v1"),
    };
    let settings = format!(
        "models.default = 'test/m'\n[providers.test]\nkind = '{kind}'\n\
         base_url = '{url}{path}'\napi_key_env = 'TEST_KEY'\n{more}"
    );
    let models = resolve(&settings, &[("TEST_KEY", KEY)], &[]).await;
    models.unwrap().for_role(Role::Generator).clone()
}

async fn resolve(settings: &str, variables: &[(&str, &str)], local: &[String]) -> Result<Models> {
    let owned = |(name, value): &(&str, &str)| (name.to_string(), value.to_string());
    let machine = Machine {
        variables: variables.iter().map(owned).collect(),
        local_servers: local.to_vec(),
    };
    let settings: Settings = toml::from_str(settings).unwrap();
    sendable(Models::resolve_on(&machine, &settings)).await
}

fn tools() -> [ToolSpec; 1] {
    [ToolSpec {
        name: "read_file".into(),
        description: "Reads a file.".into(),
        schema: json!({"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}),
    }]
}

fn user(text: &str) -> Message {
    Message::User {
        results: Vec::new(),
        text: text.into(),
    }
}

fn answer(turn: &Turn) -> Message {
    let result = |call: &ToolCall| ToolResult {
        id: call.id.clone(),
        text: format!("ran {}", call.arguments),
        is_error: false,
        images: Vec::new(),
    };
    Message::User {
        results: turn.calls.iter().map(result).collect(),
        text: "<standing-state>\ntask: T1 Greet\n</standing-state>".into(),
    }
}

fn read(path: &str) -> Reply {
    Reply::call("read_file", json!({"path": path}))
}

/// A turn with calls given as id, name and argument text.
fn calling(calls: &[(Option<&str>, &str, &str)]) -> Reply {
    let call = |(id, name, arguments): &(Option<&str>, &str, &str)| Call {
        id: id.map(str::to_owned),
        name: name.to_string(),
        arguments: arguments.to_string(),
    };
    Reply {
        calls: calls.iter().map(call).collect(),
        ..Reply::default()
    }
}

fn raw(events: &[Value]) -> Reply {
    Reply {
        frames: Some(events.iter().map(|e| format!("data: {e}\n\n")).collect()),
        ..Reply::default()
    }
}

fn asked(turn: &Turn) -> Vec<(&str, &str)> {
    let calls = turn.calls.iter();
    calls.map(|c| (&*c.name, &*c.arguments)).collect()
}

#[track_caller]
fn assert_says(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}
