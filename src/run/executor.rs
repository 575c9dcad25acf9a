//! Chooses where checks run: on this machine, unless the settings name a Temporal server.

use std::sync::Arc;

use autobots_config::{Settings, UserFolders};
use autobots_core::error::Result;
use autobots_git::Repo;
use autobots_sandbox::SandboxLauncher;
use autobots_verify::{CloneCache, Executor, Verifier};

/// A Verifier that runs its checks where the settings say.
pub async fn new_verifier(
    repo: &Repo,
    settings: &Settings,
    folders: &UserFolders,
    launcher: SandboxLauncher,
    cache: &CloneCache,
) -> Result<Verifier> {
    let executor = remote_executor(repo, settings, cache)?;
    let mut verifier = Verifier::new(repo, settings, folders, launcher, cache).await?;
    verifier.executor = executor;
    Ok(verifier)
}

/// The executor that sends checks to workers. `None` if checks run on this machine.
pub fn remote_executor(
    repo: &Repo,
    settings: &Settings,
    cache: &CloneCache,
) -> Result<Option<Arc<dyn Executor>>> {
    if settings.workers.server.is_none() {
        return Ok(None);
    }
    cfg_select! {
        feature = "workers" => {
            let dispatch = autobots_remote::Dispatch::new(repo, settings, &cache.dir);
            Ok(Some(Arc::new(dispatch)))
        }
        _ => {
            let _ = (repo, cache);
            Err(no_workers())
        }
    }
}

/// The refusal of a build without the `workers` feature.
#[cfg(not(feature = "workers"))]
pub fn no_workers() -> autobots_core::error::Error {
    autobots_core::error::Error::input("this build of autobots has no support for workers").hint(
        "Install a released binary, or build one with `cargo install --locked --path . --features workers`. \
         With no [workers] in the settings, checks run on this machine.",
    )
}
