//! Runs the project's checks for `doctor`, and the set-up assignment if it is asked for, with no run.

use std::sync::Arc;

use super::SetUp;
use crate::run::RunOptions;
use crate::solo;
use autobots_core::baseline::Baseline;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::Redactor;
use autobots_journal::{Journal, RunStore};
use autobots_sandbox::SandboxLauncher;
use autobots_verify::CloneCache;

/// How the project's checks went in a fresh clone, for `doctor` to show.
pub struct Examination {
    pub baseline: Baseline,
    /// The env files in the user's checkout that no clone gets.
    pub env_files: Vec<String>,
    pub redactor: Redactor,
}

impl RunOptions {
    pub async fn examine(
        &self,
        launcher: SandboxLauncher,
        commit: &CommitId,
    ) -> Result<Examination> {
        let repo = &self.repo;
        let settings = &self.settings;
        let cache = CloneCache::beside_any_team(launcher.folders(), repo)?;
        let verifier =
            crate::run::executor::new_verifier(repo, settings, &self.folders, launcher, &cache)
                .await?;
        let baseline = verifier.baseline(commit, &[]).await;
        verifier.workspaces.clones.remove_all().await?;
        let baseline = baseline?;
        Ok(Examination {
            env_files: self.unnamed_env_files(&settings.verify, &baseline).await,
            redactor: verifier.workspaces.setup_context.redactor(),
            baseline,
        })
    }

    /// Runs the set-up assignment, and gives the baseline as it stands afterwards. The
    /// assignment's journal is thrown away.
    pub async fn repair(&self, commit: &CommitId, before: Baseline) -> Result<Baseline> {
        let _no_team = RunStore::of(&self.repo.git_dir).lock()?;
        let mut equipment = self.preflight(false).await?;
        let scratch = tempfile::tempdir().or_could_not("make a folder")?;
        let store = RunStore::of(scratch.path());
        let lock = store.lock()?;
        let goal = "Make the project's checks run";
        let folder = solo::begin(self, (&store, &lock), goal, before, Some(commit.clone()))?;
        let opened = Journal::open(folder, lock, equipment.redactor, Box::new(|_, _| {}))?;
        let journal = Arc::new(opened.0);
        if let Some(set_up) =
            SetUp::if_needed(self, &journal, &equipment.resources, &equipment.prompts)
            && let Err(Some(block)) = set_up
                .repair(&mut equipment.verifier, commit, 0, &[])
                .await?
        {
            self.warn(format!("{} {}", block.reason, block.question));
        }
        equipment.verifier.workspaces.clones.remove_all().await?;
        Ok(journal.read(|history| history.baseline.clone()))
    }
}
