//! Accounts for the other commits among, and after, a run's own.

use std::collections::BTreeSet;

use super::Auditor;
use super::outcome::Level;
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_journal::trail::listed_as;

impl Auditor<'_> {
    pub(super) fn ranges(&mut self, head: &CommitId) -> Result<()> {
        let team_commits = self.team_commits.clone();
        let audited: BTreeSet<_> = team_commits
            .values()
            .flatten()
            .map(|it| &it.commit.id)
            .collect();
        for (run, team_commits) in &team_commits {
            let trails = self.run(run).trails.values();
            let mut listed: Vec<_> = trails.flat_map(|trail| trail.listed()).collect();
            let ids: BTreeSet<_> = listed.iter().map(|(id, _)| id.clone()).collect();
            // A listed commit that this history lacks may be here under a new id, as after a rebase.
            listed.retain(|(id, _)| !self.commits.contains_key(id));
            let own: BTreeSet<_> = team_commits.iter().map(|it| &it.commit.id).collect();
            for team_commit in team_commits.iter().filter(|it| it.base.is_some()) {
                let Some(previous) = team_commit.previous else {
                    continue;
                };
                for other in self.repo.log(&previous.id, &team_commit.commit.id)? {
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
            let mut after = match team_commits.last() {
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
