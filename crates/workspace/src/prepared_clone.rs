//! A clone that is ready to run: set up, in its sandbox, with its services started.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::on_demand::OnDemand;
use parking_lot::Mutex;

use super::command_env::{CommandEnv, named_ports};
use super::environment::{self, AFTER_SET_UP, Env};
use super::own_downloads::OwnDownloads;
use super::recipe::Lockfiles;
use super::services::Services;
use super::setup::Setup;
use super::setup_context::{CloneSpec, SetupContext};
use super::setup_error::{SetupError, SetupFailure};
use super::tree::Tree;
use autobots_core::error::Result;
use autobots_core::handoff::Role;
use autobots_core::packages::{PackageTool, Project};
use autobots_core::text::{clip, pattern};
use autobots_host::activity::{CHECK, track};
use autobots_sandbox::proxy::{MissCause, ProxyMiss, ProxyPhase};
use autobots_sandbox::{CommandOutput, Sandbox, SandboxCommand};

/// A clone in which commands can run: its dependencies are installed, its sandbox is open and its services are up.
pub struct PreparedClone {
    /// Declared first, so that it is dropped first, and its processes end before their folders are removed.
    sandbox: Sandbox,
    setup: Setup,
    services: Services,
    from_files: Env,
    /// The variables of the settings and of their services, which win over all others.
    winners: Env,
    /// What set-up last found. An install can add a package's programs to it.
    installed: Mutex<Env>,
    /// Only the Generator adds dependencies.
    own_downloads: Option<OwnDownloads>,
    command_env: CommandEnv,
    on_demand: OnDemand,
}

impl PreparedClone {
    pub(super) async fn open(
        setup_context: SetupContext,
        clone_spec: CloneSpec,
        project: Project,
    ) -> Result<Self, SetupError> {
        let setup = Setup::new(setup_context, clone_spec, project).await?;
        let (survey, _) = setup.run(Lockfiles::Keep).await?;
        let setup_context = &setup.setup_context;
        let services = Services::new(setup_context).await?;
        let redirected = services
            .detect(setup_context, &survey.tree, &survey.found)
            .await?;
        let mut winners = setup_context.verify.env.clone();
        winners.extend(services.chosen_env());
        // The env files are put in place only now, so that no dependency's install script can read them.
        let mut files = setup_context
            .env_files
            .for_clone(&survey.tree, &survey.found);
        files.redirect(&redirected);
        files.place(&setup.clone_spec.dir, &winners)?;
        let from_files = files.variables();

        let shared = setup.downloads()?;
        let own = setup.own_downloads(shared.join("cargo"), shared.join("go"));
        let envs = [from_files, survey.env, winners];
        let prepared = Self::furnish(setup, services, envs, own, &survey.tree).await?;
        prepared.adopt_pnpm(&survey.found)?;
        prepared.refresh_downloads(&survey.found).await?;
        Ok(prepared)
    }

    /// How much of this clone's set-up a further clone is spared.
    pub fn shared_time(&self) -> Duration {
        *self.setup.shared_time.lock()
    }

    /// With no set-up, and no env file put in place.
    pub(super) async fn bare(
        setup_context: SetupContext,
        clone_spec: CloneSpec,
        project: Project,
        env: Env,
        home: &Path,
    ) -> Result<Self, SetupError> {
        let services = Services::new(&setup_context).await?;
        let winners = setup_context
            .verify
            .env
            .clone()
            .into_iter()
            .chain(services.chosen_env())
            .collect();
        let tree = Tree::list(&clone_spec.dir);
        let setup = Setup::new(setup_context, clone_spec, project.clone()).await?;
        let own = setup.own_downloads(home.join(".cargo"), home.join("go/pkg/mod"));
        let prepared =
            Self::furnish(setup, services, [Env::new(), env, winners], own, &tree).await?;
        prepared.refresh_downloads(&project).await?;
        Ok(prepared)
    }

    async fn furnish(
        setup: Setup,
        services: Services,
        [from_files, installed, mut winners]: [Env; 3],
        own_downloads: OwnDownloads,
        tree: &Tree,
    ) -> Result<Self, SetupError> {
        let setup_context = &setup.setup_context;
        let own_downloads = (setup.clone_spec.owner == Role::Generator).then_some(own_downloads);
        if let Some(own) = &own_downloads {
            let go_proxy = if setup_context.launcher.has_host_network() {
                setup_context.proxy.go_proxy().to_owned()
            } else {
                setup_context.proxy.plain_go_proxy()
            };
            winners = own.env(&go_proxy).into_iter().chain(winners).collect();
        }
        let registries = &setup_context.registries.public;
        let mut env = registries.env.clone();
        env.extend(layered(&from_files, &installed, &services, &winners));
        let mut policy = setup.policy(env);
        policy.proxy = setup_context.proxy(ProxyPhase::Work);
        policy.open_ports = named_ports(&setup_context.verify.env);
        policy.readable.extend(registries.readable.clone());
        let settings = SandboxCommand::new(registries.furnish(), setup_context.timeout);
        policy.writable.push(services.folder().to_owned());
        policy.frozen.extend(
            setup
                .clone_spec
                .read_only
                .then(|| setup.clone_spec.dir.clone()),
        );
        let prepared = Self {
            sandbox: setup_context.launcher.open(policy).await?,
            installed: Mutex::new(installed),
            command_env: CommandEnv::new(setup_context, tree),
            on_demand: OnDemand::new(tree),
            own_downloads,
            setup,
            services,
            from_files,
            winners,
        };
        if !settings.script.is_empty() {
            prepared.run(settings).await?;
        }
        if let Err(setup_error) = prepared.reset_services().await {
            prepared.close().await;
            return Err(setup_error);
        }
        Ok(prepared)
    }

    fn adopt_pnpm(&self, found: &Project) -> Result<()> {
        if let Some(own) = &self.own_downloads {
            let store = own.adopt_pnpm(&self.files(), found)?;
            let mut installed = self.installed.lock();
            installed.extend(store);
        }
        Ok(())
    }

    async fn refresh_downloads(&self, found: &Project) -> Result<()> {
        let setup_context = &self.setup.setup_context;
        let config = setup_context.registries.public.cargo_config();
        if let Some(own) = &self.own_downloads
            && (found.uses(PackageTool::Cargo) || !config.is_empty())
        {
            self.run(SandboxCommand::new(
                own.refresh(config),
                setup_context.timeout,
            ))
            .await?;
        }
        Ok(())
    }

    /// Runs a command with the project's environment. It can read registries, and reach no other host.
    pub async fn run(&self, mut command: SandboxCommand) -> Result<CommandOutput> {
        if self.sandbox.take_has_met_limit() {
            self.services.revive(self).await?;
        }
        if self.setup.needs_copies_for(&command.script) {
            self.setup.end_overlays(&self.sandbox).await?;
        }
        let mut env = {
            let installed = self.installed.lock();
            layered(&self.from_files, &installed, &self.services, &self.winners)
        };
        env.extend(self.setup.setup_context.held_secrets());
        env.extend(self.command_env.of(&command.script));
        if self
            .command_env
            .wants_a_port(&command.script, &self.sandbox)
        {
            env.entry("PORT".into())
                .or_insert(self.sandbox.free_port().to_string());
        }
        env.extend(
            self.on_demand
                .env_for(&self.setup.setup_context, &command)
                .await,
        );
        env.append(&mut command.env);
        let script = command.script.clone();
        let mut output = self.sandbox.run(SandboxCommand { env, ..command }).await?;
        if let Some(blame) = self
            .sandbox
            .blame_a_port(&script, &output.text)
            .filter(|_| !output.ok())
        {
            output.text += &format!("\n[autobots] {blame}");
        }
        Ok(output)
    }

    /// Runs a command in a sandbox of its own, with the whole network and no registry login.
    pub async fn run_online(&self, command: SandboxCommand) -> Result<CommandOutput> {
        // What one sandbox wrote to an overlay, another would not see.
        self.setup.end_overlays(&self.sandbox).await?;
        let clone_spec = &self.setup.clone_spec;
        let setup_context = &self.setup.setup_context;
        let mut env = self.installed.lock().clone();
        env.extend(setup_context.verify.env.clone());
        env.extend(setup_context.held_secrets());
        let mut policy = self.setup.policy(env);
        policy.network = true;
        policy
            .frozen
            .extend(clone_spec.read_only.then(|| clone_spec.dir.clone()));
        let sandbox = setup_context.launcher.open(policy).await?;
        let output = sandbox.run(command).await;
        sandbox.close().await;
        output
    }

    /// Runs a check, which the activity stream shows as `shown`.
    pub async fn check(&self, shown: &str, command: SandboxCommand) -> Result<CommandOutput> {
        self.take_misses();
        let mut output = track(CHECK, shown, self.run(command), CommandOutput::for_stream).await?;
        if !output.ok() {
            for trouble in self.troubles() {
                output.text += &format!("\n[autobots] {}", trouble.fix);
            }
        }
        Ok(output)
    }

    /// Why each detected database did not start, or was not filled.
    pub fn troubles(&self) -> Vec<SetupFailure> {
        self.services.troubles()
    }

    /// The requests that got no answer from their host, since the last call or the start of the last check.
    pub fn take_misses(&self) -> Vec<ProxyMiss> {
        self.sandbox.take_misses()
    }

    /// The hosts that commands were refused, except for attempts to send something.
    pub fn refused_hosts(&self) -> Vec<String> {
        let reads = self
            .take_misses()
            .into_iter()
            .filter(|miss| miss.cause != MissCause::NotARead);
        let mut hosts: Vec<_> = reads.map(|miss| miss.host).collect();
        hosts.dedup();
        hosts
    }

    pub fn allow_host(&self, host: &str) {
        self.setup.setup_context.allow_host(host);
    }

    pub fn take_lacking_hosts(&self) -> Vec<String> {
        self.setup.setup_context.take_lacking_hosts()
    }

    /// The value that the user gave with `team secret`.
    pub fn held_secret(&self, name: &str) -> Option<String> {
        self.setup.setup_context.held_secrets().remove(name)
    }

    /// The secrets that its commands can read.
    pub fn given_secrets(&self) -> Vec<String> {
        let setup_context = &self.setup.setup_context;
        let held = setup_context.held_secrets().into_values();
        setup_context
            .env_files
            .keys()
            .into_iter()
            .chain(held)
            .collect()
    }

    /// Those of them that no visitor of a site may see. Some keys are made to be published.
    pub(super) fn private_keys(&self) -> Vec<String> {
        let setup_context = &self.setup.setup_context;
        let is_public = pattern!(
            r"(?i)publishable|anon|public_?key|site_?key|client_?id|firebase|maps|mapbox|posthog|algolia|dsn"
        );
        let named = setup_context
            .env_files
            .variables()
            .into_iter()
            .chain(setup_context.held_secrets());
        let public = Vec::from_iter(
            named
                .filter(|(name, _)| is_public.is_match(name))
                .map(|(_, value)| value),
        );
        let mut secrets = self.given_secrets();
        secrets.retain(|secret| {
            secret.len() >= 12
                && !secret.starts_with("pk_")
                && !public.iter().any(|it| it.contains(secret))
        });
        secrets
    }

    /// The clone's folder as its commands see it, with the dependencies that it shares.
    pub fn files(&self) -> PathBuf {
        self.sandbox.as_seen(&self.setup.clone_spec.dir)
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Installs what the manifests now ask for, updates the lockfiles, and says what it did.
    pub async fn install(&self) -> Result<String, SetupError> {
        let (survey, mut printed) = self.setup.run(Lockfiles::Update).await?;
        let roots = survey.found.roots();
        let names: Vec<_> = roots
            .map(|package| format!("{} ({})", package.name(), package.tool.program()))
            .collect();
        *self.installed.lock() = survey.env;
        self.adopt_pnpm(&survey.found)?;
        self.refresh_downloads(&survey.found).await?;
        let setup_context = &self.setup.setup_context;
        self.services
            .detect(setup_context, &survey.tree, &survey.found)
            .await?;
        self.services.catch_up(self).await?;
        for trouble in self.troubles() {
            printed += &format!("\n{}\n{}", trouble.fix, clip(&trouble.output, 2000));
        }
        let summary = if names.is_empty() {
            "No Node, Python, Rust, Go or Java package was found. Python needs a `.py` file beside its requirements.".to_owned()
        } else {
            format!("The dependencies are installed for {}.", names.join(", "))
        };
        Ok(format!("{summary}\n{printed}").trim_end().to_owned())
    }

    /// Stops each service, throws its data away, and starts it again at the same address.
    pub async fn reset_services(&self) -> Result<(), SetupError> {
        self.services.restart(self).await
    }

    /// Stops the services, which stay down until the next reset.
    pub async fn stop_services(&self) -> Result<(), SetupError> {
        self.services.stop(self).await
    }

    pub fn build_cache(&self) -> &Path {
        &self.setup.builds
    }

    pub async fn close(self) {
        self.sandbox.close().await;
    }
}

fn layered(from_files: &Env, installed: &Env, services: &Services, winners: &Env) -> Env {
    let layers = [from_files, installed, &environment::pairs(AFTER_SET_UP)];
    let mut env = layers.into_iter().flat_map(Env::clone).collect();
    services.add_to(&mut env);
    env.extend(winners.clone());
    env
}
