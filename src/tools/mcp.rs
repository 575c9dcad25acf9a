//! Which MCP tools a seat has, and calling one.

use super::{Denial, Rights, Seat};
use crate::handoff::object_from;
use crate::mcp::RemoteTool;
use crate::model::ToolCall;

/// A server outlives the seat, so one that can see a hidden probe could leave it there for another.
pub fn offered(seat: &Seat) -> impl Iterator<Item = &RemoteTool> {
    let may = seat.rights != Rights::Looking && !seat.view(|_, task| task.review.is_sealed());
    seat.kit.servers.granted_to(seat.role).filter(move |_| may)
}

pub fn find<'a>(seat: &'a Seat, call: &ToolCall) -> Option<&'a RemoteTool> {
    offered(seat).find(|tool| tool.spec().name == call.name)
}

pub async fn run(tool: &RemoteTool, call: &ToolCall) -> Result<String, Denial> {
    Ok(tool.call(object_from(&call.arguments)?).await?)
}
