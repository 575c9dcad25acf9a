//! Finds the repo's commit hooks, as they are when a run starts. They run only in a sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Repo, RoleClone};
use crate::error::{Context, Result};
use crate::handoff::CommitId;

const NAMES: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const HUSKY: &str = ".husky";

#[derive(Debug, Clone)]
pub enum Hooks {
    /// In `.git/hooks`, or wherever else `core.hooksPath` points outside the tree: each file and its bytes.
    Copied(Vec<(PathBuf, Vec<u8>)>),
    /// In a committed folder that `core.hooksPath` names.
    Committed(String),
    /// Husky's launchers are ignored files, which it writes again in each clone.
    Husky,
}

impl Hooks {
    pub async fn find(repo: &Repo, start: &CommitId) -> Result<Option<Self>> {
        // The last value is the one with which Autobots turns hooks off for its own git commands.
        let values = repo
            .git()
            .args(["config", "-z", "--type=path", "--get-all", "core.hooksPath"])
            .names()
            .await?;
        let dir = values.iter().nth_back(1).map_or_else(
            || repo.common_dir.join("hooks"),
            |path| repo.root.join(path),
        );
        let committed = |folder: &str| -> Result<bool> {
            NAMES.iter().try_fold(false, |any, name| {
                Ok(any
                    || repo
                        .is_folder(start, &format!("{folder}/{name}"))?
                        .is_some())
            })
        };
        let inside: Option<PathBuf> = dir
            .strip_prefix(&repo.root)
            .ok()
            .map(|path| path.components().collect());
        let inside = inside
            .as_deref()
            .and_then(Path::to_str)
            .filter(|path| !path.is_empty() && !path.contains(".."));
        let installed = NAMES.iter().any(|name| is_executable(&dir.join(name)));
        let usual = dir == repo.common_dir.join("hooks");
        Ok(match inside {
            Some(path) if Path::new(path).starts_with(HUSKY) => {
                committed(HUSKY)?.then_some(Self::Husky)
            }
            Some(path) if !usual && committed(path)? => Some(Self::Committed(path.to_owned())),
            _ if installed => Some(Self::Copied(read_folder(&dir)?)),
            _ => (usual && committed(HUSKY)?).then_some(Self::Husky),
        })
    }

    /// The committed folder that holds them. A candidate is held to the run's first version of it.
    pub fn folder(&self) -> Option<String> {
        match self {
            Self::Copied(_) => None,
            Self::Committed(path) => Some(path.clone()),
            Self::Husky => Some(HUSKY.into()),
        }
    }

    /// Call it before any sandbox opens on the clone.
    pub fn copy_into(&self, clone: &RoleClone) -> Result<()> {
        let Self::Copied(files) = self else {
            return Ok(());
        };
        files
            .iter()
            .try_for_each(|(name, bytes)| {
                let path = clone.dir.join(".git/hooks").join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(&path, bytes)?;
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
            })
            .or_could_not("copy the repo's hooks")
    }

    /// The shell command that turns them on in a clone that has been set up.
    pub fn activation(&self) -> String {
        match self {
            Self::Copied(_) => "git config core.hooksPath .git/hooks".into(),
            Self::Committed(path) => format!("git config core.hooksPath {}", crate::text::shell_word(path)),
            Self::Husky => "{ [ -n \"$(git config core.hooksPath)\" ] && [ -d .husky/_ ] || husky install >/dev/null; }".into(),
        }
    }
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Git skips a hook that is not executable, and so must the copy.
fn read_folder(dir: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let walk = ignore::WalkBuilder::new(dir)
        .standard_filters(false)
        .follow_links(true)
        .max_depth(Some(3))
        .build();
    let mut files = Vec::new();
    for entry in walk.flatten().filter(|entry| entry.path().is_file()) {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let is_hook = entry.depth() == 1 && NAMES.contains(&name.as_ref());
        let is_later_hook =
            entry.depth() == 1 && (name.starts_with("post-") || name == "reference-transaction");
        if let Ok(relative) = path.strip_prefix(dir)
            && !name.ends_with(".sample")
            && !is_later_hook
            && (!is_hook || is_executable(path))
        {
            files.push((
                relative.to_owned(),
                crate::bounded::read(path, super::clone::LARGEST_FILE)
                    .or_could_not(format!("read {}", path.display()))?,
            ));
        }
    }
    Ok(files)
}
