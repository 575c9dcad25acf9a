//! Runs the gate on the branch and on its target, wherever the journal lacks a result that the answer needs.

use crate::result::report::{GateComparison, TargetBranch};
use crate::team::context::{Reporter, UiEvent};
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::gate_run::GateRun;
use autobots_core::handoff::CommitId;
use autobots_journal::{Journal, JournalEntry};
use autobots_verify::{GateSide, Verifier};

/// All that is needed to run the gate on a run's branch and on its target, and to journal the results.
pub struct Gating<'a> {
    pub journal: &'a Journal,
    pub verifier: &'a Verifier,
    pub target: &'a TargetBranch,
    pub reporter: &'a dyn Reporter,
}

impl Gating<'_> {
    /// Runs the gate wherever the journal lacks a result. It is not run on the target while the branch passes.
    pub async fn complete(&self, head: &CommitId) -> Result<()> {
        let run = match self.read(head, |known| known.on_branch.cloned()) {
            Some(run) => run,
            None => self.run_on_branch(head).await?,
        };
        self.run_on_target_for(&run).await.map(drop)
    }

    /// As `complete`, but a gate that was found broken gets another try: the fault may have been the machine's.
    pub async fn renew(&self, head: &CommitId) -> Result<()> {
        if self.read(head, |known| known.is_broken()) {
            self.run_on_branch(head).await?;
        }
        self.complete(head).await
    }

    /// The gate's result on the target as it is now, if `run` has a failure to compare with it.
    pub(super) async fn run_on_target_for(&self, run: &GateRun) -> Result<Option<GateRun>> {
        if !run.has_failure() {
            return Ok(None);
        }
        let commit = &self.target.commit;
        let known = self.read(commit, |known| {
            known.on_target.filter(|_| known.knows_target()).cloned()
        });
        // A set-up that failed may have met an outage, and leaves no test to compare with.
        let is_usable =
            |known: &GateRun| !known.baseline.is_not_set_up() || run.baseline.is_not_set_up();
        if let Some(known) = known.filter(is_usable) {
            return Ok(Some(known));
        }
        self.reporter.tell(UiEvent::Info(format!(
            "Not all of the project's checks pass, so they are run on {} too, at commit {}.",
            self.target.words(),
            commit.short()
        )));
        let mut wanted = self.baseline();
        wanted.take_measures_of(&run.baseline);
        self.run(commit, &wanted, GateSide::Target).await.map(Some)
    }

    async fn run_on_branch(&self, head: &CommitId) -> Result<GateRun> {
        self.reporter.tell(UiEvent::Info(format!(
            "Running the project's own checks on the branch, at commit {}.",
            head.short()
        )));
        self.run(head, &self.baseline(), GateSide::Branch).await
    }

    async fn run(&self, commit: &CommitId, known: &Baseline, side: GateSide) -> Result<GateRun> {
        let run = self.verifier.whole_gate(commit, known, side).await?;
        let run = self.verifier.masked(commit, run)?;
        self.journal
            .record(JournalEntry::Gated(Box::new(run.clone())))?;
        Ok(run)
    }

    fn baseline(&self) -> Baseline {
        self.journal.read(|history| history.baseline.clone())
    }

    pub fn read<T>(&self, head: &CommitId, view: impl FnOnce(GateComparison<'_>) -> T) -> T {
        let repo = &self.verifier.repo;
        self.journal
            .read(|history| view(GateComparison::of(history, repo, head, &self.target.commit)))
    }
}
