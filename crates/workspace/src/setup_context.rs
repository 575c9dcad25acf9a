//! Holds what all of a run's clones share, and runs the steps of set-up in their sandboxes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};

use super::env_file::EnvFiles;
use super::environment::{self, Env};
use super::held_secrets::HeldSecrets;
use super::proxying::run_past_outages;
use super::registries::{Access, Registries};
use super::setup_error::{SetupError, SetupFailure};
use super::toolchain::Conda;
use super::{PreparedClone, services, store, tree};
use autobots_config::{UserFolders, VerifySettings};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::Role;
use autobots_core::packages::PackageTool;
use autobots_core::packages::Project;
use autobots_core::text::{Redactor, digest};
use autobots_sandbox::proxy::Proxy;
use autobots_sandbox::{Sandbox, SandboxCommand, SandboxLauncher, SandboxPolicy};

/// A clone to set up.
#[derive(Debug, Clone)]
pub struct CloneSpec {
    /// A fresh clone, at the same path each time for one owner.
    pub dir: PathBuf,
    /// No role can reach another's build cache.
    pub owner: Role,
    pub readable: Vec<PathBuf>,
    pub frozen: Vec<PathBuf>,
    /// What no command may read or change, even inside `dir`.
    pub hidden: Vec<PathBuf>,
    /// Once it is set up, nothing in the clone can be changed.
    pub read_only: bool,
}

/// What the set-up of every clone shares: the sandbox launcher, the settings, the registries, the secrets and
/// the caches.
#[derive(Clone)]
pub struct SetupContext {
    pub launcher: SandboxLauncher,
    pub(super) verify: VerifySettings,
    pub(super) checkout: PathBuf,
    pub(super) timeout: Duration,
    pub(super) registries: Arc<Registries>,
    pub(super) proxy: Arc<Proxy>,
    /// The hosts that a failed step of set-up was refused.
    pub(super) lacking_hosts: Arc<parking_lot::Mutex<BTreeSet<String>>>,
    /// A digest of the repo's registry settings, which shape what is installed.
    pub(super) settings_digest: String,
    pub(super) env_files: EnvFiles,
    pub(super) held: Option<HeldSecrets>,
    pub(super) redactor: Redactor,
    pub(super) shims: PathBuf,
    pub(super) cache: PathBuf,
    pub(super) conda: Arc<Conda>,
    pub(super) failed_fetches: Arc<Mutex<BTreeMap<String, (Instant, Error)>>>,
    /// What each question about the toolchains printed, by its PATH and script.
    pub(super) answers: Arc<Mutex<BTreeMap<String, String>>>,
    pub(super) turns: Arc<Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>>>,
    pub(super) in_image: Arc<OnceCell<SetupContext>>,
}

impl SetupContext {
    /// Reads the user's registry settings and env files once, before any model has run.
    /// `by_team` holds the lines that the team's commits have added to the checkout.
    pub fn new(
        launcher: SandboxLauncher,
        verify: VerifySettings,
        cache: PathBuf,
        checkout: PathBuf,
        folders: &UserFolders,
        timeout: Duration,
        by_team: &[String],
    ) -> Result<Self> {
        services::validate(&verify.services)?;
        let host = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let host: Env = host.collect();
        let (registries, sources) = Registries::read(folders, &checkout, &host, by_team);
        let cache = std::fs::create_dir_all(&cache)
            .and_then(|()| cache.canonicalize())
            .or_could_not(format_args!("make {}", cache.display()))?;
        let setup_context = Self {
            env_files: EnvFiles::consented(&checkout, &verify.env_files)?,
            held: None,
            redactor: Redactor::default(),
            shims: environment::write_shims(&cache)?,
            settings_digest: digest(format!("{:?}", registries.public.repo)),
            registries: Arc::new(registries),
            conda: Arc::new(Conda::new(folders, &host, timeout)),
            failed_fetches: Arc::default(),
            proxy: Proxy::new(sources),
            lacking_hosts: Arc::default(),
            answers: Arc::default(),
            turns: Arc::default(),
            in_image: Arc::default(),
            launcher,
            verify,
            checkout,
            timeout,
            cache,
        };
        setup_context.prepare_cache()?;
        Ok(setup_context)
    }

    pub(super) fn prepare_cache(&self) -> Result<()> {
        for part in ["installed", "builds", "benches", "images", "programs"] {
            store::sweep(&self.folder(part)?);
        }
        self.prepare_programs()?;
        self.prepare_downloads(&self.folder("downloads")?)
    }

    /// Locks a stage, so that clones that are opened side by side wait for one install, and do not each make their own.
    pub(super) async fn turn(&self, stage: PathBuf) -> OwnedMutexGuard<()> {
        let turn = self.turns.lock().await.entry(stage).or_default().clone();
        turn.lock_owned().await
    }

    /// What must be redacted from anything that is written down.
    pub fn secrets(&self) -> Vec<String> {
        let mut secrets = self.env_files.secrets();
        secrets.extend(self.registries.secrets.iter().cloned());
        secrets.extend(self.held_secrets().into_values());
        secrets
    }

    /// Keeps the env files that `is_denied` names, by their full paths, out of the clones that it sets up.
    pub fn withhold_env_files(&mut self, is_denied: impl Fn(&std::path::Path) -> bool) {
        self.env_files.withhold(&self.verify.env_files, |path| {
            let named = autobots_config::tidy(&self.checkout.join(path));
            is_denied(&named) || named.canonicalize().is_ok_and(|real| is_denied(&real))
        });
    }

    /// Sets up every package that the clone holds, and starts the services.
    pub async fn open(
        &self,
        clone_spec: CloneSpec,
        project: &Project,
    ) -> Result<PreparedClone, SetupError> {
        PreparedClone::open(
            self.of(clone_spec.owner).await?,
            clone_spec,
            project.clone(),
        )
        .await
    }

    /// A folder of this repo's cache.
    pub(super) fn folder(&self, path: &str) -> Result<PathBuf> {
        let folder = self.cache.join(path);
        std::fs::create_dir_all(&folder).or_could_not(format_args!("make {}", folder.display()))?;
        Ok(folder)
    }

    /// Makes the download folders beforehand, because a sandbox shows only what was there when it opened.
    pub(super) fn prepare_downloads(&self, downloads: &std::path::Path) -> Result<()> {
        for part in SHARED {
            let folder = downloads.join(part);
            std::fs::create_dir_all(&folder)
                .or_could_not(format_args!("make {}", folder.display()))?;
        }
        // Cargo finds a download only under the name of the mirror that it came from.
        let config = self.registries.public.cargo_config().as_bytes();
        if tree::read(downloads, "cargo/config.toml").as_deref() != Some(config) {
            tree::write(downloads, "cargo/config.toml", config, false)?;
        }
        Ok(())
    }

    /// What every command may read: the shims, fetched programs, and the downloads that are used where they lie.
    pub(super) fn shared(&self) -> Vec<PathBuf> {
        let downloads = SHARED.map(|part| self.cache.join("downloads").join(part));
        let programs = self.program_folders().into_iter();
        programs
            .chain(downloads)
            .chain([self.shims.clone()])
            .collect()
    }

    /// The version of a language and of each fetched program, which what was built depends on.
    pub(super) async fn version(
        &self,
        tool: PackageTool,
        tools: &Env,
    ) -> Result<String, SetupError> {
        let script = match tool {
            PackageTool::Npm
            | PackageTool::Pnpm
            | PackageTool::Yarn
            | PackageTool::YarnBerry
            | PackageTool::Bun => "node --version",
            PackageTool::Pip | PackageTool::Poetry | PackageTool::Pipenv => {
                "python3 -c 'import sys; print(sys.executable, sys.version)'"
            }
            PackageTool::Uv => "uv python list --only-installed --no-config",
            PackageTool::Cargo => "cargo --version",
            PackageTool::Go => "go version",
            PackageTool::Maven | PackageTool::Gradle => "javac -version",
        };
        let version = self.ask(script, tools).await?;
        Ok(version + &self.fetched_in(tools).join(":"))
    }

    /// What a script prints away from any clone. It runs only once.
    pub(super) async fn ask(&self, script: &str, tools: &Env) -> Result<String, SetupError> {
        let question = format!("{:?} {script}", tools.get("PATH"));
        let mut answers = self.answers.lock().await;
        if let Some(answer) = answers.get(&question) {
            return Ok(answer.clone());
        }
        let policy = SandboxPolicy {
            workdir: self.folder("empty")?,
            readable: self.shared(),
            env: tools.clone(),
            ..SandboxPolicy::default()
        };
        let answer = self
            .run_alone(policy, &Access::default(), "", script)
            .await?;
        answers.insert(question, answer.clone());
        Ok(answer)
    }

    /// Runs one step in a sandbox of its own, so that nothing that it started outlives it.
    pub(super) async fn run_alone(
        &self,
        policy: SandboxPolicy,
        access: &Access,
        dir: &str,
        script: &str,
    ) -> Result<String, SetupError> {
        let sandbox = self.launcher.open(policy).await?;
        let ran = self
            .run_step(&sandbox, &access.furnish(), dir, script)
            .await;
        sandbox.close().await;
        ran
    }

    async fn run_step(
        &self,
        sandbox: &Sandbox,
        first: &str,
        dir: &str,
        script: &str,
    ) -> Result<String, SetupError> {
        // `first` runs as a command of its own, because a shell that fails may quote its script.
        if !first.is_empty()
            && !sandbox
                .run(SandboxCommand::new(
                    format!("set -e\n{first}"),
                    self.timeout,
                ))
                .await?
                .ok()
        {
            let reason = Err::<(), _>("its home folder cannot be written");
            reason.or_could_not("give a sandbox the registry settings")?;
        }
        let mut command = SandboxCommand::new(format!("set -e\n{script}"), self.timeout);
        command.cwd = Some(dir.into());
        let (mut output, misses) = run_past_outages(sandbox, script, &command).await?;
        for secret in &self.registries.secrets {
            output.text = output.text.replace(secret, "[redacted]");
        }
        tracing::debug!(dir, script, millis = output.millis, exit = %output.exit, "set-up step");
        if output.ok() {
            return Ok(output.text);
        }
        let shown = match dir {
            "" => script.to_owned(),
            dir => format!("cd {}\n{script}", super::recipe::quote(dir)),
        };
        let mut failure = SetupFailure::of(&shown, &output);
        self.explain(&mut failure, &misses);
        if self.launcher.image_id().is_some() {
            failure.fix += " This ran in the image that `[verify] image` names, so that is where programs must be installed.";
        }
        Err(SetupError::Setup(failure))
    }
}

const SHARED: [&str; 3] = ["cargo", "corepack", "go"];

/// Runs work on the disk where it holds up no other task.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .or_could_not("finish set-up")?
}
