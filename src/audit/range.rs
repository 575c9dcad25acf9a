//! Accounts for the other commits among, and after, a run's own.

use std::collections::BTreeSet;

use super::Auditor;
use super::outcome::Level;
use crate::error::Result;
use crate::handoff::CommitId;
use crate::trail::listed_as;

impl Auditor<'_> {
    pub(super) fn ranges(&mut self, head: &CommitId) -> Result<()> {
        let landings = self.landings.clone();
        let audited: BTreeSet<_> = landings
            .values()
            .flatten()
            .map(|it| &it.commit.id)
            .collect();
        for (run, landings) in &landings {
            let trails = self.run(run).trails.values();
            let mut listed: Vec<_> = trails.flat_map(|trail| trail.listed()).collect();
            let ids: BTreeSet<_> = listed.iter().map(|(id, _)| id.clone()).collect();
            // What is left may be here under a new id.
            listed.retain(|(id, _)| !self.commits.contains_key(id));
            let own: BTreeSet<_> = landings.iter().map(|it| &it.commit.id).collect();
            for landing in landings.iter().filter(|it| it.base.is_some()) {
                let Some(previous) = landing.previous else {
                    continue;
                };
                for other in self.repo.log(&previous.id, &landing.commit.id)? {
                    if own.contains(&other.id) || ids.contains(&other.id) {
                        continue;
                    }
                    let words = listed_as(&other);
                    let (level, text) = match listed.iter().position(|(_, then)| *then == words) {
                        Some(at) => (
                            Level::NotShown,
                            format!(
                                "{words} is listed as commit {}, and has been rewritten since. Only its subject and author can be compared.",
                                listed.remove(at).0.short()
                            ),
                        ),
                        None => (
                            Level::Broken,
                            format!("{words} lies among the run's commits, and no trail lists it."),
                        ),
                    };
                    self.find(level, run, &other.id, text);
                }
            }
            let mut after = match landings.last() {
                Some(last) => self.repo.log(&last.commit.id, head)?,
                None => Vec::new(),
            };
            after.retain(|commit| !audited.contains(&commit.id));
            let audit = self.run(run);
            (audit.listed, audit.after) = (Vec::from_iter(ids), after);
        }
        Ok(())
    }
}
