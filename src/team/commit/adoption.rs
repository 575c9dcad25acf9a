//! Takes in the commits that someone else has put on the team's branch.

use std::collections::BTreeSet;

use crate::team::addresses::ActorAddresses;
use crate::team::context::{RunContext, UiEvent};
use autobots_core::baseline::Baseline;
use autobots_core::error::Result;
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::plan::TaskId;
use autobots_journal::JournalEntry;

/// The commits on the branch that the team did not make, and that the journal does not list yet.
pub fn strangers(context: &RunContext) -> Result<Vec<LoggedCommit>> {
    let tip = context.tip()?;
    if context.journal.read(|history| history.accounted_for == tip) {
        return Ok(Vec::new());
    }
    let mut commits = context.repo.log(&context.run_spec.start, &tip)?;
    context.journal.read(|history| {
        let known: BTreeSet<_> = history
            .committed
            .iter()
            .chain(history.adopted.iter().map(|commit| &commit.id))
            .collect();
        commits.retain(|commit| !known.contains(&commit.id));
    });
    Ok(commits)
}

/// The entry that records those commits. With a `task` to come, the gate is measured again, so that what they
/// broke counts against no task.
pub async fn adopt(
    context: &RunContext,
    actors: &ActorAddresses,
    task: Option<TaskId>,
) -> Result<Vec<JournalEntry>> {
    let commits = strangers(context)?;
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let mut baseline = None;
    if task.is_some() {
        let measured = measure(context, actors, task.clone()).await;
        baseline = measured.unwrap_or_else(|error| {
            context.reporter.tell(UiEvent::Warning(format!(
                "The project's checks could not be measured with your new commits: {error}"
            )));
            None
        });
    }
    Ok(vec![JournalEntry::Adopted {
        task,
        commits,
        baseline: baseline.map(Box::new),
    }])
}

/// The baseline with the new commits, or `None` if they change no code. As with a task, they can
/// add a check and remove none.
async fn measure(
    context: &RunContext,
    actors: &ActorAddresses,
    task: Option<TaskId>,
) -> Result<Option<Baseline>> {
    let tip = context.tip()?;
    let mut baseline = context.baseline();
    let last = context.journal.read(|history| {
        history
            .committed
            .last()
            .unwrap_or(&context.run_spec.start)
            .clone()
    });
    if context.code_of(&tip).await? == context.code_of(&last).await? {
        return Ok(None);
    }
    let now = context
        .verifier
        .ask_for_baseline(actors, task, &tip, &context.run_spec.plan.validation)
        .await?;
    baseline.take_measures_of(&now);
    Ok(Some(baseline))
}
