//! Everything that is gathered and tried before any model is called.

use std::sync::Arc;

use super::costing;
use super::crew::{Audience, News};
use super::launch::Launch;
use crate::agent::Prompts;
use crate::config::{self, BackendChoice, Folders, Settings};
use crate::error::{Error, Result};
use crate::handoff::CommitId;
use crate::journal::Baseline;
use crate::model::Models;
use crate::notice;
use crate::project::Workshop;
use crate::repo::Repo;
use crate::sandbox::{Backend, Launcher};
use crate::text::{Redactor, listed};
use crate::tools::Kit;
use crate::trail::DOCS;
use crate::verify::{Cache, Hooked, Verifier};

pub struct Equipment {
    pub kit: Arc<Kit>,
    pub prompts: Prompts,
    pub verifier: Verifier,
    pub redactor: Redactor,
    /// Whether each sandbox has a loopback to itself.
    pub has_own_ports: bool,
}

/// Refuses a repo that the team could not work in.
pub async fn check_repo(repo: &Repo) -> Result<()> {
    repo.check_filters().await?;
    let Some(head) = repo.head().await else {
        return Ok(());
    };
    if repo.is_folder(&head, DOCS)? == Some(false) {
        return Err(Error::input(format!(
            "{DOCS} is a file or a link, and the trail needs a folder of that name"
        ))
        .hint("Rename it and commit that."));
    }
    repo.check_signing(&head).await
}

/// The strongest sandbox that works. A weaker one needs the user's consent, once.
pub async fn consented_sandbox(
    settings: &Settings,
    folders: &Folders,
    audience: &dyn Audience,
) -> Result<Launcher> {
    let launcher = Launcher::probe(&settings.sandbox, folders).await?;
    let (backend, named) = (
        launcher.backend(),
        settings.sandbox.backend != BackendChoice::Auto,
    );
    if !backend.gaps().is_empty() && !named && !config::has_consent(folders, &backend.consent()) {
        if !audience.consents_to(backend) {
            let gaps = backend.gaps().join(" ");
            return Err(Error::environment(format!(
                "the only sandbox that works here is {backend}, which is weaker. {gaps}"
            ))
            .hint(
                "Install bubblewrap, or accept this one for good with `autobots trust --sandbox`.",
            ));
        }
        config::give_consent(folders, &backend.consent())?;
    }
    Ok(launcher.limited(&settings.limits))
}

impl Launch {
    pub(super) async fn equip(&self, plans: bool) -> Result<Equipment> {
        let (repo, settings) = (&self.repo, &self.settings);
        check_repo(repo).await?;
        if let Some(head) = repo.head().await
            && let Some(warning) = repo.gather(&head).await?
        {
            self.warn(warning);
        }
        let prompts = Prompts::load(&repo.root)?;
        notice::check(&settings.notify)?;
        let models = Models::resolve(settings).await?;
        if plans {
            models.require_planning()?;
        }
        let launcher = consented_sandbox(settings, &self.folders, &*self.audience).await?;
        match (launcher.backend(), launcher.backend().gaps().join(" ")) {
            (backend, gaps) if gaps.is_empty() => self.say(format!("Sandbox: {backend}.")),
            (backend, gaps) => self.warn(format!("Sandbox: {backend}, as you allowed. {gaps}")),
        }
        [models.chosen(plans), costing::billing(&models, plans)]
            .concat()
            .into_iter()
            .for_each(|line| self.say(line));
        if settings.verify.skip_hooks {
            self.warn(
                "The repo's commit hooks are not run, because `verify.skip_hooks` is set.".into(),
            );
        }
        if !prompts.overridden.is_empty() {
            self.say(format!(
                "This project replaces built-in prompts with: {}.",
                listed(&prompts.overridden)
            ));
        }

        let has_own_ports = launcher.backend() == Backend::Bubblewrap && !settings.sandbox.network;
        let cache = Cache::for_team(&self.folders, repo);
        let verifier = Verifier::new(repo, settings, &self.folders, launcher, &cache).await?;
        if let Some(line) = verifier.readiness().await? {
            self.say(line);
        }
        let redactor = self.redactor(&models, &verifier.workspaces.workshop);
        let (kit, told) =
            Kit::gather(settings, &self.folders, repo, models, &prompts.action).await?;
        told.into_iter().for_each(|line| self.say(line));
        Ok(Equipment {
            kit: Arc::new(kit),
            prompts,
            verifier,
            redactor,
            has_own_ports,
        })
    }

    pub(super) fn redactor(&self, models: &Models, workshop: &Workshop) -> Redactor {
        let secrets = [
            models.secrets(),
            notice::secrets(&self.settings.notify),
            crate::mcp::secrets(&self.settings, &self.folders, &self.repo.root),
        ];
        let redactor = workshop.redactor();
        redactor.learn(secrets.concat());
        redactor
    }

    /// Runs set-up, the checks and the hooks on the starting commit, and says how they stand.
    pub(super) async fn measure(
        &self,
        verifier: &Verifier,
        start: &CommitId,
        validation: &[String],
    ) -> Result<Baseline> {
        self.say(format!(
            "Setting up and checking the starting commit, {}.",
            start.short()
        ));
        let baseline = verifier.baseline(start, validation).await?;
        self.tell_measures(&baseline);
        if baseline.is_not_set_up() {
            return Ok(baseline);
        }
        if let Some(hooks) = verifier.hooks_at(start).await? {
            let tree = self.repo.tree_of(start)?;
            match verifier.hook((&hooks, start), &baseline, start, &tree, "chore: try the commit hooks", |_| true).await? {
                Hooked::Passed { .. } => self.say("The repo's commit hooks work in the sandbox.".into()),
                Hooked::Rejected(run) if ["not found", "cannot run"].iter().any(|sign| run.output.contains(sign)) => {
                    return Err(Error::environment(format!("the repo's commit hooks cannot run in the sandbox:\n{run}")).hint(
                        "Install the program that they need, or go without them: set `skip_hooks = true` under [verify] in autobots.toml.",
                    ));
                }
                Hooked::Rejected(run) => self.warn(format!("The repo's commit hooks reject the starting commit. Each task must still pass them.\n{run}")),
            }
        }
        Ok(baseline)
    }

    pub(super) fn tell_measures(&self, baseline: &Baseline) {
        for (is_fine, line) in baseline.describe() {
            if is_fine {
                self.say(line);
            } else {
                self.warn(line);
            }
        }
    }

    pub(super) fn say(&self, text: String) {
        self.audience.tell(News::Info(text));
    }

    pub(super) fn warn(&self, text: String) {
        self.audience.tell(News::Warning(text));
    }
}
