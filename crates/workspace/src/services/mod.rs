//! Runs the throw-away servers that a project's tests need, inside a `PreparedClone`'s sandbox.
//!
//! The settings give some, which must start. Others are detected from the project's own files. Its tests may
//! well pass without those, so one that fails is only a trouble that a failing check names.

mod address;
mod bson;
mod compose;
mod database;
mod detect;
mod drivers;
mod migrations;
mod ports;
mod programs;
mod server;

#[cfg(test)]
pub(crate) use {detect::detect as databases_in, ports::Ports as ServicePorts};

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use parking_lot::MutexGuard;
use std::time::Duration;

use futures::future::BoxFuture;
use tempfile::TempDir;
use tokio::sync::Mutex;

use super::env_file::EnvFiles;
use super::environment::Env;
use super::prepared_clone::PreparedClone;
use super::setup_context::SetupContext;
use super::setup_error::{SetupError, SetupFailure};
use super::tree::{Tree, outward};
use address::kind_in;
use autobots_config::{ServiceKind, ServiceSettings};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::packages::Project;
use autobots_core::text::headline;
use autobots_sandbox::{CommandExit, SandboxCommand};
use database::Database;
use detect::{Detected, NamedDatabase, detect};
use migrations::Migration;
use ports::Ports;
use server::Server;

const LONGEST_MIGRATION: Duration = Duration::from_secs(180);

pub fn validate(services: &BTreeMap<String, ServiceSettings>) -> Result<()> {
    for (name, service) in services {
        let commands = [&service.start, &service.ready]
            .into_iter()
            .flatten()
            .count();
        if commands != if service.kind.is_some() { 0 } else { 2 } {
            return Err(Error::input(format!("the service `{name}` does not say clearly how it starts"))
                .hint(format!(
                    "Under `[verify.services.{name}]`, give either a `kind`, such as \"postgres\", or both `start` and `ready`."
                )));
        }
    }
    Ok(())
}

/// One line for each database that the project's files name, for a person.
pub fn describe(tree: &Tree, project: &Project) -> Vec<String> {
    let layers = EnvFiles::default().layers(tree, project);
    let detected = detect(tree, &layers, &BTreeSet::new(), &mut Ports::new(true));
    let databases = detected.unwrap_or_default().databases;
    let line = |named| {
        format!(
            "{}: a throw-away one runs in each sandbox, unless the settings give another",
            title(named)
        )
    };
    databases.iter().map(line).collect()
}

fn title(named: &NamedDatabase) -> String {
    format!(
        "The {} that {} names",
        named.database.kind.title(),
        headline(&named.named_in, 200)
    )
}

/// All the throw-away servers of one clone: those that the settings give, and the databases that were detected.
pub struct Services {
    scratch: TempDir,
    running: Mutex<Running>,
    /// Apart from `running`, because the commands that start the servers read it.
    outlook: parking_lot::Mutex<ServiceView>,
}

struct Running {
    ports: Ports,
    chosen: Vec<Server>,
    detected: Vec<DetectedServer>,
    /// Detection passes over these: the settings give them, or they have been detected.
    kinds: BTreeSet<ServiceKind>,
    /// With the variables that each one's package expects.
    migrations: Vec<(Migration, Env)>,
}

struct DetectedServer {
    server: Server,
    kind: ServiceKind,
    offered: Env,
    has_run: bool,
    /// Why it never ran. It is then not tried again.
    given_up: Option<SetupFailure>,
}

/// What the services mean for other commands.
#[derive(Default)]
struct ServiceView {
    chosen: Env,
    redirected: Env,
    offered: Env,
    programs: Vec<PathBuf>,
    troubles: Vec<SetupFailure>,
}

impl Services {
    /// The services that the settings give, not yet started.
    pub async fn new(setup_context: &SetupContext) -> Result<Self, SetupError> {
        let scratch = TempDir::new_in(setup_context.folder("benches")?)
            .or_could_not("make a folder for services")?;
        let mut ports = Ports::new(setup_context.launcher.has_private_loopback());
        let mut chosen = Vec::new();
        let mut programs = Vec::new();
        for (name, service) in &setup_context.verify.services {
            let port = ports.any()?;
            let mut service = service.clone();
            if let Some(kind) = service.kind {
                let database = Database::new(kind, port);
                programs.extend(programs::locate(setup_context, &database).await?);
                let mut env = database.usual_variables(kind.scheme());
                env.append(&mut service.env);
                service = ServiceSettings {
                    prepare: service.prepare,
                    env,
                    ..database.service()
                };
            }
            let dir = scratch.path().join(port.to_string());
            chosen.push(Server::new(
                format!("The service `{name}`"),
                service,
                port,
                &dir,
                setup_context.timeout,
            ));
        }
        let outlook = ServiceView {
            chosen: chosen.iter().flat_map(Server::env).collect(),
            programs,
            ..ServiceView::default()
        };
        let kind =
            |service: &ServiceSettings| service.kind.or_else(|| kind_in(service.start.as_deref()?));
        let running = Running {
            ports,
            chosen,
            detected: Vec::new(),
            kinds: setup_context
                .verify
                .services
                .values()
                .filter_map(kind)
                .collect(),
            migrations: Vec::new(),
        };
        Ok(Self {
            scratch,
            running: Mutex::new(running),
            outlook: outlook.into(),
        })
    }

    /// Adds the databases of a new kind that the clone's files name, to run from the next start.
    /// Gives the new values for the env files of each folder.
    pub async fn detect(
        &self,
        setup_context: &SetupContext,
        tree: &Tree,
        project: &Project,
    ) -> Result<BTreeMap<String, Env>, SetupError> {
        let mut running = self.running.lock().await;
        let Running { ports, kinds, .. } = &mut *running;
        let layers = setup_context.env_files.layers(tree, project);
        // The settings give a database's address if they set a variable that holds it.
        let mut settled = setup_context.verify.env.clone();
        settled.extend(self.chosen_env());
        if setup_context.launcher.has_host_network() {
            settled.extend(setup_context.env_files.variables());
        }
        for named in detect(tree, &layers, kinds, &mut Ports::new(true))?.databases {
            let is_settled = named
                .addressed_by
                .iter()
                .any(|name| settled.contains_key(name))
                || named
                    .hosts
                    .iter()
                    .any(|host| setup_context.verify.services.contains_key(host));
            kinds.extend(is_settled.then_some(named.database.kind));
        }
        let detected = detect(tree, &layers, kinds, ports)?;
        // A migration could otherwise reach the database that the settings give.
        if !kinds.iter().any(|kind| kind.is_sql()) {
            running.migrations =
                migrations_for(&detected, tree, project, running.ports.are_private());
        }
        for named in detected.databases {
            let title = title(&named);
            let database = &named.database;
            let (programs, given_up) = match programs::locate(setup_context, database).await {
                Ok(programs) => (programs, None),
                Err(setup_error) => (None, Some(unfetched(&title, setup_error))),
            };
            let dir = self.folder().join(database.port.to_string());
            let server = Server::new(
                title,
                database.service(),
                database.port,
                &dir,
                setup_context.timeout,
            );
            self.outlook().programs.extend(programs);
            running.kinds.insert(database.kind);
            running.detected.push(DetectedServer {
                server,
                kind: database.kind,
                offered: named.offered,
                has_run: false,
                given_up,
            });
        }
        self.outlook().redirected.extend(detected.exported);
        Ok(detected.by_folder)
    }

    fn outlook(&self) -> MutexGuard<'_, ServiceView> {
        self.outlook.lock()
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// The variables through which tests find the services that the settings give.
    pub fn chosen_env(&self) -> Env {
        self.outlook().chosen.clone()
    }

    /// Adds the variables of the detected databases, and the programs that were fetched.
    pub fn add_to(&self, env: &mut Env) {
        let outlook = self.outlook();
        env.extend(outlook.redirected.clone());
        env.extend(outlook.offered.clone());
        if let Some(path) = env.get_mut("PATH") {
            for folder in &outlook.programs {
                *path = format!("{}:{path}", folder.display());
            }
        }
    }

    pub fn troubles(&self) -> Vec<SetupFailure> {
        self.outlook().troubles.clone()
    }

    pub async fn stop(&self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let mut running = self.running.lock().await;
        for server in running.chosen.iter_mut().rev() {
            server.stop(prepared).await?;
        }
        for each in running.detected.iter_mut().rev() {
            // A server that fails to stop is reported at its next start.
            each.server.stop(prepared).await.ok();
        }
        Ok(())
    }

    /// Starts every service anew, with no data.
    pub async fn restart(&self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let mut running = self.running.lock().await;
        let restart = async {
            for server in running.chosen.iter_mut().rev() {
                server.stop(prepared).await?;
            }
            for server in &mut running.chosen {
                server.start(prepared).await?;
            }
            self.restart_detected(&mut running, prepared).await?;
            // A migration may need more than its own service.
            for server in &running.chosen {
                server
                    .prepare(
                        prepared,
                        "could not be prepared. Check its `prepare` command",
                    )
                    .await?;
            }
            Ok(())
        };
        let restarted: Result<(), SetupError> = restart.await;
        restarted.map_err(|setup_error| setup_error.unless_full(self.folder()))
    }

    /// Starts the services anew after a limit may have ended them, unless they are being started now. The future is
    /// boxed because it runs commands, each of which may call this.
    pub fn revive<'a>(&'a self, prepared: &'a PreparedClone) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            if self.running.try_lock().is_err() {
                return Ok(());
            }
            match self.restart(prepared).await {
                Ok(()) => Ok(()),
                Err(SetupError::Fault(error)) => Err(error),
                Err(SetupError::Setup(failure)) => Err(Error::environment(format!(
                    "a service did not start again after the sandbox met a limit. {}",
                    failure.fix
                ))),
            }
        })
    }

    /// Starts the databases anew if one was detected since the last start.
    pub async fn catch_up(&self, prepared: &PreparedClone) -> Result<(), SetupError> {
        let mut running = self.running.lock().await;
        if running
            .detected
            .iter()
            .all(|each| each.has_run || each.given_up.is_some())
        {
            return Ok(());
        }
        self.restart_detected(&mut running, prepared).await
    }

    async fn restart_detected(
        &self,
        running: &mut Running,
        prepared: &PreparedClone,
    ) -> Result<(), SetupError> {
        let mut troubles = Vec::new();
        let mut note = |result: Result<(), SetupError>| match result
            .map_err(|setup_error| setup_error.unless_full(self.folder()))
        {
            Err(SetupError::Setup(failure)) => {
                tracing::info!(
                    fix = failure.fix,
                    output = failure.output,
                    "a detected database is not ready"
                );
                troubles.push(failure.clone());
                Ok(Some(failure))
            }
            other => other.map(|()| None),
        };
        let mut offered = Env::new();
        let mut has_tables = false;
        for each in running.detected.iter_mut().rev() {
            if let Some(failure) = &each.given_up {
                note(Err(SetupError::Setup(failure.clone())))?;
                continue;
            }
            note(each.server.stop(prepared).await)?;
            if let Some(failure) = note(each.server.start(prepared).await)? {
                each.server.stop(prepared).await.ok();
                each.given_up = (!each.has_run).then_some(failure);
                continue;
            }
            note(
                each.server
                    .prepare(prepared, "could not run the scripts that fill it")
                    .await,
            )?;
            offered.extend(each.offered.clone());
            each.has_run = true;
            has_tables |= each.kind.is_sql();
        }
        self.outlook().offered = offered;
        let mut endless = Vec::new();
        for (migration, env) in running.migrations.iter().filter(|_| has_tables) {
            let mut command = SandboxCommand::new(&migration.command, LONGEST_MIGRATION);
            command.cwd = Some(migration.dir.clone().into());
            command.env = env.clone();
            let output = prepared.run(command).await?;
            endless.extend((output.exit == CommandExit::TimedOut).then(|| migration.dir.clone()));
            if !output.ok() {
                note(Err(SetupError::Setup(migration.failure(output.text))))?;
            }
        }
        running
            .migrations
            .retain(|(migration, _)| !endless.contains(&migration.dir));
        self.outlook().troubles = troubles;
        Ok(())
    }
}

fn migrations_for(
    detected: &Detected,
    tree: &Tree,
    project: &Project,
    is_cut_off: bool,
) -> Vec<(Migration, Env)> {
    let mut all = detected.databases.iter();
    if !all.any(|named| named.database.kind.is_sql() && (is_cut_off || named.is_found_by_variables))
    {
        return Vec::new();
    }
    let with_env = |migration: Migration| {
        let changed = |dir| detected.by_folder.get(dir).filter(|env| !env.is_empty());
        let env = outward(&migration.dir).find_map(changed).cloned();
        (migration, env.unwrap_or_default())
    };
    migrations::find(tree, project, is_cut_off)
        .into_iter()
        .map(with_env)
        .collect()
}

fn unfetched(title: &str, setup_error: SetupError) -> SetupFailure {
    let (command, output) = match setup_error {
        SetupError::Setup(failure) => (
            failure.command,
            format!("{}\n{}", failure.output, failure.fix),
        ),
        SetupError::Fault(error) => (String::new(), error.message),
    };
    let fix = format!(
        "{title} is not installed, and could not be fetched. Install it, and put it on PATH."
    );
    SetupFailure {
        command,
        output,
        fix,
    }
}
