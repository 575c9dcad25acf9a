//! Makes a repo in a folder that is in none, and gives a repo its first commit.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::folders::remove;
use super::git::Git;
use super::{FirstFiles, Repo, Trees};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::{CommitId, TreeId};

impl Repo {
    /// Whether a project in `dir` would need a repo of its own. A repo that git finds but cannot
    /// use is still a repo. One of the whole home folder, as for dotfiles, holds only what it tracks.
    pub async fn is_missing_at(dir: &Path, home: &Path) -> bool {
        if dir.join(".git").symlink_metadata().is_ok() {
            return false;
        }
        match Self::discover(dir).await {
            Ok(repo) if repo.root == home => !repo.tracks(&dir.to_string_lossy()).await,
            Ok(_) => false,
            Err(error) => error.message.contains("not a git repository (or any"),
        }
    }

    /// The repo that [`Self::create`] would make, for reading the folder's settings.
    pub fn planned_at(dir: &Path) -> Self {
        Self {
            root: dir.to_owned(),
            git_dir: dir.join(".git"),
            common_dir: dir.join(".git"),
        }
    }

    /// Runs `git init` with the user's settings, but on `main` unless they name a branch.
    pub async fn create(dir: &Path) -> Result<Self> {
        let git_dir = dir.join(".git");
        // If two runs start at once, only one can make this folder, so only that run may ever remove the repo.
        fs::create_dir(&git_dir).or_could_not(format_args!("make a repo in {}", dir.display()))?;
        let named = Git::within(dir).args(["config", "init.defaultBranch"]);
        let branch = named.text().await.unwrap_or_else(|_| "main".into());
        let init = Git::within(dir).args(["init", "-q", "-b", &branch, "."]);
        if let Err(error) = init.run().await {
            remove(git_dir).await?;
            return Err(error);
        }
        Self::discover(dir).await
    }

    /// Takes [`Self::create`] back, unless someone has since added to the first commit.
    pub async fn undo_creation(&self) -> Result<()> {
        let commits = self.git().args(["rev-list", "--all", "--count"]);
        match commits.text().await?.as_str() {
            "0" | "1" => remove(self.git_dir.clone()).await,
            _ => Ok(()),
        }
    }

    /// The tree of a first commit. It is built apart from the index, where the user may have staged what must stay out.
    pub async fn tree_of_files(&self, files: &FirstFiles) -> Result<TreeId> {
        let scratch = tempfile::tempdir_in(&self.git_dir).or_could_not("make a scratch folder")?;
        let git = || {
            self.git()
                .env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        let paths = files.taken.iter();
        let list = paths.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat());
        let add = git().args(["update-index", "--add", "--remove", "-z", "--stdin"]);
        add.input(list.collect::<Vec<u8>>()).run().await?;
        git().args(["write-tree"]).text().await.map(TreeId::new)
    }

    /// Puts the checkout's branch at `commit`, which holds `files`, and has git ignore what stayed out.
    pub async fn begin_with(&self, commit: &CommitId, files: &FirstFiles) -> Result<()> {
        let info = self.common_dir.join("info");
        let open = || {
            let mut options = fs::File::options();
            options.create(true).append(true).open(info.join("exclude"))
        };
        fs::create_dir_all(&info)
            .and_then(|()| writeln!(open()?, "\n{}", files.ignored.join("\n")))
            .or_could_not("write the repo's ignore list")?;
        let branch = self.branch().await.unwrap_or_default();
        self.found_branch(&branch, commit).await?;
        self.git().args(["reset", "-q"]).run().await
    }
}

impl Trees {
    /// An unsigned commit with no parent.
    pub async fn root_commit(&self, tree: &TreeId) -> Result<CommitId> {
        let scratch = self.scratch()?;
        let git = self.git_in(scratch.path());
        let git = git.args(["commit-tree", "-m", "The first files", tree.as_str()]);
        git.text().await.map(CommitId::new)
    }
}
