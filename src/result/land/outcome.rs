//! How `team land` ended, and what that means for the user.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::Serialize;

use autobots_core::handoff::CommitId;
use autobots_core::text::{listed, shell_word};

/// The result of `team land`: the branch is on its target, or the reason why nothing was changed.
#[derive(Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum LandOutcome {
    Landed {
        commit: CommitId,
        fast_forward: bool,
        checkout: Option<PathBuf>,
        /// The landing went past the report's answer, or past a failed check.
        anyway: bool,
    },
    AlreadyLanded,
    Running,
    /// Some tasks are not finished. Each string gives a task's id and status.
    Unfinished {
        tasks: Vec<String>,
    },
    Conflict {
        paths: BTreeSet<String>,
    },
    /// The checkout is in the middle of a merge or a rebase.
    Busy {
        checkout: PathBuf,
    },
    Overlap {
        checkout: PathBuf,
        work: String,
    },
    /// The answer to "can I ship this?" is no, or not yet.
    Refused,
    Failed,
    Moved,
}

impl LandOutcome {
    pub fn is_landed(&self) -> bool {
        matches!(self, Self::Landed { .. } | Self::AlreadyLanded)
    }

    /// What happened, and what to do next. `worktree` is where the team's branch can be worked on.
    pub fn words(&self, branch: &str, into: &str, worktree: &str) -> (String, Option<String>) {
        let catch_up = format!("In {worktree}, run `git merge {}`", shell_word(into));
        let (why, next) = match self {
            Self::Landed { commit, fast_forward, checkout, anyway } => {
                let despite = if *anyway { " anyway, as the commit's message records" } else { "" };
                let how = if *fast_forward { "a fast-forward to" } else { "the merge commit" };
                let files = checkout.as_ref().map_or(format!("To see its files, run `git switch {}`.", shell_word(into)), |checkout| {
                    format!("The files in {} are up to date.", checkout.display())
                });
                return (format!("Landed {branch} on {into}{despite}, by {how} {}. {files} Nothing was pushed.", commit.short()), None);
            }
            Self::AlreadyLanded => return (format!("{into} already has all of {branch}, so there is nothing to land."), None),
            Self::Running => (
                "a team, or another landing, is still running".into(),
                "Wait for it to end, or end a team with `autobots team stop`. Then land again.".into(),
            ),
            Self::Unfinished { tasks } => (
                format!("the run is not finished: {}", listed(tasks)),
                "Answer `autobots team inbox`, and run `autobots team resume`. To land only what has been accepted, add --unfinished.".into(),
            ),
            Self::Conflict { paths } => (
                if paths.is_empty() { format!("{branch} and {into} conflict") } else { format!("{branch} and {into} conflict in {}", listed(paths)) },
                format!("{catch_up}, settle the conflict, and commit. Check that with `autobots team resume`, then land again."),
            ),
            Self::Busy { checkout } => (
                format!("{} is in the middle of a merge or rebase of {into}", checkout.display()),
                "Finish or abort that, then land again.".into(),
            ),
            Self::Overlap { checkout, work } => (
                format!("it would overwrite uncommitted work in {}: {work}", checkout.display()),
                "Commit that work or move it aside, then land again.".into(),
            ),
            Self::Refused => (
                format!("{branch} cannot be shipped as it is"),
                "Settle the points above, then land again. To land despite them, on the record, add --anyway.".into(),
            ),
            Self::Failed => (
                format!("{branch} merged into {into} does not pass its checks"),
                format!("{catch_up}, mend what fails, and check that with `autobots team resume`; or have the team mend it with `autobots team replan \"…\"`. Then land again."),
            ),
            Self::Moved => (
                format!("{into} moved while the merged result was being verified"),
                "Run `autobots team land` again, to verify against its new commits.".into(),
            ),
        };
        (
            format!("Not landed, and nothing was changed: {why}."),
            Some(next),
        )
    }
}
