//! What the tools and the control rail of every role share, gathered once before any model is called.

use std::path::Path;

use crate::config::{Folders, Settings};
use crate::error::Result;
use crate::guard::Policy;
use crate::hooks::Hooks;
use crate::mcp::Servers;
use crate::model::Models;
use crate::repo::Repo;
use crate::skills::{self, Instruction, Skills};

pub struct Kit {
    pub settings: Settings,
    pub models: Models,
    pub policy: Policy,
    pub hooks: Hooks,
    pub servers: Servers,
    /// As they were at the start, so that a Generator's edit cannot instruct its own Evaluator.
    pub instructions: Vec<Instruction>,
    pub skills: Skills,
}

impl Kit {
    /// `rubric` is the guard's. It also gives what the human should be told.
    pub async fn gather(
        settings: &Settings,
        folders: &Folders,
        repo: &Repo,
        models: Models,
        rubric: &str,
    ) -> Result<(Self, Vec<String>)> {
        let checkout = repo.root.clone();
        let mut policy = Policy::new(settings, &repo.anchors(folders))?;
        rubric.clone_into(&mut policy.rubric);
        let hooks = Hooks::gather(settings, folders, &checkout, &models.secrets())?;
        let is_denied = |file: &Path| policy.paths.hides_on_host(file);
        let (instructions, left_out) = skills::instructions(&checkout, &folders.home, &is_denied);
        let skills = Skills::find(folders, Some((&checkout, &repo.git_dir)), &settings.plugins);
        let mut told = [hooks.describe(), left_out, skills.warnings.clone()].concat();
        told.extend(policy.notices.clone());
        let servers =
            Servers::start(settings, folders, &checkout, &models.secrets(), &mut told).await?;
        let kit = Self {
            settings: settings.clone(),
            models,
            policy,
            hooks,
            servers,
            instructions,
            skills,
        };
        Ok((kit, told))
    }
}
