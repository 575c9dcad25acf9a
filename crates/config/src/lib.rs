//! Reads and merges settings, and keeps what the user has consented to.
//!
//! Start with [`load`], which lays the files of [`SettingsSources`] over each other and gives the [`Settings`]. A
//! repo's own file is not the user's word: if it asks for something that could leak a key, run a command or spend more,
//! `load` refuses it until [`trust`] has recorded the user's consent. [`DeniedPaths`] holds the rules that keep paths
//! from the models, and [`ClaudeSettings`] what Claude Code's own files say.
//!
//! The structs that derive `JsonSchema` are the one definition of every key. Each file is checked
//! against their schema, and their doc comments are the text of the manual's list of settings.
//!
//! This crate only says what the settings are. It starts no model, hook or sandbox, and knows nothing of a run.

mod claude;
mod consent;
mod denied;
mod folders;
mod forges;
mod hooks;
mod keys;
mod layer;
mod mcp;
mod merge;
mod named;
mod path_pattern;
mod permissions;
mod plugins;
#[cfg(test)]
mod reference;
mod router;
mod schema;
mod sensitive;
mod settings;
mod sinks;
#[cfg(test)]
mod tests;
mod web;
mod workers;

use std::path::{Path, PathBuf};

use autobots_core::places::{LOCAL_FILE, SHARED_FILE};

pub use claude::{CLAUDE_FOLDER, CLAUDE_FOLDER_VARIABLE, ClaudeFile, ClaudeScope, ClaudeSettings};
pub use consent::{give_consent, has_consent, trust_host, trusted_hosts};
pub use denied::{DeniedPaths, PathUse, path_rule, split_rule, unusable_rule};
pub use folders::UserFolders;
pub use forges::{ForgeKind, ForgeSettings};
pub use hooks::HookSettings;
pub use keys::{address, is_image_name};
pub use mcp::{McpSettings, expand, files_named};
pub use named::{fingerprint, named_files, tidy};
pub use path_pattern::{PathAnchors, PathPattern};
pub use permissions::{GuardSettings, PermissionMode, Permissions};
pub use plugins::Plugin;
pub use sensitive::is_loopback;
pub use settings::*;
pub use sinks::DESKTOP;
pub use web::WebSettings;
pub use workers::WorkerSettings;

use autobots_core::error::{Error, Result};
use layer::Layer;

/// The commented `autobots.toml` that `autobots init` writes.
pub const TEMPLATE: &str = include_str!("template.toml");

/// Where settings may come from.
pub struct SettingsSources<'a> {
    pub folders: &'a UserFolders,
    /// The top of the user's checkout.
    pub project: Option<&'a Path>,
    /// What the set-up assignment found. Every other file wins over it.
    pub kept: Option<PathBuf>,
    /// A tracked `autobots.local.toml` came with the repo, so it is not the user's word.
    pub local_is_tracked: bool,
    /// `--config FILE`
    pub flag: Option<&'a Path>,
}

/// The merged settings, with the files that they came from.
#[derive(Debug, Clone)]
pub struct LoadedSettings {
    pub settings: Settings,
    /// The files that were read. A later one wins.
    pub files: Vec<PathBuf>,
    /// What the user should hear about settings that have no effect.
    pub notices: Vec<String>,
}

/// Where the set-up assignment's settings are kept: one file for all worktrees, out of every sandbox's reach.
pub fn kept_file(git_dir: &Path) -> PathBuf {
    let common = std::fs::read_to_string(git_dir.join("commondir")).unwrap_or_default();
    let common = git_dir.join(common.trim());
    let common = common.canonicalize().unwrap_or(common);
    common.join("autobots-setup.toml")
}

/// Merges every settings file, and refuses what the repo may not ask for until it is trusted.
pub fn load(sources: &SettingsSources) -> Result<LoadedSettings> {
    let layers = layers(sources)?;
    let mut settings = merge::settings(&layers, sources.folders)?;
    let asked = sensitive::asked_by_repo(&layers);
    let asked = [asked, sensitive::code_of_repo(&layers, sources.folders)?].concat();
    if let Some(project) = sources.project
        && !asked.is_empty()
        && !consent::is_trusted(sources.folders, project, &asked)?
    {
        let files = layers.iter().filter(|layer| !layer.trusted);
        let files: Vec<_> = files
            .map(|layer| layer.path.display().to_string())
            .collect();
        return Err(Error::input(format!(
            "this project's settings ({}) ask for things that you have not trusted yet:\n  {}",
            files.join(", "),
            asked.join("\n  ")
        ))
        .hint(
            "These can send your keys or code to a new address, run a command on your machine, let the \
             team reach more of it, or spend more of your money. If you agree to them, run `autobots trust`.",
        ));
    }
    settings.claude = ClaudeSettings::read(sources, &settings);
    let files = layers.iter().map(|layer| layer.path.clone()).collect();
    let mut loaded = LoadedSettings {
        settings,
        files,
        notices: Vec::new(),
    };
    permissions::keep_guard_until_trusted(&layers, sources, &mut loaded);
    Ok(loaded)
}

/// Records that the user trusts what the project's settings now ask for, and gives those lines.
pub fn trust(sources: &SettingsSources) -> Result<Vec<String>> {
    let layers = layers(sources)?;
    let settings = merge::settings(&layers, sources.folders)?;
    let asked = sensitive::asked_by_repo(&layers);
    let mut asked = [asked, sensitive::code_of_repo(&layers, sources.folders)?].concat();
    if let Some(project) = sources.project.filter(|_| !asked.is_empty()) {
        consent::trust(sources.folders, project, &asked)?;
    }
    asked.extend(ClaudeSettings::read(sources, &settings).trust(sources.folders)?);
    if let Some(what) = permissions::consent_to_no_guard(&layers, sources.project) {
        give_consent(sources.folders, &what)?;
        return Ok([asked, vec![permissions::JUDGE_OFF.into()]].concat());
    }
    Ok(asked)
}

fn layers(sources: &SettingsSources) -> Result<Vec<Layer>> {
    let user = &sources.folders.config;
    let own = [user.join("config.toml"), user.join(SHARED_FILE)];
    let trusted = sources.kept.clone().into_iter().chain(own);
    let mut files: Vec<_> = trusted.map(|path| (path, true)).collect();
    if let Some(project) = sources.project {
        files.push((project.join(SHARED_FILE), false));
        files.push((project.join(LOCAL_FILE), !sources.local_is_tracked));
    }
    let mut layers = Vec::new();
    for (path, trusted) in files {
        layers.extend(Layer::read(&path, trusted)?);
    }
    if let Some(path) = sources.flag {
        layers.push(Layer::read(path, true)?.ok_or_else(|| {
            Error::input(format!(
                "the settings file {} does not exist",
                path.display()
            ))
            .hint("Check the path after --config.")
        })?);
    }
    Ok(layers)
}
