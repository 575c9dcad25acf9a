//! One server for the length of a run: its calls, their deadline, and its one restart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, Tool};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::catalog::{CatalogEntry, Written};
use super::link::{Link, explain};
use autobots_core::error::Result;
use autobots_core::text::{Redactor, clip, duration, headline, plain};

/// A launcher may have to download the server first.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(60);
const MAX_RESULT: usize = 32 * 1024;

/// One MCP server for the length of a run, which is restarted once if its connection is lost.
pub struct Server {
    pub entry: CatalogEntry,
    reach: Written,
    checkout: PathBuf,
    /// The checkout's files that its command names, as they were before the team did anything.
    files: BTreeSet<String>,
    redactor: Redactor,
    state: Mutex<State>,
}

struct State {
    link: Option<Arc<Link>>,
    was_restarted: bool,
}

impl Server {
    pub async fn start(
        entry: CatalogEntry,
        checkout: &Path,
        model_keys: &[String],
    ) -> Result<(Self, Vec<Tool>)> {
        let filled = entry.filled(checkout)?;
        if let Some((name, _)) = filled
            .variables
            .iter()
            .find(|(_, value)| model_keys.iter().any(|key| key.trim() == value.trim()))
        {
            return Err(entry.failure(&format!(
                "asks for {name}, which holds a model's key. Give it a key of its own"
            )));
        }
        let reach = filled.reach;
        let redactor = Redactor::new(filled.secrets);
        let files = reach.files(checkout);
        let deadline = entry.deadline.max(LEAST_TIME_TO_START);
        let failed = |why: String| {
            entry.failure(&format!(
                "did not start: {}",
                clip(&redactor.redact(&plain(&why)), 2000)
            ))
        };
        let link = Link::open(&reach, checkout, deadline)
            .await
            .map_err(failed)?;
        let tools = match timeout(deadline, link.client.list_all_tools()).await {
            Ok(tools) => tools.map_err(|error| explain(&error)),
            Err(_) => Err("it gave no answer".into()),
        };
        let tools = tools.map_err(|why| failed(format!("its tools could not be listed: {why}")))?;
        let state = Mutex::new(State {
            link: Some(Arc::new(link)),
            was_restarted: false,
        });
        Ok((
            Self {
                entry,
                reach,
                checkout: checkout.into(),
                files,
                redactor,
                state,
            },
            tools,
        ))
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<String, String> {
        let shown = |text: String| clip(&self.redactor.redact(&plain(&text)), MAX_RESULT);
        let failed = |what: String| {
            shown(format!(
                "The MCP server {} {what}",
                headline(&self.entry.name, 64)
            ))
        };
        let link = self.link().await.map_err(failed)?;
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match timeout(self.entry.deadline, link.client.call_tool(request)).await {
            Ok(Ok(result)) if result.is_error == Some(true) => Err(shown(text_of(&result))),
            Ok(Ok(result)) => Ok(shown(text_of(&result))),
            // The call is not made again, since it may have had its effect.
            Ok(Err(error @ (ServiceError::TransportClosed | ServiceError::TransportSend(_)))) => {
                self.state
                    .lock()
                    .await
                    .link
                    .take_if(|current| Arc::ptr_eq(current, &link));
                Err(failed(format!(
                    "was lost during this call ({}). The call may or may not have had its effect.",
                    explain(&error)
                )))
            }
            Ok(Err(error)) => Err(failed(format!("refused the call: {}", explain(&error)))),
            Err(_) => Err(failed(format!(
                "did not answer within {}, so the call was cancelled.",
                duration(self.entry.deadline.as_secs())
            ))),
        }
    }

    async fn link(&self) -> Result<Arc<Link>, String> {
        let mut state = self.state.lock().await;
        state.link.take_if(|link| link.client.is_transport_closed());
        if let Some(link) = &state.link {
            return Ok(link.clone());
        }
        if matches!(self.reach, Written::Command { .. }) {
            if state.was_restarted {
                return Err(
                    "has ended twice, and is not started again. Go on without its tools.".into(),
                );
            }
            if self.reach.files(&self.checkout) != self.files {
                return Err("has ended, and is not started again, because a file that it runs has changed. Go on without its tools.".into());
            }
        }
        let opened = Link::open(
            &self.reach,
            &self.checkout,
            self.entry.deadline.max(LEAST_TIME_TO_START),
        )
        .await;
        state.was_restarted = true;
        let link =
            opened.map_err(|why| format!("was lost, and could not be reached again: {why}"))?;
        Ok(state.link.insert(Arc::new(link)).clone())
    }
}

fn text_of(result: &CallToolResult) -> String {
    let parts = result.content.iter().map(|part| {
        let part = json!(part);
        let field = |key: &str| part[key].as_str().or(part["resource"][key].as_str());
        match (field("text"), field("uri")) {
            (Some(text), _) => text.to_owned(),
            (None, Some(uri)) => format!("[a resource: {uri}]"),
            (None, None) => format!(
                "[{}, left out: only text is passed on]",
                field("mimeType").unwrap_or("other content")
            ),
        }
    });
    let text = parts.collect::<Vec<_>>().join("\n");
    match &result.structured_content {
        _ if !text.trim().is_empty() => text,
        Some(value) => value.to_string(),
        None => "[no content]".into(),
    }
}
