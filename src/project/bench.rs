//! A clone that is ready to run: set up, in its sandbox, with its services started.

use std::sync::{Mutex, PoisonError};

use super::Project;
use super::environment::{self, Env, OFFLINE};
use super::recipe::Lockfiles;
use super::services::Services;
use super::setup::Setup;
use super::unready::Unready;
use super::workshop::{Site, Workshop};
use crate::activity::{CHECK, track};
use crate::error::Result;
use crate::sandbox::{Command, Output, Sandbox};

pub struct Bench {
    /// First, so that its processes end before their folders are removed.
    sandbox: Sandbox,
    setup: Setup,
    services: Services,
    from_files: Env,
    /// The settings' and the services' variables, which win over all others.
    winners: Env,
    /// What set-up last found. An install can add a package's programs to it.
    installed: Mutex<Env>,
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
        let services = Services::new(workshop)?;
        let mut winners = workshop.verify.env.clone();
        winners.extend(services.env());
        // Only now, because set-up has the network.
        let files = workshop.env_files.for_clone(&survey.tree, &survey.found);
        files.place(&setup.site.dir, &winners)?;
        let from_files = files.variables();

        Self::furnish(setup, services, [from_files, survey.env, winners]).await
    }

    /// With no set-up, and no env file put in place.
    pub(super) async fn bare(
        workshop: Workshop,
        site: Site,
        project: Project,
        env: Env,
    ) -> Result<Self, Unready> {
        let services = Services::new(&workshop)?;
        let winners = workshop
            .verify
            .env
            .clone()
            .into_iter()
            .chain(services.env())
            .collect();
        Self::furnish(
            Setup::new(workshop, site, project).await?,
            services,
            [Env::new(), env, winners],
        )
        .await
    }

    async fn furnish(
        setup: Setup,
        services: Services,
        [from_files, installed, winners]: [Env; 3],
    ) -> Result<Self, Unready> {
        let workshop = &setup.workshop;
        let mut policy = setup.policy(layered(&from_files, &installed, &winners));
        policy.writable.extend(services.folder());
        policy
            .frozen
            .extend(setup.site.read_only.then(|| setup.site.dir.clone()));
        let bench = Self {
            sandbox: workshop.launcher.open(policy).await?,
            installed: Mutex::new(installed),
            setup,
            services,
            from_files,
            winners,
        };
        if let Err(unready) = bench.reset_services().await {
            bench.close().await;
            return Err(unready);
        }
        Ok(bench)
    }

    /// Runs a command with the project's environment, and no network.
    pub async fn run(&self, mut command: Command) -> Result<Output> {
        let mut env = {
            let installed = self
                .installed
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            layered(&self.from_files, &installed, &self.winners)
        };
        env.append(&mut command.env);
        self.sandbox.run(Command { env, ..command }).await
    }

    /// Runs a command in a sandbox of its own, with the network and none of the user's credentials.
    pub async fn run_online(&self, command: Command) -> Result<Output> {
        let (site, workshop) = (&self.setup.site, &self.setup.workshop);
        let mut env = self
            .installed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        env.extend(workshop.verify.env.clone());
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
        track(CHECK, shown, self.run(command), Output::for_stream).await
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// Installs what the manifests now ask for, updates the lockfiles, and says what it did.
    pub async fn install(&self) -> Result<String, Unready> {
        let (survey, printed) = self.setup.run(Lockfiles::Update).await?;
        let roots = survey.found.roots();
        let names: Vec<_> = roots
            .map(|package| format!("{} ({})", package.name(), package.tool.program()))
            .collect();
        *self
            .installed
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = survey.env;
        let summary = match names.is_empty() {
            true => "No Node, Python, Rust or Go package was found.".to_owned(),
            false => format!("The dependencies are installed for {}.", names.join(", ")),
        };
        Ok(format!("{summary}\n{printed}").trim_end().to_owned())
    }

    /// Stops each service, throws its data away, and starts it again at the same address.
    pub async fn reset_services(&self) -> Result<(), Unready> {
        self.services.restart(self).await
    }

    pub async fn close(self) {
        self.sandbox.close().await;
    }
}

fn layered(from_files: &Env, installed: &Env, winners: &Env) -> Env {
    let layers = [from_files, installed, &environment::pairs(OFFLINE), winners];
    layers.into_iter().flat_map(Env::clone).collect()
}
