//! What every command starts from: where the user stands, and their settings.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::aside::Aside;
use crate::result::pull_request::Forge;
use crate::run::RunOptions;
use crate::ui::Console;
use autobots_config::{Settings, SettingsSources, UserFolders};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::places::LOCAL_FILE;
use autobots_core::text::headline;
use autobots_git::Repo;
use autobots_journal::{RunFolder, RunStore};

/// One invocation of the command line: its console, its current folder and its `--config`.
pub struct Session {
    pub console: Console,
    pub dir: PathBuf,
    /// The canonical path of `--config`.
    pub config: Option<PathBuf>,
}

impl Session {
    pub fn new(console: Console, config: Option<PathBuf>) -> Result<Self> {
        let found = |path: PathBuf| {
            path.canonicalize().map_err(|error| {
                Error::input(format!("could not read {}: {error}", path.display()))
                    .hint("Check the path given to --config.")
            })
        };
        let dir = std::env::current_dir().or_could_not("find the current folder")?;
        Ok(Self {
            console,
            dir,
            config: config.map(found).transpose()?,
        })
    }

    pub async fn repo(&self) -> Result<Repo> {
        Repo::discover(&self.dir).await
    }

    pub async fn store(&self) -> Result<RunStore> {
        Ok(RunStore::of(&self.repo().await?.git_dir))
    }

    /// The run that `--run` names, in any worktree of this repo, or else the current one.
    pub async fn run_folder(&self, named: Option<&str>) -> Result<RunFolder> {
        let Some(named) = named else {
            return self.store().await?.require_current();
        };
        let runs = RunStore::all_runs(&self.repo().await?.common_dir);
        runs.into_iter()
            .find(|run| run.id() == named)
            .ok_or_else(|| {
                Error::input(format!("this repo has no run {}", headline(named, 80)))
                    .hint("`autobots team runs` lists them.")
            })
    }

    /// The forge of the remote that is `named`, or else of the usual one. For a fork, it speaks of the parent.
    pub async fn forge(
        &self,
        repo: &Repo,
        settings: &Settings,
        named: Option<&str>,
    ) -> Result<Forge> {
        let remote = repo
            .remote(named, &repo.branch().await.unwrap_or_default())
            .await?;
        let mut forge = Forge::connect(remote, &settings.forges, self.console.redactor()).await?;
        forge.turn_to_parent();
        Ok(forge)
    }

    /// What a command needs to run a model that waits for nobody, with its progress on standard error.
    pub fn unattended(&self, repo: Repo, folders: UserFolders, settings: Settings) -> RunOptions {
        RunOptions {
            repo,
            folders,
            settings,
            config: self.config.clone(),
            jobs: None,
            waits: false,
            yes: false,
            plan_only: false,
            first_files: None,
            models: None,
            reporter: Arc::new(Aside(self.console.clone())),
        }
    }

    pub async fn settings(
        &self,
        folders: &UserFolders,
        repo: Option<&Repo>,
        flag: Option<&Path>,
    ) -> Result<Settings> {
        let loaded = autobots_config::load(&sources(folders, repo, flag).await)?;
        tracing::info!(files = ?loaded.files, "read the settings");
        for notice in loaded.notices.iter() {
            self.console.aside(&format!("note: {notice}"));
        }
        Ok(loaded.settings)
    }
}

pub async fn sources<'a>(
    folders: &'a UserFolders,
    repo: Option<&'a Repo>,
    flag: Option<&'a Path>,
) -> SettingsSources<'a> {
    let local_is_tracked = match repo {
        // Until the user has said that a folder is their project, its files may be anyone's.
        Some(repo) if !repo.git_dir.exists() => true,
        // Git is asked only if the local settings file exists. If the file turns up after this
        // check, it is not trusted.
        Some(repo) => !repo.root.join(LOCAL_FILE).exists() || repo.tracks(LOCAL_FILE).await,
        None => false,
    };
    SettingsSources {
        folders,
        project: repo.map(|repo| repo.root.as_path()),
        kept: repo.map(|repo| autobots_config::kept_file(&repo.common_dir)),
        local_is_tracked,
        flag,
    }
}

/// Sends the log, and any panic that the supervisor will deal with, to the worktree's private folder.
pub fn start_log(store: &RunStore) -> Result<()> {
    let level = log_level().unwrap_or(tracing::Level::INFO);
    let _ = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(level)
        .with_writer(Mutex::new(store.open_log()?))
        .try_init();
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!(%panic);
        if std::thread::current().name() == Some("main") {
            usual(panic);
        }
    }));
    Ok(())
}

/// Sends the log to standard error if `AUTOBOTS_LOG` asks for one. For a command that has no run's folder to log to.
pub fn log_to_terminal() {
    if let Some(level) = log_level() {
        let _ = tracing_subscriber::fmt()
            .with_ansi(false)
            .with_max_level(level)
            .with_writer(std::io::stderr)
            .try_init();
    }
}

fn log_level() -> Option<tracing::Level> {
    std::env::var("AUTOBOTS_LOG").ok()?.parse().ok()
}
