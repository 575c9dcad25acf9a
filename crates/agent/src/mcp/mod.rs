//! The MCP servers of a run, and the tools that they give each role.

mod catalog;
mod file;
mod link;
mod offer;
mod server;
mod trust;

use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Map, Value};

pub use catalog::{describe, secrets};
pub use file::trust;
pub use trust::trust_changes;

use autobots_config::{Settings, UserFolders};
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::text::{counted, headline, listed};
use autobots_model::ToolSpec;
use catalog::Catalog;
use offer::Offer;
use server::Server;

/// OpenAI takes 128 tools in a request, and the built-in ones need their places.
const MOST_TOOLS: usize = 100;

/// The running MCP servers of a run, by their tools. The servers end when this is dropped.
#[derive(Default)]
pub struct McpServers(Vec<RemoteTool>);

/// One tool of a running MCP server.
pub struct RemoteTool {
    server: Arc<Server>,
    offer: Offer,
}

impl RemoteTool {
    pub fn spec(&self) -> &ToolSpec {
        &self.offer.spec
    }

    /// Calls the tool. A result and an error are both text for the model.
    pub async fn call(&self, arguments: Map<String, Value>) -> Result<String, String> {
        self.server
            .call(&self.offer.own_name, self.offer.restore(arguments))
            .await
    }
}

impl McpServers {
    /// Starts each server that a role is granted, and adds to `told` what the human should hear.
    pub async fn start(
        settings: &Settings,
        folders: &UserFolders,
        checkout: &Path,
        model_keys: &[String],
        told: &mut Vec<String>,
    ) -> Result<Self> {
        let catalog = Catalog::read(settings, folders, checkout);
        told.extend(catalog.notes);
        let starts = catalog.entries.into_iter().map(|entry| async move {
            let is_required = entry.is_required();
            let started = match trust::require_unchanged(&entry, folders, checkout) {
                Ok(()) => Server::start(entry, checkout, model_keys).await,
                Err(error) => Err(error),
            };
            (is_required, started)
        });
        let mut servers = Self::default();
        for (is_required, started) in join_all(starts).await {
            match started {
                Ok((server, tools)) => servers.add(&Arc::new(server), tools, told),
                Err(error) if is_required => return Err(error),
                Err(error) => told.push(format!("Going on without it: {error}")),
            }
        }
        Ok(servers)
    }

    fn add(
        &mut self,
        server: &Arc<Server>,
        mut tools: Vec<rmcp::model::Tool>,
        told: &mut Vec<String>,
    ) {
        let entry = &server.entry;
        let name = headline(&entry.name, 64);
        if let Some(wanted) = &entry.tools {
            for missing in wanted
                .iter()
                .filter(|wanted| tools.iter().all(|tool| tool.name != **wanted))
            {
                let known = listed(tools.iter().map(|tool| &tool.name));
                told.push(headline(
                    &format!("The MCP server {name} has no tool `{missing}`. It has: {known}."),
                    1000,
                ));
            }
            tools.retain(|tool| wanted.iter().any(|wanted| tool.name == *wanted));
        }
        let taken = entry
            .roles
            .iter()
            .map(|role| self.granted_to(*role).count());
        let room = MOST_TOOLS.saturating_sub(taken.max().unwrap_or_default());
        if tools.len() > room {
            told.push(format!(
                "A role can have {MOST_TOOLS} MCP tools, so the server {name} goes without {}. Choose with `tools` under [mcp.{name}].",
                counted(tools.len() - room, "tool")
            ));
            tools.truncate(room);
        }
        told.push(format!(
            "MCP server {name}: {} for the {}.",
            counted(tools.len(), "tool"),
            listed(&entry.roles)
        ));
        for tool in tools {
            let offer = Offer::new(&entry.name, &tool, |name| {
                self.0.iter().any(|other| other.spec().name == name)
            });
            self.0.push(RemoteTool {
                server: server.clone(),
                offer,
            });
        }
    }

    pub fn granted_to(&self, role: Role) -> impl Iterator<Item = &RemoteTool> {
        self.0
            .iter()
            .filter(move |tool| tool.server.entry.roles.contains(&role))
    }
}
