//! What the tools and the middleware of every role share, gathered once before any model is called.

use std::path::Path;

use crate::guard::PermissionPolicy;
use crate::hooks::UserHooks;
use crate::mcp::McpServers;
use crate::skills::{self, Instruction, Skills};
use autobots_config::{Settings, UserFolders};
use autobots_core::error::Result;
use autobots_git::Repo;
use autobots_model::Models;

/// The prompts and skills that the program has compiled in, or the project has replaced.
pub struct AgentTexts {
    /// What the guard scores a call by.
    pub guard_rubric: String,
    /// The prompt for summing up a long conversation.
    pub digest: &'static str,
    pub subagent: &'static str,
    /// Each is the text of a SKILL.md.
    pub skills: &'static [&'static str],
}

/// What all agents of a run share: the settings, models, permission rules, hooks, MCP servers and skills.
pub struct AgentResources {
    pub texts: AgentTexts,
    pub settings: Settings,
    pub models: Models,
    pub policy: PermissionPolicy,
    pub hooks: UserHooks,
    pub servers: McpServers,
    /// The instruction files as they were at the start, so that a Generator's edit cannot instruct its own Evaluator.
    pub instructions: Vec<Instruction>,
    pub skills: Skills,
}

impl AgentResources {
    /// Reads the resources and starts the MCP servers. It also gives what the human should be told.
    pub async fn gather(
        settings: &Settings,
        folders: &UserFolders,
        repo: &Repo,
        models: Models,
        texts: AgentTexts,
    ) -> Result<(Self, Vec<String>)> {
        let checkout = repo.root.clone();
        let policy = PermissionPolicy::new(settings, &repo.anchors(folders))?;
        let hooks = UserHooks::gather(settings, folders, &checkout, &models.secrets())?;
        let is_denied = |file: &Path| policy.paths.hides_on_host(file);
        let (instructions, left_out) = skills::instructions(&checkout, &folders.home, &is_denied);
        let skills = Skills::find(
            folders,
            Some((&checkout, &repo.git_dir)),
            &settings.plugins,
            texts.skills,
        );
        let mut told = [hooks.describe(), left_out, skills.warnings.clone()].concat();
        told.extend(policy.notices.clone());
        let servers =
            McpServers::start(settings, folders, &checkout, &models.secrets(), &mut told).await?;
        let resources = Self {
            settings: settings.clone(),
            texts,
            models,
            policy,
            hooks,
            servers,
            instructions,
            skills,
        };
        Ok((resources, told))
    }
}
