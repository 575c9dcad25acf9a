//! A scripted model on loopback, for the tests.
//!
//! It speaks the three real wire formats and refuses what the real APIs refuse. A test gives [`Server`]
//! a script, which turns each request that it has [`Seen`] into a [`Reply`].

mod anthropic;
mod chat;
mod images;
mod responses;
mod rules;
mod server;

use serde_json::Value;

pub use server::Server;

/// The API format that a request came in: Anthropic's Messages, or OpenAI's Responses or Chat Completions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    Anthropic,
    Responses,
    Chat,
}

/// A request that was not refused.
#[derive(Debug, Clone, PartialEq)]
pub struct Seen {
    pub wire: Wire,
    pub body: Value,
    /// The API key that came with it.
    pub key: Option<String>,
    pub model: String,
    pub system: String,
    pub tools: Vec<String>,
    /// It offers the provider's own web search.
    pub may_search: bool,
    /// How many turns the assistant has had.
    pub turn: usize,
    /// What the user said, in order.
    pub texts: Vec<String>,
    /// All tool results, in order.
    pub results: Vec<String>,
    /// The bytes of every image, in order.
    pub images: Vec<Vec<u8>>,
}

impl Seen {
    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// Through a program, what the user says next comes as a result's second text.
    fn add_result(&mut self, content: &Value) {
        let words = rules::words(content);
        let mut parts = rules::list(content)
            .iter()
            .filter_map(|part| part["text"].as_str());
        self.results.push(parts.next().map_or(words, str::to_owned));
        self.texts.extend(parts.map(str::to_owned));
    }

    /// The value of the line `key: ...` in the last standing state, or nothing.
    pub fn standing(&self, key: &str) -> String {
        let mut texts = self.texts.iter().rev();
        let state = texts.find_map(|text| text.rsplit_once("<standing-state>"));
        let state = state.and_then(|(_, rest)| rest.split("</standing-state>").next());
        let mut lines = state.unwrap_or_default().lines();
        let value = lines.find_map(|line| line.trim_start().strip_prefix(key)?.strip_prefix(':'));
        value.unwrap_or_default().trim().to_owned()
    }
}

/// A tool call that the scripted model makes in its reply.
#[derive(Debug, Clone, Default)]
pub struct Call {
    /// In place of the unique one that the server makes.
    pub id: Option<String>,
    pub name: String,
    /// Sent as it is, valid or not.
    pub arguments: String,
}

/// What the script answers. Set a field to get a fault. To send no headers at all, block in the script.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    /// Ends the turn as if the output limit was reached.
    pub out_of_output: bool,
    /// Ends the turn as if a safety filter stopped it.
    pub refused: bool,
    /// Reported in place of the request's size.
    pub prompt_tokens: Option<u64>,
    /// How many of the prompt's tokens are reported as read from the cache.
    pub cached_tokens: u64,
    pub no_usage: bool,

    /// 0 means 200. Any other is sent with `body`, or else with `text` as the error's message.
    pub status: u16,
    pub headers: Vec<(String, String)>,
    /// Sent as it is, in place of a turn.
    pub body: Option<String>,
    /// Streamed as they are, in place of a turn. Each ends with its own blank line.
    pub frames: Option<Vec<String>>,
    /// Answers in one piece, though a stream was asked for.
    pub unstreamed: bool,
    /// Ends the stream after this many frames.
    pub cut_after: Option<usize>,
    /// Ends the stream by breaking the connection.
    pub abort: bool,
    /// Holds the stream open after this many frames.
    pub stall_after: Option<usize>,
    /// Sends keep-alives during the stall.
    pub pings: bool,
    /// Writes this many bytes at a time, which splits characters.
    pub write_size: Option<usize>,
    /// The pause before each write.
    pub pause_ms: u64,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        let call = Call {
            id: None,
            name: name.to_owned(),
            arguments: arguments.to_string(),
        };
        Self {
            calls: vec![call],
            ..Self::text("")
        }
    }
}

/// A turn in one format, both streamed and whole.
struct Rendered {
    frames: Vec<String>,
    whole: Value,
}

impl Reply {
    /// The tokens read and written, by a rough count.
    fn tokens(&self, seen: &Seen) -> (u64, u64) {
        let calls = self.calls.iter().map(|call| call.arguments.len());
        let written = self.text.len() + calls.sum::<usize>();
        let encoded: usize = seen.images.iter().map(|image| image.len() / 3 * 4).sum();
        let read = ((seen.body.to_string().len() - encoded) / 4
            + seen.images.len() * images::TOKENS) as u64;
        (self.prompt_tokens.unwrap_or(read), written as u64 / 4 + 1)
    }
}

impl Call {
    fn id(&self, prefix: &str, seen: &Seen, position: usize) -> String {
        let made = || format!("{prefix}{}_{position}", seen.turn);
        self.id.clone().unwrap_or_else(made)
    }
}

/// `text` in the pieces in which a model might stream it: at least two, and never very many.
fn fragments(text: &str) -> Vec<String> {
    let characters: Vec<char> = text.chars().collect();
    let size = (characters.len() / 2)
        .clamp(1, 12)
        .max(characters.len() / 40);
    characters.chunks(size).map(String::from_iter).collect()
}

/// A server-sent event that is named for its type.
fn event(json: &Value) -> String {
    format!("event: {}\ndata: {json}\n\n", rules::text(&json["type"]))
}

/// Stands in for a provider's signature. It needs no memory, so it outlives a restarted server.
fn signature_of(content: &str) -> String {
    use sha2::Digest;
    format!("{:x}", sha2::Sha256::digest(content))
}
