//! A worktree's part of the cache: whose it is, and which process may use which folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use autobots_config::UserFolders;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::text::digest;
use autobots_git::Repo;

const MOST_AT_ONCE: usize = 64;
/// Holds the path of the worktree's git directory.
const OWNER: &str = "owner";

/// One worktree's part of the cache, which holds its clones and what was installed and built for them.
pub struct CloneCache {
    pub dir: PathBuf,
    /// The folder that holds one process's clones.
    pub(super) clones: PathBuf,
    owner: PathBuf,
    _lock: Option<File>,
}

impl CloneCache {
    /// The team's folder. It needs no lock, because the run's own lock keeps a second team out.
    pub fn for_team(folders: &UserFolders, repo: &Repo) -> Self {
        let store = autobots_git::store_dir(&repo.git_dir);
        let dir = folders
            .cache
            .join(&digest(store.as_os_str().as_encoded_bytes())[..16]);
        Self {
            clones: dir.join("work"),
            owner: store.parent().unwrap_or(&repo.git_dir).to_owned(),
            dir,
            _lock: None,
        }
    }

    /// Takes the first free folder, because a build cache is warm only for the path that made it.
    pub fn beside_any_team(folders: &UserFolders, repo: &Repo) -> Result<Self> {
        let team = Self::for_team(folders, repo);
        fs::create_dir_all(&team.dir).or_could_not(format!("create {}", team.dir.display()))?;
        for number in 0..MOST_AT_ONCE {
            let clones = team.dir.join(format!("verify-{number}"));
            let lock =
                File::create(clones.with_extension("lock")).or_could_not("lock the cache")?;
            if lock.try_lock().is_ok() {
                return Ok(Self {
                    clones,
                    _lock: Some(lock),
                    ..team
                });
            }
        }
        Err(Error::environment(format!(
            "{MOST_AT_ONCE} verifications are already running in this worktree"
        ))
        .hint("Wait for one to end."))
    }

    /// A cache in `dir` that shares nothing with the worktree's, for code that is not to be trusted with it.
    pub fn apart(dir: &Path, repo: &Repo) -> Self {
        Self {
            dir: dir.to_owned(),
            clones: dir.join("work"),
            owner: repo.git_dir.clone(),
            _lock: None,
        }
    }

    /// Installed dependencies and build caches.
    pub fn built(&self) -> PathBuf {
        self.dir.join("built")
    }

    /// Notes which worktree this part of the cache serves, so that a clean-up can tell when that worktree is gone.
    pub(super) fn sign(&self) -> Result<()> {
        if Self::owner_of(&self.dir).as_ref() == Some(&self.owner) {
            return Ok(());
        }
        fs::write(self.dir.join(OWNER), self.owner.as_os_str().as_bytes())
            .or_could_not(format!("write to {}", self.dir.display()))
    }

    /// The git directory of the worktree that this part of the cache serves.
    pub fn owner_of(dir: &Path) -> Option<PathBuf> {
        let bytes = fs::read(dir.join(OWNER))
            .ok()
            .filter(|bytes| !bytes.is_empty())?;
        Some(OsString::from_vec(bytes).into())
    }

    /// The folders of clones that an `autobots verify` is using now.
    pub fn in_use(dir: &Path) -> Vec<PathBuf> {
        let is_held = |clones: &PathBuf| {
            File::open(clones.with_extension("lock"))
                .is_ok_and(|lock| lock.try_lock_shared().is_err())
        };
        (0..MOST_AT_ONCE)
            .map(|number| dir.join(format!("verify-{number}")))
            .filter(is_held)
            .collect()
    }
}
