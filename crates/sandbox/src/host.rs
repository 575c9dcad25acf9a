//! What is learned about the machine once, for every sandbox of a run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::environment::Env;
use super::system;
use super::toolchains::Toolchains;
use autobots_config::{SandboxSettings, UserFolders};
use autobots_core::error::{Error, ErrorContext, Result};

/// In the data folder, which no sandbox sees.
const RECORD: &str = "sandbox-tried";

/// What every sandbox of a run needs to know of this machine: its folders, variables, toolchains and secrets.
pub struct Host {
    pub folders: UserFolders,
    pub env: Env,
    pub program: PathBuf,
    pub toolchains: Toolchains,
    pub secrets: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub network: bool,
}

impl Host {
    pub fn survey(
        settings: &SandboxSettings,
        folders: &UserFolders,
        env: Env,
    ) -> Result<Arc<Self>> {
        // On a full disk the strongest backend would fail its trial, and a weaker one be offered.
        autobots_host::disk_space::require(&folders.cache)?;
        let toolchains = Toolchains::find(&folders.home, &env);
        let host = Self {
            folders: folders.clone(),
            program: program()?,
            secrets: system::secrets(&toolchains.readable),
            read: folders_to_read(settings, &folders.home)?,
            network: settings.network,
            toolchains,
            env,
        };
        Ok(Arc::new(host))
    }

    /// Where a trial that has passed is noted.
    pub fn record(folders: &UserFolders) -> PathBuf {
        folders.data.join(RECORD)
    }
}

fn folders_to_read(settings: &SandboxSettings, home: &Path) -> Result<Vec<PathBuf>> {
    let find = |named: &PathBuf| {
        let path = named
            .strip_prefix("~")
            .map_or_else(|_| named.clone(), |rest| home.join(rest));
        if path.is_absolute() && path.exists() {
            return Ok(path);
        }
        Err(Error::input(format!(
            "`[sandbox] read` names {}, which is not the full path of anything on this machine",
            named.display()
        ))
        .hint("Give a path that exists and starts with / or ~/, or take it off the list."))
    };
    settings.read.iter().map(find).collect()
}

fn program() -> Result<PathBuf> {
    std::env::current_exe()
        .and_then(|program| program.canonicalize())
        .or_could_not("find the autobots program")
}
