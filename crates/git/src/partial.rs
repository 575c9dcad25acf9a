//! Fetches what a partial clone has left on its remote. No sandbox can, so it is done beforehand.

use std::collections::BTreeSet;
use std::path::PathBuf;

use parking_lot::Mutex;

use git2::Repository;

use super::Repo;
use super::git::Git;
use super::storage::allow_extensions;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::CommitId;

const MOST_REMEMBERED: usize = 1024;

/// The commits that were lately found whole, each with its repo.
static WHOLE: Mutex<BTreeSet<(PathBuf, String)>> = Mutex::new(BTreeSet::new());

impl Repo {
    pub(super) fn is_partial(&self) -> bool {
        !self.promisors().is_empty()
    }

    /// The remotes that have promised the objects which are not here.
    fn promisors(&self) -> Vec<String> {
        allow_extensions();
        let look = || -> Result<_, git2::Error> {
            let config = Repository::open_bare(&self.common_dir)?.config()?;
            let mut names = Vec::from_iter(config.get_string("extensions.partialclone"));
            let entries = config.entries(Some(r"^remote\..*\.promisor$"))?;
            entries.for_each(|entry| {
                let key = String::from_utf8_lossy(entry.name_bytes());
                if config.get_bool(&key) == Ok(true) {
                    names.push(key["remote.".len()..key.len() - ".promisor".len()].to_owned());
                }
            })?;
            Ok(names)
        };
        look().unwrap_or_default()
    }

    /// Makes sure that every file of a commit is here.
    pub(super) async fn complete(&self, commit: &CommitId) -> Result<()> {
        let whole = || WHOLE.lock();
        let key = (self.common_dir.clone(), commit.to_string());
        if !self.is_partial() || whole().contains(&key) {
            return Ok(());
        }
        self.fetch_missing(&["--no-walk", commit.as_str()]).await?;
        let mut whole = whole();
        if whole.len() >= MOST_REMEMBERED {
            whole.clear();
        }
        whole.insert(key);
        Ok(())
    }

    /// Fetches all that `git rev-list` misses with these arguments. A tree that comes may show more.
    pub(super) async fn fetch_missing(&self, what: &[&str]) -> Result<()> {
        let mut before = String::new();
        loop {
            let list = ["rev-list", "--objects", "--missing=print", "--quiet"];
            let git = Git::inside(&self.common_dir).args(list).args(what);
            let listing = git.text().await?;
            let missing = listing.lines().filter_map(|line| line.strip_prefix('?'));
            match missing.collect::<Vec<_>>() {
                missing if missing.is_empty() => return Ok(()),
                _ if listing == before => return Err(unfetched("it did not send them")),
                missing => self.fetch_objects(&missing).await?,
            }
            before = listing;
        }
    }

    /// Fetches objects by their ids, with the flags that git itself uses for a missing object.
    pub(super) async fn fetch_objects(&self, ids: &[&str]) -> Result<()> {
        let mut why = String::new();
        for remote in self.promisors() {
            let git = Git::inside(&self.common_dir)
                .setting("fetch.negotiationAlgorithm=noop")
                .args(["fetch", "-q", "--no-tags", "--no-write-fetch-head"])
                .args(["--no-recurse-submodules", "--no-auto-gc"])
                .args(["--filter=blob:none", "--stdin", "--", &remote]);
            match git.input(ids.join("\n") + "\n").run().await {
                Ok(()) => return Ok(()),
                Err(error) => why = error.message,
            }
        }
        Err(unfetched(&why))
    }

    /// Completes the default branch and the place where `commit` left it, for `git diff main` in a
    /// clone. Few projects need that, so a remote that cannot be reached stops nothing.
    pub(super) async fn complete_default_branch(&self, commit: &CommitId) -> Option<()> {
        self.is_partial().then_some(())?;
        let local = self.branch_to_land_on("").await.ok().flatten();
        for name in local.as_deref().into_iter().chain(["origin/HEAD"]) {
            if let Some(tip) = self.resolve(name).await {
                self.complete(&tip).await.ok()?;
                let fork = self.merge_base(&tip, commit).await?;
                self.complete(&fork).await.ok()?;
            }
        }
        Some(())
    }
}

fn unfetched(why: &str) -> Error {
    Error::environment(format!(
        "this partial clone lacks files that are needed, and they could not be fetched from its remote: {why}"
    ))
    .hint("Check that `git fetch` works here without asking for a password, then try again.")
}
