//! Takes a clone's files back into a tree, through a git directory and an index of Autobots' own.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{LARGEST_FILE, RoleClone, copy_index};
use crate::lfs;
use crate::trees::written;
use crate::unedited::unedited_among;
use autobots_config::PathUse;
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::TreeId;
use autobots_host::disk_space;

/// The new paths in a clone that taking its files would pass over.
pub struct UntakenFiles {
    pub ignored: Vec<String>,
    /// Folders that are git repos of their own.
    pub repos: Vec<String>,
}

impl RoleClone {
    /// What `take` would pass over, at the path `only` or anywhere. What `unread` matches is not entered.
    pub async fn left_out(
        &self,
        ignored: &[String],
        unread: &[&str],
        only: Option<&str>,
    ) -> Result<UntakenFiles> {
        let trees = self.trees()?;
        let others = |flags: Vec<String>| {
            trees
                .git_in(&self.dir)
                .env("GIT_WORK_TREE", &self.dir)
                .env("GIT_INDEX_FILE", &self.made.index)
                .args(["ls-files", "-z", "--others"])
                .args(flags)
                .args(["--"])
                .args(only)
                .names()
        };
        let exclude = |pattern: &str| format!("--exclude={pattern}");
        let rules = ignored.iter().map(|pattern| exclude(pattern));
        let (mut all, seen) = tokio::try_join!(
            others(unread.iter().copied().map(exclude).collect()),
            others(rules.chain(["--exclude-standard".into()]).collect()),
        )?;
        let seen = BTreeSet::from_iter(seen);
        all.retain(|path| !seen.contains(path));
        let repos = seen.into_iter().filter(|path| path.ends_with('/'));
        Ok(UntakenFiles {
            ignored: all,
            repos: repos.collect(),
        })
    }

    /// The clone's files as a tree, and the changed paths that were left out of it.
    pub async fn take(
        &self,
        ignored: &[String],
        may_change: impl Fn(&str) -> bool,
    ) -> Result<(TreeId, Vec<String>)> {
        // Each call starts from the index of the fresh clone, so a file that an earlier call took can be ignored later.
        self.require_intact()?;
        // On a full disk, the files may not be what their author wrote.
        disk_space::require(&self.dir)?;
        let trees = self.trees()?;
        let scratch = trees.scratch()?;
        let index = scratch.path().join("index");
        copy_index(&self.made.index, &index).or_could_not("copy a clone's index")?;
        let git = || {
            trees
                .git_in(&self.dir)
                .env("GIT_WORK_TREE", &self.dir)
                .env("GIT_INDEX_FILE", &index)
        };
        let untracked = || {
            let excludes = ignored.iter().map(|pattern| format!("--exclude={pattern}"));
            let git = git().setting("core.ignoreCase=false");
            git.args(["ls-files", "-z", "--others", "--exclude-standard"])
                .args(excludes)
                .fields()
        };
        // Unlike `diff-files`, this passes over a file that was only touched.
        let diff = [
            "diff",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        let (mut present, changes) = tokio::try_join!(untracked(), git().args(diff).fields())?;
        let (gone, changes): (Vec<_>, Vec<_>) = changes
            .chunks_exact(2)
            .partition(|pair| pair[0].ends_with(b"D"));
        let paths = |pairs: &[&[Vec<u8>]]| Vec::from_iter(pairs.iter().map(|pair| pair[1].clone()));
        let (mut gone, mut edited) = (paths(&gone), paths(&changes));
        let is_denied = |usage, path: &[u8]| self.denied.denies(usage, OsStr::from_bytes(path));
        // A file in place of a folder would push out all that the folder holds.
        let needed_folders: BTreeSet<PathBuf> = (gone.iter())
            .filter(|path| is_denied(PathUse::Changing, path))
            .flat_map(|path| Path::new(OsStr::from_bytes(path)).ancestors())
            .map(Path::to_owned)
            .collect();
        // Files that may not be read were never in a model's clone, so their absence is not the model's change.
        gone.retain(|path| !is_denied(PathUse::Reading, path));
        let may_change = |name: &str| {
            may_change(name)
                && !self.denied.denies(PathUse::Changing, name)
                && !needed_folders.contains(Path::new(name))
        };
        let mut dropped = Vec::new();
        let mut allowed = |paths: Vec<Vec<u8>>| -> Vec<u8> {
            let mut kept = Vec::new();
            for path in paths {
                let name = String::from_utf8_lossy(&path);
                let size = self
                    .dir
                    .join(OsStr::from_bytes(&path))
                    .symlink_metadata()
                    .map_or(0, |file| file.len());
                match () {
                    () if name.ends_with('/') => {
                        dropped.push(format!("{name} (a git repo of its own)"))
                    }
                    () if size > LARGEST_FILE => dropped.push(format!("{name} (over 100 MB)")),
                    () if !may_change(&name) || name.eq_ignore_ascii_case(lfs::SETTINGS_FILE) => {
                        dropped.push(name.into_owned())
                    }
                    () => kept.extend([&path[..], b"\0"].concat()),
                }
            }
            kept
        };
        let gone = allowed(gone);
        if !gone.is_empty() {
            git()
                .args(["update-index", "--force-remove", "-z", "--stdin"])
                .input(gone)
                .run()
                .await?;
            // A folder in the place of a file is listed only once that file has left the index.
            present = untracked().await?;
        }
        // On a disk that ignores case, a file that was renamed only in case is still found under its old name.
        if !present.is_empty() && self.dir.join(".GIT").exists() {
            let tracked = git().args(["ls-files", "-z"]).fields().await?;
            let is_renamed =
                |old: &Vec<u8>| present.iter().any(|new| new.eq_ignore_ascii_case(old));
            edited.retain(|path| !is_renamed(path));
            let renamed = allowed(tracked.into_iter().filter(is_renamed).collect());
            git()
                .args(["update-index", "--force-remove", "-z", "--stdin"])
                .input(renamed)
                .run()
                .await?;
        }
        let same = unedited_among(git, &self.dir, changes).await?;
        edited.retain(|path| !same.contains(path));
        present.extend(edited);
        // Without its filter, git would commit the whole file where a pointer belongs.
        let mut unstorable = Vec::new();
        if !lfs::is_installed() && !present.is_empty() {
            let paths = [present.join(&0), vec![0]].concat();
            unstorable = lfs::tracked(git().args(["check-attr"]), paths).await?;
            present.retain(|path| !unstorable.contains(path));
        }
        git().updating_index(allowed(present)).run().await?;
        let tree = written(&scratch, git().args(["write-tree"]).text().await?)?;
        self.require_intact()?;
        dropped.extend(unstorable.iter().map(|path| {
            let name = String::from_utf8_lossy(path);
            format!("{name} (it belongs in Git LFS, which is not installed)")
        }));
        Ok((tree, dropped))
    }
}
