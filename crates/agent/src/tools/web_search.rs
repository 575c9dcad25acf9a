//! `web_search`: one question to the provider's own search. The argument type's doc comments are for the model.
//!
//! The search is a conversation of its own, so it passes the same gate as any tool, and sees only the query.

use schemars::JsonSchema;
use serde::Deserialize;

use super::web::untrusted;
use super::{AgentContext, ToolDenial};
use crate::{AssignmentEnd, ModelCaller};
use autobots_core::handoff::said;
use autobots_core::text::{clip, plain};

const LONGEST_QUERY: usize = 400;
const LONGEST_ANSWER: usize = 12 * 1024;
const PROMPT: &str = "Search the web for the query. Say briefly what the best sources say, each with its address. If you cannot search, say only that.";

/// Search the web.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    query: String,
}

pub async fn search(
    caller: ModelCaller<'_>,
    WebSearch { query }: WebSearch,
) -> Result<String, ToolDenial> {
    said("query", &query)?;
    if query.len() > LONGEST_QUERY {
        return Err(format!("A query may have {LONGEST_QUERY} bytes. Use a few words.").into());
    }
    let model = caller.agent.model.searching();
    let agent = AgentContext {
        model: model.ok_or("This model has no search.".to_owned())?,
        ..caller.agent.clone()
    };
    let why = match (ModelCaller {
        agent: &agent,
        ..caller
    })
    .prose(PROMPT, query)
    .await?
    {
        AssignmentEnd::HandedOff(found) => {
            return Ok(untrusted("a search", &clip(&plain(&found), LONGEST_ANSWER)));
        }
        AssignmentEnd::Unavailable(error) => error.message,
        AssignmentEnd::NoHandOff(why) => why,
        AssignmentEnd::Blocked(_) | AssignmentEnd::Looping => String::new(),
    };
    Err(format!("The search failed, so go on without it. {why}").into())
}
