//! What the team has for the human, drawn from the journal: what needs an answer, then its messages.

mod permission;
mod planning;
mod set_up;
mod skill;

use serde::Serialize;

pub use planning::{page, walked};

use crate::{Ask, AskId, AskState, History, JournalEntry, JournalLine, Remark};
use autobots_core::handoff::Block;
use autobots_core::plan::TaskId;
use autobots_core::review;
use autobots_core::review::{PlanEdit, RunEvent, StepEffect, TaskOutcome, TaskState, TaskStatus};
use autobots_core::text::{
    clip, duration, headline, listed, mentions_a_login, pattern, plain, shell_word,
};

/// One question or message for the human, already put into words.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct InboxItem {
    /// What the human types to answer it. The question of a blocked task has that task's id.
    pub id: String,
    pub kind: InboxItemKind,
    pub task: Option<TaskId>,
    pub title: String,
    pub text: String,
}

/// What an [`InboxItem`] wants of the human, which decides the commands that answer it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InboxItemKind {
    /// Answered by `reply`, `waive` or `skip`.
    Blocked,
    /// Answered by `approve` or `deny`.
    Approval,
    /// An approval of one call, which may also be given for the run.
    #[serde(rename = "approval")]
    Permission,
    /// Answered by a fix on the branch.
    Failure,
    /// Answered by `reply`; `approve` leaves it to the team.
    Question,
    /// Answered by `approve`, `deny`, or a `reply` that asks for a revision.
    Plan,
    Message,
}

impl InboxItem {
    /// Its text for a lone agent, which has neither tasks nor the team's commands.
    pub fn without_the_team(&self) -> String {
        // No line of a model's begins this way, so none of what is to be approved is hidden.
        let is_advice = |line: &str| {
            (line.starts_with("To ") || line.starts_with("We recommend: "))
                && line.contains("autobots team ")
        };
        let lines: Vec<_> = self.text.lines().filter(|line| !is_advice(line)).collect();
        let task = self.task.as_ref().map_or("", TaskId::as_str);
        lines
            .join("\n")
            .replacen(&format!(", on task {task}."), ".", 1)
    }

    fn approval(id: AskId, task: &TaskId, title: String, lines: &[String]) -> Self {
        Self {
            id: id.to_string(),
            kind: InboxItemKind::Approval,
            task: Some(task.clone()),
            title,
            text: lines.join("\n"),
        }
    }
}

pub fn items(history: &History) -> Vec<InboxItem> {
    let mut items: Vec<_> = history
        .lines()
        .iter()
        .filter_map(|line| item_of(history, line))
        .collect();
    items.sort_by_key(|item| item.kind == InboxItemKind::Message);
    items
}

/// The items that hold something up until the human answers.
pub fn questions(history: &History) -> impl Iterator<Item = InboxItem> {
    items(history)
        .into_iter()
        .filter(|item| item.kind != InboxItemKind::Message)
        .filter(|item| !skill::is_proposal(history, item))
}

/// What this line put into the inbox, unless it has been answered since.
pub fn item_of(history: &History, line: &JournalLine) -> Option<InboxItem> {
    let message = |task: &TaskId, title: String, text: String| InboxItem {
        id: format!("M{}", line.record.seq),
        kind: InboxItemKind::Message,
        task: Some(task.clone()),
        title,
        text,
    };
    match (&line.record.entry, line.effects.last()) {
        (
            JournalEntry::Remarked {
                task,
                role,
                remark: Remark::ToHuman(text),
                ..
            },
            _,
        ) => Some(message(
            task,
            format!("A message from the {role}"),
            format!("The {role}, on task {task}: {}", indented(text)),
        )),
        (
            JournalEntry::Decided { task, .. },
            Some(StepEffect::Closed(TaskOutcome::Skipped { reason })),
        ) if let Some((undone, _)) = history.run.get(task)?.undoes() => Some(message(
            task,
            format!("Task {undone} was not undone"),
            format!("Task {undone} was not undone. {}", indented(reason)),
        )),
        (
            JournalEntry::Decided {
                task,
                model: Some(_),
                ..
            },
            Some(StepEffect::Closed(TaskOutcome::Skipped { reason })),
        ) => Some(message(
            task,
            format!("Task {task} was skipped"),
            format!("Task {task} was skipped: {}", indented(reason)),
        )),
        (
            JournalEntry::Decided {
                task,
                event: RunEvent::Committed { commit },
                ..
            },
            _,
        ) => {
            let state = history
                .run
                .get(task)
                .filter(|state| state.commit.as_ref() == Some(commit))?;
            let asking = |kind, title, text| InboxItem {
                id: task.to_string(),
                kind,
                task: Some(task.clone()),
                title,
                text,
            };
            match (state.status(), state.review.outcome()?) {
                (TaskStatus::Blocked, TaskOutcome::Blocked(block)) => Some(asking(
                    InboxItemKind::Blocked,
                    format!("Task {task} is blocked"),
                    question(history, state, block),
                )),
                (TaskStatus::Blocked, TaskOutcome::Proposed { .. }) => Some(asking(
                    InboxItemKind::Plan,
                    "A plan awaits your approval".into(),
                    planning::for_approval(history, state)?,
                )),
                (TaskStatus::Accepted, TaskOutcome::Walked) => Some(message(
                    task,
                    "The walk-through is done".into(),
                    walked(state.review.walk.as_ref()?),
                )),
                (TaskStatus::Accepted, TaskOutcome::Accepted(_)) => Some(message(
                    task,
                    "There is something for you to try".into(),
                    planning::checkpoint(history, state)?,
                )),
                _ => None,
            }
        }
        (JournalEntry::PlanEdited { edit, .. }, _) => {
            let outcome = match **edit {
                PlanEdit::Withdrawn { .. } => "so it is not built",
                PlanEdit::RemovedLate { .. } => {
                    "but the team had already taken it up, and its work stays. To have it taken out, use `autobots team replan`"
                }
                PlanEdit::Added { .. } | PlanEdit::Reworded { .. } | PlanEdit::Requested { .. } => {
                    return None;
                }
            };
            let task = &history.run.get(edit.task())?.task;
            let title = format!("The plan no longer asks for task {}", task.id);
            let text = format!("{title}, \"{}\", {outcome}.", headline(&task.title, 120));
            Some(message(&task.id, title, text))
        }
        (JournalEntry::Asked { .. }, _) => {
            let state = history.ask(AskId::of_line(line.record.seq))?;
            state.settlement.is_none().then(|| approval(state))
        }
        (JournalEntry::Concluded(_), _) => {
            let last = history
                .lines()
                .iter()
                .rfind(|line| matches!(line.record.entry, JournalEntry::Concluded(_)))?;
            final_failure(history).filter(|_| last.record.seq == line.record.seq)
        }
        _ => None,
    }
}

fn approval(
    AskState {
        id,
        task,
        role,
        ask,
        ..
    }: &AskState,
) -> InboxItem {
    let (title, advice, yes) = match ask {
        Ask::Question(asked) => return planning::question(*id, task, asked),
        Ask::SetUp(trouble) => return set_up::question(*id, task, trouble),
        Ask::Skill(card) => return skill::proposal(*id, task, card),
        Ask::Permission(permit) => return permission::item(*id, task, *role, permit),
        Ask::Cap { meter, more, .. } => (
            "a cap is reached",
            format!(
                "Look at `autobots team status`. If tasks are being accepted, approve. For another cap, set `{}` under [limits], then stop and resume.",
                meter.key()
            ),
            format!("To allow {} more", meter.show(*more)),
        ),
        Ask::Limit {
            retry_secs: Some(secs),
            ..
        } => (
            "the model's provider is limiting requests",
            format!(
                "Wait. While the team is running, it tries again by itself after {}.",
                duration(*secs)
            ),
            "To try again now".into(),
        ),
        Ask::Limit { fix, .. } => (
            "the model's account has reached a limit",
            format!("{} Then approve.", fix.clone().unwrap_or_default()),
            "To try again".into(),
        ),
    };
    let title = format!("The run is paused: {title}");
    let mut lines = vec![
        title.clone(),
        format!("What happened: {}", indented(&ask.to_string())),
        format!("What it holds up: task {task} and all after it. No work and no round is lost."),
        format!("We recommend: {advice}"),
    ];
    lines.extend(commands(vec![
        (yes, format!("approve {id}")),
        ("To stop here".into(), format!("deny {id}")),
    ]));
    InboxItem::approval(*id, task, title, &lines)
}

pub fn final_failure(history: &History) -> Option<InboxItem> {
    let check = history.run.failed_final_check()?;
    let mut lines = vec![format!(
        "The final check failed: something that worked when its task was accepted does not work on commit {}.",
        check.commit.short()
    )];
    for (at, trial) in check.failures().enumerate() {
        lines.push(trial.to_string());
        let run = trial.public_run().filter(|_| at < 3);
        // A demonstration's script is long, and says less than its example does. So do the steps that held.
        let shown = run.map(|run| match run.output.rfind("\nDID NOT HOLD: ") {
            Some(at) => run.output[at..].trim().to_owned(),
            None if trial.recording.is_some() => run.output.trim_end().to_owned(),
            None => run.to_string(),
        });
        lines.extend(shown.map(|text| format!("  | {}", indented(&clip(&text, 1000)))));
    }
    lines.push(format!(
        "Do not ship {} as it is. Ask for the fix with `autobots team replan \"what is wrong\"`, or commit one there and run `autobots team resume`.",
        history.run_spec.branch
    ));
    Some(InboxItem {
        id: "final-check".into(),
        kind: InboxItemKind::Failure,
        task: None,
        title: "The final check failed".into(),
        text: lines.join("\n"),
    })
}

pub fn question(history: &History, state: &TaskState, block: &Block) -> String {
    let task = &state.task;
    let held = match state.review.kind {
        review::ReviewKind::Plan => history
            .run
            .tasks()
            .iter()
            .filter(|state| !state.is_finished())
            .map(|state| &state.task.id)
            .collect(),
        _ => history.run.held_by(&task.id),
    };
    let id = shell_word(task.id.as_str());
    let advice = block
        .recommendation
        .as_deref()
        .filter(|advice| !advice.trim().is_empty());
    let more = if held.len() > 10 {
        format!(" and {} more", held.len() - 10)
    } else {
        String::new()
    };
    let mut lines = vec![
        format!(
            "Task {} is blocked: {}",
            task.id,
            headline(&task.title, 120)
        ),
        format!("What happened: {}", indented(&block.reason)),
        format!("Question: {}", indented(&block.question)),
        format!(
            "Tasks that wait for it: {}{more}",
            listed(held.iter().take(10))
        ),
        format!(
            "We recommend: {}",
            indented(
                advice.unwrap_or(if block.wording().contains("team secret") {
                    "Do not type the value as an answer. Give it with the first command below."
                } else {
                    "Answer in your own words. If you can do without this task, skip it."
                })
            )
        ),
    ];
    let mut choices = vec![
        ("To answer".into(), format!("reply {id} \"your answer\"")),
        ("To go on without it".into(), format!("skip {id}")),
    ];
    let asked = block.wording();
    if mentions_a_login(&asked) {
        let name = pattern!(r"team secret (\w{1,100})").captures(&asked);
        let name = name.as_ref().map_or("NAME", |name| &name[1]);
        choices.insert(
            0,
            ("To give a key or password".into(), format!("secret {name}")),
        );
    }
    choices.extend(
        state
            .review
            .has_work()
            .then(|| ("To take it as it is".into(), format!("waive {id}"))),
    );
    lines.extend(commands(choices));
    lines.join("\n")
}

/// Lays out the commands that the human may type. Each choice is its purpose, and what follows `autobots team`.
fn commands(choices: Vec<(String, String)>) -> impl Iterator<Item = String> {
    let width = choices
        .iter()
        .map(|(purpose, _)| purpose.len() + 1)
        .max()
        .unwrap_or(0);
    choices
        .into_iter()
        .map(move |(purpose, command)| format!("{:width$} autobots team {command}", purpose + ":"))
}

pub fn waiting(history: &History) -> String {
    format!(
        "Nothing more can be done until you answer (open: {}). Answer now, or press Ctrl-C and answer later.",
        listed(questions(history).map(|item| item.id))
    )
}

/// A model's later lines are set off, so that they cannot pass for the commands that we suggest.
fn indented(text: &str) -> String {
    plain(text).trim().replace('\n', "\n  | ")
}
