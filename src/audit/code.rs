//! Compares a commit's code with the tree that an acceptance names, which lacks the records and the plan file.

use super::Auditor;
use crate::error::Result;
use crate::handoff::TreeId;
use crate::plan;
use crate::repo::ChangedFile;
use crate::repo::ancestry::Ancestor;
use crate::trail::{DOCS, seal};

impl Auditor<'_> {
    /// Whether the code is `tree`, beside a plan that the commit at most ticks.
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

    /// If the code is `tree`, the path that was left out of the comparison.
    pub(super) fn plan_beside(&self, commit: &Ancestor, tree: &TreeId) -> Result<Option<String>> {
        let among = |files: &[&str]| {
            let found = self.repo.file_too_many(&commit.tree, DOCS, files, tree);
            found.map(|found| found.map(str::to_owned))
        };
        if let Some(plan) = commit.trailers(seal::PLAN).pop() {
            return among(&[&plan]);
        }
        // An old commit or a squash does not say where the plan is, but only one file gives the right hash.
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
