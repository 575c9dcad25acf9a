//! What the tools and the control rail of every role share, gathered once before any model is called.

use std::path::PathBuf;

use crate::config::{Folders, Settings};
use crate::error::Result;
use crate::hooks::Hooks;
use crate::mcp::Servers;
use crate::model::Models;
use crate::repo::Repo;
use crate::skills::{self, Instruction, Skills};

pub struct Kit {
    pub settings: Settings,

    pub folders: Folders,

    pub servers: Servers,

    /// The top of the user's checkout.
    pub checkout: PathBuf,

    /// As they were at the start, so that a Generator's edit cannot instruct its own Evaluator.
    pub instructions: Vec<Instruction>,
    pub skills: Skills,
    pub hooks: Hooks,

    pub models: Models,
}

impl Kit {
    /// Also gives what the human should be told of it.
    pub async fn gather(
        settings: &Settings,
        folders: &Folders,
        checkout: PathBuf,
        models: Models,
    ) -> Result<(Self, Vec<String>)> {
        let mut told = Vec::new();

        let servers =
            Servers::start(settings, folders, &checkout, &models.secrets(), &mut told).await?;
        let (instructions, left_out) = skills::instructions(&checkout, &folders.home);
        let git_dir = Repo::discover(&checkout).await?.git_dir;
        let skills = Skills::find(folders, Some((&checkout, &git_dir)), &settings.plugins);
        told.extend(left_out.into_iter().chain(skills.warnings.clone()));
        let hooks = Hooks::gather(settings, folders, &checkout, &models.secrets())?;
        told.extend(hooks.describe());

        let kit = Self {
            settings: settings.clone(),

            folders: folders.clone(),

            servers,
            instructions,
            skills,

            checkout,

            hooks,

            models,
        };
        Ok((kit, told))
    }
}
