//! Keeps the files that deny rules cover out of a model's clone: its folder, its objects and its history.
//!
//! Such a clone borrows nothing. It has copies of the latest commits, rewritten without those files.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{FileMode, ObjectType, Oid, Repository, TreeWalkMode, TreeWalkResult};

use super::{Clones, LARGEST_FILE, RoleClone};
use crate::Repo;
use crate::git::Git;
use crate::likeness::Refs;
use crate::objects::{blob, tree};
use crate::storage::oid;
use autobots_config::{DeniedPaths, PathAnchors, PathUse, UserFolders};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;

const MOST_COMMITS: usize = 50;
/// How much history a model's clone gets from a partial clone, which has to fetch the files of each commit.
const MOST_COMMITS_IF_PARTIAL: usize = 2;

impl Clones {
    /// Like `fresh`, for a model to work in. It also holds `other`, under the name that `name_of` gives.
    pub async fn fresh_for_model(
        &self,
        name: &str,
        commit: &CommitId,
        other: Option<&CommitId>,
    ) -> Result<RoleClone> {
        let mut clone = self.fresh(name, commit).await?;
        if self.denied.hides_in_project() {
            self.remove_denied_files(&clone.dir)?;
            self.rewrite_history(&clone.dir, commit, other).await?;
            clone.borrowed.clear();
        }
        Ok(clone)
    }

    /// What git in a model's clone calls a commit.
    pub fn name_of<'a>(&self, commit: &'a CommitId) -> &'a str {
        if self.denied.hides_in_project() {
            commit.short()
        } else {
            commit.as_str()
        }
    }

    fn remove_denied_files(&self, dir: &Path) -> Result<()> {
        let found = self.denied.find(PathUse::Reading, dir, &[".git"]);
        for path in found.iter().filter(|path| !path.starts_with(".git")) {
            let path = dir.join(path);
            let removed = if path.is_dir() && !path.is_symlink() {
                fs::remove_dir_all(&path)
            } else {
                fs::remove_file(&path)
            };
            removed.or_could_not("take a denied file out of a clone")?;
        }
        Ok(())
    }

    async fn rewrite_history(
        &self,
        dir: &Path,
        commit: &CommitId,
        other: Option<&CommitId>,
    ) -> Result<()> {
        const ACTION: &str = "take the denied files out of a clone's history";
        let git_dir = dir.join(".git");
        let most = if self.repo.is_partial() {
            MOST_COMMITS_IF_PARTIAL
        } else {
            MOST_COMMITS
        };
        let mut lines = Vec::new();
        // The clone's own line is last, so that a commit that is in both is named by it.
        for (tip, count) in other
            .map(|tip| (tip, 2))
            .into_iter()
            .chain([(commit, most)])
        {
            let line = self.repo.latest(tip, count)?;
            for (id, _) in &line {
                self.repo.complete(id).await?;
            }
            lines.push(line.into_iter().map(|(id, _)| id).collect::<Vec<_>>());
        }
        let (new_ids, oldest) =
            Rewriter::copy(&git_dir, &self.denied, &lines).or_could_not(ACTION)?;

        let head = fs::read_to_string(git_dir.join("HEAD")).or_could_not(ACTION)?;
        let branch = head.trim_end().trim_start_matches("ref: refs/heads/");
        let new_head = CommitId::new(new_ids[commit.as_str()].as_str());
        let refs = Refs::of(&self.repo).await?.rewritten(&new_ids, &oldest);
        refs.write(&git_dir, branch, &new_head)?;
        let _ = fs::remove_file(git_dir.join("shallow"));
        let git = || {
            Git::isolated(dir)
                .holding_lock(&self.trees.process_lock)
                .env("GIT_DIR", &git_dir)
                .env("GIT_WORK_TREE", dir)
        };
        git().args(["read-tree", "--reset", "HEAD"]).run().await?;
        // A repack copies just the objects that the refs and the index reach.
        let repack = ["repack", "-a", "-d", "-n", "-q", "--window=0"];
        git().args(repack).run().await?;
        fs::remove_file(git_dir.join("objects/info/alternates")).or_could_not(ACTION)
    }
}

impl Repo {
    pub fn anchors(&self, folders: &UserFolders) -> PathAnchors {
        PathAnchors::new(&self.root, &self.common_dir, folders)
    }

    /// Shows `visit` the path and the bytes of each `wanted` file of a commit.
    pub fn each_file(
        &self,
        commit: &CommitId,
        wanted: impl Fn(&str) -> bool,
        mut visit: impl FnMut(&str, &[u8]),
    ) -> Result<()> {
        self.read(|repo| {
            let mut files = Vec::new();
            tree(repo, commit)?.walk(TreeWalkMode::PreOrder, |folder, entry| {
                let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
                if entry.kind() == Some(ObjectType::Blob) && wanted(&path) {
                    files.push((path, entry.id(), entry.filemode()));
                }
                TreeWalkResult::Ok
            })?;
            for (path, id, mode) in files {
                if let Some(file) = blob(repo, id, mode, LARGEST_FILE)? {
                    visit(&path, &file.bytes);
                }
            }
            Ok(())
        })
    }

    /// Whether git may have stored a file that may not be read, in a commit, a stash or the index.
    pub async fn may_store_denied(&self, denied: &DeniedPaths) -> Result<bool> {
        if !denied.hides_in_project() || self.is_partial() {
            return Ok(denied.hides_in_project());
        }
        let log = "log --all --reflog --root -m --no-renames --no-show-signature --format= --name-only -z";
        let mut paths = self.git().args(log.split(' ')).fields().await?;
        paths.extend(self.git().args(["ls-files", "-z"]).fields().await?);
        paths.sort_unstable();
        paths.dedup();
        let is_denied = |path: &Vec<u8>| denied.denies(PathUse::Reading, OsStr::from_bytes(path));
        Ok(paths.iter().any(is_denied))
    }
}

/// A folder without its denied entries.
#[derive(Clone)]
struct Stripped {
    tree: Oid,
    removed: Vec<(PathBuf, Oid)>,
}

struct Rewriter<'a> {
    repo: &'a Repository,
    denied: &'a DeniedPaths,
    known: HashMap<(PathBuf, Oid), Stripped>,
}

impl Rewriter<'_> {
    /// Copies commits without their denied files. Each of `lines` is a chain of commits, the newest first. Gives
    /// each copy's id, and the oldest commit of the last chain.
    fn copy(
        git_dir: &Path,
        denied: &DeniedPaths,
        lines: &[Vec<CommitId>],
    ) -> Result<(BTreeMap<String, String>, String), git2::Error> {
        let repo = Repository::open_bare(git_dir)?;
        let mut rewriter = Rewriter {
            repo: &repo,
            denied,
            known: HashMap::new(),
        };
        let mut new_ids = BTreeMap::new();
        let mut oldest = String::new();
        for line in lines {
            let mut kept: Vec<(git2::Commit<'_>, Stripped)> = Vec::new();
            for id in line {
                let commit = repo.find_commit(oid(id.as_str())?)?;
                let stripped = rewriter.strip(PathBuf::new(), commit.tree_id())?;
                // Before a commit that changed a denied file, its content may have had another name.
                if kept
                    .last()
                    .is_some_and(|(_, newer)| newer.removed != stripped.removed)
                {
                    break;
                }
                kept.push((commit, stripped));
            }
            let mut parent = None;
            for (commit, stripped) in kept.iter().rev() {
                let copy = repo.commit(
                    None,
                    &commit.author(),
                    &commit.committer(),
                    &String::from_utf8_lossy(commit.message_bytes()).replace('\0', ""),
                    &repo.find_tree(stripped.tree)?,
                    &Vec::from_iter(&parent),
                )?;
                if parent.is_none() {
                    oldest = copy.to_string();
                }
                new_ids.insert(commit.id().to_string(), copy.to_string());
                parent = Some(repo.find_commit(copy)?);
            }
        }
        Ok((new_ids, oldest))
    }

    fn strip(&mut self, folder: PathBuf, id: Oid) -> Result<Stripped, git2::Error> {
        let key = (folder, id);
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let repo = self.repo;
        let tree = repo.find_tree(id)?;
        let mut builder = repo.treebuilder(Some(&tree))?;
        let mut removed = Vec::new();
        for entry in &tree {
            let name = entry.name_bytes();
            let path = key.0.join(OsStr::from_bytes(name));
            if self.denied.denies(PathUse::Reading, &path) {
                builder.remove(name)?;
                removed.push((path, entry.id()));
            } else if entry.kind() == Some(ObjectType::Tree) {
                let inner = self.strip(path, entry.id())?;
                if inner.removed.is_empty() {
                    continue;
                }
                if repo.find_tree(inner.tree)?.is_empty() {
                    builder.remove(name)?;
                } else {
                    builder.insert(name, inner.tree, FileMode::Tree.into())?;
                }
                removed.extend(inner.removed);
            }
        }
        let tree = if removed.is_empty() {
            id
        } else {
            builder.write()?
        };
        let stripped = Stripped { tree, removed };
        self.known.insert(key, stripped.clone());
        Ok(stripped)
    }
}
