//! Lands a run's branch on one of the user's: merge away from any checkout, verify, and only then move.

pub mod going_online;
mod judging;
mod outcome;

use std::fs;
use std::path::PathBuf;

use autobots_host::files::write_atomically;
use serde::{Deserialize, Serialize};

pub use judging::{Allowance, Judgement};
pub use outcome::LandOutcome;

use crate::failpoint;
use crate::team::context::{Reporter, UiEvent};
use autobots_core::error::{Error, ErrorContext, Result};
use autobots_core::handoff::{CheckResult, CommitId, TreeId};
use autobots_core::text::Redactor;
use autobots_git::merging::MergeResult;
use autobots_git::{AdvanceOutcome, BranchAdvance, Repo};
use autobots_journal::{History, Journal, JournalEntry, RunFolder, RunLock, RunStore};
use autobots_verify::{PendingCommit, Verifier};

const RESTORING: &str = "Bring back the team's work";

/// One attempt to land the current run's branch. It holds the locks that keep every team off both branches.
pub struct BranchMerge {
    pub history: History,
    pub into: String,
    /// The checkout of `into`, or else where the user stands.
    repo: Repo,
    is_checked_out: bool,
    folder: RunFolder,
    note: PathBuf,
    /// The locks of the run's worktree and the target's. `None` if a team is running in either.
    locks: Option<Vec<RunLock>>,
}

/// A merged result that no branch holds yet.
pub struct Draft {
    onto: CommitId,
    work: CommitId,
    /// The merged tree. `None` for a fast-forward.
    tree: Option<TreeId>,
    /// An unsigned commit with the merged files, made only so that checks can run on it.
    trial: CommitId,
}

/// A file that is kept while a checkout is being changed, so that the next landing can finish one that was killed.
#[derive(Serialize, Deserialize)]
struct Note {
    v: u32,
    into: String,
    parent: CommitId,
    commit: CommitId,
}

impl BranchMerge {
    pub async fn open(repo: &Repo, into: Option<String>) -> Result<Self> {
        let store = RunStore::of(&repo.git_dir);
        let folder = store.require_current()?;
        let mut locks = vec![store.try_lock()?];
        let history = folder.history()?;
        let into = target(repo, &history, into).await?;
        let checkout = repo.checkout_of(&into)?;
        let theirs = checkout
            .as_ref()
            .map(|checkout| RunStore::of(&checkout.git_dir));
        if let Some(theirs) = theirs.filter(|theirs| theirs.dir() != store.dir()) {
            locks.push(theirs.try_lock()?);
        }
        // The note of a killed landing may be in an earlier run's folder, so every run's is searched.
        let name = format!("landing-{:.12}.json", autobots_core::text::digest(&into));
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
    pub async fn recover(&self, verifier: &Verifier, reporter: &dyn Reporter) -> Result<()> {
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
                let restoring = if tip == note.commit {
                    self.plain_restoring()
                } else {
                    let tree = self.repo.tree_of(&note.commit)?;
                    self.message(verifier, &tip, &tree, RESTORING, None).await?
                };
                self.advance(verifier, note.parent, note.commit, restoring, reporter)
                    .await?;
                reporter.tell(UiEvent::Info(
                    "Finished a landing that had been cut short.".into(),
                ));
            }
            _ => {
                self.repo.forget_advance();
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
    ) -> Result<Result<Draft, LandOutcome>> {
        let repo = &self.repo;
        let run_spec = &self.history.run_spec;
        // A branch with no commits is given the one that the run started from.
        let onto = repo
            .tip(&self.into)?
            .unwrap_or_else(|| run_spec.start.clone());
        let last = self.history.committed.last().unwrap_or(&run_spec.start);
        let tip = repo.tip(&run_spec.branch)?;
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
            return Ok(Err(LandOutcome::Unfinished { tasks }));
        }
        if is_landed {
            return Ok(Err(LandOutcome::AlreadyLanded));
        }
        let work = super::branch::branch_tip(repo, &self.history)?;
        let (tree, trial) = if repo.contains(&work, &onto)? {
            (None, work.clone())
        } else if repo.merge_base(&onto, &work).await.is_none() {
            return Err(Error::input(format!("{} and {} share no history", run_spec.branch, self.into))
                .hint("Name another branch with --into. In a shallow clone, run `git fetch --unshallow` first."));
        } else {
            match repo.merge(&verifier.trees, &onto, &work).await? {
                MergeResult::Conflict(paths) => return Ok(Err(LandOutcome::Conflict { paths })),
                MergeResult::Clean(tree) => {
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

    async fn obstacle(&self, draft: &Draft) -> Result<Option<LandOutcome>> {
        if !self.is_checked_out {
            return Ok(None);
        }
        let checkout = self.repo.root.clone();
        if self.repo.is_busy() {
            return Ok(Some(LandOutcome::Busy { checkout }));
        }
        let work = self
            .repo
            .in_the_way(&self.into, &draft.onto, &draft.trial)
            .await;
        Ok(work
            .map_err(to_land_again)?
            .map(|work| LandOutcome::Overlap { checkout, work }))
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
        let branch = &self.history.run_spec.branch;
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

    /// The message for a commit on `parent`, as the git hooks at `parent` want it.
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
        let run = format!("Autobots-Run: {}", self.history.run_spec.run);
        let trailers = &Vec::from_iter(trailer.into_iter().chain([run]));
        let pending = PendingCommit {
            parent,
            tree,
            text,
            trailers,
        };
        let redactor = Redactor::new(verifier.workspaces.setup_context.secrets());
        verifier
            .commit_message(hooks, &self.history.baseline, pending, &redactor)
            .await
    }

    fn plain_restoring(&self) -> String {
        let run = &self.history.run_spec.run;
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
        reporter: &dyn Reporter,
    ) -> Result<LandOutcome> {
        let mut checks = judgement.checks.iter();
        if !checks.any(|check| check.result == CheckResult::Pass) {
            reporter.tell(UiEvent::Warning(
                "No check shows that the merged result works.".into(),
            ));
        }
        let repo = &self.repo;
        let run_spec = &self.history.run_spec;
        let tree = self.merged_tree(&draft, judgement)?;
        let commit = match &tree {
            None => draft.work.clone(),
            Some(tree) => {
                repo.commit_merge(tree, [&draft.onto, &draft.work], &message)
                    .await?
            }
        };
        if let Some((_, despite)) = &judgement.objection {
            journal.record(JournalEntry::LandedAnyway {
                into: self.into.clone(),
                commit: commit.clone(),
                despite: despite.clone(),
            })?;
        }
        if repo.tip(&self.into)?.is_none() && self.is_checked_out && draft.onto == run_spec.start {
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
                    reporter,
                )
                .await?
            {
                AdvanceOutcome::BranchMoved => LandOutcome::Moved,
                AdvanceOutcome::Overlap(work) => LandOutcome::Overlap {
                    checkout: repo.root.clone(),
                    work,
                },
                AdvanceOutcome::Done(_) => LandOutcome::Landed {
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
        reporter: &dyn Reporter,
    ) -> Result<AdvanceOutcome> {
        let note = Note {
            v: 1,
            into: self.into.clone(),
            parent,
            commit,
        };
        let bytes = serde_json::to_vec(&note).or_could_not("note the landing")?;
        write_atomically(&self.note, bytes).or_could_not("note the landing")?;
        let advance = BranchAdvance {
            branch: note.into,
            parent: note.parent,
            commit: note.commit,
            restoring,
            reached: failpoint::pass,
        };
        let landing = self
            .repo
            .advance_branch(&verifier.trees, advance)
            .await
            .map_err(to_land_again)?;
        self.forget();
        if let AdvanceOutcome::Done(warnings) = &landing {
            for text in warnings.iter() {
                reporter.tell(UiEvent::Warning(text.clone()));
            }
        }
        Ok(landing)
    }

    fn forget(&self) {
        let _ = fs::remove_file(&self.note);
    }
}

/// Makes an error's hint say to land again. A landing shares its git steps with the team, so their hints say to resume.
fn to_land_again(error: Error) -> Error {
    let hint = error
        .hint
        .map(|hint| hint.replace("`autobots team resume`", "`autobots team land` again"));
    Error { hint, ..error }
}

async fn target(repo: &Repo, history: &History, asked: Option<String>) -> Result<String> {
    let run_spec = &history.run_spec;
    let into = match asked.or(run_spec.branched_from.clone()) {
        Some(into) => into,
        None => repo
            .branch_to_land_on(&run_spec.branch)
            .await?
            .ok_or_else(|| {
                Error::input(format!(
                    "this repo has no default branch to land {} on",
                    run_spec.branch
                ))
                .hint("Name a branch with --into.")
            })?,
    };
    if into == run_spec.branch {
        return Err(Error::input(format!("{into} is the team's own branch"))
            .hint("Name another with --into."));
    }
    let is_unborn =
        run_spec.branched_from.as_ref() == Some(&into) && repo.checkout_of(&into)?.is_some();
    if !is_unborn && !repo.tip(&into).is_ok_and(|tip| tip.is_some()) {
        return Err(
            Error::input(format!("there is no local branch named `{into}`"))
                .hint("Name one with --into. `git branch` lists them."),
        );
    }
    Ok(into)
}
