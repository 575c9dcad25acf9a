//! Where Autobots keeps things outside a repo.

use std::path::PathBuf;

use autobots_core::error::{Error, Result};

/// The user's home, and Autobots' folders for settings, caches and data.
#[derive(Debug, Clone)]
pub struct UserFolders {
    pub home: PathBuf,
    /// The user's settings and consents.
    pub config: PathBuf,
    /// Clones and build caches, all safe to delete.
    pub cache: PathBuf,
    /// The worktrees that the team makes for itself.
    pub data: PathBuf,
}

impl UserFolders {
    pub fn find() -> Result<Self> {
        let absolute = |name: &str| {
            std::env::var_os(name)
                .map(PathBuf::from)
                .filter(|path| path.is_absolute())
        };
        let home = absolute("HOME").ok_or_else(|| {
            Error::environment("HOME is not set").hint("Set HOME to your home folder.")
        })?;
        let folder = |name: &str, usual: &str| {
            absolute(name)
                .unwrap_or_else(|| home.join(usual))
                .join("autobots")
        };
        Ok(Self {
            config: folder("XDG_CONFIG_HOME", ".config"),
            cache: folder("XDG_CACHE_HOME", ".cache"),
            data: folder("XDG_DATA_HOME", ".local/share"),
            home,
        })
    }
}
