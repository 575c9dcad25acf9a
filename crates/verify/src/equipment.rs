//! Gives a Verifier its folders, its clones and its `SetupContext`.

use std::time::Duration;

use super::{CloneCache, Cores, Verifier};
use autobots_config::{DeniedPaths, Settings, UserFolders, VerifySettings};
use autobots_core::error::Result;
use autobots_core::places::DOCS;
use autobots_git::{Clones, Repo, Trees};
use autobots_sandbox::{SandboxBackend, SandboxLauncher};
use autobots_workspace::Workspaces;
use autobots_workspace::{HeldSecrets, SetupContext};

impl Verifier {
    pub async fn new(
        repo: &Repo,
        settings: &Settings,
        folders: &UserFolders,
        launcher: SandboxLauncher,
        cache: &CloneCache,
    ) -> Result<Self> {
        let cores = Cores::new(Cores::usable(&launcher, settings));
        let ends_every_process = launcher.backend() == SandboxBackend::Bubblewrap;
        let setup_context = cache
            .setup_context(repo, settings, folders, launcher)
            .await?;
        let trees = Trees::open(repo, cache.clones.join("git")).await?;
        Ok(Self {
            workspaces: Workspaces {
                clones: Clones::new(repo.clone(), trees.clone(), cache.clones.clone())
                    .reusing(ends_every_process)
                    .obeying(DeniedPaths::new(settings, &repo.anchors(folders))),
                setup_context,
                setup_millis: Default::default(),
            },
            repo: repo.clone(),
            trees,
            settings: settings.verify.clone(),
            deadline: Duration::from_secs(settings.limits.command_secs),
            executor: None,
            worker_state: None,
            cores: cores.into(),
            reaches: Default::default(),
        })
    }

    /// A Verifier on this machine with the same clones and caches, under other settings.
    pub fn using(&self, verify: VerifySettings) -> Result<Self> {
        Ok(Self {
            workspaces: Workspaces {
                setup_context: self.workspaces.setup_context.using(verify.clone())?,
                ..self.workspaces.clone()
            },
            repo: self.repo.clone(),
            trees: self.trees.clone(),
            settings: verify,
            deadline: self.deadline,
            executor: None,
            worker_state: None,
            cores: self.cores.clone(),
            reaches: Default::default(),
        })
    }
}

impl CloneCache {
    /// Makes the context that sets up clones. Its sandboxes cannot see the user's checkout.
    pub async fn setup_context(
        &self,
        repo: &Repo,
        settings: &Settings,
        folders: &UserFolders,
        launcher: SandboxLauncher,
    ) -> Result<SetupContext> {
        let launcher = launcher.hiding(vec![
            repo.root.clone(),
            repo.common_dir.clone(),
            folders.data.clone(),
        ]);
        let deadline = Duration::from_secs(settings.limits.command_secs);
        // The team leaves its trail wherever it commits.
        let by_team = if repo.root.join(DOCS).exists() {
            repo.settings_added_by("Autobots-Run").await?
        } else {
            Vec::new()
        };
        let setup_context = SetupContext::new(
            launcher,
            settings.verify.clone(),
            self.built(),
            repo.root.clone(),
            folders,
            deadline,
            &by_team,
        )?
        .holding(HeldSecrets::of(folders, &repo.common_dir));
        for host in autobots_config::trusted_hosts(folders, &repo.common_dir) {
            setup_context.allow_host(&host);
        }
        self.sign()?;
        Ok(setup_context)
    }
}
