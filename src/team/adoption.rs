//! Takes in the commits that someone else has put on the team's branch.

use std::collections::BTreeSet;

use super::crew::{Crew, News};
use crate::error::Result;
use crate::handoff::Role;
use crate::journal::{Baseline, Entry};
use crate::plan::TaskId;
use crate::repo::LoggedCommit;

/// Those that are not on the record yet.
pub fn strangers(crew: &Crew) -> Result<Vec<LoggedCommit>> {
    let tip = crew.tip()?;
    if crew.journal.read(|history| history.accounted_for == tip) {
        return Ok(Vec::new());
    }
    let mut commits = crew.repo.log(&crew.charter.start, &tip)?;
    crew.journal.read(|history| {
        let known: BTreeSet<_> = history
            .landed
            .iter()
            .chain(history.adopted.iter().map(|commit| &commit.id))
            .collect();
        commits.retain(|commit| !known.contains(&commit.id));
    });
    Ok(commits)
}

/// With a `task` to come, the checks are measured again, so that what these commits broke counts against no task.
pub async fn adopt(crew: &Crew, task: Option<TaskId>) -> Result<Vec<Entry>> {
    let commits = strangers(crew)?;
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let mut baseline = None;
    if task.is_some() {
        let measured = crew
            .stream
            .scope(Role::Verifier, task.clone(), measure(crew))
            .await;
        baseline = measured.unwrap_or_else(|error| {
            crew.audience.tell(News::Warning(format!(
                "The project's checks could not be measured with your new commits: {error}"
            )));
            None
        });
    }
    Ok(vec![Entry::Adopted {
        task,
        commits,
        baseline: baseline.map(Box::new),
    }])
}

/// As with a task, the commits can bring a check, and take none away.
async fn measure(crew: &Crew) -> Result<Option<Baseline>> {
    let (tip, mut baseline) = (crew.tip()?, crew.baseline());
    let last = crew
        .journal
        .read(|history| history.landed.last().unwrap_or(&crew.charter.start).clone());
    if crew.code_of(&tip).await? == crew.code_of(&last).await? {
        return Ok(None);
    }
    let now = crew
        .verifier
        .baseline(&tip, &crew.charter.plan.validation)
        .await?;
    baseline.take_measures_of(&now);
    Ok(Some(baseline))
}
