//! Holds a commit that writes to a trail, or says that it accepts a task, to what the trail says.

use std::collections::BTreeSet;

use super::Auditor;
use super::growth::{Grown, Growth};
use super::outcome::{AuditFinding, AuditedAcceptance, Code, Level};
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, TreeId};
use autobots_core::places::DOCS;
use autobots_core::plan::TaskId;
use autobots_core::stored_demo::StoredDemo;
use autobots_core::text::{listed, pattern};
use autobots_git::ancestry::Ancestor;
use autobots_journal::trail::reading::AcceptanceRecord;
use autobots_journal::trail::seal;

/// A commit that wrote to a run's trails, and its place among the run's other such commits.
#[derive(Clone, Copy)]
pub struct TeamCommit<'a> {
    pub commit: &'a Ancestor,
    /// The latest of its ancestors that wrote to the same run's trails.
    pub previous: Option<&'a Ancestor>,
    /// `None` for a squash, and for the start of a shallow history.
    pub base: Option<Base>,
}

/// Whether one of the team's commits still has the base that it was made on, or has been rebased.
#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    /// The commit has the parent that it was made on, or its run still starts where it did.
    Kept,
    Moved,
    /// The commit is too old to say, and no code has matched yet.
    Unknown,
}

/// One run's trails, as a commit adds to them.
struct Added<'a> {
    run: String,
    commit: &'a Ancestor,
    /// Each acceptance with code of its own, and its task.
    accepted: Vec<(String, TreeId, AcceptanceRecord)>,
    covered: Vec<String>,
    /// How many trails gain an outcome of their own, and are not just covered by another task's.
    outcomes: usize,
    /// Whether the Lead retired an earlier check for one of its tasks.
    retires: bool,
}

impl<'a> Auditor<'a> {
    pub(super) fn claims(
        &mut self,
        commit: &'a Ancestor,
        parents: &[&'a Ancestor],
        growth: Growth,
    ) -> Result<()> {
        let mut backed = BTreeSet::new();
        for (run, trails) in growth {
            let mut added = Added {
                run,
                commit,
                accepted: Vec::new(),
                covered: Vec::new(),
                outcomes: 0,
                retires: false,
            };
            let is_readable = trails.iter().all(|(_, grown)| grown.is_some());
            for (path, grown) in trails {
                let name = path.rsplit('/').next().unwrap_or_default().to_owned();
                // A trail that cannot be read has been reported already, so its task is not reported again.
                if grown.is_none_or(|grown| self.take_in(&mut added, path, grown)) {
                    backed.insert(name);
                }
            }
            self.team_commit(added, parents.first().copied(), is_readable)?;
        }
        for task in commit.trailers("Autobots-Task") {
            if !backed.contains(&format!("{}.md", TaskId::new(&task).file_name())) {
                self.findings.push(AuditFinding {
                    level: Level::Broken,
                    run: None,
                    commit: commit.id.clone(),
                    text: format!(
                        "It claims to accept task {task}, and brings no trail that does."
                    ),
                });
            }
        }
        Ok(())
    }

    /// Notes what one trail gained in this commit, and says whether its new entries accept the task.
    fn take_in(&mut self, added: &mut Added<'_>, path: String, grown: Grown) -> bool {
        let task = grown.written.task.clone();
        let accepted = grown.written.accepted().filter(|_| grown.has_new_outcome);
        let is_accepted = accepted.is_some();
        added.retires |= grown.written.retires_a_check();
        match accepted.map(|record| (record.tree.clone(), record)) {
            Some((None, _)) => added.covered.push(task),
            Some((Some(tree), record)) => {
                if !record.has_evidence && !record.is_waived {
                    let text = format!(
                        "Task {task} is accepted with no evidence for its code, and no waiver."
                    );
                    self.find(Level::Broken, &added.run, &added.commit.id, text);
                }
                added.outcomes += 1;
                added.accepted.push((task, tree, record));
            }
            None if grown.has_new_outcome => added.outcomes += 1,
            None => {
                let text = format!("The trail of task {task} breaks off before an outcome.");
                self.find(Level::Broken, &added.run, &added.commit.id, text);
            }
        }
        self.run(&added.run).trails.insert(path, grown.written);
        is_accepted
    }

    fn team_commit(
        &mut self,
        added: Added<'a>,
        parent: Option<&'a Ancestor>,
        is_readable: bool,
    ) -> Result<()> {
        let run = added.run.clone();
        let commit = added.commit;
        let mut previous = None;
        for team_commit in self.team_commits.get(&run).into_iter().flatten().rev() {
            if self.repo.contains(&commit.id, &team_commit.commit.id)? {
                previous = Some(*team_commit);
                break;
            }
        }
        // A squash may keep the message of one commit, of all, or of none.
        let messages = pattern!(r"Autobots-Run: ")
            .find_iter(&commit.message)
            .count();
        let is_own = commit.trailers("Autobots-Run") == [run.as_str()];
        let base = match parent {
            _ if !is_readable => previous.and_then(|previous| previous.base),
            Some(parent) if is_own && messages == 1 && added.outcomes <= 1 => {
                Some(self.teams(added, parent, previous)?)
            }
            _ if messages == 0 && previous.is_some_and(|previous| previous.base.is_some()) => {
                let text = "It writes to the run's trails, and is not one of the team's commits.";
                self.find(Level::Broken, &run, &commit.id, text);
                previous.and_then(|previous| previous.base)
            }
            _ => self.squashed(added).map(|()| None)?,
        };
        let audit = self.run(&run);
        audit.commits += 1;
        audit.signed += usize::from(commit.is_signed);
        self.team_commits.entry(run).or_default().push(TeamCommit {
            commit,
            previous: previous.map(|previous| previous.commit),
            base,
        });
        Ok(())
    }

    /// Whether `commit` holds a file just as it was before an earlier commit of the run.
    fn is_brought_back(&self, run: &str, commit: &CommitId, path: &str) -> bool {
        let file = |commit| self.repo.file(commit, path).ok().flatten();
        let earlier = self.team_commits.get(run).into_iter().flatten();
        let mut parents = earlier.flat_map(|it| &it.commit.parents);
        file(commit).is_some_and(|now| parents.any(|it| file(it).as_ref() == Some(&now)))
    }

    /// Audits a commit that has the shape of the team's own: its seal, its trailers, its files and its code.
    fn teams(
        &mut self,
        mut added: Added<'a>,
        parent: &Ancestor,
        previous: Option<TeamCommit<'a>>,
    ) -> Result<Base> {
        let run = added.run.clone();
        let commit = added.commit;
        let made_on = commit.trailers(seal::PARENT).pop();
        let mut base = match (made_on, previous.and_then(|previous| previous.base)) {
            (Some(made_on), _) if made_on == parent.id.as_str() => Base::Kept,
            (Some(_), Some(Base::Unknown) | None) => Base::Moved,
            (_, Some(base)) => base,
            (None, None) => Base::Unknown,
        };
        if base == Base::Moved && previous.is_none_or(|it| it.base != Some(base)) {
            let text = "The run no longer starts from the commit that it was made on.";
            self.find(Level::Note, &run, &commit.id, text);
        }
        self.check_seal(&added, previous)?;
        self.check_trailers(&added);
        let mut strays = self.repo.changed_paths(&parent.id, &commit.id)?;
        strays.retain(|path| {
            let is_code = path.split('/').next() != Some(DOCS);
            // An acceptance may renew the pictures of earlier demonstrations, delete those that it retires, and bring
            // back those that this run had retired.
            let is_upkept = path.starts_with(&StoredDemo::folder())
                && (path.ends_with(".jpg")
                    || self.is_brought_back(&run, &commit.id, path)
                    || (added.retires && matches!(self.repo.file(&commit.id, path), Ok(None))));
            !seal::belongs_to(path, &run) && (added.accepted.is_empty() || !(is_code || is_upkept))
        });
        if !strays.is_empty() {
            let files = listed(strays.iter().take(10));
            let text = format!("It changes files that no acceptance covers: {files}.");
            self.find(Level::Broken, &run, &commit.id, text);
        }
        let Some((task, tree, record)) = added.accepted.pop() else {
            return Ok(base);
        };
        let code = if self.holds(commit, parent, &tree)? {
            if base == Base::Unknown {
                base = Base::Kept;
            }
            Code::Exact
        } else {
            self.mismatch(&added, parent, &task, base)?
        };
        self.run(&run).acceptances.push(AuditedAcceptance {
            tasks: [vec![task], added.covered].concat(),
            outcome: record.label.clone(),
            commit: commit.id.clone(),
            tree,
            code,
            replayed: Vec::new(),
            record,
            parent: Some(parent.id.clone()),
        });
        Ok(base)
    }

    fn mismatch(
        &mut self,
        added: &Added<'_>,
        parent: &Ancestor,
        task: &str,
        base: Base,
    ) -> Result<Code> {
        let commit = added.commit;
        let change = self.repo.change_digest(&parent.tree, &commit.tree, DOCS)?;
        let (code, text) = match (base, commit.trailers(seal::CHANGE).pop()) {
            (Base::Kept, _) => (
                Code::Different,
                format!(
                    "Its code is not the code that was accepted for task {task}, and no rebase explains that."
                ),
            ),
            (Base::Moved, Some(then)) if then == change => (
                Code::SameChange,
                format!(
                    "Task {task} was rebased. It adds and removes the lines that were accepted, \
                     but the trail does not show that they work on the new base, or that anyone reviewed that base."
                ),
            ),
            (Base::Moved, Some(_)) => (
                Code::NotShown,
                format!(
                    "Task {task} was rebased, and its change is NOT the one that was accepted: \
                     a conflict was resolved, or it was edited. Nothing shows that this code was reviewed."
                ),
            ),
            _ => (
                Code::NotShown,
                format!(
                    "Its code is NOT the code that was accepted for task {task}. The commit does not say what it was made on, \
                     so a rebase cannot be told from an edit. Nothing shows that this code was reviewed."
                ),
            ),
        };
        let level = match code {
            Code::Different => Level::Broken,
            _ => Level::NotShown,
        };
        self.find(level, &added.run, &commit.id, text);
        Ok(code)
    }

    fn check_seal(&mut self, added: &Added<'_>, previous: Option<TeamCommit<'_>>) -> Result<()> {
        let run = &added.run;
        let commit = added.commit;
        let was_sealed = previous.map(|it| !it.commit.trailers(seal::SEAL).is_empty());
        let (level, text) = match (commit.trailers(seal::SEAL).pop(), was_sealed) {
            (Some(then), _) if then == seal::of(&self.records(commit)?, run) => return Ok(()),
            (Some(_), _) => (
                Level::Broken,
                "The run's trails, screenshots and plans are not those that it sealed: one was changed, added or left out.",
            ),
            (None, Some(true)) => (
                Level::Broken,
                "It has lost its seal, which the run's commit before it has.",
            ),
            (None, _) => (
                Level::NotShown,
                "It has no seal, so no digest covers a trail's last entry, or a screenshot.",
            ),
        };
        self.find(level, run, &commit.id, text);
        Ok(())
    }

    fn check_trailers(&mut self, added: &Added<'_>) {
        let commit = added.commit;
        let labels = Vec::from_iter(added.accepted.iter().map(|(.., it)| it.label.clone()));
        let tasks = added.accepted.len() + added.covered.len();
        if commit.trailers("Autobots-Task").len() < tasks
            || commit.trailers("Autobots-Outcome") != labels
            || (labels.is_empty() && tasks > 0)
        {
            let text = "Its message and its trails disagree on what was accepted, or how.";
            self.find(Level::Broken, &added.run, &commit.id, text);
        }
    }

    /// Audits a commit that stands for any number of the team's commits, as after a squash or in a shallow clone.
    fn squashed(&mut self, added: Added<'a>) -> Result<()> {
        let run = added.run;
        let commit = added.commit;
        let mut text = String::from(if commit.is_cut {
            "This shallow clone's history begins here, and `git fetch --unshallow` gets the rest."
        } else {
            "The team's own commits are gone, as after a squash merge."
        });
        text += " The entries chain, but it is not shown that the trails only grew, or that every other commit was listed.";
        if !commit
            .message
            .contains(&seal::of(&self.records(commit)?, &run))
        {
            text += " No seal covers each trail's last entry.";
        }
        let mut exact = None;
        for (task, tree, record) in added.accepted {
            let plan = self.plan_beside(commit, &tree)?;
            self.run(&run).acceptances.push(AuditedAcceptance {
                tasks: vec![task.clone()],
                outcome: record.label.clone(),
                commit: commit.id.clone(),
                tree,
                code: plan.as_ref().map_or(Code::NotShown, |_| Code::Exact),
                replayed: Vec::new(),
                record,
                parent: None,
            });
            exact = plan.map(|plan| (task, plan)).or(exact);
        }
        text += &match exact {
            Some((task, plan)) => format!(" Apart from {plan}, its code is exactly what was accepted for task {task}."),
            None => " Its code is NOT any that the trails accept, so nothing shows that it was reviewed.".into(),
        };
        self.find(Level::NotShown, &run, &commit.id, text);
        Ok(())
    }
}
