//! Tells a `git revert`, which takes a trail's entries out together with the code that they speak of, from tampering.

use std::collections::BTreeSet;

use super::Auditor;
use super::outcome::Level;
use autobots_core::error::Result;
use autobots_core::places::DOCS;
use autobots_core::text::pattern;
use autobots_git::ancestry::Ancestor;
use autobots_journal::trail::seal::run_of;

impl<'a> Auditor<'a> {
    /// If `commit` reverts others, notes the changes to the records that are exactly the reverse of theirs.
    pub(super) fn note_revert(&mut self, commit: &Ancestor, parents: &[&Ancestor]) -> Result<()> {
        let [parent] = parents else { return Ok(()) };
        if parent.folder == commit.folder {
            return Ok(());
        }
        let (before, now) = (self.records(parent)?, self.records(commit)?);
        let touched = self.repo.changed_paths(&parent.id, &commit.id)?;
        for named in
            pattern!(r"This reverts commit ([0-9a-f]{7,64})").captures_iter(&commit.message)
        {
            let reverted = self
                .commits
                .values()
                .find(|it| it.id.as_str().starts_with(&named[1]))
                .copied();
            let Some((reverted, origin)) =
                reverted.and_then(|it| Some((it, self.parents(it).next()?)))
            else {
                continue;
            };
            // The records go only if the code goes with them.
            let mut its_paths = self
                .repo
                .changed_paths(&origin.id, &reverted.id)?
                .into_iter();
            if !its_paths.all(|path| path.starts_with(DOCS) || touched.contains(&path)) {
                continue;
            }
            let (old, then) = (self.records(origin)?, self.records(reverted)?);
            let mut runs = BTreeSet::new();
            for path in &touched {
                if (before.get(path), now.get(path)) == (then.get(path), old.get(path)) {
                    runs.extend(run_of(path));
                    self.reverted.insert((
                        path.clone(),
                        before.get(path).cloned(),
                        now.get(path).cloned(),
                    ));
                }
            }
            let is_exact = self.repo.change_digest(&parent.tree, &commit.tree, DOCS)?
                == self
                    .repo
                    .change_digest(&reverted.tree, &origin.tree, DOCS)?;
            let (level, doubt) = if is_exact {
                (Level::Note, "")
            } else {
                (
                    Level::NotShown,
                    " Its change to the code is not the exact reverse, and nobody reviewed it.",
                )
            };
            for run in runs {
                let text = format!(
                    "It reverts commit {}, with its part of the trail, which the history keeps.{doubt}",
                    reverted.id.short()
                );
                self.find(level, run, &commit.id, text);
            }
        }
        Ok(())
    }
}
