//! Checks that a commit only adds to the trails, and that what it adds chains by hash.

use std::collections::{BTreeMap, BTreeSet};

use super::Auditor;
use super::outcome::Level;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_git::ancestry::{Ancestor, TreeListing};
use autobots_journal::trail::reading;
use autobots_journal::trail::reading::WrittenTrail;
use autobots_journal::trail::seal::run_of;

/// The trails that a commit adds to, by run and with their paths. A trail that cannot be read has
/// been reported, and is `None`.
pub type Growth = BTreeMap<String, Vec<(String, Option<Grown>)>>;

/// A trail as it reads after a commit has added to it.
pub struct Grown {
    pub written: WrittenTrail,
    /// The trail's outcome is among the new entries.
    pub has_new_outcome: bool,
}

impl<'a> Auditor<'a> {
    /// A user's commit that is made from outdated files undoes the team's last commit, and the team then
    /// brings that work back. Gives each such restoring commit with the team's commit that it must equal, and
    /// the commits between the two.
    pub(super) fn mended(
        &self,
        history: &'a [Ancestor],
    ) -> (BTreeMap<&'a CommitId, &'a Ancestor>, BTreeSet<&'a CommitId>) {
        let mut mended = BTreeMap::new();
        let mut undone = BTreeSet::new();
        for commit in history {
            // The repo's git hooks may have given the message a prefix or a small first letter.
            if !commit
                .message
                .to_lowercase()
                .contains("bring back the work of commit ")
            {
                continue;
            }
            let run = commit.trailers("Autobots-Run");
            let mut between = Vec::new();
            let mut at = commit;
            while let [parent] = self.parents(at).collect::<Vec<_>>()[..] {
                if parent.trailers("Autobots-Run").is_empty() {
                    between.push(parent);
                    at = parent;
                    continue;
                }
                if parent.trailers("Autobots-Run") == run && parent.folder == commit.folder {
                    mended.insert(&commit.id, parent);
                    between.retain(|it| it.trailers("Autobots-Task").is_empty());
                    undone.extend(between.iter().map(|it| &it.id));
                }
                break;
            }
        }
        (mended, undone)
    }

    pub(super) fn growth(&mut self, commit: &Ancestor, parents: &[&Ancestor]) -> Result<Growth> {
        let mut growth = Growth::new();
        let is_same = |parent: &&Ancestor| parent.folder == commit.folder;
        if !parents.is_empty() && parents.iter().all(is_same) {
            return Ok(growth);
        }
        let now = self.records(commit)?;
        let before = parents.iter().map(|parent| self.records(parent));
        let before = before.collect::<Result<Vec<TreeListing>>>()?;
        let paths: BTreeSet<&String> = before
            .iter()
            .chain([&now])
            .flat_map(|it| it.keys())
            .collect();
        for path in paths {
            let Some(run) = run_of(path) else { continue };
            let follows = |old: &TreeListing| {
                let change = (path.clone(), old.get(path).cloned(), now.get(path).cloned());
                change.1 == change.2 || self.reverted.contains(&change)
            };
            let is_inherited = before.iter().any(follows);
            let others = parents.iter().zip(&before);
            let others: Vec<_> = others
                .filter(|(_, old)| old.contains_key(path) && !follows(old))
                .collect();
            if is_inherited && others.is_empty() {
                continue;
            }
            let bytes = self.repo.file(&commit.id, path)?;
            let mut fault = None;
            let mut known = 0;
            for (parent, _) in others {
                let old = self.repo.file(&parent.id, path)?.unwrap_or_default();
                known = known.max(old.len());
                fault = fault.or(loss(path, &old, bytes.as_deref()));
            }
            if fault.is_none() && !is_inherited && parents.len() > 1 {
                fault = Some("was written by a merge, and is on neither side of it");
            }
            if let Some(fault) = fault {
                self.find(Level::Broken, run, &commit.id, format!("{path} {fault}."));
            } else if !is_inherited {
                let trails = growth.entry(run.to_owned()).or_default();
                if path.ends_with(".md") {
                    let grown =
                        grown(&bytes.unwrap_or_default(), known, path, &now).map_err(|why| {
                            self.find(Level::Broken, run, &commit.id, format!("{path} {why}."));
                        });
                    trails.push((path.clone(), grown.ok()));
                }
            }
        }
        Ok(growth)
    }
}

fn loss(path: &str, old: &[u8], new: Option<&[u8]>) -> Option<&'static str> {
    Some(match new {
        None => "was deleted",
        Some(_) if !path.ends_with(".md") => "was replaced",
        Some(new) if new.starts_with(old) => return None,
        Some(new) if old.starts_with(new) => "was cut short",
        Some(_) => "was rewritten, and a trail may only grow",
    })
}

/// Reads a trail whose first `known` bytes were there before, and checks that the rest is new entries.
fn grown(bytes: &[u8], known: usize, path: &str, files: &TreeListing) -> Result<Grown, String> {
    let written = reading::read(bytes)?;
    if known > 0 && !written.entries.iter().any(|entry| entry.at == known) {
        return Err("gained text that is not a new entry".into());
    }
    let folder = path.strip_suffix(".md").unwrap_or(path);
    let is_missing = |name: &&str| !files.contains_key(&format!("{folder}/{name}"));
    if let Some(name) = written.screenshots().find(is_missing) {
        return Err(format!("shows the screenshot {name}, which is missing"));
    }
    Ok(Grown {
        has_new_outcome: written.outcome().is_some_and(|entry| entry.at >= known),
        written,
    })
}
