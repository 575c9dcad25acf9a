//! Holds the lone agent to the deny rules, in the user's own checkout, where the denied files are.

use std::path::{Path, PathBuf};

use autobots_config::{CLAUDE_FOLDER, DeniedPaths, PathUse, Settings};
use autobots_core::error::{Error, Result};
use autobots_git::Repo;
use autobots_sandbox::{SandboxBackend, SandboxLauncher};
use autobots_workspace::CloneSpec;

/// Folders that are not searched for denied files. A library's own `cacert.pem` or `credentials.js` is no secret of the
/// user's, and programs need it.
const UNSEARCHED: [&str; 4] = ["node_modules", ".venv", "site-packages", ".git/objects"];
/// The most paths that deny rules may cover, because each costs the sandbox a mount or a rule.
const MOST_PATHS: usize = 1000;

/// The paths that the user's deny rules hide from the lone agent, or keep it from changing.
#[derive(Default)]
pub struct RulesInPlace {
    hidden: Vec<PathBuf>,
    frozen: Vec<PathBuf>,
    /// What the human should be told of the rules' effect, if anything.
    pub notice: Option<String>,
}

impl RulesInPlace {
    pub async fn find(
        repo: &Repo,
        settings: &Settings,
        denied: &DeniedPaths,
        launcher: &SandboxLauncher,
    ) -> Result<Self> {
        let find = |usage| denied.find(usage, &repo.root, &UNSEARCHED);
        let mut rules = Self {
            hidden: find(PathUse::Reading),
            frozen: find(PathUse::Changing),
            notice: None,
        };
        let count = rules.frozen.len();
        if count > MOST_PATHS {
            return Err(use_the_team(format!(
                "your deny rules cover {count} separate paths in this checkout, and a sandbox can keep at most {MOST_PATHS} from the lone agent"
            )));
        }
        if launcher.backend() == SandboxBackend::Landlock {
            let holds_rules = |path: &&PathBuf| {
                let mut files = settings.claude.files.iter();
                let file = files.find(|file| file.path == repo.root.join(path));
                file.is_none_or(|file| !file.deny.is_empty())
            };
            if let Some(path) = rules.frozen.iter().find(holds_rules) {
                return Err(use_the_team(format!(
                    "your deny rules must keep the model from changing {}, and the landlock sandbox cannot do that in your own checkout",
                    path.display()
                )));
            }
        }
        let mut stores = submodule_stores(repo, &rules.hidden);
        if repo.may_store_denied(denied).await? {
            stores.extend(repo.object_stores());
        }
        if !stores.is_empty() && launcher.can_hide_in_place() {
            rules.notice = Some(
                "Git's history holds a file that your rules deny, so the agent cannot use that history.".into(),
            );
        }
        rules.hidden.extend(stores);
        rules.hidden.extend(denied.hidden_outside());
        // All of Claude Code's folder is frozen, because a new file there could name a program for it to start.
        rules.frozen.push(CLAUDE_FOLDER.into());
        Ok(rules)
    }

    pub fn bind(&self, clone_spec: &mut CloneSpec) {
        let root = clone_spec.dir.clone();
        clone_spec
            .hidden
            .extend(self.hidden.iter().map(|path| root.join(path)));
        clone_spec
            .frozen
            .extend(self.frozen.iter().map(|path| root.join(path)));
    }
}

/// Where git keeps the files of each submodule that has a hidden path in it.
fn submodule_stores(repo: &Repo, hidden: &[PathBuf]) -> Vec<PathBuf> {
    let folders = hidden.iter().flat_map(|path| path.ancestors());
    let git_dir = |folder: &Path| {
        let named = repo.root.join(folder).join(".git");
        match std::fs::read_to_string(&named) {
            Ok(link) => Some(
                named
                    .with_file_name("")
                    .join(link.strip_prefix("gitdir:")?.trim()),
            ),
            Err(_) => named.is_dir().then_some(named),
        }
    };
    folders
        .filter(|folder| *folder != Path::new(""))
        .filter_map(git_dir)
        .map(|git_dir| git_dir.join("objects"))
        .collect()
}

fn use_the_team(why: String) -> Error {
    Error::environment(why)
        .hint("Use `autobots team start`, which works in a copy and obeys the same rules.")
}
