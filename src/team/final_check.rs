//! The end of a run: the gate, and every accepted task's check and probes, once more, on the branch's tip.

use super::crew::{Crew, News};
use super::gating::Gating;
use crate::error::Result;
use crate::handoff::CommitId;
use crate::journal::{Entry, History};
use crate::repo::Repo;
use crate::report::{GateComparison, TargetBranch};
use crate::review::FinalCheck;
use crate::text::counted;

/// Whether a run whose tasks are all finished has anything to check on `tip`.
pub async fn is_wanted(history: &History, repo: &Repo, tip: &CommitId) -> Result<bool> {
    let target = TargetBranch::of(repo, &history.charter).await?;
    let gate = GateComparison::of(history, repo, tip, &target.commit);
    Ok(history.run.wants_final_check(tip) || !gate.is_complete() || gate.is_broken())
}

/// Does nothing until every task is finished.
pub async fn run(crew: &Crew) -> Result<()> {
    let commit = crew.tip()?;
    if !crew.journal.read(|history| history.run.is_finished()) {
        return Ok(());
    }
    let gating = Gating {
        journal: &crew.journal,
        verifier: &crew.verifier,
        target: &TargetBranch::of(&crew.repo, &crew.charter).await?,
        audience: &*crew.audience,
    };
    gating.renew(&commit).await?;
    if !crew
        .journal
        .read(|history| history.run.wants_final_check(&commit))
    {
        return Ok(());
    }
    let tree = crew.code_of(&commit).await?;
    let (checks, passed) = crew
        .journal
        .read(|history| (history.run.earlier_checks(), history.run.passed_on(&tree)));
    let left = checks
        .iter()
        .filter(|check| !passed.contains(&check.command))
        .count();
    if left > 0 {
        crew.audience.tell(News::Info(format!(
            "Final check: running {} of accepted tasks once more, on commit {}.",
            counted(left, "check"),
            commit.short()
        )));
    }
    let before = crew.baseline();
    let excusing = gating.read(&commit, |gate| {
        Some(gate.on_branch?.excusing(&gate.results()?, &before))
    });
    let trials = crew
        .verifier
        .final_check(&commit, &checks, &passed, &excusing.unwrap_or(before))
        .await?;
    let trials = crew.verifier.masked(&commit, trials)?;
    crew.journal
        .record(Entry::Concluded(FinalCheck { commit, trials }))
}
