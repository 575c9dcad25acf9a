//! Chooses where checks run: on this machine, unless the settings name a Temporal server.

use std::sync::Arc;

use super::{Cache, Dispatch, Verifier};
use crate::config::{Folders, Settings};
use crate::error::{Error, Result};
use crate::repo::Repo;
use crate::sandbox::Launcher;

/// Shows a line to the human.
pub type Teller = Arc<dyn Fn(String) + Send + Sync>;

/// All that a worker starts from.
#[cfg_attr(not(feature = "workers"), allow(dead_code))]
pub struct Posting {
    pub name: String,
    pub jobs: Option<usize>,
    pub settings: Settings,
    pub folders: Folders,
    pub launcher: Launcher,
    pub teller: Teller,
}

pub fn host_name() -> String {
    nix::unistd::gethostname().map_or("unnamed".into(), |name| name.to_string_lossy().into_owned())
}

pub fn require_workers() -> Result<()> {
    match cfg!(feature = "workers") {
        true => Ok(()),
        false => Err(absent()),
    }
}

pub(super) fn absent() -> Error {
    Error::input("this build of autobots has no support for workers").hint(
        "Install a released binary, or build one with `cargo install --locked --path . --features workers`. \
         With no [workers] in the settings, checks run on this machine.",
    )
}

impl Dispatch {
    pub fn of(repo: &Repo, settings: &Settings, cache: &Cache) -> Option<Self> {
        let server = settings.workers.server.as_ref();
        server.map(|_| Self::new(repo, settings, &cache.dir))
    }
}

impl Verifier {
    /// Refuses settings under which no check could run. Gives a line if checks run anywhere but in the usual sandbox.
    pub async fn readiness(&self) -> Result<Option<String>> {
        match &self.dispatch {
            Some(dispatch) => dispatch.describe().map(Some),
            None => self.workspaces.workshop.try_image().await,
        }
    }

    /// Withdraws the jobs that were cut off, once it is awaited. Gives a warning if any is left.
    pub fn recall(&self) -> impl Future<Output = Option<String>> + use<> {
        let dispatch = self.dispatch.clone();
        async move { dispatch?.recall().await }
    }

    /// The same, and removes the clones.
    pub async fn tidy(&self) -> Option<String> {
        let _ = self.workspaces.clones.remove_all().await;
        self.recall().await
    }
}
