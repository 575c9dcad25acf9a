//! What stands between the lone agent and the user's own files: a copy of the work that no commit
//! holds, and a list of what its sandbox must hide or keep read-only.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::run::RunOptions;
use autobots_core::error::{Error, Result};
use autobots_core::text::{counted, decode_for_search, headline, listed, secret_values};
use autobots_git::{Backup, Repo};
use autobots_host::bounded;
use autobots_host::bounded::MB;
use autobots_journal::{RunId, RunStore};
use autobots_workspace::CloneSpec;

/// The most paths that are kept read-only, because each takes a mount or a rule in the sandbox.
const MOST_FENCED: usize = 1000;
const MOST_NAMED: usize = 8;

/// The backup and the fence for one turn. When it is dropped, the user is told which changed files they can get back.
pub struct Safeguards<'a> {
    run_options: &'a RunOptions,
    backup: Option<Backup>,
    pub fence: Fence,
    /// The secret values in the hidden files, for the redactor.
    pub secrets: Vec<String>,
}

/// The user's files that the lone agent's sandbox must hide or keep read-only.
#[derive(Default, Clone, PartialEq)]
pub struct Fence {
    pub hidden: Vec<PathBuf>,
    /// The files that are kept read-only because they could not be backed up.
    pub frozen: Vec<PathBuf>,
    /// The hidden files' inodes, which show when an editor has replaced one. A mount no longer covers such a file.
    inodes: Vec<u64>,
}

impl<'a> Safeguards<'a> {
    /// Backs up the user's unsaved files, and works out the fence. `denied` paths are hidden already, by deny rules.
    /// `can_fence` is false for a sandbox that cannot set a part of the checkout apart.
    pub async fn raise(
        run_options: &'a RunOptions,
        denied: &[PathBuf],
        can_fence: bool,
    ) -> Result<Self> {
        let repo = &run_options.repo;
        let unsaved = repo.unsaved_files().await?;
        let mut hidden: Vec<_> = unsaved
            .secrets
            .iter()
            .map(|it| repo.root.join(it))
            .collect();
        let with_logins = repo.config_files().into_iter();
        hidden.extend(with_logins.filter(|file| !secrets_in(file).is_empty()));
        let mut safeguards = Self {
            run_options,
            backup: None,
            fence: Fence::default(),
            secrets: hidden.iter().flat_map(|file| secrets_in(file)).collect(),
        };

        let shelf = shelf(repo);
        Backup::expire(&shelf);
        let mut frozen = Vec::new();
        if !unsaved.is_empty() {
            let backup = Backup::new(repo, &shelf, RunId::generate().to_string());
            frozen = backup.fill(&unsaved)?;
            run_options.say(format!(
                "Kept a copy of your uncommitted and ignored files. To put them back: {}",
                restore_command(&backup)
            ));
            safeguards.backup = Some(backup);
        }
        if !frozen.is_empty() && (!can_fence || frozen.len() > MOST_FENCED) {
            return Err(Error::input(format!(
                "these are too large to copy, or could not be copied, so the agent could destroy them: {}",
                some_of(&frozen)
            ))
            .hint("Move them out of the project, or use `autobots team start`, which works in a clone."));
        }
        let private = [&hidden, denied].concat();
        if let Err(error) = repo.commit_unsaved(&unsaved, &private).await {
            // This is no reason to stop, since a restore reads the backup and not git.
            tracing::warn!(error = %error.message, "the uncommitted work was not recorded in git");
        }
        let inodes = hidden.iter().filter_map(|file| file.metadata().ok());
        safeguards.fence = Fence {
            inodes: inodes.map(|about| about.ino()).collect(),
            frozen: frozen.iter().map(|path| repo.root.join(path)).collect(),
            hidden,
        };
        Ok(safeguards)
    }
}

impl Drop for Safeguards<'_> {
    fn drop(&mut self) {
        let Some(backup) = &self.backup else {
            return;
        };
        backup.thin();
        let changed = backup.files();
        if !changed.is_empty() {
            self.run_options.warn(format!(
                "While the agent worked, {} that no commit holds changed or went away: {}. To put back what you had: {}",
                counted(changed.len(), "file"),
                some_of(&changed),
                restore_command(backup)
            ));
        }
    }
}

impl Fence {
    pub fn around(&self, clone_spec: &CloneSpec, can_fence: bool) -> CloneSpec {
        let mut clone_spec = clone_spec.clone();
        if can_fence {
            clone_spec.hidden.extend_from_slice(&self.hidden);
            clone_spec.frozen.extend_from_slice(&self.frozen);
        }
        clone_spec
    }

    pub fn announce(&self, run_options: &RunOptions, can_fence: bool) {
        let named = |paths: &[PathBuf]| {
            let inside = paths
                .iter()
                .map(|it| it.strip_prefix(&run_options.repo.root).unwrap_or(it));
            some_of(&Vec::from_iter(inside))
        };
        if !self.hidden.is_empty() && can_fence {
            run_options.say(format!(
                "The agent and its commands cannot read these, which may hold secrets: {}.",
                named(&self.hidden)
            ));
        } else if !self.hidden.is_empty() {
            run_options.warn(format!(
                "The sandbox that your settings name cannot hide these from the agent, so only their keys and passwords are masked: {}.",
                named(&self.hidden)
            ));
        }
        if !self.frozen.is_empty() {
            run_options.warn(format!(
                "These are too large to copy, or could not be copied, so the agent cannot change them: {}.",
                named(&self.frozen)
            ));
        }
    }
}

/// The folder of a checkout's copies, which no sandbox can read.
pub fn shelf(repo: &Repo) -> PathBuf {
    RunStore::of_agent(&repo.git_dir).dir().join("copies")
}

pub fn restore_command(backup: &Backup) -> String {
    format!("autobots agent --restore {}", backup.id)
}

pub fn some_of(paths: &[impl AsRef<Path>]) -> String {
    let first = paths.iter().take(MOST_NAMED);
    let first = listed(first.map(|path| headline(&path.as_ref().to_string_lossy(), 200)));
    match paths.len().saturating_sub(MOST_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

fn secrets_in(file: &Path) -> Vec<String> {
    let bytes = file
        .canonicalize()
        .and_then(|file| bounded::read(&file, MB));
    secret_values(&decode_for_search(&bytes.unwrap_or_default()))
}
