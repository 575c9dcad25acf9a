//! What stands between the lone agent and the user's own files: a copy of the work that no commit
//! holds, and a list of what its sandbox must hide or keep read-only.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::launch::Launch;
use crate::bounded::{self, MB};
use crate::error::{Error, Result};
use crate::journal::{RunId, Store};
use crate::project::Site;
use crate::repo::{Backup, Repo};
use crate::text::{counted, decode, headline, listed, secret_values};

/// Each takes a mount or a rule in the sandbox.
const MOST_FENCED: usize = 1000;
const MOST_NAMED: usize = 8;

/// The state of the checkout as a turn begins. When it is dropped, the user is told what they can get back.
pub struct Safeguards<'a> {
    launch: &'a Launch,
    backup: Option<Backup>,
    pub fence: Fence,
    /// Those in the hidden files.
    pub secrets: Vec<String>,
}

#[derive(Default, Clone, PartialEq)]
pub struct Fence {
    pub hidden: Vec<PathBuf>,
    /// What has no copy.
    pub frozen: Vec<PathBuf>,
    /// Of the hidden files. A mount no longer covers a file that an editor has replaced.
    inodes: Vec<u64>,
}

impl<'a> Safeguards<'a> {
    /// `denied` paths are hidden for other reasons. `can_fence` is false for a sandbox that cannot
    /// set a part of the checkout apart.
    pub async fn raise(launch: &'a Launch, denied: &[PathBuf], can_fence: bool) -> Result<Self> {
        let repo = &launch.repo;
        let unsaved = repo.unsaved_files().await?;
        let mut hidden: Vec<_> = unsaved
            .secrets
            .iter()
            .map(|it| repo.root.join(it))
            .collect();
        let with_logins = repo.config_files().into_iter();
        hidden.extend(with_logins.filter(|file| !secrets_in(file).is_empty()));
        let mut safeguards = Self {
            launch,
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
            launch.say(format!(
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
            // The copy is what a restore reads.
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
            self.launch.warn(format!(
                "While the agent worked, {} that no commit holds changed or went away: {}. To put back what you had: {}",
                counted(changed.len(), "file"),
                some_of(&changed),
                restore_command(backup)
            ));
        }
    }
}

impl Fence {
    pub fn around(&self, site: &Site, can_fence: bool) -> Site {
        let mut site = site.clone();
        if can_fence {
            site.hidden.extend_from_slice(&self.hidden);
            site.frozen.extend_from_slice(&self.frozen);
        }
        site
    }

    pub fn announce(&self, launch: &Launch, can_fence: bool) {
        let named = |paths: &[PathBuf]| {
            let inside = paths
                .iter()
                .map(|it| it.strip_prefix(&launch.repo.root).unwrap_or(it));
            some_of(&Vec::from_iter(inside))
        };
        if !self.hidden.is_empty() && can_fence {
            launch.say(format!(
                "The agent and its commands cannot read these, which may hold secrets: {}.",
                named(&self.hidden)
            ));
        } else if !self.hidden.is_empty() {
            launch.warn(format!(
                "The sandbox that your settings name cannot hide these from the agent, so only their keys and passwords are masked: {}.",
                named(&self.hidden)
            ));
        }
        if !self.frozen.is_empty() {
            launch.warn(format!(
                "These are too large to copy, or could not be copied, so the agent cannot change them: {}.",
                named(&self.frozen)
            ));
        }
    }
}

/// The folder of a checkout's copies, which no sandbox can read.
pub fn shelf(repo: &Repo) -> PathBuf {
    Store::of_agent(&repo.git_dir).dir().join("copies")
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
    secret_values(&decode(&bytes.unwrap_or_default()))
}
