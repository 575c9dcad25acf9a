//! Each `kind` that a line of a run's JSON output can have. The doc comments are the manual's list.

use serde::Serialize;

/// What one line of a run's output tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(strum::EnumIter, strum::EnumMessage))]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    /// Something worth knowing, which needs no answer.
    Info,
    /// Something went wrong, and the run goes on.
    Warning,
    /// Only you can move the run on.
    Waiting,
    /// A watcher's report. It also has `watcher`, `topic` and `title`.
    Notice,
    /// The run now goes on in the background.
    Detached,
    /// The plan file can be read in more than one way, and this is the guess.
    PlanGuessed,
    /// The Planner begins.
    PlanningStarted,
    /// The Planner has written a version of the plan.
    PlanProposed,
    /// What a fresh reader of the spec says will be built.
    ReadBack,
    /// The plan is approved.
    PlanApproved,
    /// You added or reworded a task during the run.
    PlanEdited,
    /// Your feedback is recorded for the Planner.
    Replan,
    /// A task begins.
    TaskStarted,
    /// The Generator has handed off a round of work.
    HandOff,
    /// The Generator proposes to skip the task.
    SkipProposed,
    /// The Evaluator wrote its hidden probes, or could not.
    Probes,
    /// The Verifier's result.
    Evidence,
    /// A check that the Generator said passes has failed.
    Mismatch,
    /// A reviewer's verdict.
    Verdict,
    /// A new finding.
    Finding,
    /// The author disputes a finding.
    Pushback,
    /// A probe failed twice, so the Lead looks at it.
    Referred,
    /// The Lead's ruling on a dispute.
    Ruling,
    /// A disputed finding stands.
    FindingStands,
    /// A probe was wrong, and no longer counts.
    ProbeWithdrawn,
    /// An earlier task's check is outdated, and no longer counts.
    CheckRetired,
    /// Rounds that were no fault of the author are not counted.
    RoundsGivenBack,
    /// The work was replayed on a branch that had moved.
    Rebased,
    /// The work conflicts with a task that was committed first.
    Conflict,
    /// A role's work ended early, and is handed out again.
    Interrupted,
    /// The task is accepted and committed.
    Accepted,
    /// The task is skipped.
    Skipped,
    /// The task waits for your answer.
    Blocked,
    /// Your answer to a blocked task is recorded.
    Answered,
    /// An approval or a question no longer waits.
    Settled,
    /// A role has a message for you.
    Message,
    /// A role has been given your message.
    Heard,
    /// Why a role got the model that it did.
    Routed,
    /// A tool call was denied.
    Denied,
    /// Changes to protected files were left out.
    Dropped,
    /// One of your hooks, or a git hook, refused or changed something.
    Hooks,
    /// The branch has gained commits that are not the team's.
    Adopted,
    /// The Evaluator begins to use the whole product.
    WalkStarted,
    /// What the Evaluator saw when it did.
    WalkThrough,
    /// The result of running every accepted task's checks once more.
    FinalCheck,
    /// The last line of a run. It has the fields of `team status`.
    RunEnded,
    /// A piece of the lone agent's prose.
    Text,
    /// The last line of `autobots agent`.
    AgentEnded,
}

#[cfg(test)]
mod tests {
    use strum::{EnumMessage, IntoEnumIterator};

    use super::*;

    #[test]
    fn the_manual_lists_every_kind() {
        let mut table = String::from("\n| `kind` | Meaning |\n|---|---|\n");
        for kind in EventKind::iter() {
            let name = serde_json::json!(kind).to_string().replace('"', "`");
            let meaning = kind.get_documentation().expect("it has a doc comment");
            table += &format!("| {name} | {meaning} |\n");
        }
        autobots_testkit::manual::assert_generated("json.md", &table);
    }
}
