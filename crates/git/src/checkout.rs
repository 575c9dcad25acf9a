//! A worktree of the user's repo: where it is, what branch it is on, and what is uncommitted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::lfs;
use super::unedited::unedited;
use autobots_core::error::{Error, Result};

/// One worktree of the user's repo, known by its root and its git directories.
#[derive(Debug, Clone)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
}

impl Repo {
    pub async fn discover(dir: &Path) -> Result<Self> {
        let ask = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ];
        let found = Git::within(dir)
            .args(ask)
            .text()
            .await
            .map_err(|error| match error.hint {
                Some(_) => error,
                None => Error::input(format!(
                    "{} is not in a git worktree ({})",
                    dir.display(),
                    error.message
                ))
                .hint("Change to your project's folder. In a new one, `autobots team start` makes the repo."),
            })?;
        match found
            .lines()
            .map(PathBuf::from)
            .collect::<Vec<_>>()
            .as_slice()
        {
            [root, git_dir, common_dir] => Ok(Self {
                root: root.clone(),
                git_dir: git_dir.clone(),
                common_dir: common_dir.clone(),
            }),
            _ => Err(Error::environment(
                "this git is too old, or the repo's path holds a line break",
            )
            .hint("Install git 2.31 or later.")),
        }
    }

    /// Commits a folder's files to a new repo that the user's signing and hooks do not touch.
    pub async fn create_sample(dir: &Path, branch: &str, message: &str) -> Result<Self> {
        let steps: [&[&str]; 8] = [
            &["init", "-q", "--template=", "-b", "main"],
            &["config", "user.name", "Autobots"],
            &["config", "user.email", "autobots@localhost"],
            &["config", "commit.gpgsign", "false"],
            &["config", "core.hooksPath", ".git/hooks"],
            &["add", "."],
            &["commit", "-q", "-m", message],
            &["checkout", "-q", "-b", branch],
        ];
        for step in steps {
            Git::isolated(dir).args(step).run().await?;
        }
        Self::discover(dir).await
    }

    /// A git command that names the repo's directories outright, so that git can never wander up to another repo.
    pub(super) fn git(&self) -> Git {
        Git::within(&self.root)
            .holding_lock(&self.process_lock())
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
    }

    /// A git command with the user's filters off, for touching files: a filter could run a script that a model changed.
    pub(super) async fn git_unfiltered(&self) -> Git {
        self.git().settings(&self.filters().await)
    }

    /// Settings that turn off each of the user's filters. Git LFS stays on if they have it on.
    pub(super) async fn filters(&self) -> Vec<String> {
        let ask = ["config", "-z", "--get-regexp", r"^filter\."];
        let entries = self.git().args(ask).names().await.unwrap_or_default();
        let mut settings = Vec::new();
        let mut lfs_skips = None;
        for entry in &entries {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, ""));
            let off = if key.ends_with(".required") {
                "false"
            } else {
                ""
            };
            settings.push(format!("{key}={off}"));
            if ["filter.lfs.process", "filter.lfs.smudge"].contains(&key) {
                lfs_skips = Some(value.contains("--skip"));
            }
        }
        settings.extend(lfs_skips.into_iter().flat_map(lfs::filter));
        settings
    }

    pub(super) async fn config(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--get", key]).text().await.ok()
    }

    /// `None` when HEAD is detached.
    pub async fn branch(&self) -> Option<String> {
        let head = self
            .git()
            .args(["symbolic-ref", "-q", "HEAD"])
            .text()
            .await
            .ok()?;
        head.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// The branch of the worktree at `dir`, read without starting a git program. `None` when HEAD is detached.
    pub fn branch_at(dir: &Path) -> Result<Option<String>> {
        let could_not = |error| Error::environment(format!("could not read HEAD: {error}"));
        let repo = git2::Repository::open(dir).map_err(could_not)?;
        let head = repo.find_reference("HEAD").map_err(could_not)?;
        let target = head.symbolic_target_bytes().unwrap_or_default();
        let branch = target.strip_prefix(b"refs/heads/");
        Ok(branch.map(|name| String::from_utf8_lossy(name).into_owned()))
    }

    pub async fn is_default_branch(&self, branch: &str) -> bool {
        let remote_heads = self.git().args([
            "for-each-ref",
            "--format=%(symref:lstrip=3)",
            "refs/remotes",
        ]);
        let remote_heads = remote_heads.text().await.unwrap_or_default();
        ["main", "master", "trunk"].contains(&branch)
            || remote_heads.lines().any(|head| head == branch)
            || self
                .config("init.defaultBranch")
                .await
                .is_some_and(|default| default == branch)
    }

    /// Whether a merge, rebase or the like is under way.
    pub fn is_busy(&self) -> bool {
        [
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "rebase-merge",
            "rebase-apply",
        ]
        .iter()
        .any(|name| self.git_dir.join(name).exists())
            || ["CHERRY_PICK_HEAD", "REVERT_HEAD"]
                .iter()
                .any(|name| self.tabled(&self.git_dir, name).is_some())
    }

    /// Changed, staged and untracked paths.
    pub async fn uncommitted(&self) -> Result<Vec<String>> {
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
        ];
        let entries = self.git_unfiltered().await.args(status).fields().await?;
        let modified = entries
            .iter()
            .filter_map(|entry| entry.strip_prefix(b" M "));
        let unedited = self.unedited(modified.collect()).await?;
        let paths = entries.iter().filter_map(|entry| entry.get(3..));
        Ok(paths
            .filter(|path| !unedited.contains(*path))
            .map(|path| String::from_utf8_lossy(path).into_owned())
            .collect())
    }

    /// Those of `suspects` that only seem to be modified.
    pub(super) async fn unedited(&self, suspects: BTreeSet<&[u8]>) -> Result<BTreeSet<Vec<u8>>> {
        if suspects.is_empty() {
            return Ok(BTreeSet::new());
        }
        let filters = self.filters().await;
        unedited(|| self.git().settings(&filters), &self.root, suspects).await
    }

    pub async fn tracks(&self, path: &str) -> bool {
        self.git()
            .args(["ls-files", "--error-unmatch", "--", path])
            .run()
            .await
            .is_ok()
    }
}
