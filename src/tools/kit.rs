//! What the tools and the control rail of every role share, gathered once before any model is called.

use std::path::PathBuf;

use crate::config::{Folders, Settings};
use crate::error::Result;
use crate::mcp::Servers;
use crate::model::Models;

pub struct Kit {
    pub settings: Settings,

    pub folders: Folders,

    pub servers: Servers,

    /// The top of the user's checkout.
    pub checkout: PathBuf,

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

        let kit = Self {
            settings: settings.clone(),

            folders: folders.clone(),

            servers,

            checkout,

            models,
        };
        Ok((kit, told))
    }
}
