//! How the branch stands now, against the code that the evidence is about.

use std::collections::BTreeSet;

use super::Sources;
use super::concern::{Concern, Kind};
use super::gates::GateComparison;
use super::words::{count, team, words};
use crate::error::Result;
use crate::guard::Territory;
use crate::handoff::CommitId;
use crate::journal::{Charter, Entry};
use crate::repo::{LoggedCommit, Repo};
use crate::review::FinalCheck;

pub struct Branch {
    /// Its tip, or the team's last commit if the branch is gone.
    pub head: Option<CommitId>,
    /// That of the plan in force.
    pub final_check: Option<FinalCheck>,
    /// The trails and the plan, which are no part of the code.
    pub records: Vec<String>,
    /// Edits in the branch's checkout and in the user's, which no commit holds.
    pub uncommitted: BTreeSet<String>,
    /// The latest commit that anything was run on.
    checked: CommitId,
    /// The files that have changed since. `None` if the two cannot be compared.
    changed: Option<Vec<String>>,
    is_gone: bool,
    /// The team's commits are no longer on it.
    is_rewritten: bool,
    unreviewed: Vec<LoggedCommit>,
}

impl Branch {
    pub async fn read(
        Sources {
            history,
            repo,
            target,
            ..
        }: Sources<'_>,
    ) -> Result<Self> {
        let (charter, run) = (&history.charter, &history.run);
        let has_run = run.is_finished() && !run.awaits_final_check();
        let mut entries = history.lines().iter().rev().map(|line| &line.record.entry);
        let final_check = entries
            .find_map(|entry| match entry {
                Entry::Concluded(check) => Some(check.clone()),
                _ => None,
            })
            .filter(|_| has_run && !run.earlier_checks().is_empty());
        let last = history.landed.last().unwrap_or(&charter.start);
        let tip = repo.tip(&charter.branch)?;
        let checked = match (&final_check, &tip) {
            (Some(check), _) => &check.commit,
            // The tasks left no check of their own, so the gate is all that there is to run.
            (None, Some(tip)) if has_run => {
                let gate = GateComparison::of(history, repo, tip, &target.commit);
                gate.on_branch.map_or(last, |run| &run.commit)
            }
            (None, _) => last,
        };
        let is_gone = tip.is_none();
        let head = match tip {
            Some(tip) => Some(tip),
            None => repo.resolve(checked.as_str()).await,
        };
        let mut branch = Self {
            checked: checked.clone(),
            records: Territory::around(&charter.place).records,
            uncommitted: uncommitted(repo, charter).await,
            changed: None,
            is_gone,
            is_rewritten: false,
            unreviewed: history.adopted.clone(),
            head,
            final_check,
        };
        let Some(head) = &branch.head else {
            return Ok(branch);
        };
        if repo.resolve(branch.checked.as_str()).await.is_some() {
            let files = repo.survey(&branch.checked, head, &branch.records)?;
            branch.changed = Some(files.into_iter().map(|file| file.path).collect());
        }
        branch.is_rewritten = !repo.contains(head, last)?;
        if !branch.is_rewritten {
            // A commit that was made, and is landing just now, is the team's too.
            let made: BTreeSet<_> = super::changes::made(history).map(|(id, _)| id).collect();
            branch.unreviewed = repo.log(&charter.start, head)?;
            branch.unreviewed.retain(|each| !made.contains(&each.id));
        }
        if target.name.is_some() && !repo.contains(&target.commit, head)? {
            // What was merged in from the target has shipped already.
            let is_shipped = |id| repo.contains(&target.commit, id).unwrap_or(false);
            let ahead = branch.unreviewed.iter().filter(|it| !is_shipped(&it.id));
            branch.unreviewed = ahead.cloned().collect();
        }
        Ok(branch)
    }

    /// Whether its code is what the last check saw.
    pub fn is_as_checked(&self) -> bool {
        self.changed.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn concerns(&self, Sources { history, pen, .. }: Sources<'_>) -> Vec<Concern> {
        let mut concerns = Vec::new();
        // The team checks what it finds on the branch as it goes on, but cannot bring back what is lost.
        let will_be_checked =
            !self.is_rewritten && (!history.run.is_finished() || history.run.awaits_final_check());
        match (&self.head, &self.changed) {
            (Some(_), Some(changed)) if changed.is_empty() => concerns.extend(self.relocated()),
            (Some(_), Some(_)) if will_be_checked => {}
            (Some(_), Some(changed)) => {
                let headline = words![
                    count(changed.len(), "file"),
                    " changed after the last check, which was on commit ",
                    &self.checked
                ];
                let meaning = match self.is_rewritten {
                    true => {
                        "The branch was reset or rewritten, so the team's work may no longer be on it. The evidence here is about the code as it was."
                    }
                    false => {
                        "The evidence here is about the code as it was. The team has run nothing on the code as it is now."
                    }
                };
                concerns.extend(
                    Concern::new(Kind::Unchecked, headline, meaning)
                        .then(words!["Check it as it is now with ", team("resume")])
                        .listing(changed.iter().map(|path| pen.line(path))),
                );
            }
            _ => concerns.push(Concern::new(
                Kind::Unchecked,
                words![
                    "Commit ",
                    &self.checked,
                    ", which was checked, is no longer in this repo"
                ],
                "The evidence here cannot be tied to any code that you could ship.",
            )),
        }
        let commits = self.unreviewed.iter().map(|commit| {
            pen.line(&format!(
                "{} {} ({})",
                commit.id.short(),
                commit.subject,
                commit.author
            ))
        });
        concerns.extend(
            Concern::new(
                Kind::Unreviewed,
                words![
                    count(self.unreviewed.len(), "commit"),
                    " that the team did not review"
                ],
                "Someone else put this on the branch, and it ships with the rest.",
            )
            .listing(commits),
        );
        concerns
    }

    /// The code is what was checked, but it is not where the team left it.
    fn relocated(&self) -> Option<Concern> {
        let (headline, meaning) = match (self.is_gone, self.is_rewritten) {
            (true, _) => (
                words![
                    "The branch is gone, so this report describes commit ",
                    &self.checked
                ],
                "If it was merged, the merged result is not what was checked here.",
            ),
            (_, true) => (
                words!["The branch's history was rewritten"],
                "The code is still exactly what was checked, but the commits are not the team's own.",
            ),
            _ => return None,
        };
        Some(Concern::new(Kind::Relocated, headline, meaning))
    }
}

/// Less the plan and the settings, which a run reads where they lie. A checkout that is gone has none.
async fn uncommitted(repo: &Repo, charter: &Charter) -> BTreeSet<String> {
    let mut checkouts = Vec::from_iter(repo.checkout_of(&charter.branch).ok().flatten());
    if charter.checkout != charter.worktree {
        checkouts.extend(Repo::discover(&charter.checkout).await);
    }
    let territory = Territory::around(&charter.place);
    let mut paths = BTreeSet::new();
    for checkout in checkouts {
        let mut edited = checkout.uncommitted().await.unwrap_or_default();
        edited.retain(|path| {
            territory.may_change(path) && Some(checkout.root.join(path)) != charter.config
        });
        paths.extend(edited);
    }
    paths
}
