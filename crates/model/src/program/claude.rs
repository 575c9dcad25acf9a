//! Claude Code's stream-json protocol, in which our tools are an MCP server on the same pipes.

use std::path::Path;

use chrono::{SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};
use tokio::process::Command;

use super::session::{Dialect, Heard};
use super::{SERVER, count, parts, reported, text, unconfined};
use crate::fault::{FaultKind, ModelFault};
use crate::wire::{Manner, anthropic};
use crate::{Message, ModelRequest, StopReason, ToolCall, ToolResult};
use autobots_core::usage::TokenUsage;

const FLAGS: &str = "--print --input-format=stream-json --output-format=stream-json --verbose --include-partial-messages \
    --strict-mcp-config --setting-sources= --disable-slash-commands --permission-mode=dontAsk --no-session-persistence";
/// Lifts Claude Code's limits on a tool call, which lasts as long as the human takes and whose size is capped already.
const NO_LIMIT: &str = "2000000000";
pub(super) const VARIABLES: [(&str, &str); 14] = [
    // Without it, the arguments of a call are held back until they are whole.
    ("CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING", "1"),
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
    ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"),
    ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1"),
    ("ENABLE_TOOL_SEARCH", "false"),
    // Retries and compaction are ours, so that the human hears of them.
    ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1"),
    ("DISABLE_AUTO_COMPACT", "1"),
    ("MCP_TOOL_TIMEOUT", NO_LIMIT),
    ("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", NO_LIMIT),
    ("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", NO_LIMIT),
    ("MAX_MCP_OUTPUT_TOKENS", NO_LIMIT),
    ("CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH", "100000"),
];

/// The state of one exchange with Claude Code.
pub struct Claude {
    greeting: Value,
    tools: Vec<Value>,
    /// The one tool of its own that it may keep, or nothing.
    own_tool: &'static str,
    resets_at: Option<i64>,
    /// An older version says only here that the usage limit is why a request failed.
    is_limited: bool,
    /// The user's pictures, until the first message has taken them.
    pictures: Vec<Value>,
}

impl Claude {
    pub fn new(
        command: &mut Command,
        (model, manner): (&str, &Manner),
        request: &ModelRequest<'_>,
        past: &[Message],
    ) -> Self {
        let pictures = manner.pictures().iter().filter(|_| past.is_empty());
        let own_tool = if manner.searches { "WebSearch" } else { "" };
        let servers = json!({"mcpServers": {SERVER: {"type": "sdk", "name": SERVER}}});
        command
            .args(FLAGS.split_whitespace())
            .args([
                format!("--model={model}"),
                format!("--mcp-config={servers}"),
                format!("--tools={own_tool}"),
                format!("--allowedTools=mcp__{SERVER} {own_tool}")
                    .trim_end()
                    .into(),
            ])
            // Older versions refuse the flag for it.
            .envs(
                manner
                    .effort()
                    .map(|effort| ("CLAUDE_CODE_EFFORT_LEVEL", effort)),
            )
            .envs(VARIABLES);
        let greeting = json!({"subtype": "initialize", "sdkMcpServers": [SERVER], "systemPrompt": [request.system]});
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "inputSchema": tool.schema, "_meta": {"anthropic/maxResultSizeChars": 500_000}})
        });
        Self {
            greeting: json!({"type": "control_request", "request_id": "greeting", "request": greeting}),
            tools: tools.collect(),
            own_tool,
            resets_at: None,
            is_limited: false,
            pictures: pictures.map(anthropic::image_block).collect(),
        }
    }

    /// Anything but MCP, such as a prompt for permission, is refused at once.
    fn serve(&self, message: &Value, heard: &mut Heard) {
        let id = &message["request_id"];
        let asked = &message["request"]["message"];
        if message["request"]["subtype"] != "mcp_message" {
            let refusal =
                json!({"subtype": "error", "request_id": id, "error": "Nobody can be asked."});
            return heard
                .to_send
                .push(json!({"type": "control_response", "response": refusal}));
        }
        let request_id = json!([id, asked["id"]]);
        let params = &asked["params"];
        let result = match text(&asked["method"]) {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}},
                "serverInfo": {"name": SERVER, "version": env!("CARGO_PKG_VERSION")},
            }),
            "tools/list" => json!({"tools": self.tools}),
            "tools/call" => {
                let call = ToolCall {
                    id: text(&params["_meta"]["claudecode/toolUseId"]).into(),
                    name: text(&params["name"]).into(),
                    arguments: params["arguments"].to_string(),
                };
                return heard.calls.push_back((request_id, call));
            }
            _ => json!({}),
        };
        heard.to_send.push(response(&request_id, &result));
    }

    /// Reads the message that ends a request. Its `subtype` is "success" for a failed request too.
    fn ending(&self, result: &Value) -> Result<(), ModelFault> {
        if result["is_error"] != true && result["subtype"] == "success" {
            return Ok(());
        }
        let said = result["result"]
            .as_str()
            .map_or_else(|| result["errors"].to_string(), str::to_owned);
        Err(match result["api_error_status"].as_u64() {
            _ if result["api_error"] == "usage_limit_reached"
                || (self.is_limited && result["api_error"].is_null()) =>
            {
                ModelFault::usage_limit(self.resets_at)
            }
            _ if result["terminal_reason"] == "prompt_too_long"
                || said.starts_with("Prompt is too long") =>
            {
                ModelFault::new(
                    FaultKind::TooLong,
                    format!("cannot take a request this long: {said}"),
                )
            }
            None if said.contains("/login") => reported(Some(401), &said),
            status => reported(status, &said),
        })
    }
}

impl Dialect for Claude {
    fn greet(&mut self) -> Value {
        self.greeting.take()
    }

    /// Without `client_composed`, "@/some/path" in the text would have Claude Code read that file.
    fn say(&mut self, text: &str) -> Vec<Value> {
        let mut content = json!(text);
        if !self.pictures.is_empty() {
            let words = json!({"type": "text", "text": text});
            content = self.pictures.drain(..).chain([words]).collect();
        }
        let message = json!({"type": "user", "client_composed": true, "message": {"role": "user", "content": content}});
        vec![message]
    }

    /// A result is never marked as an error, because Claude Code would pass on only a part of it.
    fn answer(&self, request_id: &Value, result: &ToolResult, more: &str) -> Value {
        let content = parts(
            result,
            more,
            "text",
            |image| json!({"type": "image", "mimeType": image.media_type(), "data": image.0}),
        );
        response(request_id, &json!({"content": content}))
    }

    fn hear(&mut self, message: &Value, heard: &mut Heard) -> Result<(), ModelFault> {
        match text(&message["type"]) {
            "control_request" => self.serve(message, heard),
            "stream_event" => follow(&message["event"], heard),
            "rate_limit_event" => {
                let limit = &message["rate_limit_info"];
                self.resets_at = limit["resetsAt"].as_i64();
                self.is_limited = limit["status"] == "rejected" && limit["isUsingOverage"] != true;
                heard.is_paying_extra = Some(limit["isUsingOverage"] == true);
            }
            "system" if message["subtype"] == "init" => {
                heard.has_begun = true;
                let ours = format!("mcp__{SERVER}__");
                let tools = message["tools"].as_array();
                let tools = tools.ok_or_else(|| unconfined("it does not list its tools"))?;
                if let Some(own) = tools
                    .iter()
                    .map(text)
                    .find(|tool| !tool.starts_with(&ours) && *tool != self.own_tool)
                {
                    return Err(unconfined(&format!("it kept its own tool {own}")));
                }
            }
            "result" => {
                (heard.is_idle, heard.is_replying) = (true, false);
                if heard.turn.stop == StopReason::Done {
                    self.ending(message)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// Writes the messages in the form of its own stored sessions, and has it resume that one.
///
/// They hold no thinking, whose signature would not survive the lines that the program adds.
pub fn give_past(
    command: &mut Command,
    folder: &Path,
    past: &[Message],
    manner: &Manner,
) -> std::io::Result<()> {
    if past.is_empty() {
        return Ok(());
    }
    let id = |number: usize| format!("00000000-0000-4000-8000-{number:012}");
    let mut lines = String::new();
    let began = Utc::now() - TimeDelta::seconds(past.len() as i64);
    let mut messages = anthropic::messages(past);
    manner.add_pictures(&mut messages, anthropic::image_block);
    for (at, mut message) in messages.into_iter().enumerate() {
        let blocks = message["content"].as_array_mut().into_iter().flatten();
        for call in blocks.filter(|block| block["type"] == "tool_use") {
            call["name"] = format!("mcp__{SERVER}__{}", text(&call["name"])).into();
        }
        message["id"] = id(at + 1).into();
        let time =
            (began + TimeDelta::seconds(at as i64)).to_rfc3339_opts(SecondsFormat::Millis, true);
        let line = json!({
            "type": message["role"], "sessionId": id(0), "uuid": id(at + 1), "parentUuid": (at > 0).then(|| id(at)),
            "timestamp": time, "message": message,
        });
        lines += &format!("{line}\n");
    }
    let path = folder.join("conversation.jsonl");
    command.arg("--fork-session").arg("--resume").arg(&path);
    std::fs::write(path, lines)
}

fn response(request_id: &Value, result: &Value) -> Value {
    let answer = json!({"jsonrpc": "2.0", "id": request_id[1].as_u64().map_or(json!(0), Value::from), "result": result});
    json!({"type": "control_response", "response": {"subtype": "success", "request_id": request_id[0], "response": {"mcp_response": answer}}})
}

/// One event of the model's own stream.
fn follow(event: &Value, heard: &mut Heard) {
    heard.made_progress = event["type"] != "ping";
    match text(&event["type"]) {
        "message_start" => {
            let usage = &event["message"]["usage"];
            heard.turn.usage += TokenUsage {
                input: count(&usage["input_tokens"]),
                cache_read: count(&usage["cache_read_input_tokens"]),
                cache_write: count(&usage["cache_creation_input_tokens"]),
                ..TokenUsage::default()
            };
            heard.is_replying = true;
            heard.replies += 1;
        }
        "content_block_start" => heard.is_working_unseen = event["content_block"]["type"] != "text",
        "content_block_delta" => heard.turn.text += text(&event["delta"]["text"]),
        "message_delta" => {
            heard.turn.usage += TokenUsage {
                output: count(&event["usage"]["output_tokens"]),
                ..TokenUsage::default()
            };
            heard.turn.stop = match text(&event["delta"]["stop_reason"]) {
                "max_tokens" => StopReason::OutOfOutput,
                "refusal" => StopReason::Refused,
                _ => StopReason::Done,
            };
        }
        "message_stop" => (heard.is_replying, heard.is_working_unseen) = (false, false),
        _ => {}
    }
}
