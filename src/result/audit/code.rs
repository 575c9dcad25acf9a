//! Compares a commit's code with the tree that an acceptance names, which lacks the records and the plan file.

use super::Auditor;
use autobots_core::error::Result;
use autobots_core::handoff::TreeId;
use autobots_core::places::DOCS;
use autobots_core::plan;
use autobots_git::ChangedFile;
use autobots_git::ancestry::Ancestor;
use autobots_journal::trail::seal;

impl Auditor<'_> {
    /// Whether the commit's code is exactly `tree`, and the commit changed the user's plan file only by ticking tasks.
    pub(super) fn holds(
        &self,
        commit: &Ancestor,
        parent: &Ancestor,
        tree: &TreeId,
    ) -> Result<bool> {
        let Some(plan) = self.plan_beside(commit, tree)? else {
            return Ok(false);
        };
        let changed = self
            .repo
            .changed_files(&parent.id, &commit.id, |path| path == plan)?;
        Ok(plan.starts_with(&format!("{DOCS}/")) || changed.iter().all(is_ticked))
    }

    /// Finds the plan file: the one path without which the commit's code is exactly `tree`. `None`
    /// if there is no such path.
    pub(super) fn plan_beside(&self, commit: &Ancestor, tree: &TreeId) -> Result<Option<String>> {
        let among = |files: &[&str]| {
            let found = self.repo.file_too_many(&commit.tree, DOCS, files, tree);
            found.map(|found| found.map(str::to_owned))
        };
        if let Some(plan) = commit.trailers(seal::PLAN).pop() {
            return among(&[&plan]);
        }
        // An old commit or a squash does not name its plan file, but leaving out only one file gives the right hash.
        let all = self.repo.listing(&commit.tree, "")?;
        let files = Vec::from_iter([DOCS].into_iter().chain(all.keys().map(String::as_str)));
        let Some(path) = among(&files)? else {
            return Ok(None);
        };
        let bytes = self.repo.file(&commit.id, &path)?.unwrap_or_default();
        Ok((path == DOCS || plan::parse(&bytes, &path).is_ok()).then_some(path))
    }
}

fn is_ticked(file: &ChangedFile) -> bool {
    let (Some(old), Some(new)) = (&file.old, &file.new) else {
        return false;
    };
    let mut pairs = old.bytes.iter().zip(&new.bytes);
    (old.bytes.len(), old.executable) == (new.bytes.len(), new.executable)
        && pairs.all(|(old, new)| old == new || *new == b'x')
}
