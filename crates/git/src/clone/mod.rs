//! Private clones for the roles, and taking a clone's files back into a tree.
//!
//! Once a sandbox has seen a clone, its `.git` is never used on the host again.

mod withholding;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::folders::{discard, remove};
use super::git::Git;
use super::likeness::Refs;
use super::trees::{copy_shallow_mark, written};
use super::unedited::{leave_unconverted, unedited};
use super::{Repo, Trees, lfs};
use autobots_config::{DeniedPaths, PathUse};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CommitId, TreeId};
use autobots_host::disk_space;

/// Forges refuse larger files, so one would make the branch impossible to push.
pub(super) const LARGEST_FILE: u64 = 100 * 1024 * 1024;

/// Makes the roles' private clones of one repo, and notices when someone deletes one.
#[derive(Debug, Clone)]
pub struct Clones {
    repo: Repo,
    trees: Trees,
    pub denied: DeniedPaths,
    dir: PathBuf,
    registry: Arc<Mutex<CloneRegistry>>,
}

/// The latest clone of each name, and how many were found deleted.
#[derive(Debug, Default)]
struct CloneRegistry {
    present: BTreeMap<String, Made>,
    lost: usize,
    /// The names that a clone is using now.
    leased: BTreeSet<String>,
    /// The branch that the work is on, once that is known.
    branch: Option<String>,
}

/// Keeps a name from other clones until it is dropped.
struct Lease {
    name: String,
    registry: Arc<Mutex<CloneRegistry>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut registry = self.registry.lock();
        registry.leased.remove(&self.name);
    }
}

/// The folder in which one role works: a private clone, or the user's own checkout when an agent works in place.
pub struct RoleClone {
    pub dir: PathBuf,
    /// The object stores that the clone borrows, which its sandbox must be able to read.
    pub borrowed: Vec<PathBuf>,
    pub submodules: Vec<String>,
    made: Made,
    denied: DeniedPaths,
    /// Takes the clone's files back into a tree. `None` for the user's own checkout.
    trees: Option<Trees>,
    _lease: Option<Lease>,
}

/// The new paths in a clone that taking its files would pass over.
pub struct UntakenFiles {
    pub ignored: Vec<String>,
    /// Folders that are git repos of their own.
    pub repos: Vec<String>,
}

/// What a clone consisted of when it was made.
#[derive(Debug, Clone)]
struct Made {
    dir: PathBuf,
    /// The clone's folder, held open so that no other folder can be given its inode number.
    folder: Arc<fs::File>,
    /// Autobots' own index of the files, out of the sandbox's reach.
    index: PathBuf,
}

impl Made {
    fn is_intact(&self) -> bool {
        let number = |about: fs::Metadata| (about.dev(), about.ino());
        let then = self.folder.metadata();
        let now = self.dir.symlink_metadata();
        then.is_ok_and(|then| now.is_ok_and(|now| number(then) == number(now)))
            && self.index.is_file()
    }
}

impl Clones {
    pub fn new(repo: Repo, trees: Trees, dir: PathBuf) -> Self {
        Self {
            repo,
            trees,
            denied: DeniedPaths::default(),
            dir,
            registry: Arc::default(),
        }
    }

    /// No change to these paths is taken from a clone.
    pub fn obeying(self, denied: DeniedPaths) -> Self {
        Self { denied, ..self }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Names the branch that later clones are on.
    pub fn work_on(&self, branch: &str) {
        self.registry().branch = Some(branch.to_owned());
    }

    /// How many clones someone else has deleted so far. If the count grew during a check, its result means nothing.
    pub fn losses(&self) -> usize {
        self.registry().lost
    }

    fn registry(&self) -> MutexGuard<'_, CloneRegistry> {
        let mut registry = self.registry.lock();
        registry.lost += registry
            .present
            .extract_if(.., |_, made| !made.is_intact())
            .count();
        registry
    }

    /// The first free folder of that name, because a build cache is warm only for the path that made it.
    fn lease(&self, first: &str) -> Lease {
        let mut registry = self.registry();
        let mut name = first.to_owned();
        let mut job = 1;
        while !registry.leased.insert(name.clone()) {
            job += 1;
            name = format!("{first}-job{job}");
        }
        Lease {
            name,
            registry: self.registry.clone(),
        }
    }

    /// Replaces a clone of that name which is no longer in use.
    pub async fn fresh(&self, name: &str, commit: &CommitId) -> Result<RoleClone> {
        self.repo.complete(commit).await?;
        let lease = self.lease(name);
        let name = lease.name.as_str();
        let dir = self.dir.join(name);
        self.registry().present.remove(name);
        remove(dir.clone()).await?;
        disk_space::require(&self.dir)?;
        fs::create_dir_all(&dir).or_could_not(format!("create {}", dir.display()))?;
        let dir = dir.canonicalize().or_could_not("find the clone")?;
        let folder = Arc::new(fs::File::open(&dir).or_could_not("find the clone")?);
        let git_dir = dir.join(".git");
        let git = || {
            Git::isolated(&dir)
                .holding_lock(&self.trees.process_lock)
                .settings(&lfs::offline(&self.trees.lfs_storage))
                .env("GIT_DIR", dir.join(".git"))
                .env("GIT_WORK_TREE", &dir)
        };
        Git::isolated(&dir)
            .holding_lock(&self.trees.process_lock)
            .args(["init", "-q", "--template=", "."])
            .args(["--object-format", self.repo.object_format()?])
            .run()
            .await?;
        let objects = &self.trees.objects;
        let named = self.registry().branch.clone();
        let branch = match named {
            Some(branch) => branch,
            None => self.repo.branch_for_clones().await,
        };
        Refs::of(&self.repo)
            .await?
            .write(&git_dir, &branch, commit)?;
        fs::write(
            git_dir.join("objects/info/alternates"),
            objects.as_os_str().as_bytes(),
        )
        .or_could_not("prepare a clone")?;
        self.copy_filters(&git_dir)
            .or_could_not("prepare a clone")?;
        copy_shallow_mark(&self.repo.common_dir, &git_dir)?;
        git()
            .args(["read-tree", "--reset", "-u", "HEAD"])
            .run()
            .await?;
        leave_unconverted(git(), &dir).await?;
        let index = self.dir.join(format!("{name}.index"));
        copy_index(&git_dir.join("index"), &index).or_could_not("copy a clone's index")?;
        let submodules = self.repo.fill_submodules(&self.trees, commit, &dir).await?;
        let made = Made {
            dir: dir.clone(),
            folder,
            index,
        };
        self.registry()
            .present
            .insert(name.to_owned(), made.clone());
        let mut borrowed = borrowed_stores(objects);
        borrowed.extend(self.trees.lfs_storage.join("objects").canonicalize());
        Ok(RoleClone {
            borrowed,
            submodules,
            made,
            denied: self.denied.clone(),
            trees: Some(self.trees.clone()),
            dir,
            _lease: Some(lease),
        })
    }

    /// The user's own attributes, and the LFS filter.
    fn copy_filters(&self, git_dir: &Path) -> std::io::Result<()> {
        if let Ok(attributes) = fs::read(self.repo.common_dir.join("info/attributes")) {
            fs::create_dir_all(git_dir.join("info"))?;
            fs::write(git_dir.join("info/attributes"), attributes)?;
        }
        if lfs::is_installed() {
            let mut config = fs::File::options()
                .append(true)
                .open(git_dir.join("config"))?;
            config.write_all(lfs::CLONE_CONFIG.as_bytes())?;
        }
        Ok(())
    }

    pub async fn remove_all(&self) -> Result<()> {
        discard(self.dir.clone()).await
    }
}

impl RoleClone {
    /// The user's own checkout, in the place of a clone. Its files are never taken.
    pub fn in_place(repo: &Repo) -> Result<Self> {
        let dir = repo.root.clone();
        let folder = Arc::new(fs::File::open(&dir).or_could_not("open the checkout")?);
        let mut borrowed = borrowed_stores(&repo.common_dir.join("objects"));
        borrowed.push(repo.common_dir.clone());
        let made = Made {
            dir: dir.clone(),
            folder,
            index: repo.git_dir.join("HEAD"),
        };
        Ok(Self {
            dir,
            borrowed,
            submodules: Vec::new(),
            made,
            denied: DeniedPaths::default(),
            trees: None,
            _lease: None,
        })
    }

    /// False once the clone has been deleted, even if another has been made in its place.
    pub fn is_intact(&self) -> bool {
        self.made.is_intact()
    }

    pub fn require_intact(&self) -> Result<()> {
        if self.is_intact() {
            Ok(())
        } else {
            Err(Error::environment(format!(
                "the clone {} was deleted while it was in use",
                self.dir.display()
            )))
        }
    }

    /// Has git in the clone ignore these patterns, and the user's own. Call it before any sandbox opens.
    pub fn exclude(&self, patterns: &[String]) -> Result<()> {
        let own = self.trees()?.own_ignore_list();
        let list = [own, patterns.join("\n").as_bytes(), b"\n"].concat();
        fs::create_dir_all(self.dir.join(".git/info"))
            .and_then(|()| fs::write(self.dir.join(".git/info/exclude"), list))
            .or_could_not("prepare a clone")
    }

    fn trees(&self) -> Result<&Trees> {
        let none = || Error::environment("the files of your own checkout are never taken");
        self.trees.as_ref().ok_or_else(none)
    }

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
        let changed = |filter: &str| {
            git()
                .args([
                    "diff-files",
                    "-z",
                    "--name-only",
                    "--ignore-submodules=all",
                    filter,
                ])
                .fields()
        };
        git()
            .args(["update-index", "-q", "--ignore-submodules", "--refresh"])
            .run()
            .await?;
        let is_denied = |usage, path: &[u8]| self.denied.denies(usage, OsStr::from_bytes(path));
        let mut gone = changed("--diff-filter=D").await?;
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
        }
        let excludes = ignored.iter().map(|pattern| format!("--exclude={pattern}"));
        let untracked = git()
            .args([
                "-c",
                "core.ignoreCase=false",
                "ls-files",
                "-z",
                "--others",
                "--exclude-standard",
            ])
            .args(excludes);
        let (mut present, mut edited) =
            tokio::try_join!(untracked.fields(), changed("--diff-filter=d"))?;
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
        let same = unedited(git, &self.dir, edited.iter().map(Vec::as_slice).collect()).await?;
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

/// Copies an index with its modification time, which git compares with its files' to catch an edit in the same instant.
pub(super) fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(from, to)?;
    fs::File::options()
        .write(true)
        .open(to)?
        .set_modified(fs::metadata(from)?.modified()?)
}

impl Repo {
    /// Every folder in which git keeps the contents of this repo's files.
    pub fn object_stores(&self) -> Vec<PathBuf> {
        let mut stores = borrowed_stores(&self.common_dir.join("objects"));
        stores.extend(self.lfs_storage());
        stores
    }
}

fn borrowed_stores(objects: &Path) -> Vec<PathBuf> {
    let mut stores = vec![objects.to_owned()];
    let mut next = 0;
    while let Some(store) = stores.get(next).cloned() {
        let listed = fs::read_to_string(store.join("info/alternates")).unwrap_or_default();
        for other in listed
            .lines()
            .filter(|line| !line.is_empty())
            .filter_map(|line| store.join(line).canonicalize().ok())
        {
            if !stores.contains(&other) {
                stores.push(other);
            }
        }
        next += 1;
    }
    stores
}
