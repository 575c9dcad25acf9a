//! How the branch stands now, against the code that the evidence is about.

use std::collections::BTreeSet;

use super::Sources;
use super::concern::{Concern, ConcernKind};
use super::gates::GateComparison;
use super::words::{count, team, words};
use autobots_core::error::Result;
use autobots_core::handoff::CommitId;
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::review::FinalCheck;
use autobots_core::territory::Territory;
use autobots_git::Repo;
use autobots_journal::{JournalEntry, RunSpec};

/// The run's branch as git has it now, compared with the commit that was last checked.
pub struct Branch {
    /// The branch's tip, or the last checked commit if the branch is gone.
    pub head: Option<CommitId>,
    /// The final check of the plan in force, once it has run.
    pub final_check: Option<FinalCheck>,
    /// The trails and the plan, which are no part of the code.
    pub records: Vec<String>,
    /// Edits in the branch's checkout and in the user's, which no commit holds.
    pub uncommitted: BTreeSet<String>,
    /// The latest commit that anything was run on.
    checked: CommitId,
    /// The files that have changed since `checked`. `None` if the two commits cannot be compared.
    changed: Option<Vec<String>>,
    is_gone: bool,
    /// Whether the team's commits are no longer on the branch, as after a reset or a rebase.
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
        let run_spec = &history.run_spec;
        let run = &history.run;
        let has_run = run.is_finished() && !run.awaits_final_check();
        let mut entries = history.lines().iter().rev().map(|line| &line.record.entry);
        let final_check = entries
            .find_map(|entry| match entry {
                JournalEntry::Concluded(check) => Some(check.clone()),
                _ => None,
            })
            .filter(|_| has_run && !run.earlier_checks().is_empty());
        let last = history.committed.last().unwrap_or(&run_spec.start);
        let tip = repo.tip(&run_spec.branch)?;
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
            records: Territory::around(&run_spec.place).records,
            uncommitted: uncommitted(repo, run_spec).await,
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
            let files = super::survey::survey(repo, &branch.checked, head, &branch.records)?;
            branch.changed = Some(files.into_iter().map(|file| file.path).collect());
        }
        branch.is_rewritten = !repo.contains(head, last)?;
        if !branch.is_rewritten {
            // A commit that the team has made, and is only now putting on the branch, is the team's too.
            let made: BTreeSet<_> = super::changes::made(history).map(|(id, _)| id).collect();
            branch.unreviewed = repo.log(&run_spec.start, head)?;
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

    /// Whether the branch's code is what the last check saw.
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
                let meaning = if self.is_rewritten {
                    "The branch was reset or rewritten, so the team's work may no longer be on it. The evidence here is about the code as it was."
                } else {
                    "The evidence here is about the code as it was. The team has run nothing on the code as it is now."
                };
                concerns.extend(
                    Concern::new(ConcernKind::Unchecked, headline, meaning)
                        .then(words!["Check it as it is now with ", team("resume")])
                        .listing(changed.iter().map(|path| pen.line(path))),
                );
            }
            _ => concerns.push(Concern::new(
                ConcernKind::Unchecked,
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
                ConcernKind::Unreviewed,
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

    /// The concern for code that is what was checked, but whose branch is gone or was rewritten.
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
        Some(Concern::new(ConcernKind::Relocated, headline, meaning))
    }
}

/// The edited paths in the branch's checkout and the user's, less the plan and the settings, which a run reads where
/// they lie. A checkout that is gone has none.
async fn uncommitted(repo: &Repo, run_spec: &RunSpec) -> BTreeSet<String> {
    let mut checkouts = Vec::from_iter(repo.checkout_of(&run_spec.branch).ok().flatten());
    if run_spec.checkout != run_spec.worktree {
        checkouts.extend(Repo::discover(&run_spec.checkout).await);
    }
    let territory = Territory::around(&run_spec.place);
    let mut paths = BTreeSet::new();
    for checkout in checkouts {
        let mut edited = checkout.uncommitted().await.unwrap_or_default();
        edited.retain(|path| {
            territory.may_change(path) && Some(checkout.root.join(path)) != run_spec.config
        });
        paths.extend(edited);
    }
    paths
}
