//! Git LFS: the one filter that runs on the host, always as the installed `git-lfs` program.
//!
//! Commits hold pointers, clones hold the real files, and both use the repo's own store of them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use git2::Repository;

use super::Repo;
use super::git::Git;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::text::{counted, headline, listed, pattern};

/// This file names the server that `git-lfs` sends files and logins to, so the team may not change it.
pub(super) const SETTINGS_FILE: &str = ".lfsconfig";
/// For a clone's own config, so that git in a sandbox sees the files as unchanged.
pub(super) const CLONE_CONFIG: &str =
    "[filter \"lfs\"]\n\tprocess = git-lfs filter-process\n[lfs]\n\tskipdownloaderrors = true\n";
/// From the format's specification.
pub(super) const LONGEST_POINTER: usize = 1024;

pub(super) fn is_installed() -> bool {
    static FOUND: LazyLock<bool> = LazyLock::new(|| which::which("git-lfs").is_ok());
    *FOUND
}

/// Turns the filter on. A file that cannot be had stays a pointer, as does every one with `skips`.
pub(super) fn filter(skips: bool) -> Vec<String> {
    let skip = if skips { " --skip" } else { "" };
    let settings = [
        format!("filter.lfs.process=git-lfs filter-process{skip}"),
        "filter.lfs.required=true".into(),
        "lfs.skipdownloaderrors=true".into(),
    ];
    settings.into_iter().filter(|_| is_installed()).collect()
}

/// Turns the filter on with only the files in `storage`, and no server whatever a commit's settings say.
pub(super) fn offline(storage: &Path) -> Vec<String> {
    let place = [
        format!("lfs.storage={}", storage.display()),
        "lfs.url=file:///dev/null".into(),
    ];
    [filter(false), place.into()].concat()
}

/// The SHA-256 of the file that a pointer stands for.
pub(super) fn pointee(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(Some(bytes).filter(|bytes| bytes.len() < LONGEST_POINTER)?).ok()?;
    let pointer = pattern!(
        r"\Aversion https://git-lfs\.github\.com/spec/v1\r?\n(?s:.*)oid sha256:([0-9a-f]{64})"
    );
    Some(pointer.captures(text)?.get(1)?.as_str())
}

fn storage(repo: &Repository) -> PathBuf {
    let named = repo.config().and_then(|all| all.get_path("lfs.storage"));
    repo.commondir()
        .join(named.unwrap_or_else(|_| "lfs".into()))
}

fn in_storage(storage: &Path, id: &str) -> Option<PathBuf> {
    let folder = storage
        .join("objects")
        .join(id.get(..2)?)
        .join(id.get(2..4)?);
    Some(folder.join(id)).filter(|file| file.is_file())
}

/// The file that `bytes` stand for, if they are a pointer and that file is here.
pub(super) fn file_behind(repo: &Repository, bytes: &[u8]) -> Option<PathBuf> {
    let id = pointee(bytes)?;
    in_storage(&storage(repo), id)
}

/// The content of the file that the pointer `bytes` stands for, unless it has more than `most` bytes.
pub(super) fn content(repo: &Repository, bytes: &[u8], most: u64) -> Option<Vec<u8>> {
    let file = file_behind(repo, bytes)?;
    let fits = file.metadata().ok()?.len() <= most;
    fits.then(|| std::fs::read(file).ok())?
}

/// Those of `paths`, each ending in a NUL, that belong in LFS by the attributes that `check_attr` reads.
pub(super) async fn tracked(check_attr: Git, paths: Vec<u8>) -> Result<Vec<Vec<u8>>> {
    let git = check_attr.args(["-z", "--stdin", "filter"]).input(paths);
    let fields = git.fields().await?;
    let triples = fields.chunks_exact(3).filter(|triple| triple[2] == b"lfs");
    Ok(triples.map(|triple| triple[0].clone()).collect())
}

impl Repo {
    pub(super) fn lfs_storage(&self) -> Result<PathBuf> {
        self.read(|repo| Ok(storage(repo)))
    }

    pub(super) async fn uses_lfs(&self, commit: &CommitId) -> bool {
        let git = self.git().env("GIT_LITERAL_PATHSPECS", "0");
        let git = git.args(["grep", "-q", "-E", r"^[^#].*[[:space:]]filter=lfs"]);
        let git = git.args([commit.as_str(), "--", ":(glob)**/.gitattributes"]);
        git.run().await.is_ok()
    }

    /// Downloads the LFS files of a commit, as a checkout of the user's would. Warns of any still missing.
    pub(super) async fn download_lfs(&self, commit: &CommitId) -> Result<Option<String>> {
        if !self.uses_lfs(commit).await {
            return Ok(None);
        }
        if !is_installed() {
            return Ok(Some(
                "This repo keeps files in Git LFS, which is not installed, so the team sees placeholders for them and cannot change them. \
                 If the project needs them, install git-lfs, then run `git lfs install` and `git lfs pull`."
                    .into(),
            ));
        }
        let filters = self.filters().await;
        let is_on = |skips| filters.contains(&filter(skips)[0]);
        if !is_on(false) && !is_on(true) {
            return Ok(Some(
                "This repo keeps files in Git LFS, which is not turned on, so your checkout gets placeholders for them, and so may the team. \
                 Run `git lfs install`, then `git lfs pull`."
                    .into(),
            ));
        }
        let mut missing = self.missing_from_lfs(commit).await?;
        let branch = self.branch().await.unwrap_or_default();
        if !missing.is_empty()
            && is_on(false)
            && let Ok(remote) = self.remote(None, &branch).await
        {
            let fetch = ["lfs", "fetch", "--", &remote.name, commit.as_str()];
            // A failure is passed over here, because the files that are still missing are named below.
            let _ = Git::inside(&self.git_dir).args(fetch).run().await;
            missing = self.missing_from_lfs(commit).await?;
        }
        Ok((!missing.is_empty()).then(|| {
            format!(
                "Git LFS has not downloaded {}, so the checks see a placeholder for each: {}. If the project needs them, run `git lfs pull`.",
                counted(missing.len(), "file"),
                listed(missing.iter().take(10).map(|path| headline(path, 200)))
            )
        }))
    }

    async fn missing_from_lfs(&self, commit: &CommitId) -> Result<Vec<String>> {
        let list = ["lfs", "ls-files", "--long", commit.as_str()];
        let listing = Git::inside(&self.git_dir).args(list).text().await?;
        let storage = self.lfs_storage()?;
        let missing = listing.lines().filter_map(|line| {
            let (id, rest) = line.split_once(' ')?;
            let path = rest.get(2..)?;
            in_storage(&storage, id).is_none().then(|| path.to_owned())
        });
        Ok(missing.collect())
    }
}
