//! Gives a Verifier its folders, clones and workshop.

use std::time::Duration;

use super::{Cache, Cores, Dispatch, Verifier};
use crate::config::{self, DeniedPaths, Folders, Settings, Verify};
use crate::error::Result;
use crate::project::{HeldSecrets, Workshop};
use crate::repo::{Clones, Repo, Trees};
use crate::sandbox::Launcher;
use crate::trail::DOCS;
use crate::workspace::Workspaces;

impl Verifier {
    pub async fn new(
        repo: &Repo,
        settings: &Settings,
        folders: &Folders,
        launcher: Launcher,
        cache: &Cache,
    ) -> Result<Self> {
        let cores = Cores::new(Cores::usable(&launcher, settings));
        let workshop = cache.workshop(repo, settings, folders, launcher).await?;
        let trees = Trees::open(repo, cache.clones.join("git")).await?;
        Ok(Self {
            workspaces: Workspaces {
                clones: Clones::new(repo.clone(), trees.clone(), cache.clones.clone())
                    .obeying(DeniedPaths::new(settings, &repo.anchors(folders))),
                workshop,
                setup_millis: Default::default(),
            },
            repo: repo.clone(),
            trees,
            settings: settings.verify.clone(),
            deadline: Duration::from_secs(settings.limits.command_secs),
            dispatch: Dispatch::of(repo, settings, cache),
            shift: None,
            cores: cores.into(),
        })
    }

    /// A Verifier on this machine with the same clones and caches, under other settings.
    pub fn using(&self, verify: Verify) -> Result<Self> {
        Ok(Self {
            workspaces: Workspaces {
                workshop: self.workspaces.workshop.using(verify.clone())?,
                ..self.workspaces.clone()
            },
            repo: self.repo.clone(),
            trees: self.trees.clone(),
            settings: verify,
            deadline: self.deadline,
            dispatch: None,
            shift: None,
            cores: self.cores.clone(),
        })
    }
}

impl Cache {
    /// Its sandboxes cannot see the user's checkout.
    pub async fn workshop(
        &self,
        repo: &Repo,
        settings: &Settings,
        folders: &Folders,
        launcher: Launcher,
    ) -> Result<Workshop> {
        let launcher = launcher.hiding(vec![
            repo.root.clone(),
            repo.common_dir.clone(),
            folders.data.clone(),
        ]);
        let deadline = Duration::from_secs(settings.limits.command_secs);
        // The team leaves its trail wherever it commits.
        let by_team = match repo.root.join(DOCS).exists() {
            true => repo.settings_added_by("Autobots-Run").await?,
            false => Vec::new(),
        };
        let workshop = Workshop::new(
            launcher,
            settings.verify.clone(),
            self.built(),
            repo.root.clone(),
            folders,
            deadline,
            &by_team,
        )?
        .holding(HeldSecrets::of(folders, &repo.common_dir));
        for host in config::trusted_hosts(folders, &repo.common_dir) {
            workshop.allow_host(&host);
        }
        self.sign()?;
        Ok(workshop)
    }
}
