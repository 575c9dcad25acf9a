//! Where Autobots keeps things outside a repo.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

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

    /// The cache for a sandbox that lets a hidden file be seen, but not read. Yarn and Cargo look for settings in
    /// every folder above a clone, and stop at one that they cannot open, such as `~/.npmrc`.
    pub fn with_cache_outside_home(&self) -> Self {
        let outside = Self::cache_outside_home();
        let is_usable = self.cache.starts_with(&self.home) && {
            let _ = DirBuilder::new().mode(0o700).create(&outside);
            is_private(&outside)
        };
        let cache = outside.canonicalize().ok().filter(|_| is_usable);
        Self {
            cache: cache.unwrap_or_else(|| self.cache.clone()),
            ..self.clone()
        }
    }

    /// These folders once for each cache that may hold clones.
    pub fn with_each_cache(&self) -> Vec<Self> {
        let outside =
            is_private(&Self::cache_outside_home()).then(|| self.with_cache_outside_home());
        let outside = outside.filter(|other| other.cache != self.cache);
        [self.clone()].into_iter().chain(outside).collect()
    }

    fn cache_outside_home() -> PathBuf {
        format!("/var/tmp/autobots-{}", nix::unistd::getuid()).into()
    }
}

/// Anyone may make a folder in `/var/tmp`, so one is used only if it is the user's alone.
fn is_private(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|about| {
        about.is_dir() && about.uid() == nix::unistd::getuid().as_raw() && about.mode() & 0o077 == 0
    })
}
