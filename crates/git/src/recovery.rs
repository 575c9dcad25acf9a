//! Finishes advancing a branch, when that was cut short after the ref had moved and before the checkout followed.
//!
//! A file is replaced only if git holds all that is in it. Anything else is an edit of the user's.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::git::Git;
use super::index::HeldIndex;
use super::{BranchAdvance, Repo, Trees};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_core::text::listed;

/// A write that a kill or a full disk cuts short ends on a multiple of this.
const BLOCK: usize = 512;
/// How many paths go on one command line.
const AT_ONCE: usize = 200;

type Paths = BTreeSet<PathBuf>;

impl Repo {
    /// Brings the checkout's files and index up to the branch, and gives what the user must be told.
    pub(super) async fn mend(
        &self,
        index: HeldIndex<'_>,
        trees: &Trees,
        advance: &BranchAdvance,
    ) -> Result<Vec<String>> {
        let BranchAdvance {
            branch,
            parent,
            commit,
            ..
        } = advance;
        let moved = || {
            Error::environment(format!(
                "the branch {branch} moved while its files were being updated"
            ))
            .resume_hint("Nothing is lost. Run `autobots team resume`.")
        };
        index.draft().await?;
        let mut tip = self.tip(branch)?.ok_or_else(moved)?;
        let mut news = Vec::new();
        // A commit made from the old index holds the old files, and so takes the work out again.
        let whole = trees.rebase(parent, commit, &self.tree_of(&tip)?).await?;
        if let Some(tree) = &whole
            && *tree != self.tree_of(&tip)?
        {
            let restored = self.commit(tree, Some(&tip), &advance.restoring).await?;
            if !self.move_branch(branch, &tip, &restored).await? {
                return Err(moved());
            }
            news.push(format!(
                "Your commit {} was made before your files had caught up with the team's commit {}, and so undid it. Commit {} brings the team's work back, and keeps yours.",
                tip.short(), commit.short(), restored.short()
            ));
            tip = restored;
        }

        let changed = self.changed_by(advance).await?;
        let mut versions = vec![tip.clone(), commit.clone(), parent.clone()];
        versions.extend(self.resolve(&format!("{tip}^")).await);
        self.catch_up(&index, &changed, &versions)
            .await
            .map_err(|error| {
                Error::environment(format!(
                    "the branch has moved, but its files could not be updated: {}",
                    error.message
                ))
                .resume_hint(error.hint.unwrap_or_else(|| {
                    "Move the files that it names aside, then run `autobots team resume`.".into()
                }))
            })?;
        (advance.reached)("files-written");
        index.publish()?;
        (advance.reached)("index-written");

        if whole.is_none() {
            return Err(Error::environment(format!(
                "your commit {} was made before your files had caught up with the team's commit {}, and may have undone part of it",
                tip.short(), commit.short()
            ))
            .resume_hint(format!("See what differs with `git diff {commit} {tip}`, commit whatever should come back, then run `autobots team resume`.")));
        }
        let mut edited = self.uncommitted().await?;
        edited.retain(|path| changed.contains(Path::new(path)));
        if !edited.is_empty() {
            news.push(format!(
                "You edited files before they had caught up with the team's commit {}: {}. Your edits are untouched, so those files may lack the team's work. Look at `git diff HEAD` before you commit them.",
                commit.short(), listed(edited)
            ));
        }
        Ok(news)
    }

    /// Brings `changed` to the first of `versions`, wherever it still is as in one of them.
    async fn catch_up(
        &self,
        index: &HeldIndex<'_>,
        changed: &Paths,
        versions: &[CommitId],
    ) -> Result<()> {
        let mut staged_by_user = changed.clone();
        for version in versions {
            staged_by_user = &staged_by_user & &self.staged_against(version).await?;
        }
        let ours: Vec<&PathBuf> = changed.difference(&staged_by_user).collect();
        for some in ours.chunks(AT_ONCE) {
            index
                .git()
                .await
                .args(["reset", "-q", versions[0].as_str(), "--"])
                .args(some)
                .run()
                .await?;
        }
        for path in &ours {
            if self.blocked_at(path).is_none() && self.is_in_git(path, versions).await? {
                fs::remove_file(self.root.join(path))
                    .or_could_not(format!("replace {}", path.display()))?;
            }
            // An empty folder may stand where a file must.
            for folder in path
                .ancestors()
                .filter(|folder| !folder.as_os_str().is_empty())
            {
                if self.blocked_at(folder).is_none() && !self.is_submodule(&versions[0], folder) {
                    let _ = fs::remove_dir(self.root.join(folder));
                }
            }
        }
        let mut missing = paths(index.git().await.args(["ls-files", "-z", "--deleted"])).await?;
        missing.retain(|path| ours.binary_search(&path).is_ok() && self.blocked_at(path).is_none());
        for some in Vec::from_iter(missing).chunks(AT_ONCE) {
            index
                .git()
                .await
                .args(["checkout-index", "-u", "--"])
                .args(some)
                .run()
                .await?;
        }
        Ok(())
    }

    /// The file or link that stands where one of the path's folders should.
    fn blocked_at<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let mut folders = path
            .ancestors()
            .skip(1)
            .filter(|folder| !folder.as_os_str().is_empty());
        folders.find(|folder| {
            self.root
                .join(folder)
                .symlink_metadata()
                .is_ok_and(|about| !about.is_dir())
        })
    }

    /// Whether there is a file that equals one of its versions, or is the beginning of a new one.
    async fn is_in_git(&self, path: &Path, versions: &[CommitId]) -> Result<bool> {
        let file = self.root.join(path);
        let link = file
            .read_link()
            .map(|target| target.into_os_string().into_vec());
        let Ok(found) = link.or_else(|_| fs::read(&file)) else {
            return Ok(false);
        };
        let fits = |age: usize, bytes: &[u8]| {
            bytes == found || (age < 2 && found.len() % BLOCK == 0 && bytes.starts_with(&found))
        };
        let mut present = Vec::new();
        for (age, version) in versions.iter().enumerate() {
            match self.stored(version, path)? {
                Some(bytes) if fits(age, &bytes) => return Ok(true),
                Some(_) => present.push((age, version)),
                None => {}
            }
        }
        // A checkout may have other line endings.
        for (age, version) in present {
            let mut name = OsString::from(format!("{version}:"));
            name.push(path);
            let git = self.git_unfiltered().await.args(["cat-file", "--filters"]);
            if fits(age, &git.args([name]).bytes().await?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) async fn changed_by(&self, advance: &BranchAdvance) -> Result<Paths> {
        let from = advance.parent.as_str();
        let to = advance.commit.as_str();
        paths(
            self.git()
                .args(["diff-tree", "-r", "-z", "--name-only", from, to]),
        )
        .await
    }

    /// Where the checkout's own index differs from a commit.
    pub(super) async fn staged_against(&self, commit: &CommitId) -> Result<Paths> {
        paths(self.git().args([
            "diff-index",
            "--cached",
            "-z",
            "--name-only",
            commit.as_str(),
            "--",
        ]))
        .await
    }
}

async fn paths(git: Git) -> Result<Paths> {
    Ok(git
        .fields()
        .await?
        .into_iter()
        .map(|path| OsString::from_vec(path).into())
        .collect())
}
