//! Which MCP tools an agent has, and calling one.

use super::{AgentContext, ToolDenial, ToolRights};
use crate::mcp::RemoteTool;
use autobots_core::handoff::object_from;
use autobots_model::ToolCall;

/// The MCP tools that an agent may call. One that can see a hidden probe gets none: a server outlives the
/// assignment, so the probe could be left there for another agent.
pub fn offered(agent: &AgentContext) -> impl Iterator<Item = &RemoteTool> {
    let may =
        agent.rights != ToolRights::Looking && !agent.view(|_, task| task.review.has_seen_probes());
    agent
        .resources
        .servers
        .granted_to(agent.role)
        .filter(move |_| may)
}

pub fn find<'a>(agent: &'a AgentContext, call: &ToolCall) -> Option<&'a RemoteTool> {
    offered(agent).find(|tool| tool.spec().name == call.name)
}

pub async fn run(tool: &RemoteTool, call: &ToolCall) -> Result<String, ToolDenial> {
    Ok(tool.call(object_from(&call.arguments)?).await?)
}
