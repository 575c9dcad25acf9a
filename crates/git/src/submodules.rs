//! Puts each submodule's files in a clone, from any copy of it that the user's repo has.

use std::path::{Component, Path, PathBuf};

use super::git::Git;
use super::worktrees::root_of;
use super::{Repo, Trees, lfs};
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::{headline, shell_word};
use autobots_host::disk_space;

/// Where copies of a repo are: git directories, and worktrees.
#[derive(Default)]
struct Copies {
    git_dirs: Vec<PathBuf>,
    roots: Vec<PathBuf>,
}

impl Repo {
    /// Gives the submodules' paths. A new worktree has none checked out, so every worktree is tried.
    pub(super) async fn fill_submodules(
        &self,
        trees: &Trees,
        commit: &CommitId,
        into: &Path,
    ) -> Result<Vec<String>> {
        let others = self.git_dirs().map(|dir| root_of(&dir));
        let copies = Copies {
            git_dirs: self.git_dirs().collect(),
            roots: [self.root.clone()].into_iter().chain(others).collect(),
        };
        let filled = self.fill(trees, &copies, (&self.common_dir, commit.as_str()), into);
        filled.await
    }

    async fn fill(
        &self,
        trees: &Trees,
        copies: &Copies,
        (git_dir, commit): (&Path, &str),
        into: &Path,
    ) -> Result<Vec<String>> {
        if !into.join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        let git = |git_dir: &Path, dir: &Path| {
            trees
                .git_in(dir)
                .env("GIT_OBJECT_DIRECTORY", git_dir.join("objects"))
                .settings(&lfs::offline(&git_dir.join("lfs")))
        };
        let named = ["config", "-z", "--file", ".gitmodules", "--list"];
        let named = git(git_dir, into).args(named).names().await;
        let named = named.unwrap_or_default();
        let listing = git(git_dir, into).args(["ls-tree", "-r", "-z", commit]);
        let mut paths = Vec::new();
        for entry in listing.names().await? {
            let Some((pinned, path)) = entry
                .strip_prefix("160000 commit ")
                .and_then(|rest| rest.split_once('\t'))
            else {
                continue;
            };
            let own = copies.of_module(path, &named).await;
            let target = into.join(path);
            let mut source = None;
            for git_dir in &own.git_dirs {
                let scratch = trees.scratch()?;
                let checkout = git(git_dir, &target)
                    .env("GIT_WORK_TREE", &target)
                    .env("GIT_INDEX_FILE", scratch.path().join("index"))
                    .args(["read-tree", "--reset", "-u", pinned]);
                if checkout.run().await.is_ok() {
                    source = Some(git_dir);
                    break;
                }
            }
            let Some(source) = source else {
                disk_space::require(into)?;
                return Err(Error::input(format!(
                    "the submodule {} has not been downloaded at the commit that the repo names",
                    headline(path, 200)
                ))
                .hint(format!(
                    "Run `git submodule update --init --recursive` in {}.",
                    shell_word(&self.root.to_string_lossy())
                )));
            };
            Box::pin(self.fill(trees, &own, (source, pinned), &target)).await?;
            paths.push(path.to_owned());
        }
        Ok(paths)
    }
}

impl Copies {
    /// `settings` are those of `.gitmodules`, each a key, a line break and a value.
    async fn of_module(&self, path: &str, settings: &[String]) -> Self {
        let name = settings.iter().find_map(|setting| {
            let key = setting.strip_suffix(path)?.strip_suffix(".path\n")?;
            key.strip_prefix("submodule.").map(Path::new)
        });
        let stays_inside = |name: &&Path| {
            name.components()
                .all(|part| matches!(part, Component::Normal(_)))
        };
        let mut copies = Self::default();
        if let Some(name) = name.filter(stays_inside) {
            let kept = self.git_dirs.iter();
            let kept = kept.map(|dir| dir.join("modules").join(name));
            copies.git_dirs = kept.filter(|dir| dir.join("objects").is_dir()).collect();
        }
        for root in self.roots.iter().map(|root| root.join(path)) {
            let ask = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
            if root.join(".git").exists()
                && !copies.roots.contains(&root)
                && let Ok(git_dir) = Git::within(&root).args(ask).text().await
            {
                copies.git_dirs.push(git_dir.into());
                copies.roots.push(root);
            }
        }
        copies
    }
}
