//! Makes, rebuilds and removes the worktrees that the team has for itself.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Repo;
use super::clone::copy_index;
use super::folders::{discard, entries, is_occupied, remove};
use super::git::Git;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;

impl Repo {
    pub async fn add_worktree(&self, dir: &Path, branch: &str, at: &CommitId) -> Result<Self> {
        fs::create_dir_all(dir).or_could_not(format!("create {}", dir.display()))?;
        // Step by step, because git's own way takes locks that no note would account for.
        self.found_branch(branch, at).await?;
        let add = self.git().args(["worktree", "add", "-q", "--no-checkout"]);
        add.args([dir]).args([branch]).run().await?;
        let own = Self::discover(dir).await?;
        let fill = own
            .git_unfiltered()
            .await
            .holding_lock(&self.process_lock());
        fill.args(["read-tree", "--reset", "-u", "HEAD"])
            .run()
            .await?;
        Ok(own)
    }

    /// Takes back an `add_worktree`, however far it got. `mark` is in the name of no other worktree.
    pub async fn undo_worktree(
        &self,
        dir: &Path,
        mark: &str,
        branch: &str,
        at: &CommitId,
    ) -> Result<()> {
        for git_dir in self.git_dirs().skip(1) {
            if git_dir
                .file_name()
                .is_some_and(|name| name.to_string_lossy().ends_with(mark))
            {
                remove(git_dir).await?;
            }
        }
        remove(dir.to_owned()).await?;
        if self.tip(branch)?.as_ref() == Some(at) && self.holders(branch).is_empty() {
            self.keep(&format!("refs/heads/{branch}"), None).await?;
        }
        Ok(())
    }

    /// The git directory of each worktree: the main one's first, then each linked one's.
    pub(super) fn git_dirs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        [self.common_dir.clone()]
            .into_iter()
            .chain(entries(&self.common_dir.join("worktrees")))
    }

    /// The git directories of the worktrees that are on a branch, or are rebasing it.
    pub(super) fn holders(&self, branch: &str) -> Vec<PathBuf> {
        let name = format!("refs/heads/{branch}");
        let files = [
            "HEAD",
            "rebase-merge/head-name",
            "rebase-merge/update-refs",
            "rebase-apply/head-name",
        ];
        let names_it = |file: PathBuf| {
            fs::read_to_string(file)
                .is_ok_and(|text| text.split_whitespace().any(|word| word == name))
        };
        self.git_dirs()
            .filter(|dir| {
                files.iter().any(|file| names_it(dir.join(file)))
                    || self.tabled(dir, "HEAD").as_ref() == Some(&name)
            })
            .collect()
    }

    /// Puts back whichever parts of this linked worktree are missing, and says whether any was.
    /// No file that is there is changed, and it can be cut short at any point.
    pub async fn rebuild(&self, branch: &str) -> Result<bool> {
        let pointer = self.root.join(".git");
        let git_dir = &self.git_dir;
        let has_files = entries(&self.root).any(|path| path != pointer);
        let line = |prefix: &str, path: &Path| {
            [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
        };
        // In a repo with a reftable, the HEAD file must exist, but its content is not used.
        let head = if self.has_reftable() {
            ".invalid"
        } else {
            branch
        };
        let lacks_table = self.has_reftable() && !git_dir.join("reftable/tables.list").exists();
        let parts = [
            (git_dir.join("commondir"), b"../..\n".to_vec()),
            (
                git_dir.join("HEAD"),
                format!("ref: refs/heads/{head}\n").into_bytes(),
            ),
            (git_dir.join("gitdir"), line("", &pointer)),
        ];
        let is_missing = |path: &Path| {
            path.symlink_metadata()
                .map_or(true, |about| about.is_file() && about.len() == 0)
        };
        let index = git_dir.join("index");
        if !is_missing(&pointer)
            && !is_missing(&index)
            && !lacks_table
            && !parts.iter().any(|(path, _)| is_missing(path))
        {
            return self.is_where_it_was().await.map(|()| false);
        }
        if let Some(other) = self.holders(branch).iter().find(|dir| *dir != git_dir) {
            return Err(Error::environment(format!(
                "the team's worktree, {}, is gone, and its branch {branch} is now in use in {}",
                self.root.display(),
                root_of(other).display()
            ))
            .resume_hint("Switch to another branch there, then run `autobots team resume`."));
        }
        let rebuilding = || format!("rebuild {}", self.root.display());
        fs::create_dir_all(git_dir).or_could_not(rebuilding())?;
        for (path, bytes) in parts.iter().filter(|(path, _)| is_missing(path)) {
            autobots_host::files::write_atomically(path, bytes).or_could_not(rebuilding())?;
        }
        if lacks_table {
            fs::create_dir_all(git_dir.join("reftable")).or_could_not(rebuilding())?;
            let point = ["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")];
            Git::inside(git_dir).args(point).run().await?;
        }

        let draft = Self {
            root: self.root.with_added_extension("draft"),
            ..self.clone()
        };
        let draft_index = git_dir.join("rebuilding");
        remove(draft.root.clone()).await?;
        let _ = fs::remove_file(draft_index.with_extension("lock"));
        fs::create_dir_all(&draft.root).or_could_not(rebuilding())?;
        let git = async || {
            draft
                .git_unfiltered()
                .await
                .env("GIT_INDEX_FILE", &draft_index)
        };
        if is_missing(&index) {
            git().await.args(["read-tree", "HEAD"]).run().await?;
            fs::rename(&draft_index, &index).or_could_not(rebuilding())?;
        }
        if !has_files {
            // The files are restored from the index, which holds whatever the user had staged.
            copy_index(&index, &draft_index).or_could_not(rebuilding())?;
            git()
                .await
                .args(["checkout-index", "--all", "--quiet"])
                .run()
                .await?;
            let _ = (fs::remove_file(&draft_index), fs::remove_file(&pointer));
            fs::rename(&draft.root, &self.root).or_could_not(rebuilding())?;
        }
        remove(draft.root).await?;
        if is_missing(&pointer) {
            fs::write(&pointer, line("gitdir: ", git_dir)).or_could_not(rebuilding())?;
        }
        self.is_where_it_was().await.map(|()| true)
    }

    async fn is_where_it_was(&self) -> Result<()> {
        match Self::discover(&self.root).await {
            Ok(found) if found.git_dir == self.git_dir => Ok(()),
            _ => Err(Error::environment(format!("{} is no longer the team's worktree", self.root.display()))
                .resume_hint("Move that folder aside, then run `autobots team resume`, which makes it again from the branch.")),
        }
    }

    /// Why removing this linked worktree could cost the user something, if it could.
    pub async fn reason_to_keep(&self, branch: &str) -> Result<Option<&'static str>> {
        let ignored = async || {
            let others = [
                "ls-files",
                "-z",
                "--others",
                "--directory",
                "--no-empty-directory",
            ];
            self.git()
                .args(others)
                .bytes()
                .await
                .map(|list| !list.is_empty())
        };
        Ok(Some(match () {
            () if is_occupied(&self.root) => "you, or a program of yours, stand in it",
            () if self.is_where_it_was().await.is_err() => "git no longer knows it as the team's",
            () if self.git_dir.join("locked").exists() => "you locked it",
            () if self.is_busy() || self.branch().await.as_deref() != Some(branch) => {
                "it is no longer on the team's branch, or is in a merge or rebase"
            }
            () if self.git_dir.join("modules").exists() => "it holds submodules",
            () if !self.uncommitted().await?.is_empty() => {
                "it holds uncommitted or untracked files"
            }
            () if ignored().await? => "it holds files that git ignores",
            () => return Ok(None),
        }))
    }

    /// Removes this linked worktree. Its branch stays.
    pub async fn remove_worktree(&self) -> Result<()> {
        discard(self.root.clone()).await?;
        remove(self.git_dir.clone()).await
    }
}

/// The worktree that a git directory belongs to.
pub(super) fn root_of(git_dir: &Path) -> PathBuf {
    let pointer = fs::read_to_string(git_dir.join("gitdir"))
        .map(|path| git_dir.join(path.trim_end_matches('\n')));
    let pointer = pointer.unwrap_or_else(|_| git_dir.to_owned());
    match pointer.parent() {
        Some(root) if pointer.ends_with(".git") => root.to_owned(),
        _ => pointer,
    }
}

/// Whether the worktree of this git directory has been deleted.
pub fn is_gone(git_dir: &Path) -> bool {
    let is_absent = |path: &Path| path.try_exists().is_ok_and(|exists| !exists);
    is_absent(git_dir) || is_absent(&root_of(git_dir))
}
