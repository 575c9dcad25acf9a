//! A run at one moment, for `team status` and for the end of a run.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use autobots_core::handoff::{CommitId, Evidence, Proof, RequestOutcome, WalkedRequest};
use autobots_core::logged_commit::LoggedCommit;
use autobots_core::plan::TaskId;
use autobots_core::review::{ReviewKind, Run, TaskOutcome, TaskState, TaskStatus};
use autobots_core::text::{counted, duration, headline};
use autobots_git::Repo;
use autobots_host::activity::OpenCalls;
use autobots_host::follow::FileFollower;
use autobots_journal::inbox;
use autobots_journal::{History, RunId, Spending, SubagentRecord};

/// Where a run and each of its tasks stand. Its fields are the JSON of `team status`, and `Display` gives the text.
#[derive(Serialize)]
pub struct RunStatus {
    pub state: State,
    run: RunId,
    pub(super) branch: String,
    worktree: PathBuf,
    pub(super) tasks: Vec<Row>,
    /// Each planning cycle and walk-through.
    planning: Vec<Row>,
    /// What the walk-through of the plan in force found.
    walk_through: Option<Vec<WalkedRequest>>,
    /// The rows that a person sees: the latest planning cycle, the tasks, then the walk-through.
    #[serde(skip)]
    pub(super) rows: Vec<Row>,
    /// How the final check stands. Null until every task is finished.
    final_check: Option<Final>,
    spending: Spending,
    subagents: Vec<SubagentRecord>,
    /// Commits on the branch that the team neither made nor reviewed.
    unreviewed: Vec<LoggedCommit>,
    /// Why the team is waiting out an outage, if it is.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    held_up: BTreeSet<String>,
    #[serde(skip)]
    questions: Vec<String>,
}

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Running,
    Waiting,
    Done,
    Blocked,
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Final {
    Due,
    Passed,
    Failed,
}

#[derive(Clone, Serialize)]
pub(super) struct Row {
    pub(super) id: TaskId,
    pub(super) title: String,
    pub(super) status: TaskStatus,
    pub(super) rounds: u32,
    verdict: Option<Proof>,
    /// The status in words, such as "accepted without proof".
    pub(super) label: String,
    /// The commit that accepted the task.
    commit: Option<CommitId>,
}

impl RunStatus {
    pub fn of(history: &History, live: bool) -> Self {
        let run = &history.run;
        let final_check = run.is_finished().then(|| match run.failed_final_check() {
            _ if run.is_done() => Final::Passed,
            Some(_) if !live => Final::Failed,
            _ => Final::Due,
        });
        let is_paused = history.open_asks().next().is_some();
        let has_work = !is_paused && (run.next().is_some() || final_check == Some(Final::Due));
        let state = match (run.is_done(), has_work, live) {
            (true, ..) => State::Done,
            (_, true, true) => State::Running,
            (_, false, true) => State::Waiting,
            (_, true, false) => State::Stopped,
            (_, false, false) => State::Blocked,
        };
        let run_spec = &history.run_spec;
        let row = |state| Row::of(state, run);
        let walk = run.walk().and_then(|walk| walk.review.walk.as_ref());
        let beside = run
            .everything()
            .iter()
            .filter(|state| state.review.kind != ReviewKind::Build);
        let rows = run
            .cycles()
            .next_back()
            .into_iter()
            .chain(run.tasks())
            .chain(run.walk());
        Self {
            state,
            run: run_spec.run.clone(),
            branch: run_spec.branch.clone(),
            worktree: run_spec.worktree.clone(),
            tasks: run.tasks().iter().map(row).collect(),
            planning: beside.map(row).collect(),
            walk_through: walk.map(|walk| walk.requests.clone()),
            rows: rows.map(row).collect(),
            final_check,
            spending: history.spending.clone(),
            subagents: history.subagents(),
            unreviewed: history.adopted.clone(),
            held_up: BTreeSet::new(),
            questions: walk
                .filter(|_| run.open_cycle().is_none() && run.failed_final_check().is_none())
                .map(inbox::walked)
                .into_iter()
                .chain(inbox::questions(history).map(|item| item.text))
                .collect(),
        }
    }

    /// Leaves out the commits that the user has since taken off the branch. In doubt, one stays.
    pub async fn without_removed_commits(mut self) -> Self {
        if !self.unreviewed.is_empty()
            && let Ok(repo) = Repo::discover(&self.worktree).await
            && let Ok(Some(tip)) = repo.tip(&self.branch)
        {
            self.unreviewed
                .retain(|commit| repo.contains(&tip, &commit.id).unwrap_or(true));
        }
        self
    }

    /// Adds what the activity stream of a live run says of outages.
    pub fn read_outages(&mut self, stream: PathBuf) {
        let mut open_calls = OpenCalls::default();
        for activity in FileFollower::from_start(stream).values() {
            open_calls.apply(&activity);
        }
        let reasons = open_calls.open().filter_map(|call| call.held_up_by());
        self.held_up = reasons.map(|why| headline(why, 600)).collect();
    }
}

impl Row {
    fn of(state: &TaskState, run: &Run) -> Self {
        let review = &run.decider(state).review;
        let label = match (state.status(), review.outcome(), review.next()) {
            (TaskStatus::Accepted, Some(TaskOutcome::Accepted(acceptance)), _) => {
                acceptance.label().to_owned()
            }
            (TaskStatus::Accepted, Some(TaskOutcome::Approved), _) => "approved".to_owned(),
            (TaskStatus::Accepted, Some(TaskOutcome::Walked), _) => "done".to_owned(),
            (TaskStatus::Blocked, Some(TaskOutcome::Proposed { .. }), _) => {
                "awaits your approval".to_owned()
            }
            (TaskStatus::Skipped, ..) if state.is_undone() => "undone".to_owned(),
            (TaskStatus::Skipped, ..) if review.kind == ReviewKind::Plan => {
                "turned down".to_owned()
            }
            (TaskStatus::Accepted, ..) => "ticked before this run".to_owned(),
            (TaskStatus::Active, _, Some(role)) => format!("with the {role}"),
            _ if run.is_queued(state) => "waiting to be committed".to_owned(),
            (status, ..) => status.to_string(),
        };
        Self {
            id: state.task.id.clone(),
            title: state.task.title.clone(),
            status: state.status(),
            rounds: review.rounds,
            verdict: review.evidence.as_ref().map(Evidence::proof),
            label,
            commit: state
                .commit
                .clone()
                .filter(|_| state.status() == TaskStatus::Accepted),
        }
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for why in &self.held_up {
            writeln!(f, "Held up: {why}")?;
        }
        let headline_of_run = match self.state {
            State::Running | State::Waiting if !self.held_up.is_empty() => {
                "The team tries again by itself. `autobots team stop` ends the wait."
            }
            State::Running if self.final_check.is_some() => {
                "Every task is finished, and their checks are running once more."
            }
            State::Blocked if self.final_check.is_some() => {
                "Every task is finished, but they do not all still work."
            }
            State::Running => "The team is working.",
            State::Waiting => "The team is waiting for you.",
            State::Done if self.tasks.is_empty() => {
                "The plan was turned down, and nothing was built. For another, run `autobots team replan \"what you want\"`."
            }
            State::Done
                if self
                    .walk_through
                    .iter()
                    .flatten()
                    .any(|request| request.result == RequestOutcome::Missing) =>
            {
                "Every task is accepted or skipped, but something that you asked for is missing."
            }
            State::Done => "Every task is accepted or skipped.",
            State::Blocked => {
                "The team needs you. Use one of the commands below, then run `autobots team resume`."
            }
            State::Stopped => "The team has stopped with work left. Run `autobots team resume`.",
        };
        writeln!(
            f,
            "{headline_of_run}\nBranch {}, in {}\n",
            self.branch,
            self.worktree.display()
        )?;
        let widest = |width: fn(&Row) -> usize| self.rows.iter().map(width).max().unwrap_or(0);
        let ids = widest(|row| row.id.as_str().chars().count());
        let labels = widest(|row| row.label.len());
        for row in &self.rows {
            let spent = self.spending.by_task.get(&row.id).map(ToString::to_string);
            let notes: Vec<_> = (row.rounds > 0)
                .then(|| counted(row.rounds as usize, "round"))
                .into_iter()
                .chain(spent)
                .collect();
            let rounds = if notes.is_empty() {
                String::new()
            } else {
                format!(" ({})", notes.join(", "))
            };
            writeln!(
                f,
                "  {:ids$}  {:labels$}  {}{rounds}",
                row.id,
                row.label,
                headline(&row.title, 60)
            )?;
        }
        let spending = &self.spending;
        writeln!(
            f,
            "\nSpent: {}, in {} of work.",
            spending.total,
            duration(spending.worked_millis / 1000)
        )?;
        for (role, spent) in &spending.by_role {
            writeln!(f, "  {role:11} {spent}")?;
        }
        if !self.unreviewed.is_empty() {
            writeln!(
                f,
                "\nNot reviewed by the team: {}.",
                counted(self.unreviewed.len(), "commit")
            )?;
        }
        for commit in self.unreviewed.iter().rev().take(10) {
            writeln!(
                f,
                "  {} {}",
                commit.id.short(),
                headline(&commit.subject, 60)
            )?;
        }
        self.questions
            .iter()
            .try_for_each(|question| writeln!(f, "\n{question}"))?;
        write!(f, "\nRead how each task went with `autobots trail show`.")
    }
}
