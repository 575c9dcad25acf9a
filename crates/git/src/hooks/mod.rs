//! Finds the repo's commit hooks, as they are when a run starts. They run only in a sandbox.

mod framework;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use framework::HookFramework;

use super::{Repo, RoleClone};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::{pattern, shell_word};

const NAMES: [&str; 3] = ["pre-commit", "prepare-commit-msg", "commit-msg"];
const HUSKY: &str = ".husky";

/// The git hooks that a commit in this repo would run, ready to be installed in a clone.
#[derive(Debug, Clone)]
pub struct GitHooks {
    place: HookPlace,
    /// The text of each hook that git would run, by its name.
    scripts: Vec<(&'static str, String)>,
    pub framework: Option<HookFramework>,
}

#[derive(Debug, Clone)]
enum HookPlace {
    /// In `.git/hooks`, or wherever else `core.hooksPath` points outside the tree: each file and its bytes.
    Copied(Vec<(PathBuf, Vec<u8>)>),
    /// In a committed folder that `core.hooksPath` names.
    Committed(String),
    /// Husky's launchers are ignored files, which it writes again in each clone.
    Husky,
}

impl GitHooks {
    pub async fn find(repo: &Repo, start: &CommitId) -> Result<Option<Self>> {
        let Some(place) = HookPlace::find(repo, start).await? else {
            return Ok(None);
        };
        let mut scripts = Vec::new();
        for name in NAMES {
            let bytes = place.script(repo, start, name)?;
            scripts.extend(bytes.map(|bytes| (name, String::from_utf8_lossy(&bytes).into_owned())));
        }
        let texts: Vec<&str> = scripts.iter().map(|(_, text)| text.as_str()).collect();
        let framework = HookFramework::find(repo, start, &texts.join("\n")).await?;
        Ok(Some(Self {
            place,
            scripts,
            framework,
        }))
    }

    /// Whether any of the git hooks is shown a commit's message.
    pub fn read_messages(&self) -> bool {
        self.scripts.iter().any(|(name, _)| name.ends_with("-msg"))
    }

    /// The paths that say which hooks run. A candidate is held to the run's first version of them.
    pub fn pinned(&self) -> Vec<String> {
        let mut paths = Vec::from_iter(self.place.folder().map(str::to_owned));
        paths.extend(self.framework.iter().flat_map(HookFramework::pinned));
        if self
            .scripts
            .iter()
            .any(|(_, text)| text.contains("lefthook"))
        {
            paths.push(".lefthook".into());
            for stem in ["lefthook", ".lefthook", ".config/lefthook"] {
                for ending in ["yml", "yaml", "toml", "json", "jsonc"] {
                    paths.extend([format!("{stem}.{ending}"), format!("{stem}-local.{ending}")]);
                }
            }
        }
        paths
    }

    /// Copies the git hooks into a clone. Call it before any sandbox opens on the clone.
    pub fn copy_into(&self, clone: &RoleClone) -> Result<()> {
        let HookPlace::Copied(files) = &self.place else {
            return Ok(());
        };
        files
            .iter()
            .try_for_each(|(name, bytes)| {
                let path = clone.dir.join(".git/hooks").join(name);
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                fs::write(&path, framework::without_host_path(bytes))?;
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
            })
            .or_could_not("copy the repo's hooks")
    }

    /// The shell command that turns the git hooks on in a clone that has been set up.
    pub fn activation(&self) -> String {
        match &self.place {
            HookPlace::Copied(_) => "{ git config --unset core.hooksPath || true; }".into(),
            HookPlace::Committed(path) => format!("git config core.hooksPath {}", shell_word(path)),
            HookPlace::Husky => "{ [ -n \"$(git config core.hooksPath)\" ] && [ -d .husky/_ ] || husky install >/dev/null; }".into(),
        }
    }
}

impl Repo {
    /// The name and email that the user's commits carry, which a hook may ask git for.
    pub async fn author(&self) -> Option<(String, String)> {
        let line = self.git().args(["var", "GIT_AUTHOR_IDENT"]).text().await;
        let line = line.ok()?;
        let parts = pattern!(r"^(.*) <(.*)> ").captures(&line)?;
        Some((parts[1].to_owned(), parts[2].to_owned()))
    }
}

impl HookPlace {
    async fn find(repo: &Repo, start: &CommitId) -> Result<Option<Self>> {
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

    /// The committed folder that holds the hooks.
    fn folder(&self) -> Option<&str> {
        match self {
            Self::Copied(_) => None,
            Self::Committed(path) => Some(path),
            Self::Husky => Some(HUSKY),
        }
    }

    fn script(&self, repo: &Repo, start: &CommitId, name: &str) -> Result<Option<Vec<u8>>> {
        if let Self::Copied(files) = self {
            let file = files.iter().find(|(path, _)| path == Path::new(name));
            return Ok(file.map(|(_, bytes)| bytes.clone()));
        }
        let path = format!("{}/{name}", self.folder().unwrap_or_default());
        // A hook that is a link has no text of its own.
        let is_there = repo.is_folder(start, &path)?.is_some();
        Ok(repo.file(start, &path)?.or(is_there.then(Vec::new)))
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
        let path = entry.path();
        let name = entry.file_name().to_string_lossy();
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
                autobots_host::bounded::read(path, super::clone::LARGEST_FILE)
                    .or_could_not(format!("read {}", path.display()))?,
            ));
        }
    }
    Ok(files)
}
