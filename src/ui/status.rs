//! A run at one moment, for `team status` and for the end of a run.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::inbox;
use crate::handoff::{CommitId, Proof};
use crate::journal::{History, RunId};
use crate::plan::TaskId;
use crate::review::{Outcome, Status, TaskState};
use crate::text::{counted, headline};

#[derive(Serialize)]
pub struct Snapshot {
    state: State,
    run: RunId,
    branch: String,
    worktree: PathBuf,
    tasks: Vec<Row>,
    #[serde(skip)]
    questions: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Running,
    Waiting,
    Done,
    Blocked,
    Stopped,
}

#[derive(Serialize)]
struct Row {
    id: TaskId,
    title: String,
    status: Status,
    rounds: u32,
    verdict: Option<Proof>,
    /// The status in words, such as "accepted without proof".
    label: String,
    commit: Option<CommitId>,
}

impl Snapshot {
    pub fn of(history: &History, live: bool) -> Self {
        let state = match (
            history.run.is_finished(),
            history.run.next().is_some(),
            live,
        ) {
            (true, ..) => State::Done,
            (_, true, true) => State::Running,
            (_, false, true) => State::Waiting,
            (_, true, false) => State::Stopped,
            (_, false, false) => State::Blocked,
        };
        let charter = &history.charter;
        Self {
            state,
            run: charter.run.clone(),
            branch: charter.branch.clone(),
            worktree: charter.worktree.clone(),
            tasks: history
                .run
                .tasks()
                .iter()
                .map(|state| Row::of(state, history.run.decider(state)))
                .collect(),
            questions: inbox::questions(history).map(|item| item.text).collect(),
        }
    }
}

impl Row {
    fn of(state: &TaskState, decider: &TaskState) -> Self {
        let review = &decider.review;
        let label = match (state.status(), review.outcome(), review.next()) {
            (Status::Accepted, Some(Outcome::Accepted(acceptance)), _) => {
                acceptance.label().to_owned()
            }
            (Status::Accepted, ..) => "ticked before this run".to_owned(),
            (Status::Active, _, Some(role)) => format!("with the {role}"),
            (status, ..) => status.to_string(),
        };
        Self {
            id: state.task.id.clone(),
            title: state.task.title.clone(),
            status: state.status(),
            rounds: review.rounds,
            verdict: review.evidence.as_ref().map(|evidence| evidence.proof),
            label,
            commit: state.commit.clone(),
        }
    }
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let headline_of_run = match self.state {
            State::Running => "The team is working.",
            State::Waiting => "The team is waiting for you.",
            State::Done => "Every task is accepted or skipped.",
            State::Blocked => "The team needs you. Answer below, then run `autobots team resume`.",
            State::Stopped => "The team has stopped with work left. Run `autobots team resume`.",
        };
        writeln!(
            f,
            "{headline_of_run}\nBranch {}, in {}\n",
            self.branch,
            self.worktree.display()
        )?;
        let widest = |width: fn(&Row) -> usize| self.tasks.iter().map(width).max().unwrap_or(0);
        let (ids, labels) = (
            widest(|row| row.id.as_str().chars().count()),
            widest(|row| row.label.len()),
        );
        for row in &self.tasks {
            let rounds = if row.rounds > 0 {
                format!(" ({})", counted(row.rounds as usize, "round"))
            } else {
                String::new()
            };
            writeln!(
                f,
                "  {:ids$}  {:labels$}  {}{rounds}",
                row.id,
                row.label,
                headline(&row.title, 60)
            )?;
        }
        self.questions
            .iter()
            .try_for_each(|question| writeln!(f, "\n{question}"))?;
        write!(f, "\nRead how each task went with `autobots trail show`.")
    }
}
