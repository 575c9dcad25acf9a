//! Builds trees and unsigned commits through a git directory of Autobots' own.
//!
//! That directory has its own settings and index, and writes into the repo's object store.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::folders::remove;
use super::git::Git;
use super::locks::GitProcessLock;
use super::{Repo, lfs};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::{CommitId, TreeId};

const MOST_REMEMBERED: usize = 1024;
const IGNORE_LIST: &str = "info/exclude";
const ATTRIBUTES: &str = "info/attributes";

/// Builds, compares and rebases trees in the repo's object store, without touching the user's index or files.
#[derive(Debug, Clone)]
pub struct Trees {
    dir: PathBuf,
    pub(super) objects: PathBuf,
    pub(super) lfs_storage: PathBuf,
    pub(super) process_lock: GitProcessLock,
    /// All that the directory holds, from which it is made again if the cache is deleted.
    files: Vec<(&'static str, Vec<u8>)>,
    /// The ids of recent results, by what was asked. A task asks for each several times.
    made: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Trees {
    pub async fn open(repo: &Repo, dir: PathBuf) -> Result<Self> {
        // A killed run may have left it half made.
        remove(dir.clone()).await?;
        fs::create_dir_all(&dir).or_could_not(format!("create {}", dir.display()))?;
        Git::isolated(&dir)
            .holding_lock(&repo.process_lock())
            .args(["init", "-q", "--bare", "--template=", "."])
            .args(["--object-format", repo.object_format()?])
            .run()
            .await?;
        copy_shallow_mark(&repo.common_dir, &dir)?;
        let read = |name| Some((name, fs::read(dir.join(name)).ok()?));
        let attributes = fs::read(repo.common_dir.join(ATTRIBUTES)).ok();
        Ok(Self {
            files: ["config", "shallow", "HEAD"]
                .into_iter()
                .filter_map(read)
                .chain(attributes.map(|bytes| (ATTRIBUTES, bytes)))
                .chain([(IGNORE_LIST, repo.own_ignore_list().await)])
                .collect(),
            objects: repo.common_dir.join("objects"),
            lfs_storage: repo.lfs_storage()?,
            process_lock: repo.process_lock(),
            made: Arc::default(),
            dir,
        })
    }

    /// Makes the directory's files again if the cache was deleted. If that fails, the git that follows says why.
    fn heal(&self) {
        for folder in ["refs", "info"] {
            let _ = fs::create_dir_all(self.dir.join(folder));
        }
        for (name, bytes) in &self.files {
            if !self.dir.join(name).exists() {
                let _ = autobots_host::files::write_atomically(&self.dir.join(name), bytes);
            }
        }
    }

    /// What the user has git ignore, apart from the repo's `.gitignore` files.
    pub(super) fn own_ignore_list(&self) -> &[u8] {
        let list = self.files.iter().find(|(name, _)| *name == IGNORE_LIST);
        list.map_or(&[], |(_, bytes)| bytes)
    }

    pub(super) fn git_in(&self, dir: &Path) -> Git {
        self.heal();
        Git::isolated(dir)
            .holding_lock(&self.process_lock)
            .setting("core.excludesFile=/dev/null")
            .settings(&lfs::offline(&self.lfs_storage))
            .env("GIT_DIR", &self.dir)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
    }

    fn git(&self) -> Git {
        self.git_in(&self.dir)
    }

    /// The object that `make` gave for the same `recipe`, unless git has since packed or pruned it.
    async fn once(
        &self,
        recipe: String,
        make: impl Future<Output = Result<String>>,
    ) -> Result<String> {
        let made = || self.made.lock();
        let known = made().get(&recipe).cloned();
        if let Some(id) = known.filter(|id| self.objects.join(&id[..2]).join(&id[2..]).is_file()) {
            return Ok(id);
        }
        let id = make.await?;
        let mut made = made();
        if made.len() >= MOST_REMEMBERED {
            made.clear();
        }
        made.insert(recipe, id.clone());
        Ok(id)
    }

    pub async fn empty(&self) -> Result<TreeId> {
        self.git()
            .args(["hash-object", "-w", "-t", "tree", "--stdin"])
            .text()
            .await
            .map(TreeId::new)
    }

    pub async fn commit(
        &self,
        tree: &TreeId,
        parent: &CommitId,
        message: &str,
    ) -> Result<CommitId> {
        let git = self
            .git()
            .args(["commit-tree", tree.as_str(), "-p", parent.as_str()]);
        let recipe = format!("commit {tree} {parent} {message}");
        self.once(recipe, git.input(message).text())
            .await
            .map(CommitId::new)
    }

    /// A summary of the changes, then the changes.
    pub async fn diff(&self, from: &CommitId, to: &CommitId) -> Result<String> {
        self.git()
            .args([
                "diff-tree",
                "-r",
                "-M",
                "--stat",
                "-p",
                from.as_str(),
                to.as_str(),
            ])
            .text()
            .await
    }

    /// `tree`, with whatever is at `paths` taken from `donor`. With no donor, it is removed.
    pub async fn graft(
        &self,
        tree: &TreeId,
        paths: &[String],
        donor: Option<&TreeId>,
    ) -> Result<TreeId> {
        if paths.is_empty() {
            return Ok(tree.clone());
        }
        let list = |tree: &TreeId| {
            self.git()
                .args(["ls-tree", "-r", "-z", tree.as_str(), "--"])
                .args(paths)
        };
        let make = async {
            let mut changes = Vec::new();
            for entry in list(tree).fields().await? {
                // Mode 0 removes an entry.
                changes.extend([b"0", &entry[6..], b"\0"].concat());
            }
            if let Some(donor) = donor {
                changes.extend(list(donor).bytes().await?);
            }
            Ok(self.change(tree, changes).await?.to_string())
        };
        let recipe = format!("graft {tree} {donor:?} {paths:?}");
        self.once(recipe, make).await.map(TreeId::new)
    }

    /// `tree`, with these files added or replaced. One that is replaced keeps its mode.
    pub async fn write(&self, tree: &TreeId, files: &[(String, Vec<u8>)]) -> Result<TreeId> {
        let mut changes = Vec::new();
        let for_lfs = self.for_lfs(tree, files).await?;
        for (path, bytes) in files {
            let mut bytes = bytes.clone();
            if for_lfs.iter().any(|other| other == path.as_bytes()) {
                let clean = self.git().args(["lfs", "clean", "--", path]);
                bytes = clean.input(bytes).bytes().await?;
            }
            let blob = self
                .git()
                .args(["hash-object", "-w", "--no-filters", "--stdin"])
                .input(bytes)
                .text()
                .await?;
            let old = self
                .git()
                .args(["ls-tree", tree.as_str(), "--", path])
                .text()
                .await?;
            let mode = if old.starts_with("100755") {
                "100755"
            } else {
                "100644"
            };
            changes.extend(format!("{mode} {blob}\t{path}\0").into_bytes());
        }
        self.change(tree, changes).await
    }

    /// Those of the files, such as screenshots, that `tree` would keep in Git LFS. Markdown never is.
    async fn for_lfs(&self, tree: &TreeId, files: &[(String, Vec<u8>)]) -> Result<Vec<Vec<u8>>> {
        let paths = files.iter().filter(|(path, _)| !path.ends_with(".md"));
        let paths: Vec<u8> = paths
            .flat_map(|(path, _)| path.bytes().chain([0]))
            .collect();
        if paths.is_empty() || !lfs::is_installed() {
            return Ok(Vec::new());
        }
        let index = self.scratch()?;
        let git = || self.git().env("GIT_INDEX_FILE", index.path().join("index"));
        git().args(["read-tree", tree.as_str()]).run().await?;
        lfs::tracked(git().args(["check-attr", "--cached"]), paths).await
    }

    async fn change(&self, tree: &TreeId, changes: Vec<u8>) -> Result<TreeId> {
        if changes.is_empty() {
            return Ok(tree.clone());
        }
        let index = self.scratch()?;
        let git = || self.git().env("GIT_INDEX_FILE", index.path().join("index"));
        git().args(["read-tree", tree.as_str()]).run().await?;
        git()
            .args(["update-index", "-z", "--index-info"])
            .input(changes)
            .run()
            .await?;
        written(&index, git().args(["write-tree"]).text().await?)
    }

    /// The change from `base` to `work`, replayed on `onto`. `None` is a conflict.
    pub async fn rebase(
        &self,
        base: &CommitId,
        work: &CommitId,
        onto: &TreeId,
    ) -> Result<Option<TreeId>> {
        let index = self.scratch()?;
        let git = || self.git().env("GIT_INDEX_FILE", index.path().join("index"));
        git()
            .args([
                "read-tree",
                "-i",
                "-m",
                "--aggressive",
                base.as_str(),
                onto.as_str(),
                work.as_str(),
            ])
            .run()
            .await?;
        if let Ok(tree) = git().args(["write-tree"]).text().await {
            return written(&index, tree).map(Some);
        }
        // Both sides changed a file. Before git 2.38 this is bad usage, which counts as a conflict.
        let theirs = self.commit(onto, base, "The branch").await?;
        let merge = self
            .git()
            .args(["merge-tree", "--write-tree", theirs.as_str(), work.as_str()]);
        Ok(merge.text_unless(&[1, 129]).await?.map(TreeId::new))
    }

    pub(super) fn scratch(&self) -> Result<tempfile::TempDir> {
        self.heal();
        tempfile::tempdir_in(&self.dir).or_could_not("make a scratch folder")
    }
}

/// The id of a tree that was just written, if `scratch` is still there. Git takes a deleted index for an empty
/// one, and would give an empty tree.
pub(super) fn written(scratch: &tempfile::TempDir, tree: String) -> Result<TreeId> {
    fs::metadata(scratch.path().join("index"))
        .or_could_not("use the cache, which was deleted meanwhile")?;
    Ok(TreeId::new(tree))
}

/// Copies the `shallow` file, without which git takes the missing parents of a shallow clone for damage.
pub(super) fn copy_shallow_mark(from: &Path, to: &Path) -> Result<()> {
    if from.join("shallow").exists() {
        fs::copy(from.join("shallow"), to.join("shallow"))
            .or_could_not("copy the repo's shallow mark")?;
    }
    Ok(())
}
