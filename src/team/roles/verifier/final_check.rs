//! The end of a run: the gate, and every accepted task's check and probes, once more, on the branch's tip.

use crate::result::gating::Gating;
use crate::result::pictures;
use crate::result::report::{GateComparison, TargetBranch};
use crate::team::context::{RunContext, UiEvent};
use autobots_core::error::Result;
use autobots_core::handoff::{CommitId, TreeId, Trial, TrialResult};
use autobots_core::plan::ExampleKind;
use autobots_core::review::{EarlierCheck, FinalCheck, TaskStatus};
use autobots_core::text::counted;
use autobots_git::Repo;
use autobots_journal::{History, JournalEntry};

/// Whether a run whose tasks are all finished has anything to check on `tip`.
pub async fn is_wanted(history: &History, repo: &Repo, tip: &CommitId) -> Result<bool> {
    let target = TargetBranch::of(repo, &history.run_spec).await?;
    let gate = GateComparison::of(history, repo, tip, &target.commit);
    Ok(history.run.wants_final_check(tip) || !gate.is_complete() || gate.is_broken())
}

/// Runs the final check, and gives the entry to record. `None` if there is nothing to check, as
/// while a task is unfinished.
pub(super) async fn run(context: &RunContext) -> Result<Option<JournalEntry>> {
    let verifier = &context.verifier.inner;
    let commit = context.tip()?;
    if !context.journal.read(|history| history.run.is_finished()) {
        return Ok(None);
    }
    let gating = Gating {
        journal: &context.journal,
        verifier,
        target: &TargetBranch::of(&context.repo, &context.run_spec).await?,
        reporter: &*context.reporter,
    };
    gating.renew(&commit).await?;
    if !context
        .journal
        .read(|history| history.run.wants_final_check(&commit))
    {
        return Ok(None);
    }
    let tree = context.code_of(&commit).await?;
    let (mut checks, passed) = context
        .journal
        .read(|history| (history.run.earlier_checks(), history.run.passed_on(&tree)));
    let left = checks
        .iter()
        .filter(|check| !passed.contains(&check.command))
        .count();
    if left > 0 {
        context.reporter.tell(UiEvent::Info(format!(
            "Final check: running {} of accepted tasks once more, on commit {}.",
            counted(left, "check"),
            commit.short()
        )));
    }
    let looks = context.journal.read(|history| open_looks(history, &tree));
    checks.extend(looks.iter().cloned());
    let before = context.baseline();
    let excusing = gating.read(&commit, |gate| {
        Some(gate.on_branch?.excusing(&gate.results()?, &before))
    });
    let mut trials = verifier
        .final_check(
            (&commit, &gating.target.commit),
            &checks,
            &passed,
            &excusing.unwrap_or(before),
        )
        .await?;
    let is_look = |trial: &Trial| looks.iter().any(|look| look.subject == trial.subject);
    trials.retain(|trial| trial.result == TrialResult::Holds || !is_look(trial));
    let mut trials = verifier.masked(&commit, trials)?;
    pictures::store(context.journal.folder(), &mut trials)?;
    Ok(Some(JournalEntry::Concluded(FinalCheck { commit, trials })))
}

/// The demonstrations of looks that await approval, and that later tasks may have changed. They guard nothing, and are
/// replayed so that the user approves what ships.
fn open_looks(history: &History, tree: &TreeId) -> Vec<EarlierCheck> {
    let run = &history.run;
    let accepted = run
        .tasks()
        .iter()
        .filter(|it| it.status() == TaskStatus::Accepted);
    let older = accepted.filter(|it| it.review.work.iter().any(|work| work.tree != *tree));
    let showings = older.flat_map(|it| run.showings(it));
    let looks = showings.filter(|it| {
        it.example.kind == ExampleKind::Look && it.holds() && !history.has_approved(it.task)
    });
    let demos = looks.filter_map(|it| it.demo).zip(run.earlier_count()..);
    demos
        .map(|(demo, at)| EarlierCheck::of_demo(at, &demo.example.text, &demo.command))
        .collect()
}
