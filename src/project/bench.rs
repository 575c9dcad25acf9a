//! A clone that is ready to run: set up, in its sandbox, with its services started.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::command_env::CommandEnv;
use super::environment::{self, AFTER_SET_UP, Env};
use super::own_downloads::OwnDownloads;
use super::recipe::Lockfiles;
use super::services::Services;
use super::setup::Setup;
use super::tree::Tree;
use super::unready::{SetupFailure, Unready};
use super::workshop::{Site, Workshop};
use super::{Project, Tool};
use crate::activity::{CHECK, track};
use crate::error::Result;
use crate::handoff::Role;
use crate::proxy::{Miss, MissCause, Phase};
use crate::sandbox::{Command, Output, Sandbox};
use crate::text::clip;

pub struct Bench {
    /// First, so that its processes end before their folders are removed.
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
}

impl Bench {
    pub(super) async fn open(
        workshop: Workshop,
        site: Site,
        project: Project,
    ) -> Result<Self, Unready> {
        let setup = Setup::new(workshop, site, project).await?;
        let (survey, _) = setup.run(Lockfiles::Keep).await?;
        let workshop = &setup.workshop;
        let services = Services::new(workshop).await?;
        let redirected = services
            .detect(workshop, &survey.tree, &survey.found)
            .await?;
        let mut winners = workshop.verify.env.clone();
        winners.extend(services.chosen_env());
        // Only now, so that no dependency's install script can read them.
        let mut files = workshop.env_files.for_clone(&survey.tree, &survey.found);
        files.redirect(&redirected);
        files.place(&setup.site.dir, &winners)?;
        let from_files = files.variables();

        let shared = setup.downloads()?;
        let own = setup.own_downloads(shared.join("cargo"), shared.join("go"));
        let envs = [from_files, survey.env, winners];
        let bench = Self::furnish(setup, services, envs, own, &survey.tree).await?;
        bench.adopt_pnpm(&survey.found)?;
        bench.refresh_downloads(&survey.found).await?;
        Ok(bench)
    }

    /// With no set-up, and no env file put in place.
    pub(super) async fn bare(
        workshop: Workshop,
        site: Site,
        project: Project,
        env: Env,
        home: &Path,
    ) -> Result<Self, Unready> {
        let services = Services::new(&workshop).await?;
        let winners = workshop
            .verify
            .env
            .clone()
            .into_iter()
            .chain(services.chosen_env())
            .collect();
        let tree = Tree::list(&site.dir);
        let setup = Setup::new(workshop, site, project.clone()).await?;
        let own = setup.own_downloads(home.join(".cargo"), home.join("go/pkg/mod"));
        let bench = Self::furnish(setup, services, [Env::new(), env, winners], own, &tree).await?;
        bench.refresh_downloads(&project).await?;
        Ok(bench)
    }

    async fn furnish(
        setup: Setup,
        services: Services,
        [from_files, installed, mut winners]: [Env; 3],
        own_downloads: OwnDownloads,
        tree: &Tree,
    ) -> Result<Self, Unready> {
        let workshop = &setup.workshop;
        let own_downloads = (setup.site.owner == Role::Generator).then_some(own_downloads);
        if let Some(own) = &own_downloads {
            let go_proxy = match workshop.launcher.has_host_network() {
                true => workshop.proxy.go_proxy().to_owned(),
                false => workshop.proxy.plain_go_proxy(),
            };
            winners = own.env(&go_proxy).into_iter().chain(winners).collect();
        }
        let registries = &workshop.registries.public;
        let mut env = registries.env.clone();
        env.extend(layered(&from_files, &installed, &services, &winners));
        let mut policy = setup.policy(env);
        policy.proxy = workshop.proxy(Phase::Work);
        policy.readable.extend(registries.readable.clone());
        let settings = Command::new(registries.furnish(), workshop.timeout);
        policy.writable.push(services.folder().to_owned());
        policy
            .frozen
            .extend(setup.site.read_only.then(|| setup.site.dir.clone()));
        let bench = Self {
            sandbox: workshop.launcher.open(policy).await?,
            installed: Mutex::new(installed),
            command_env: CommandEnv::new(workshop, tree),
            own_downloads,
            setup,
            services,
            from_files,
            winners,
        };
        if !settings.script.is_empty() {
            bench.run(settings).await?;
        }
        if let Err(unready) = bench.reset_services().await {
            bench.close().await;
            return Err(unready);
        }
        Ok(bench)
    }

    fn adopt_pnpm(&self, found: &Project) -> Result<()> {
        if let Some(own) = &self.own_downloads {
            let store = own.adopt_pnpm(&self.setup.site.dir, found)?;
            let mut installed = self
                .installed
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            installed.extend(store);
        }
        Ok(())
    }

    async fn refresh_downloads(&self, found: &Project) -> Result<()> {
        let workshop = &self.setup.workshop;
        let config = workshop.registries.public.cargo_config();
        if let Some(own) = &self.own_downloads
            && (found.uses(Tool::Cargo) || !config.is_empty())
        {
            self.run(Command::new(own.refresh(config), workshop.timeout))
                .await?;
        }
        Ok(())
    }

    /// Runs a command with the project's environment. It can read registries, and reach no other host.
    pub async fn run(&self, mut command: Command) -> Result<Output> {
        if self.sandbox.take_has_met_limit() {
            self.services.revive(self).await?;
        }
        let mut env = {
            let installed = self
                .installed
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            layered(&self.from_files, &installed, &self.services, &self.winners)
        };
        env.extend(self.setup.workshop.held_secrets());
        env.extend(self.command_env.of(&command.script));
        env.append(&mut command.env);
        self.sandbox.run(Command { env, ..command }).await
    }

    /// Runs a command in a sandbox of its own, with the whole network and no registry login.
    pub async fn run_online(&self, command: Command) -> Result<Output> {
        let (site, workshop) = (&self.setup.site, &self.setup.workshop);
        let mut env = self
            .installed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        env.extend(workshop.verify.env.clone());
        env.extend(workshop.held_secrets());
        let mut policy = self.setup.policy(env);
        policy.network = true;
        policy
            .frozen
            .extend(site.read_only.then(|| site.dir.clone()));
        let sandbox = workshop.launcher.open(policy).await?;
        let output = sandbox.run(command).await;
        sandbox.close().await;
        output
    }

    /// Runs a check, which the activity stream shows as `shown`.
    pub async fn check(&self, shown: &str, command: Command) -> Result<Output> {
        self.take_misses();
        let mut output = track(CHECK, shown, self.run(command), Output::for_stream).await?;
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
    pub fn take_misses(&self) -> Vec<Miss> {
        self.sandbox.take_misses()
    }

    /// The hosts of those requests, except for attempts to send something.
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
        self.setup.workshop.allow_host(host);
    }

    pub fn take_lacking_hosts(&self) -> Vec<String> {
        self.setup.workshop.take_lacking_hosts()
    }

    /// The value that the user gave with `team secret`.
    pub fn held_secret(&self, name: &str) -> Option<String> {
        self.setup.workshop.held_secrets().remove(name)
    }

    /// The secrets that its commands can read.
    pub fn given_secrets(&self) -> Vec<String> {
        let workshop = &self.setup.workshop;
        let held = workshop.held_secrets().into_values();
        workshop.env_files.keys().into_iter().chain(held).collect()
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Installs what the manifests now ask for, updates the lockfiles, and says what it did.
    pub async fn install(&self) -> Result<String, Unready> {
        let (survey, mut printed) = self.setup.run(Lockfiles::Update).await?;
        let roots = survey.found.roots();
        let names: Vec<_> = roots
            .map(|package| format!("{} ({})", package.name(), package.tool.program()))
            .collect();
        *self
            .installed
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = survey.env;
        self.adopt_pnpm(&survey.found)?;
        self.refresh_downloads(&survey.found).await?;
        let workshop = &self.setup.workshop;
        self.services
            .detect(workshop, &survey.tree, &survey.found)
            .await?;
        self.services.catch_up(self).await?;
        for trouble in self.troubles() {
            printed += &format!("\n{}\n{}", trouble.fix, clip(&trouble.output, 2000));
        }
        let summary = match names.is_empty() {
            true => "No Node, Python, Rust, Go or Java package was found.".to_owned(),
            false => format!("The dependencies are installed for {}.", names.join(", ")),
        };
        Ok(format!("{summary}\n{printed}").trim_end().to_owned())
    }

    /// Stops each service, throws its data away, and starts it again at the same address.
    pub async fn reset_services(&self) -> Result<(), Unready> {
        self.services.restart(self).await
    }

    /// They stay down until the next reset.
    pub async fn stop_services(&self) -> Result<(), Unready> {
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
