//! Lands a run's branch on one of the user's: merge away from any checkout, verify, and only then move.

mod judging;
mod outcome;

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use judging::{Allowance, Judgement};
pub use outcome::Outcome;

use super::crew::{Audience, News};
use super::failpoint;
use crate::error::{Context, Error, Result};
use crate::handoff::{CheckResult, CommitId, TreeId};
use crate::journal::{Entry, History, Journal, Lock, RunFolder, Store};
use crate::repo::merging::Merged;
use crate::repo::{Advance, Landing, Repo};
use crate::text::Redactor;
use crate::verify::{PendingCommit, Verifier};

const RESTORING: &str = "Bring back the team's work";

/// A landing of the current run, which keeps every team off both branches.
pub struct Merge {
    pub history: History,
    pub into: String,
    /// The checkout of `into`, or else where the user stands.
    repo: Repo,
    is_checked_out: bool,
    folder: RunFolder,
    note: PathBuf,
    /// `None` if a team is running.
    locks: Option<Vec<Lock>>,
}

/// A merged result that no branch holds yet.
pub struct Draft {
    onto: CommitId,
    work: CommitId,
    /// `None` for a fast-forward.
    tree: Option<TreeId>,
    /// Has the merged files. It is unsigned, and only for trying.
    trial: CommitId,
}

/// Kept while a checkout is being changed, so that the next landing can finish one that was killed.
#[derive(Serialize, Deserialize)]
struct Note {
    v: u32,
    into: String,
    parent: CommitId,
    commit: CommitId,
}

impl Merge {
    pub async fn open(repo: &Repo, into: Option<String>) -> Result<Self> {
        let store = Store::of(&repo.git_dir);
        let folder = store.require_current()?;
        let mut locks = vec![store.try_lock()?];
        let history = folder.history()?;
        let into = target(repo, &history, into).await?;
        let checkout = repo.checkout_of(&into)?;
        let theirs = checkout
            .as_ref()
            .map(|checkout| Store::of(&checkout.git_dir));
        if let Some(theirs) = theirs.filter(|theirs| theirs.dir() != store.dir()) {
            locks.push(theirs.try_lock()?);
        }
        // A landing that was killed may be that of an earlier run.
        let name = format!("landing-{:.12}.json", crate::text::digest(&into));
        let mut notes = store.runs().into_iter().map(|run| run.path().join(&name));
        let note = notes.find(|note| note.exists());
        Ok(Self {
            is_checked_out: checkout.is_some(),
            repo: checkout.unwrap_or_else(|| repo.clone()),
            note: note.unwrap_or_else(|| folder.path().join(name)),
            locks: locks.into_iter().collect(),
            folder,
            history,
            into,
        })
    }

    pub fn is_free(&self) -> bool {
        self.locks.is_some()
    }

    /// Finishes a landing that was killed after the branch had moved.
    pub async fn recover(&self, verifier: &Verifier, audience: &dyn Audience) -> Result<()> {
        self.repo.unlock().await?;
        let Some(note) = fs::read(&self.note)
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Note>(&bytes).ok())
        else {
            return Ok(());
        };
        match self.repo.tip(&note.into)? {
            Some(tip) if self.repo.contains(&tip, &note.commit)? => {
                // Only a commit on top of the landing can have undone it.
                let restoring = match tip == note.commit {
                    true => self.plain_restoring(),
                    false => {
                        let tree = self.repo.tree_of(&note.commit)?;
                        self.message(verifier, &tip, &tree, RESTORING, None).await?
                    }
                };
                self.advance(verifier, note.parent, note.commit, restoring, audience)
                    .await?;
                audience.tell(News::Info(
                    "Finished a landing that had been cut short.".into(),
                ));
            }
            _ => {
                self.repo.forget_landing();
                self.forget();
            }
        }
        Ok(())
    }

    /// The merged result, or why there is none to verify.
    pub async fn draft(
        &self,
        verifier: &Verifier,
        takes_unfinished: bool,
    ) -> Result<Result<Draft, Outcome>> {
        let (repo, charter) = (&self.repo, &self.history.charter);
        // A branch with no commits is given the one that the run started from.
        let onto = repo
            .tip(&self.into)?
            .unwrap_or_else(|| charter.start.clone());
        let last = self.history.landed.last().unwrap_or(&charter.start);
        let tip = repo.tip(&charter.branch)?;
        let is_landed = repo.contains(&onto, tip.as_ref().unwrap_or(last))?;
        let open = self
            .history
            .run
            .everything()
            .iter()
            .filter(|state| !state.is_finished());
        let tasks: Vec<_> = open
            .map(|state| format!("task {} is {}", state.task.id, state.status()))
            .collect();
        if !tasks.is_empty() && !takes_unfinished {
            return Ok(Err(Outcome::Unfinished { tasks }));
        }
        if is_landed {
            return Ok(Err(Outcome::AlreadyLanded));
        }
        let work = super::branch_tip(repo, &self.history)?;
        let (tree, trial) = if repo.contains(&work, &onto)? {
            (None, work.clone())
        } else if repo.merge_base(&onto, &work).await.is_none() {
            return Err(Error::input(format!("{} and {} share no history", charter.branch, self.into))
                .hint("Name another branch with --into. In a shallow clone, run `git fetch --unshallow` first."));
        } else {
            match repo.merge(&verifier.trees, &onto, &work).await? {
                Merged::Conflict(paths) => return Ok(Err(Outcome::Conflict { paths })),
                Merged::Clean(tree) => {
                    let trial = verifier
                        .trees
                        .commit(&tree, &onto, "The merged result")
                        .await?;
                    (Some(tree), trial)
                }
            }
        };
        let draft = Draft {
            onto,
            work,
            tree,
            trial,
        };
        Ok(self.obstacle(&draft).await?.map_or(Ok(draft), Err))
    }

    async fn obstacle(&self, draft: &Draft) -> Result<Option<Outcome>> {
        if !self.is_checked_out {
            return Ok(None);
        }
        let checkout = self.repo.root.clone();
        if self.repo.is_busy() {
            return Ok(Some(Outcome::Busy { checkout }));
        }
        let work = self
            .repo
            .in_the_way(&self.into, &draft.onto, &draft.trial)
            .await;
        Ok(work
            .map_err(to_land_again)?
            .map(|work| Outcome::Overlap { checkout, work }))
    }

    /// The tree of the merge commit. A fast-forward has none, and so no place to record an objection.
    fn merged_tree(&self, draft: &Draft, judgement: &Judgement) -> Result<Option<TreeId>> {
        match (&draft.tree, &judgement.objection) {
            (None, Some(_)) => self.repo.tree_of(&draft.work).map(Some),
            (tree, _) => Ok(tree.clone()),
        }
    }

    /// The message of the merge commit, if there is to be one.
    pub async fn merge_message(
        &self,
        verifier: &Verifier,
        draft: &Draft,
        judgement: &Judgement,
    ) -> Result<String> {
        let Some(tree) = self.merged_tree(draft, judgement)? else {
            return Ok(String::new());
        };
        let branch = &self.history.charter.branch;
        let mut text = format!("Merge branch '{branch}' into {}", self.into);
        let mut trailer = None;
        if let Some((ship, reasons)) = &judgement.objection {
            text += &format!(
                "\n\nLanded with --anyway, despite this:\n\n- {}",
                reasons.join("\n- ")
            );
            trailer = Some(format!("Autobots-Anyway: {}", ship.key()));
        }
        self.message(verifier, &draft.onto, &tree, &text, trailer)
            .await
    }

    /// As the hooks of the branch at `parent` want it.
    async fn message(
        &self,
        verifier: &Verifier,
        parent: &CommitId,
        tree: &TreeId,
        text: &str,
        trailer: Option<String>,
    ) -> Result<String> {
        let hooks = verifier.hooks_at(parent).await?;
        let hooks = hooks.as_ref().map(|hooks| (hooks, parent));
        let run = format!("Autobots-Run: {}", self.history.charter.run);
        let trailers = &Vec::from_iter(trailer.into_iter().chain([run]));
        let pending = PendingCommit {
            parent,
            tree,
            text,
            trailers,
        };
        let redactor = Redactor::new(verifier.workspaces.workshop.secrets());
        verifier
            .commit_message(hooks, &self.history.baseline, pending, &redactor)
            .await
    }

    fn plain_restoring(&self) -> String {
        let run = &self.history.charter.run;
        format!("{RESTORING}\n\nAutobots-Run: {run}\n")
    }

    /// Moves the target to the draft. An objection that still stands has been overridden, and is recorded.
    pub async fn land(
        &self,
        verifier: &Verifier,
        journal: &Journal,
        draft: Draft,
        message: String,
        judgement: &Judgement,
        audience: &dyn Audience,
    ) -> Result<Outcome> {
        let mut checks = judgement.checks.iter();
        if !checks.any(|check| check.result == CheckResult::Pass) {
            audience.tell(News::Warning(
                "No check shows that the merged result works.".into(),
            ));
        }
        let (repo, charter) = (&self.repo, &self.history.charter);
        let tree = self.merged_tree(&draft, judgement)?;
        let commit = match &tree {
            None => draft.work.clone(),
            Some(tree) => {
                repo.commit_merge(tree, [&draft.onto, &draft.work], &message)
                    .await?
            }
        };
        if let Some((_, despite)) = &judgement.objection {
            journal.record(Entry::LandedAnyway {
                into: self.into.clone(),
                commit: commit.clone(),
                despite: despite.clone(),
            })?;
        }
        if repo.tip(&self.into)?.is_none() && self.is_checked_out && draft.onto == charter.start {
            if let Some(obstacle) = self.obstacle(&draft).await? {
                return Ok(obstacle);
            }
            repo.found_branch(&self.into, &draft.onto).await?;
        }
        Ok(
            match self
                .advance(
                    verifier,
                    draft.onto,
                    commit.clone(),
                    self.plain_restoring(),
                    audience,
                )
                .await?
            {
                Landing::BranchMoved => Outcome::Moved,
                Landing::Overlap(work) => Outcome::Overlap {
                    checkout: repo.root.clone(),
                    work,
                },
                Landing::Done(_) => Outcome::Landed {
                    commit,
                    fast_forward: tree.is_none(),
                    anyway: judgement.objection.is_some(),
                    checkout: repo
                        .checkout_of(&self.into)
                        .ok()
                        .flatten()
                        .map(|checkout| checkout.root),
                },
            },
        )
    }

    async fn advance(
        &self,
        verifier: &Verifier,
        parent: CommitId,
        commit: CommitId,
        restoring: String,
        audience: &dyn Audience,
    ) -> Result<Landing> {
        let note = Note {
            v: 1,
            into: self.into.clone(),
            parent,
            commit,
        };
        let bytes = serde_json::to_vec(&note).or_could_not("note the landing")?;
        let draft = self.note.with_extension("draft");
        fs::write(&draft, bytes)
            .and_then(|()| fs::rename(&draft, &self.note))
            .or_could_not("note the landing")?;
        let advance = Advance {
            branch: note.into,
            parent: note.parent,
            commit: note.commit,
            restoring,
            reached: failpoint::pass,
        };
        let landing = self
            .repo
            .land(&verifier.trees, advance)
            .await
            .map_err(to_land_again)?;
        self.forget();
        if let Landing::Done(news) = &landing {
            news.iter()
                .for_each(|text| audience.tell(News::Warning(text.clone())));
        }
        Ok(landing)
    }

    fn forget(&self) {
        let _ = fs::remove_file(&self.note);
    }
}

/// The steps of a landing are the team's own, whose errors speak of resuming.
fn to_land_again(error: Error) -> Error {
    let hint = error
        .hint
        .map(|hint| hint.replace("`autobots team resume`", "`autobots team land` again"));
    Error { hint, ..error }
}

async fn target(repo: &Repo, history: &History, asked: Option<String>) -> Result<String> {
    let charter = &history.charter;
    let into = match asked.or(charter.branched_from.clone()) {
        Some(into) => into,
        None => repo
            .branch_to_land_on(&charter.branch)
            .await?
            .ok_or_else(|| {
                Error::input(format!(
                    "this repo has no default branch to land {} on",
                    charter.branch
                ))
                .hint("Name a branch with --into.")
            })?,
    };
    if into == charter.branch {
        return Err(Error::input(format!("{into} is the team's own branch"))
            .hint("Name another with --into."));
    }
    let is_unborn =
        charter.branched_from.as_ref() == Some(&into) && repo.checkout_of(&into)?.is_some();
    if !is_unborn && !repo.tip(&into).is_ok_and(|tip| tip.is_some()) {
        return Err(
            Error::input(format!("there is no local branch named `{into}`"))
                .hint("Name one with --into. `git branch` lists them."),
        );
    }
    Ok(into)
}
