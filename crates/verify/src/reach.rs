//! Remembers what each earlier task's check read when it held, so that only a change to that runs it again.
//!
//! Whatever is in doubt runs. The final check runs them all, so a dependence that was not seen is still found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use parking_lot::Mutex;

use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::review::EarlierCheck;
use autobots_core::text::pattern;
use autobots_git::Repo;
use autobots_syntax::FileKind;
use autobots_workspace::FolderReads;

/// The reach of each check, by its command. A resume learns them again.
#[derive(Default)]
pub struct Reaches(Mutex<BTreeMap<String, Reach>>);

/// The part of a commit that one run of a check depended on.
pub struct Reach {
    /// The latest commit on which all of that part was the same.
    commit: CommitId,
    read: BTreeSet<String>,
    listed: BTreeSet<String>,
    /// The folders and endings of which it read only some files. It lists such a folder to find a module by name,
    /// as Python does, and not to take in whatever is there.
    picked_from: BTreeSet<(String, String)>,
}

/// How two commits differ.
#[derive(Default)]
struct Difference {
    /// A file is gone, or is one that set-up may read. A check can depend on either without reading it.
    touches_all: bool,
    edited: Vec<String>,
    /// Each new file, with the innermost folder around it that is not new.
    added: Vec<(String, String)>,
}

impl Reach {
    /// `None` if the check used what something else had built, or was not seen to read any of its own task's work.
    pub fn of(
        check: &EarlierCheck,
        commit: &CommitId,
        tracked: &BTreeSet<String>,
        (before, after): (&FolderReads, &FolderReads),
    ) -> Option<Self> {
        let mut read = BTreeSet::new();
        for path in after.read.intersection(&before.files) {
            let source = pattern!(r"__pycache__/([^./]+)\.[^/]+\.pyc$").replace(path, "$1.py");
            read.insert(tracked.get(&*source)?.clone());
        }
        // Cargo, Maven and Gradle go by dates and by notes of their own, so they depend on files that they do not read.
        let builder = pattern!(r"\b(?:[Cc]argo|mvnw?|gradlew?|pom\.xml)\b");
        if builder.is_match(&check.command) || read.iter().any(|path| builder.is_match(path)) {
            return None;
        }
        // Nothing says which files an earlier run's demonstration came with.
        read.iter()
            .find(|path| check.paths.is_empty() && check.is_demo || check.paths.contains(path))?;
        let kinds_read = BTreeSet::from_iter(read.iter().map(|path| place_of(path)));
        let unread = tracked.difference(&read).map(|path| place_of(path));
        // Go takes in a whole folder, though it passes over the tests there.
        let is_picked = |place: &(String, String)| place.1 != "go" && kinds_read.contains(place);
        let picked_from = unread.filter(is_picked).collect();
        read.extend(check.paths.iter().cloned());
        Some(Self {
            commit: commit.clone(),
            read,
            listed: after.listed.clone(),
            picked_from,
        })
    }

    fn is_touched_by(&self, difference: &Difference, command: &str) -> bool {
        let is_named = |path: &str| command.contains(path.rsplit('/').next().unwrap_or(path));
        let is_edited = |path: &String| self.read.contains(path) || is_named(path);
        let is_taken_in = |(path, folder): &(String, String)| {
            is_named(path)
                || (self.listed.contains(folder) && !self.picked_from.contains(&place_of(path)))
        };
        difference.touches_all
            || difference.edited.iter().any(is_edited)
            || difference.added.iter().any(is_taken_in)
    }
}

impl Reaches {
    pub fn note(&self, command: &str, reach: Option<Reach>) {
        match reach {
            Some(reach) => self.0.lock().insert(command.to_owned(), reach),
            None => self.0.lock().remove(command),
        };
    }

    /// Takes out of `checks` those that have held, and that nothing in `commit` has since touched.
    pub fn drop_untouched(
        &self,
        checks: &mut Vec<&EarlierCheck>,
        repo: &Repo,
        commit: &CommitId,
    ) -> Result<()> {
        let mut reaches = self.0.lock();
        let mut differences: Vec<(CommitId, Difference)> = Vec::new();
        for reach in checks
            .iter()
            .filter_map(|check| reaches.get(&check.command))
        {
            if differences.iter().all(|(from, _)| *from != reach.commit) {
                differences.push((
                    reach.commit.clone(),
                    Difference::between(repo, &reach.commit, commit)?,
                ));
            }
        }
        checks.retain(|check| {
            let Some(reach) = reaches.get_mut(&check.command) else {
                return true;
            };
            let is_untouched = differences.iter().any(|(from, difference)| {
                *from == reach.commit && !reach.is_touched_by(difference, &check.command)
            });
            if is_untouched {
                reach.commit = commit.clone();
            }
            !is_untouched
        });
        Ok(())
    }
}

impl Difference {
    fn between(repo: &Repo, from: &CommitId, to: &CommitId) -> Result<Self> {
        let mut difference = Self::default();
        for path in repo.changed_paths(from, to)? {
            difference.touches_all = repo.is_folder(to, &path)? != Some(false)
                || matches!(
                    FileKind::of(&path, "", &[]),
                    FileKind::Manifest | FileKind::Harness
                )
                || pattern!(r"(?i)migrat|schema|seed|compose|config|\.(?:sql|rs|java|kt)$|(?:^|/)(?:\.|__init__)")
                    .is_match(&path);
            if difference.touches_all {
                break;
            } else if repo.is_folder(from, &path)?.is_some() {
                difference.edited.push(path);
                continue;
            }
            let mut folder = place_of(&path).0;
            while !folder.is_empty() && repo.is_folder(from, &folder)?.is_none() {
                folder = place_of(&folder).0;
            }
            difference.added.push((path, folder));
        }
        Ok(difference)
    }
}

/// A file's folder and ending.
fn place_of(path: &str) -> (String, String) {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let ending = Path::new(path).extension().unwrap_or_default();
    (folder.to_owned(), ending.to_string_lossy().into_owned())
}
