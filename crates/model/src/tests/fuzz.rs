//! Damaged streams in each wire format, read over real HTTP.

use tokio::runtime::{Builder, Runtime};

use super::*;
use autobots_testkit::fuzzing::{Dice, Judged, fuzz, mutated, require};

const WORDS: [&str; 20] = [
    "data: ",
    "data: [DONE]\n\n",
    ": ping\n",
    "event: error\n",
    "\n\n",
    "}",
    "\"",
    "\\ud800",
    "語",
    "text",
    "tool_use",
    "text_delta",
    "input_json_delta",
    "message_stop",
    "function_call",
    "message",
    "response.completed",
    "stop",
    "length",
    "read_file",
];

struct Line {
    runtime: Runtime,
    rig: Rig,
    next: Arc<Mutex<Reply>>,
}

impl Line {
    fn to(wire: Wire) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let next = Arc::<Mutex<Reply>>::default();
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let reply = next.clone();
        let last = seen.clone();
        let server = Server::start(move |request| {
            *last.lock().unwrap() = vec![request.clone()];
            reply.lock().unwrap().clone()
        });
        let server = server.unwrap();
        let model = runtime.block_on(model_at(wire, &server.url(), "[limits]\nretries = 0"));
        let rig = Rig {
            model,
            server,
            seen,
            events: Mutex::default(),
        };
        Self { runtime, rig, next }
    }

    fn ask(&self, messages: &[Message], reply: Reply) -> Option<Turn> {
        *self.next.lock().unwrap() = reply;
        let request = ModelRequest {
            system: "Be brief.",
            messages,
            tools: &tools(),
        };
        self.runtime
            .block_on(self.rig.model.complete(&request, &drop, &|| false))
            .ok()
    }

    fn read(&self, stream: &str, write_size: Option<usize>) -> Option<Turn> {
        let frames = Some(vec![stream.into()]);
        self.ask(
            &[user("Go.")],
            Reply {
                frames,
                write_size,
                ..Reply::default()
            },
        )
    }

    /// What the server really sends for `reply`.
    fn sample(&self, path: &str, reply: Reply) -> String {
        self.ask(&[user("Go.")], reply).unwrap();
        let url = format!("{}/v1/{path}", self.rig.server.url())
            .parse()
            .unwrap();
        let client = autobots_host::http::client_for(&url).build().unwrap();
        let request = client.post(url).header("anthropic-version", "2023-06-01");
        let text = async {
            request
                .json(&self.rig.last().body)
                .send()
                .await?
                .text()
                .await
        };
        self.runtime.block_on(text).unwrap()
    }

    fn judge(&self, samples: &[String], stream: &str) -> Judged {
        let turn = self.read(stream, None);
        let split = self.read(stream, Some(stream.len() % 97 + 13));
        require(split == turn, "the size of a write changes the turn")?;
        let Some(turn) = turn else {
            return Ok(false);
        };
        if let Some(whole) = samples.iter().find(|sample| sample.starts_with(stream)) {
            let said = |turn: Turn| (turn.text, turn.calls, turn.stop);
            let is_whole = self.read(whole, None).map(said) == Some(said(turn.clone()));
            require(is_whole, "a cut stream passes for a turn")?;
        }
        let history = [user("Go."), Message::Assistant(turn.clone()), answer(&turn)];
        if self.ask(&history, Reply::text("Fine.")).is_some() {
            return Ok(true);
        }
        // Only its maker can tell damaged reasoning from sound, and a field that it made up goes back as it came.
        let refusal = self.rig.server.refusals().pop().unwrap_or_default();
        let has_seen_probes = ["signature", "thinking", "encrypted", "reasoning"]
            .iter()
            .any(|word| refusal.contains(word));
        let field = refusal
            .split_once("unknown field: ")
            .map(|(_, name)| format!("{}:", json!(name)));
        let is_made_up = field.is_some_and(|field| !samples.concat().contains(&field));
        require(
            has_seen_probes || is_made_up,
            &format!("the turn cannot be sent back: {refusal}"),
        )
        .map(|()| true)
    }
}

fn streams(name: &'static str, wire: Wire, path: &str) {
    let line = Line::to(wire);
    let two = calling(&[
        (None, "read_file", r#"{"path":"語"}"#),
        (None, "read_file", "{}"),
    ]);
    let replies = [
        Reply::text("日本"),
        Reply {
            text: "Hm.".into(),
            ..two
        },
        Reply {
            out_of_output: true,
            ..read("a")
        },
        Reply {
            refused: true,
            ..read("a")
        },
        Reply {
            unstreamed: true,
            ..read("a")
        },
    ];
    let samples = replies.map(|reply| line.sample(path, reply));
    let originals = samples.clone();
    let make = move |dice: &mut Dice| mutated(dice, &samples, &WORDS);
    fuzz(name, 100, make, move |bytes| {
        line.judge(&originals, &String::from_utf8_lossy(bytes))
    });
}

#[test]
fn a_messages_stream_gives_one_turn_or_none_however_it_is_split() {
    streams("Messages streams", Wire::Anthropic, "messages");
}

#[test]
fn a_responses_stream_gives_one_turn_or_none_however_it_is_split() {
    streams("Responses streams", Wire::Responses, "responses");
}

#[test]
fn a_chat_stream_gives_one_turn_or_none_however_it_is_split() {
    streams("Chat streams", Wire::Chat, "chat/completions");
}

#[tokio::test]
async fn arguments_for_an_item_that_is_no_call_are_not_sent_back_inside_it() {
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]});
    let reply = raw(&[
        json!({"type": "response.output_item.done", "output_index": 0, "item": message}),
        json!({"type": "response.function_call_arguments.delta", "delta": "{}"}),
        json!({"type": "response.completed", "response": {"output": []}}),
    ]);
    let rig = Rig::new(Wire::Responses, [reply]).await;
    assert_eq!(rig.turn_replayed().await.text, "Hi.");
    assert_eq!(rig.last().body["input"][1], message);
}

#[tokio::test]
async fn a_part_of_an_unknown_kind_is_sent_back_as_text() {
    let message = json!({"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hi."}]});
    let reply = raw(&[json!({"type": "response.completed", "response": {"output": [message]}})]);
    let rig = Rig::new(Wire::Responses, [reply]).await;
    assert_eq!(rig.turn_replayed().await.text, "Hi.");
    assert_eq!(
        rig.last().body["input"][1]["content"][0]["type"],
        "output_text"
    );
}

#[tokio::test]
async fn text_that_lands_in_a_thinking_block_is_asked_for_again() {
    let block = json!({"type": "thinking", "thinking": "", "signature": ""});
    let reply = raw(&[
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Lost."}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
    ]);
    let rig = Rig::new(Wire::Anthropic, [reply, Reply::text("Whole.")]).await;
    assert_eq!(rig.turn_replayed().await.text, "Whole.");
}
