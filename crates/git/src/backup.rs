//! Keeps a copy of a checkout's unsaved files, and puts them back.
//!
//! A copy is a plain folder inside the git directory, so no push can send it and no filter changes it.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::folders::entries;
use super::obstacles::occupant;
use super::{Repo, UnsavedFiles};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;
use autobots_host::bounded::MB;

const MOST_BYTES: u64 = 2048 * MB;
const MOST_FILES: usize = 50_000;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// The extension of a copy that is not yet whole.
const PARTIAL: &str = "partial";
/// The ref that records the uncommitted work. It lies outside `refs/`, so that not even `git push --mirror`
/// sends it. Its log holds the earlier records.
const BEFORE_AGENT: &str = "BEFORE_AGENT_HEAD";
const LARGEST_COMMITTED: u64 = 10 * MB;

/// One copy of a checkout's unsaved files, from which the user can get back what an agent overwrote.
pub struct Backup {
    pub id: String,
    dir: PathBuf,
    root: PathBuf,
}

impl Backup {
    /// A backup that holds nothing yet. `shelf` is the folder of all of a checkout's backups.
    pub fn new(repo: &Repo, shelf: &Path, id: String) -> Self {
        Self {
            dir: shelf.join(&id),
            root: repo.root.clone(),
            id,
        }
    }

    /// The backups in `shelf`, the oldest first.
    pub fn all(repo: &Repo, shelf: &Path) -> Vec<Self> {
        let mut dirs: Vec<_> = entries(shelf)
            .filter(|dir| dir.extension().is_none())
            .collect();
        dirs.sort();
        let ids = dirs.iter().filter_map(|dir| dir.file_name()?.to_str());
        ids.map(|id| Self::new(repo, shelf, id.into())).collect()
    }

    /// Removes the copies that are old, or that a kill left half made.
    pub fn expire(shelf: &Path) {
        for dir in entries(shelf) {
            let made = dir.metadata().and_then(|about| about.modified());
            let is_old = made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > KEPT_FOR));
            if is_old || dir.extension().is_some_and(|it| it == PARTIAL) {
                let _ = fs::remove_dir_all(dir);
            }
        }
    }

    /// Copies the smallest first. Gives the files and folders that were too large, or could not be copied.
    pub fn fill(&self, unsaved: &UnsavedFiles) -> Result<Vec<PathBuf>> {
        let partial = self.dir.with_extension(PARTIAL);
        fs::create_dir_all(&partial).or_could_not("keep a copy of your uncommitted files")?;
        let mut groups = Vec::from_iter(&unsaved.groups);
        groups.sort_by_key(|group| group.bytes);
        let mut bytes = 0;
        let mut files = 0;
        let mut left_out = Vec::new();
        for group in groups {
            // A running program may have removed a file since it was listed.
            let is_safe = |path: &PathBuf| {
                let copied = copy(&self.root.join(path), &partial.join(path));
                copied
                    .err()
                    .is_none_or(|error| error.kind() == io::ErrorKind::NotFound)
            };
            if bytes + group.bytes <= MOST_BYTES
                && files + group.files.len() <= MOST_FILES
                && group.files.iter().all(is_safe)
            {
                bytes += group.bytes;
                files += group.files.len();
            } else {
                let _ = remove(&partial.join(&group.path));
                left_out.push(group.path.clone());
            }
        }
        fs::rename(partial, &self.dir).or_could_not("keep a copy of your uncommitted files")?;
        left_out.sort();
        Ok(left_out)
    }

    /// The paths that the backup holds, from the checkout's root and in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let all = files_at(&self.dir).into_iter();
        all.filter_map(|file| Some(file.strip_prefix(&self.dir).ok()?.to_owned()))
            .collect()
    }

    /// Drops each file that the checkout still has as it was.
    pub fn thin(&self) {
        for path in self.files().iter().filter(|path| self.is_unchanged(path)) {
            let _ = fs::remove_file(self.dir.join(path));
            let folders = path.ancestors().skip(1);
            for folder in folders.filter(|folder| !folder.as_os_str().is_empty()) {
                if fs::remove_dir(self.dir.join(folder)).is_err() {
                    break;
                }
            }
        }
    }

    /// Puts back the files at or below `only`, or all of them, and names those that differed.
    /// Whatever stands in their place goes into `replaced` first.
    pub fn restore(&self, only: &[PathBuf], replaced: &Self) -> Result<Vec<PathBuf>> {
        let mut files = self.files();
        let holds = |wanted: &PathBuf| files.iter().any(|file| file.starts_with(wanted));
        if let Some(unknown) = only.iter().find(|wanted| !holds(wanted)) {
            return Err(Error::input(format!(
                "the copy {} does not hold {}",
                self.id,
                unknown.display()
            ))
            .hint("`autobots agent --restore` lists what each copy holds."));
        }
        files.retain(|file| only.is_empty() || only.iter().any(|wanted| file.starts_with(wanted)));
        files.retain(|file| !self.is_unchanged(file));
        for path in &files {
            let put_back = || {
                // What is in the way may be a link that a model made in place of a folder, which must not be followed.
                if let Some((found, _)) = occupant(&self.root, path) {
                    for file in files_at(&self.root.join(&found)) {
                        let name = file.strip_prefix(&self.root).map_err(io::Error::other)?;
                        copy(&file, &replaced.dir.join(name))?;
                    }
                    remove(&self.root.join(found))?;
                }
                copy(&self.dir.join(path), &self.root.join(path))
            };
            put_back().or_could_not(format!("put back {}", path.display()))?;
        }
        Ok(files)
    }

    fn is_unchanged(&self, path: &Path) -> bool {
        let kept = self.dir.join(path);
        let now = self.root.join(path);
        match (occupant(&self.root, path), kept.symlink_metadata()) {
            (Some((found, is)), Ok(was)) if found == path && is.file_type() == was.file_type() => {
                if was.is_symlink() {
                    return kept.read_link().ok() == now.read_link().ok();
                }
                is.len() == was.len() && has_same_bytes(&kept, &now).unwrap_or(false)
            }
            _ => false,
        }
    }
}

impl Repo {
    /// Also records the uncommitted work where git's own tools find it. A sandbox can read git's
    /// objects, so nothing that is ignored or lies at one of the `hidden` paths goes in.
    pub async fn commit_unsaved(&self, unsaved: &UnsavedFiles, hidden: &[PathBuf]) -> Result<()> {
        let mut list = Vec::new();
        for path in unsaved.groups.iter().flat_map(|group| &group.files) {
            let file = self.root.join(path);
            if unsaved.uncommitted.contains(path)
                && !hidden.iter().any(|it| file.starts_with(self.root.join(it)))
                && file
                    .symlink_metadata()
                    .is_ok_and(|it| it.len() <= LARGEST_COMMITTED)
            {
                list.extend([path.as_os_str().as_bytes(), b"\0"].concat());
            }
        }
        if list.is_empty() {
            return Ok(());
        }
        let commit = self
            .commit_files(list, self.head().await.as_ref(), "Before the agent")
            .await?;
        // Only the one agent of this checkout takes that lock, so one that is there is a killed agent's.
        let _ = fs::remove_file(self.git_dir.join(BEFORE_AGENT).with_extension("lock"));
        let git = self.git().by_autobots();
        git.args([
            "update-ref",
            "--create-reflog",
            BEFORE_AGENT,
            commit.as_str(),
        ])
        .run()
        .await
    }

    /// A commit on `parent` of the checkout as it stands, less untracked secrets, dependencies and build output.
    /// It moves no ref, and leaves the index alone.
    pub async fn snapshot(&self, parent: Option<&CommitId>) -> Result<CommitId> {
        let unsaved = self.unsaved_files().await?;
        let present = unsaved.groups.iter().flat_map(|group| &group.files);
        let present = present.filter(|path| {
            unsaved.uncommitted.contains(*path)
                && !unsaved.secrets.iter().any(|it| path.starts_with(it))
        });
        let deleted = unsaved
            .uncommitted
            .iter()
            .filter(|path| self.root.join(path).symlink_metadata().is_err());
        let list = deleted
            .chain(present)
            .flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat());
        self.commit_files(list.collect(), parent, "Uncommitted work")
            .await
    }

    /// A commit of HEAD's tree, with the paths in `list` as they are on disk.
    async fn commit_files(
        &self,
        list: Vec<u8>,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        let scratch = tempfile::tempdir().or_could_not("make a scratch folder")?;
        let filters = self.filters().await;
        let git = || {
            let git = self.git().settings(&filters).by_autobots();
            let git = git
                .setting("core.safecrlf=false")
                .setting("core.splitIndex=false");
            git.env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        if let Some(head) = self.head().await {
            git().args(["read-tree", head.as_str()]).run().await?;
        }
        git().updating_index(list).run().await?;
        let tree = git().args(["write-tree"]).text().await?;
        let commit = git().args(["commit-tree", "--no-gpg-sign", "-m", message, &tree]);
        let commit = commit.args(parent.iter().flat_map(|parent| ["-p", parent.as_str()]));
        commit.text().await.map(CommitId::new)
    }
}

/// The files and links at or below a path, in order.
fn files_at(path: &Path) -> Vec<PathBuf> {
    match path.symlink_metadata() {
        Ok(about) if about.is_dir() => {
            let mut inside: Vec<_> = entries(path).collect();
            inside.sort();
            inside.iter().flat_map(|path| files_at(path)).collect()
        }
        Ok(about) if about.is_file() || about.is_symlink() => vec![path.to_owned()],
        _ => Vec::new(),
    }
}

/// A file with its mode, or a link as a link.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match from.read_link() {
        Ok(target) => symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

fn has_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let mut one = BufReader::new(File::open(one)?);
    let mut other = BufReader::new(File::open(other)?);
    loop {
        let left = one.fill_buf()?;
        let right = other.fill_buf()?;
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
