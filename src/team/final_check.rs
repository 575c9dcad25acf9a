//! The end of a run: every accepted task's check and probes, once more, on the branch's tip.

use super::crew::{Crew, News};
use crate::error::Result;
use crate::journal::Entry;
use crate::review::FinalCheck;
use crate::text::counted;

/// Does nothing unless the rules ask for it.
pub async fn run(crew: &Crew) -> Result<()> {
    let commit = crew.tip()?;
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
    let trials = crew
        .verifier
        .final_check(&commit, &checks, &passed, &crew.baseline())
        .await?;
    crew.journal
        .record(Entry::Concluded(FinalCheck { commit, trials }))
}
