//! Opens a repo with `git2`, however it is stored, and asks `git` for what `git2` cannot read.

use std::path::Path;
use std::sync::Once;

use git2::{ErrorClass, ErrorCode, Index, ObjectFormat, Oid, Repository};

use super::Repo;
use super::git::{Git, wait_for};
use autobots_core::error::{ErrorContext, Result};
use autobots_core::handoff::CommitId;

impl Repo {
    /// `look` is run again each time that a partial clone has had to fetch an object for it.
    pub(super) fn read<T>(
        &self,
        look: impl FnMut(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        self.read_opened(|| Repository::open_bare(&self.common_dir), look)
    }

    /// Like `read`, for a look that follows commits to their parents.
    pub(super) fn read_history<T>(
        &self,
        look: impl FnMut(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        // Only when a repo is opened this way does `git2` know where a shallow clone's history ends.
        let flags = git2::RepositoryOpenFlags::NO_SEARCH | git2::RepositoryOpenFlags::BARE;
        let open = || {
            Repository::open_ext(&self.common_dir, flags, [""; 0])
                // The first way of opening refuses a repo that another user owns.
                .or_else(|_| Repository::open_bare(&self.common_dir))
        };
        self.read_opened(open, look)
    }

    fn read_opened<T>(
        &self,
        open: impl Fn() -> Result<Repository, git2::Error>,
        mut look: impl FnMut(&Repository) -> Result<T, git2::Error>,
    ) -> Result<T> {
        allow_extensions();
        let mut fetched = None;
        loop {
            let result = open().and_then(|repo| {
                // `git2` would look for attributes in the real index, and fail on a split or sparse one.
                repo.set_index(&mut Index::new_ext(repo.object_format())?)?;
                look(&repo)
            });
            match result.as_ref().err().and_then(missing_object) {
                Some(id) if fetched.as_ref() != Some(&id) && self.is_partial() => {
                    wait_for(self.fetch_objects(&[&id]))?;
                    fetched = Some(id);
                }
                _ => return result.or_could_not("read the repo"),
            }
        }
    }

    /// The repo's hash function, as `git init --object-format` spells it.
    pub(super) fn object_format(&self) -> Result<&'static str> {
        self.read(|repo| match repo.object_format() {
            ObjectFormat::Sha1 => Ok("sha1"),
            _ => Ok("sha256"),
        })
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.common_dir.join("reftable").is_dir()
    }

    /// What a ref points at, by its full name.
    pub(super) fn target_of(&self, name: &str) -> Result<Option<CommitId>> {
        if !self.has_reftable() {
            let id = self.read(|repo| if_found(repo.refname_to_id(name)))?;
            return Ok(id.map(|id| CommitId::new(id.to_string())));
        }
        let ask = ["for-each-ref", "--format=%(refname) %(objectname)", name];
        let found = wait_for(Git::inside(&self.common_dir).args(ask).text())?;
        let mut pairs = found.lines().filter_map(|line| line.split_once(' '));
        let exact = pairs.find(|(found, _)| *found == name);
        Ok(exact.map(|(_, id)| CommitId::new(id)))
    }

    /// The value of a ref such as `HEAD` that a worktree keeps in a reftable, where others keep a file.
    pub(super) fn tabled(&self, git_dir: &Path, name: &str) -> Option<String> {
        let ask = |words: &[&str]| wait_for(Git::inside(git_dir).args(words).text()).ok();
        match name {
            _ if !self.has_reftable() => None,
            "HEAD" => ask(&["symbolic-ref", "-q", name]),
            _ => ask(&["rev-parse", "-q", "--verify", name]),
        }
    }
}

/// `git2` refuses a repo with these extensions, though neither changes how objects are stored.
pub(super) fn allow_extensions() {
    static ALLOWED: Once = Once::new();
    ALLOWED.call_once(|| {
        // SAFETY: the list is read only while a repo is opened, and every opening waits for this.
        let _ = unsafe { git2::opts::set_extensions(&["partialclone", "refstorage"]) };
    });
}

/// A whole id, whose length tells its kind.
pub(super) fn oid(id: &str) -> Result<Oid, git2::Error> {
    Oid::from_str_ext(id, format_of(id))
}

pub(super) fn format_of(id: &str) -> ObjectFormat {
    match id.len() {
        64 => ObjectFormat::Sha256,
        _ => ObjectFormat::Sha1,
    }
}

/// `None` for a ref or a path that is not there. An object that is not there stays an error.
pub(super) fn if_found<T>(result: Result<T, git2::Error>) -> Result<Option<T>, git2::Error> {
    match result {
        Err(error) if error.code() == ErrorCode::NotFound && error.class() != ErrorClass::Odb => {
            Ok(None)
        }
        result => result.map(Some),
    }
}

fn missing_object(error: &git2::Error) -> Option<String> {
    let is_missing = (error.code(), error.class()) == (ErrorCode::NotFound, ErrorClass::Odb);
    let id = autobots_core::text::pattern!("[0-9a-f]{40,64}").find(error.message());
    id.filter(|_| is_missing).map(|id| id.as_str().to_owned())
}
