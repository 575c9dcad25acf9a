//! Private clones for the roles.
//!
//! Once a sandbox has seen a clone, its `.git` is never used on the host again.

mod reusing;
mod taking;
mod withholding;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub use taking::UntakenFiles;

use reusing::Checkout;

use super::folders::{discard, remove};
use super::git::Git;
use super::likeness::Refs;
use super::trees::copy_shallow_mark;
use super::unedited::leave_unconverted;
use super::{Repo, Trees, lfs};
use autobots_config::DeniedPaths;
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::CommitId;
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
    reuses: bool,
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

/// What a clone consisted of when it was made.
#[derive(Debug, Clone)]
struct Made {
    dir: PathBuf,
    /// The clone's folder, held open so that no other folder can be given its inode number.
    folder: Arc<fs::File>,
    /// Autobots' own index of the files, out of the sandbox's reach.
    index: PathBuf,
    /// `None` if no later clone may take over its files.
    checkout: Option<Arc<Checkout>>,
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
            reuses: false,
            registry: Arc::default(),
        }
    }

    /// No change to these paths is taken from a clone.
    pub fn obeying(self, denied: DeniedPaths) -> Self {
        Self { denied, ..self }
    }

    /// Lets a clone take over files from an earlier one. No process of a sandbox may then outlive it.
    pub fn reusing(self, reuses: bool) -> Self {
        Self { reuses, ..self }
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
        let donor = self.set_donor_aside(name, commit)?;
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
        if let Some((aside, checkout)) = donor {
            let (from, to) = (aside.clone(), dir.clone());
            let moving = tokio::task::spawn_blocking(move || {
                // With the old index, git knows the files that were moved, and writes only the others.
                if copy_index(&from.join("index"), &to.join(".git/index")).is_ok() {
                    checkout.move_untouched(&from.join("files"), &to);
                }
            });
            moving.await.or_could_not("prepare a clone")?;
            remove(aside).await?;
        }
        git()
            .setting("checkout.workers=0")
            .args(["read-tree", "--reset", "-u", "HEAD"])
            .run()
            .await?;
        leave_unconverted(git(), &dir).await?;
        let index = self.dir.join(format!("{name}.index"));
        copy_index(&git_dir.join("index"), &index).or_could_not("copy a clone's index")?;
        let submodules = self.repo.fill_submodules(&self.trees, commit, &dir).await?;
        let checkout =
            (self.reuses && submodules.is_empty()).then(|| Checkout::of(&dir, commit, &index));
        let made = Made {
            dir: dir.clone(),
            folder,
            index,
            checkout: checkout.flatten().map(Arc::new),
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

    /// Moves a clone that is done with, and its index, into a folder of their own, for the new clone `name` to draw on.
    fn set_donor_aside(
        &self,
        name: &str,
        commit: &CommitId,
    ) -> Result<Option<(PathBuf, Arc<Checkout>)>> {
        let mut registry = self.registry();
        let free = registry
            .present
            .iter()
            .filter(|(other, _)| *other == name || !registry.leased.contains(*other));
        let free = free.filter_map(|(other, made)| {
            Some((other.clone(), made.clone(), made.checkout.clone()?))
        });
        let Some((other, made, checkout)) = free.max_by_key(|(other, ..)| other == name) else {
            return Ok(None);
        };
        registry.present.remove(&other);
        let set_aside = || -> std::io::Result<PathBuf> {
            let aside = tempfile::tempdir_in(&self.dir)?.keep();
            fs::rename(&made.dir, aside.join("files"))?;
            fs::rename(&made.index, aside.join("index"))?;
            Ok(aside)
        };
        // Other attributes may have git write the same file in another way.
        let changed = self.repo.changed_paths(&checkout.commit, commit)?;
        let is_alike = !changed.iter().any(|path| path.ends_with(".gitattributes"));
        Ok(is_alike
            .then(set_aside)
            .and_then(Result::ok)
            .map(|aside| (aside, checkout)))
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
            checkout: None,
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
