//! Holds the cache of all of a user's projects to a size, by removing what was used longest ago.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::clean_up::folders_in;
use autobots_core::error::{ErrorContext, Result};
use autobots_git::{discard, is_gone};
use autobots_journal::RunStore;
use autobots_verify::CloneCache;

const MOST_BYTES: u64 = 10 << 30;
/// Holds the size of one worktree's part, as of its last run. To measure every part each time would take too long.
const SIZE: &str = "size";

/// Removes the parts of worktrees that are gone, and then as much as the bound asks. `own` is the part of the run that
/// `began` then: what that run used stays, as does any part that is in use.
pub async fn enforce(own: &Path, began: SystemTime) -> Result<()> {
    let own = own.to_owned();
    let excess = tokio::task::spawn_blocking(move || excess(&own, began, MOST_BYTES));
    for folder in excess.await.or_could_not("measure the cache")? {
        discard(folder).await?;
    }
    Ok(())
}

fn excess(own: &Path, began: SystemTime, most: u64) -> Vec<PathBuf> {
    let mut total = measure(own);
    let mut excess = Vec::new();
    let mut idle = Vec::new();
    for part in folders_in(own.parent().unwrap_or(own))
        .into_iter()
        .filter(|it| it != own)
    {
        let Some(owner) = CloneCache::owner_of(&part) else {
            continue;
        };
        let is_idle = is_idle(&part, &owner);
        if is_idle && is_gone(&owner) {
            excess.push(part);
            continue;
        }
        let builds = folders_in(&part.join("built/builds"));
        let used = builds.iter().filter_map(|it| modified(it)).max();
        // `autobots verify` adds to a part, and notes no size.
        let noted = fs::read_to_string(part.join(SIZE))
            .ok()
            .filter(|_| modified(&part.join(SIZE)) > used);
        let bytes = noted
            .and_then(|it| it.parse().ok())
            .unwrap_or_else(|| measure(&part));
        total += bytes;
        idle.extend(is_idle.then_some((used, part, Some(bytes))));
    }
    if CloneCache::in_use(own).is_empty() {
        let kept = ["built/installed", "built/builds"].map(|it| folders_in(&own.join(it)));
        let kept = kept
            .into_iter()
            .flatten()
            .map(|it| (modified(&it), it, None));
        idle.extend(kept.filter(|(used, ..)| *used < Some(began)));
    }
    idle.sort();
    for (_, folder, bytes) in idle {
        if total > most {
            total = total.saturating_sub(bytes.unwrap_or_else(|| size_of(&folder)));
            excess.push(folder);
        }
    }
    excess
}

/// Whether no team or check uses this part of the cache, which belongs to the worktree with the git directory `owner`.
pub fn is_idle(part: &Path, owner: &Path) -> bool {
    !RunStore::of(owner).is_live() && CloneCache::in_use(part).is_empty()
}

/// Also notes the size.
fn measure(part: &Path) -> u64 {
    let bytes = size_of(part);
    fs::write(part.join(SIZE), bytes.to_string()).ok();
    bytes
}

fn size_of(folder: &Path) -> u64 {
    let entries = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build();
    let sizes = entries.flatten().filter_map(|entry| entry.metadata().ok());
    sizes.map(|about| about.blocks() * 512).sum()
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|about| about.modified()).ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first_and_what_is_in_use_stays() {
        let top = tempfile::tempdir().unwrap();
        let now = SystemTime::now();
        let fill = |path: &str, days: u64| {
            let folder = top.path().join("cache").join(path);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("file"), vec![1; 1 << 20]).unwrap();
            let then = now - Duration::from_secs(days * 86_400);
            fs::File::open(folder).unwrap().set_modified(then).unwrap();
        };
        for (name, days) in [("live", 9), ("old", 8), ("recent", 1), ("gone", 0)] {
            let git_dir = top.path().join(name).join(".git");
            fill(&format!("{name}/built/builds/verifier"), days);
            fs::write(
                top.path().join(format!("cache/{name}/owner")),
                git_dir.to_str().unwrap(),
            )
            .unwrap();
            fs::create_dir_all(git_dir).unwrap();
        }
        fs::remove_dir_all(top.path().join("gone")).unwrap();
        let _team = RunStore::of(&top.path().join("live/.git")).lock().unwrap();
        fill("own/built/installed/outdated", 4);
        fill("own/built/installed/current", 0);

        let removed = |megabytes: u64| {
            let all = excess(
                &top.path().join("cache/own"),
                now,
                (megabytes << 20) + 500_000,
            );
            Vec::from_iter(
                all.iter()
                    .map(|it| it.file_name().unwrap().to_str().unwrap().to_owned()),
            )
        };
        assert_eq!(removed(5), ["gone"]);
        assert_eq!(removed(3), ["gone", "old", "outdated"]);
        assert_eq!(removed(0), ["gone", "old", "outdated", "recent"]);
    }
}
