//! Gives a Verifier its folders, clones and workshop.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use super::Verifier;
use crate::config::{Folders, Settings};
use crate::error::{Context, Error, Result};
use crate::journal::Store;
use crate::project::Workshop;
use crate::repo::{Clones, Repo, Trees};
use crate::sandbox::{Backend, Launcher};
use crate::text::digest;
use crate::workspace::Workspaces;

const MOST_LANES: usize = 4;
const MOST_AT_ONCE: usize = 64;

/// A worktree's part of the cache, and the folder in it that holds one process's clones.
pub struct Cache {
    dir: PathBuf,
    clones: PathBuf,
    _lock: Option<File>,
}

impl Cache {
    /// The run's own lock keeps a second team out.
    pub fn for_team(folders: &Folders, repo: &Repo) -> Self {
        let dir = folders.cache.join(
            &digest(
                Store::of(&repo.git_dir)
                    .dir()
                    .as_os_str()
                    .as_encoded_bytes(),
            )[..16],
        );
        Self {
            clones: dir.join("work"),
            dir,
            _lock: None,
        }
    }

    /// Takes the first free folder, because a build cache is warm only for the path that made it.
    pub fn beside_any_team(folders: &Folders, repo: &Repo) -> Result<Self> {
        let dir = Self::for_team(folders, repo).dir;
        std::fs::create_dir_all(&dir).or_could_not(format!("create {}", dir.display()))?;
        for number in 0..MOST_AT_ONCE {
            let lock = File::create(dir.join(format!("verify-{number}.lock")))
                .or_could_not("lock the cache")?;
            if lock.try_lock().is_ok() {
                return Ok(Self {
                    clones: dir.join(format!("verify-{number}")),
                    dir,
                    _lock: Some(lock),
                });
            }
        }
        Err(Error::environment(format!(
            "{MOST_AT_ONCE} verifications are already running in this worktree"
        ))
        .hint("Wait for one to end."))
    }
}

impl Verifier {
    pub async fn new(
        repo: &Repo,
        settings: &Settings,
        folders: &Folders,
        launcher: Launcher,
        cache: &Cache,
    ) -> Result<Self> {
        // On a shared loopback, two checks could fail each other, which would pass for noticing a mutant.
        let is_private = launcher.backend() == Backend::Bubblewrap && !settings.sandbox.network;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let launcher = launcher.hiding(vec![
            repo.root.clone(),
            repo.common_dir.clone(),
            folders.data.clone(),
        ]);
        let deadline = Duration::from_secs(settings.limits.command_secs);
        let workshop = Workshop::new(
            launcher,
            settings.verify.clone(),
            cache.dir.join("built"),
            repo.root.clone(),
            folders,
            deadline,
        )?;
        let trees = Trees::open(repo, cache.clones.join("git")).await?;
        Ok(Self {
            workspaces: Workspaces {
                clones: Clones::new(repo.clone(), trees.clone(), cache.clones.clone()),
                workshop,
                setup_millis: Default::default(),
            },
            repo: repo.clone(),
            trees,
            settings: settings.verify.clone(),
            deadline,
            lanes: if is_private { cores.min(MOST_LANES) } else { 1 },
        })
    }
}
