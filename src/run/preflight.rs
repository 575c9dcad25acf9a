//! Everything that is gathered and tried before any model is called.

use std::sync::Arc;

use super::RunOptions;
use super::costing;
use super::self_test::{self, Needs};
use crate::team::addresses::ActorAddresses;
use crate::team::context::{Reporter, UiEvent};
use crate::team::roles::prompts::Prompts;
use crate::watch::notice;
use autobots_agent::tools::AgentResources;
use autobots_config::{BackendChoice, Settings, UserFolders};
use autobots_core::baseline::Baseline;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::places::DOCS;
use autobots_core::text::{Redactor, listed};
use autobots_git::Repo;
use autobots_journal::{History, Journal};
use autobots_model::Models;
use autobots_sandbox::{SandboxBackend, SandboxLauncher};
use autobots_verify::{CloneCache, GitHookOutcome, Verifier};
use autobots_workspace::SetupContext;
use autobots_workspace::names_a_fixed_server;

pub const WEAKER_SANDBOX_FIX: &str = "Install bubblewrap, or if it is there, let it run as docs/safety.md says. Or accept this one for good with `autobots trust --sandbox`.";

/// What the preflight has gathered for a run: the agents' resources, the prompts, the Verifier and the redactor.
pub struct Equipment {
    pub resources: Arc<AgentResources>,
    pub prompts: Prompts,
    pub verifier: Arc<Verifier>,
    pub redactor: Redactor,
    /// Whether the settings give every sandbox the same server, at which tasks cannot take turns.
    pub shares_a_server: bool,
}

impl Equipment {
    /// Gives the clones what the journal knows: the team's branch, and the hosts that the user has allowed.
    pub fn take_up(&self, journal: &Journal) {
        let workspaces = &self.verifier.workspaces;
        journal.read(|history| workspaces.clones.work_on(&history.run_spec.branch));
        for host in journal.read(History::allowed_hosts) {
            workspaces.setup_context.allow_host(&host);
        }
    }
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
    folders: &UserFolders,
    reporter: &dyn Reporter,
) -> Result<SandboxLauncher> {
    let launcher = SandboxLauncher::probe(&settings.sandbox, folders).await?;
    let backend = launcher.backend();
    let named = settings.sandbox.backend != BackendChoice::Auto;
    if backend.needs_consent()
        && !named
        && !autobots_config::has_consent(folders, &backend.consent())
    {
        if !reporter.consents_to(backend) {
            let gaps = backend.gaps().join(" ");
            return Err(Error::environment(format!(
                "the only sandbox that works here is {backend}, which is weaker. {gaps}"
            ))
            .hint(WEAKER_SANDBOX_FIX));
        }
        autobots_config::give_consent(folders, &backend.consent())?;
    }
    if backend == SandboxBackend::Seatbelt {
        self_test::run_once(&launcher, folders, &Needs::default()).await?;
    }
    Ok(launcher.limited(&settings.limits))
}

impl RunOptions {
    pub async fn preflight(&self, plans: bool) -> Result<Equipment> {
        let repo = &self.repo;
        let settings = &self.settings;
        check_repo(repo).await?;
        if let Some(head) = repo.head().await
            && let Some(warning) = repo.gather(&head).await?
        {
            self.warn(warning);
        }
        let prompts = Prompts::load(&repo.root)?;
        notice::check(&settings.notify)?;
        let models = match &self.models {
            Some(models) => models.clone(),
            None => Models::resolve(settings).await?,
        };
        if plans {
            models.require_planning()?;
        }
        let launcher = consented_sandbox(settings, &self.folders, &*self.reporter).await?;
        let needs = Needs::of(&autobots_workspace::detect_project(&repo.root));
        self_test::run_once(&launcher, &self.folders, &needs).await?;
        match (launcher.backend(), launcher.backend().gaps().join(" ")) {
            (backend, _) if !backend.needs_consent() => self.say(format!("Sandbox: {backend}.")),
            (backend, gaps) => self.warn(format!("Sandbox: {backend}, as you allowed. {gaps}")),
        }
        for line in [models.chosen(plans), costing::billing(&models, plans)].concat() {
            self.say(line);
        }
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

        let shares_a_server = settings.sandbox.network
            || (!launcher.has_private_loopback() && names_a_fixed_server(&settings.verify));
        let cache = CloneCache::for_team(launcher.folders(), repo);
        let verifier =
            crate::run::executor::new_verifier(repo, settings, &self.folders, launcher, &cache)
                .await?;
        if let Some(line) = verifier.readiness().await? {
            self.say(line);
        }
        let redactor = self.redactor(&models, &verifier.workspaces.setup_context);
        let (resources, told) =
            AgentResources::gather(settings, &self.folders, repo, models, prompts.for_agent())
                .await?;
        for line in told {
            self.say(line);
        }
        Ok(Equipment {
            resources: Arc::new(resources),
            prompts,
            verifier: Arc::new(verifier),
            redactor,
            shares_a_server,
        })
    }

    pub fn redactor(&self, models: &Models, setup_context: &SetupContext) -> Redactor {
        let secrets = [
            models.secrets(),
            notice::secrets(&self.settings.notify),
            autobots_agent::mcp::secrets(&self.settings, &self.folders, &self.repo.root),
        ];
        let redactor = setup_context.redactor();
        redactor.learn(secrets.concat());
        redactor
    }

    /// Runs set-up, the gate and the git hooks on the starting commit, and says how they stand.
    pub async fn measure(
        &self,
        verifier: &Arc<Verifier>,
        actors: &ActorAddresses,
        start: &CommitId,
        validation: &[String],
    ) -> Result<Baseline> {
        self.say(format!(
            "Setting up and checking the starting commit, {}.",
            start.short()
        ));
        let baseline = actors
            .baseline(None, verifier.clone(), start, validation)
            .await?;
        self.tell_measures(&baseline);
        if baseline.is_not_set_up() {
            return Ok(baseline);
        }
        if let Some(hooks) = verifier.hooks_at(start).await? {
            let tree = self.repo.tree_of(start)?;
            let message = "chore: try the commit hooks";
            let tried =
                verifier.run_git_hooks((&hooks, start), &baseline, start, &tree, message, |_| true);
            self.tell_git_hooks(tried.await?)?;
        }
        Ok(baseline)
    }

    fn tell_git_hooks(&self, outcome: GitHookOutcome) -> Result<()> {
        let GitHookOutcome::Rejected(run) = outcome else {
            self.say("The repo's commit hooks work in the sandbox.".into());
            return Ok(());
        };
        if run.output.contains("not found") || run.output.contains("cannot run") {
            let message = format!("the repo's commit hooks cannot run in the sandbox:\n{run}");
            return Err(Error::environment(message).hint(
                "Install the program that they need, or go without them: \
                 set `skip_hooks = true` under [verify] in autobots.toml.",
            ));
        }
        self.warn(format!(
            "The repo's commit hooks reject the starting commit. Each task must still pass them.\n{run}"
        ));
        Ok(())
    }

    pub fn tell_measures(&self, baseline: &Baseline) {
        for (is_fine, line) in baseline.describe() {
            if is_fine {
                self.say(line);
            } else {
                self.warn(line);
            }
        }
    }

    pub fn say(&self, text: String) {
        self.reporter.tell(UiEvent::Info(text));
    }

    pub fn warn_of(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.warn(warning);
        }
    }

    pub fn warn(&self, text: String) {
        self.reporter.tell(UiEvent::Warning(text));
    }
}
