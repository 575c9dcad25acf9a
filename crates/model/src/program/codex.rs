//! Codex's app-server protocol, in which our tools are dynamic tools.

use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::session::{Dialect, Heard};
use super::{SERVER, count, parts, reported, text, unconfined};
use crate::fault::{FaultKind, ModelFault};
use crate::wire::{Manner, responses};
use crate::{Message, ModelRequest, ToolCall, ToolResult};
use autobots_core::text::headline;
use autobots_core::usage::TokenUsage;

const FEATURES_OFF: &str = "apps browser_use computer_use deferred_tool_world_state goals hooks image_generation memories \
    model_catalog_lookup multi_agent plugins shell_snapshot shell_tool sleep_tool tool_suggest unbounded_connection_retries unified_exec view_image";
const SETTINGS: &str = "agents.enabled=false skills.include_instructions=false notify=[] project_doc_max_bytes=0 \
    tools.experimental_request_user_input.enabled=false include_permissions_instructions=false include_environment_context=false \
    tool_output_token_limit=200000";
/// Codex keeps the names that begin with the first for its own MCP servers. The second is as long.
const MCP_PREFIXES: [&str; 2] = ["mcp__", "ext__"];
/// Kinds of item that mean that Codex acts by itself, and not through our tools.
const OWN_ACTS: [&str; 6] = [
    "commandExecution",
    "fileChange",
    "mcpToolCall",
    "webSearch",
    "imageView",
    "collabAgentToolCall",
];

/// The state of one exchange with Codex's app server.
pub struct Codex {
    /// The parameters of `thread/start`.
    wanted: Value,
    thread: String,
    /// The items that the thread is to start with.
    past: Vec<Value>,
    /// The first message, until the thread is ready for it.
    opening: Option<String>,
    /// The user's pictures, until the first message has taken them.
    pictures: Vec<Value>,
    is_ready: bool,
    searches: bool,
    resets_at: Option<i64>,
}

impl Codex {
    pub fn new(
        command: &mut Command,
        (model, manner): (&str, &Manner),
        request: &ModelRequest<'_>,
        past: &[Message],
    ) -> Self {
        let features = FEATURES_OFF
            .split_whitespace()
            .map(|name| format!("features.{name}=false"));
        // Called from a script, a tool's result and the standing state might never reach the model.
        let direct = format!("features.code_mode.direct_only_tool_namespaces=['{SERVER}']");
        // From the provider's own index. To open a live page could carry words to its owner.
        let search = if manner.searches {
            "web_search='cached'"
        } else {
            "web_search='disabled'"
        };
        let effort = manner
            .effort()
            .map(|effort| format!("model_reasoning_effort='{effort}'"));
        command.arg("app-server");
        for setting in features
            .chain(SETTINGS.split_whitespace().map(String::from))
            .chain([direct, search.into()])
            .chain(effort)
        {
            command.args(["-c", &setting]);
        }
        let tools: Vec<_> = request.tools.iter().map(|tool| json!({"type": "function", "name": offered(&tool.name), "description": tool.description, "inputSchema": tool.schema})).collect();
        let namespace = (!tools.is_empty()).then(|| json!({"type": "namespace", "name": SERVER, "description": "The only tools that work here.", "tools": tools}));
        let pictures = manner.pictures().iter().filter(|_| past.is_empty());
        let pictures = pictures
            .map(|it| json!({"type": "image", "url": it.data_url()}))
            .collect();
        let mut past = responses::items(past, manner);
        for item in &mut past {
            match text(&item["type"]) {
                "function_call" => {
                    item["namespace"] = SERVER.into();
                    item["name"] = offered(text(&item["name"])).into();
                }
                "message" if item["content"].is_string() => {
                    item["content"] = json!([{"type": "output_text", "text": item["content"]}])
                }
                _ => {}
            }
        }
        Self {
            wanted: json!({
                "model": model, "baseInstructions": request.system, "developerInstructions": "", "dynamicTools": Vec::from_iter(namespace),
                "environments": [], "approvalPolicy": "never", "sandbox": "read-only", "ephemeral": true, "experimentalRawEvents": true,
            }),
            thread: String::new(),
            past,
            opening: None,
            pictures,
            is_ready: false,
            searches: manner.searches,
            resets_at: None,
        }
    }

    /// Each answer to a request of ours leads to the next, until the thread has its first message.
    fn step(&mut self, answered: &str, result: &Value) -> Result<Vec<Value>, ModelFault> {
        Ok(match answered {
            "initialize" => vec![
                json!({"method": "initialized"}),
                ask("config/read", &json!({})),
            ],
            "config/read" => {
                let servers = result["config"]["mcp_servers"]
                    .as_object()
                    .into_iter()
                    .flatten();
                let off: Map<_, _> = servers
                    .map(|(name, _)| (name.clone(), json!({"enabled": false})))
                    .collect();
                self.wanted["config"] = json!({"mcp_servers": off});
                vec![ask("thread/start", &self.wanted)]
            }
            "thread/start" if result["thread"]["environments"] != json!([]) => {
                return Err(unconfined("it kept its own access to this machine"));
            }
            "thread/start" => {
                self.thread = text(&result["thread"]["id"]).into();
                match std::mem::take(&mut self.past) {
                    items if items.is_empty() => self.begin(),
                    items => vec![ask(
                        "thread/inject_items",
                        &json!({"threadId": self.thread, "items": items}),
                    )],
                }
            }
            "thread/inject_items" => self.begin(),
            _ => Vec::new(),
        })
    }

    fn begin(&mut self) -> Vec<Value> {
        self.is_ready = true;
        self.opening
            .take()
            .map_or_else(Vec::new, |opening| self.say(&opening))
    }

    fn failure(&self, error: &Value) -> ModelFault {
        let said = text(&error["message"]);
        let kind = &error["codexErrorInfo"];
        let given = kind
            .as_object()
            .and_then(|kinds| kinds.values().next()?["httpStatusCode"].as_u64());
        match text(kind) {
            "usageLimitExceeded" => ModelFault::usage_limit(self.resets_at),
            "contextWindowExceeded" => reported(Some(413), said),
            "unauthorized" => reported(Some(401), said),
            "modelNotFound" => reported(Some(404), said),
            "rateLimitExceeded" => reported(Some(429), said),
            "badRequest" | "cyberPolicy" => reported(Some(400), said),
            "serverOverloaded" => reported(Some(503), said),
            "internalServerError" => reported(Some(500), said),
            kind if kind.ends_with("SpendLimitExceeded") => reported(Some(402), said),
            // Codex passes on some of its server's refusals as they came.
            _ => serde_json::from_str(said)
                .ok()
                .and_then(|json| ModelFault::inside(&json))
                .unwrap_or_else(|| reported(given, said)),
        }
    }

    fn note(&mut self, method: &str, params: &Value, heard: &mut Heard) -> Result<(), ModelFault> {
        heard.made_progress = method.starts_with("item/") || method.starts_with("rawResponse");
        let item = text(&params["item"]["type"]);
        match method {
            "item/started" if self.searches && item == "webSearch" => {}
            "item/started" if OWN_ACTS.contains(&item) => {
                return Err(unconfined(&format!("it began a {item} of its own")));
            }
            "item/started" => heard.is_working_unseen = item == "reasoning",
            "item/agentMessage/delta" => heard.turn.text += text(&params["delta"]),
            "turn/started" => heard.has_begun = true,
            "rawResponseItem/completed" => {
                heard.is_replying |= item == "function_call";
                let raw = &params["item"];
                let kept = &mut heard.turn.replay.parts;
                match item {
                    // What led to a call that Codex answered itself is no part of this turn.
                    "function_call_output" | "custom_tool_call_output" => kept.clear(),
                    "reasoning" | "function_call" => kept.push(raw.clone()),
                    _ => kept.extend((raw["role"] == "assistant").then(|| raw.clone())),
                }
            }
            "rawResponse/completed" => {
                let tokens = |name: &str| count(&params["usage"][name]);
                let cache_read = tokens("cachedInputTokens");
                let cache_write = tokens("cacheWriteInputTokens");
                let input = tokens("inputTokens")
                    .saturating_sub(cache_read)
                    .saturating_sub(cache_write);
                heard.turn.usage += TokenUsage {
                    input,
                    output: tokens("outputTokens"),
                    cache_read,
                    cache_write,
                    estimated: false,
                };
                (heard.is_replying, heard.is_working_unseen) = (false, false);
                heard.replies += 1;
            }
            "account/rateLimits/updated" => {
                let windows = ["primary", "secondary"].map(|name| &params["rateLimits"][name]);
                let full = windows
                    .into_iter()
                    .filter(|window| count(&window["usedPercent"]) >= 100);
                self.resets_at = full.filter_map(|window| window["resetsAt"].as_i64()).max();
            }
            "error" if params["willRetry"] == true => {
                let said =
                    ["message", "additionalDetails"].map(|part| text(&params["error"][part]));
                heard.trouble = Some(format!("codex says: {}", headline(&said.join(" "), 400)));
            }
            "turn/completed" => {
                (heard.is_idle, heard.is_replying) = (true, false);
                if params["turn"]["status"] != "completed" {
                    return Err(self.failure(&params["turn"]["error"]));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Dialect for Codex {
    fn greet(&mut self) -> Value {
        let client = json!({"name": SERVER, "version": env!("CARGO_PKG_VERSION")});
        ask(
            "initialize",
            &json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}),
        )
    }

    fn say(&mut self, text: &str) -> Vec<Value> {
        if !self.is_ready {
            self.opening = Some(text.to_owned());
            return Vec::new();
        }
        let mut input = std::mem::take(&mut self.pictures);
        input.push(json!({"type": "text", "text": text}));
        vec![ask(
            "turn/start",
            &json!({"threadId": self.thread, "input": input}),
        )]
    }

    fn answer(&self, request_id: &Value, result: &ToolResult, more: &str) -> Value {
        let items = parts(
            result,
            more,
            "inputText",
            |image| json!({"type": "inputImage", "imageUrl": image.data_url()}),
        );
        json!({"id": request_id, "result": {"success": !result.is_error, "contentItems": items}})
    }

    fn hear(&mut self, message: &Value, heard: &mut Heard) -> Result<(), ModelFault> {
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id")) {
            (Some("item/tool/call"), Some(id)) => {
                let call = ToolCall {
                    id: text(&params["callId"]).into(),
                    name: with_prefix(text(&params["tool"]), MCP_PREFIXES[1], MCP_PREFIXES[0]),
                    arguments: params["arguments"].to_string(),
                };
                heard.calls.push_back((id.clone(), call));
            }
            // Any other request, such as a prompt for permission, is refused at once.
            (Some(_), Some(id)) => heard.to_send.push(
                json!({"id": id, "error": {"code": -32601, "message": "Nobody can be asked."}}),
            ),
            (Some(method), None) => self.note(method, params, heard)?,
            (None, Some(id)) if message.get("error").is_some() => {
                return Err(ModelFault::new(
                    FaultKind::Rejected,
                    format!(
                        "refused {}: {}",
                        text(id),
                        text(&message["error"]["message"])
                    ),
                ));
            }
            (None, Some(id)) => heard
                .to_send
                .extend(self.step(text(id), &message["result"])?),
            (None, None) => {}
        }
        Ok(())
    }
}

fn offered(tool: &str) -> String {
    with_prefix(tool, MCP_PREFIXES[0], MCP_PREFIXES[1])
}

fn with_prefix(name: &str, old: &str, new: &str) -> String {
    name.strip_prefix(old)
        .map_or(name.into(), |rest| format!("{new}{rest}"))
}

/// A request to Codex. Its method serves as its id, since only one of a kind is ever open.
fn ask(method: &str, params: &Value) -> Value {
    json!({"id": method, "method": method, "params": params})
}
