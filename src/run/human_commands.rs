//! What the human can tell a team, and the journal line that each command becomes.

use autobots_core::plan::{Task, TaskId};
use serde::{Deserialize, Serialize};

use crate::team::commit::approval;
use autobots_core::error::{Error, Result};
use autobots_core::handoff::Role;
use autobots_core::review::{
    PlanEdit, ReviewKind, ReviewStep, RuleViolation, TaskOutcome, TaskState, TaskStatus,
};
use autobots_core::text::{headline, is_plain_yes, listed};
use autobots_journal::{
    Ask, Corrections, History, Journal, JournalEntry, PlanRequest, Settlement, SetupRemedy,
};
use autobots_workspace::HeldSecrets;

const LONGEST_WORDS: usize = 32 * 1024;

/// One thing that the human tells a team, from the command line, a prompt or the dashboard.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum HumanCommand {
    /// An answer to the inbox item that has this `id`.
    Answer {
        id: String,
        answer: HumanAnswer,
    },
    Say {
        role: Role,
        text: String,
    },
    Replan(PlanRequest),
    /// One more task, in the user's words.
    Add(String),
    /// Takes back the task that has this id.
    Undo(String),
    /// The secret `name` has been set. Its value stays in the store `held`, and never travels in a command.
    SecretSet {
        name: String,
        held: HeldSecrets,
    },
}

/// The human's answer to an inbox item: a question, a blocked task, a plan, or a call that needs permission.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum HumanAnswer {
    Reply(String),
    Waive,
    Skip,
    Approve,
    ApproveForRun,
    Deny,
}

impl HumanCommand {
    pub fn record(self, journal: &Journal) -> Result<()> {
        let entry = match self {
            Self::Say { role, text } => journal.read(|history| steering(history, role, text)),
            Self::Answer { id, answer } => journal.read(|history| answering(history, &id, answer)),
            Self::Replan(plan_request) => {
                journal.read(|history| requesting_plan(history, plan_request))
            }
            Self::Add(words) => match journal.read(|history| adding(history, words))? {
                Some(entry) => Ok(entry),
                None => return Ok(()),
            },
            Self::Undo(id) => journal.read(|history| undoing(history, &id)),
            Self::SecretSet { name, held } => {
                return super::secrets::announce(journal, &name, &held);
            }
        }?;
        super::skills::keep_if_approved(journal, &entry)?;
        keep_env_files_if_chosen(journal, &entry)?;
        let seq = journal.record_numbered(approval::with_edit(journal, entry)?)?;
        let (correction, git_dir) = journal.read(|history| {
            (
                correction(history, &history.lines()[seq as usize].record.entry),
                journal.folder().store().dir().join(".."),
            )
        });
        if let Some(Err(error)) = correction.map(|text| Corrections::of(&git_dir).add(&text)) {
            tracing::warn!(%error, "the answer is recorded, but later runs will not know of it");
        }
        Ok(())
    }
}

/// Saves the env files that an answer hands over. That is done at once, because a team reads them only as it starts.
fn keep_env_files_if_chosen(journal: &Journal, entry: &JournalEntry) -> Result<()> {
    let JournalEntry::Settled {
        ask, settlement, ..
    } = entry
    else {
        return Ok(());
    };
    match journal.read(|history| Some(history.ask(*ask)?.trouble()?.remedy(settlement))) {
        Some(SetupRemedy::UseEnvFiles(files)) => {
            let git_dir = journal.folder().store().dir().join("..");
            super::setting_up::keep_env_files(&git_dir, &files)
        }
        _ => Ok(()),
    }
}

fn answering(history: &History, id: &str, answer: HumanAnswer) -> Result<JournalEntry> {
    let is_question = history
        .open_ask(id)
        .is_some_and(|state| state.question().is_some() || state.trouble().is_some())
        && blocked(history, id).is_none();
    let proposed = blocked(history, id)
        .filter(|state| matches!(state.review.outcome(), Some(TaskOutcome::Proposed { .. })));
    match (answer, proposed) {
        (HumanAnswer::ApproveForRun, _) => match history.open_ask(id).map(|state| &state.ask) {
            Some(Ask::Permission(_)) => settling(history, id, Settlement::ApprovedForRun),
            _ => Err(Error::input(format!(
                "`{id}` is not a call that waits for your permission"
            ))
            .hint("Only such a call takes --for-run. `autobots team inbox` shows what waits.")),
        },
        (HumanAnswer::Approve, Some(cycle)) => approval::approving(history, cycle, true, false),
        (HumanAnswer::Reply(text), Some(cycle)) if is_plain_yes(&text) => {
            approval::approving(history, cycle, true, false)
        }
        (HumanAnswer::Deny, Some(_)) => unblocking(history, id, ReviewStep::SkippedByHuman),
        (HumanAnswer::Waive, Some(_)) => Err(Error::input(format!(
            "{id} is a plan, and has nothing to waive"
        ))
        .hint(format!("To build it, run `autobots team approve {id}`."))),
        (HumanAnswer::Reply(text), _) if is_question => {
            settling(history, id, Settlement::Replied(words(text, "reply")?))
        }
        (HumanAnswer::Approve | HumanAnswer::Skip, _) if is_question => {
            settling(history, id, Settlement::Approved)
        }
        (HumanAnswer::Deny, _) if is_question => Err(Error::input(format!(
            "{id} is a question, and takes no yes or no"
        ))
        .hint(format!(
            "Answer with `autobots team reply {id} \"your answer\"`."
        ))),
        (HumanAnswer::Approve, _)
            if history.open_ask(id).is_none()
                && let Some(task) = accepted(history, id) =>
        {
            Ok(JournalEntry::WorkApproved { task: task.clone() })
        }
        (HumanAnswer::Approve, _) => settling(history, id, Settlement::Approved),
        (HumanAnswer::Deny, _) => settling(history, id, Settlement::Denied),
        (HumanAnswer::Reply(text), _) => unblocking(
            history,
            id,
            ReviewStep::Answered {
                text: words(text, "reply")?,
            },
        ),
        (HumanAnswer::Waive, _) => unblocking(history, id, ReviewStep::Waived),
        (HumanAnswer::Skip, _) => unblocking(history, id, ReviewStep::SkippedByHuman),
    }
}

/// The entry for `team replan`. Feedback on a plan that waits for the human asks for its revision,
/// and not for another cycle.
fn requesting_plan(history: &History, plan_request: PlanRequest) -> Result<JournalEntry> {
    let plan_request = PlanRequest {
        words: words(plan_request.words, "feedback")?,
        ..plan_request
    };
    match (history.run.open_cycle(), history.run.cycle_for_request()) {
        (_, Ok(task)) => Ok(JournalEntry::PlanRequested { task, plan_request }),
        (Some(cycle), _) if cycle.status() == TaskStatus::Blocked => answering(history, cycle.task.id.as_str(), HumanAnswer::Reply(plan_request.words)),
        _ => Err(Error::input("the team has not finished its last plan yet")
            .resume_hint("Tell the Planner now with `autobots team say planner \"…\"`, or wait for the plan and reply to it. If the team is stopped, run `autobots team resume`.")),
    }
}

/// The entry for `team add`. `None` if the same change is waiting already, as after an interruption.
fn adding(history: &History, text: String) -> Result<Option<JournalEntry>> {
    let task = Task::change(history.run.errand_id("add"), &words(text, "task")?);
    let mut open = history
        .run
        .tasks()
        .iter()
        .filter(|state| !state.is_finished());
    let is_waiting =
        open.any(|state| state.task.errand.is_some() && state.task.own_words() == task.own_words());
    Ok((!is_waiting).then(|| requesting(task)))
}

fn undoing(history: &History, id: &str) -> Result<JournalEntry> {
    let state = history
        .find(id)
        .ok_or(RuleViolation("this run has no such task"));
    let task = state.and_then(|state| history.run.undo_of(state)).map_err(|RuleViolation(why)| {
        Error::input(format!("task {} cannot be undone: {why}", headline(id, 80))).resume_hint(
            "`autobots team status` shows the tasks, and `autobots team resume` carries on with any that are left. For any other change, use `autobots team add`.",
        )
    })?;
    Ok(requesting(task))
}

fn requesting(task: Task) -> JournalEntry {
    JournalEntry::PlanEdited {
        plan: String::new(),
        edit: Box::new(PlanEdit::Requested { task }),
    }
}

/// What later plans should know of an entry, if it corrects the Planner.
fn correction(history: &History, entry: &JournalEntry) -> Option<String> {
    let cycle = history
        .run
        .get(entry.task()?)
        .filter(|state| state.review.kind == ReviewKind::Plan)?;
    match (entry, entry.step()) {
        (JournalEntry::PlanRequested { plan_request, .. }, _) => Some(format!(
            "After seeing the work, the user said: {}",
            plan_request.words
        )),
        (JournalEntry::Settled { ask, .. }, _) => {
            let state = history.ask(*ask)?;
            Some(format!(
                "Asked \"{}\", the user said: {}",
                state.ask,
                state.choice()?
            ))
        }
        (_, Some(ReviewStep::Answered { text })) if !is_plain_yes(text) => {
            Some(format!("Of a plan, the user said: {text}"))
        }
        (_, Some(ReviewStep::Approved { approval })) => approval::edit_in_brief(cycle, approval),
        _ => None,
    }
}

fn words(text: String, what: &str) -> Result<String> {
    match text.trim().len() {
        0 => Err(Error::input(format!("the {what} is empty"))
            .hint("Put your words in quotes, at the end of the command.")),
        1..=LONGEST_WORDS => Ok(text),
        _ => Err(Error::input(format!("the {what} is over 32 KB"))
            .hint("Commit the long part as a file, and name that file.")),
    }
}

fn blocked<'a>(history: &'a History, id: &str) -> Option<&'a TaskState> {
    history
        .find(id)
        .filter(|state| state.status() == TaskStatus::Blocked)
}

/// The task that the human means, if it has been built and accepted.
pub fn accepted<'a>(history: &'a History, id: &str) -> Option<&'a TaskId> {
    let is_it = |state: &&TaskState| {
        state.review.kind == ReviewKind::Build && state.status() == TaskStatus::Accepted
    };
    history.find(id).filter(is_it).map(|state| &state.task.id)
}

fn unblocking(history: &History, id: &str, step: ReviewStep) -> Result<JournalEntry> {
    let Some(state) = blocked(history, id) else {
        let all = history
            .run
            .everything()
            .iter()
            .filter(|state| state.status() == TaskStatus::Blocked);
        let hint = match history.open_ask(id) {
            Some(ask) => format!(
                "It takes a yes or a no: `autobots team approve {0}` or `autobots team deny {0}`.",
                ask.id
            ),
            None => format!(
                "Blocked tasks: {}. `autobots team inbox` shows their questions.",
                listed(all.map(|state| &state.task.id))
            ),
        };
        return Err(Error::input(format!("`{id}` is not a blocked task")).hint(hint));
    };
    if step == ReviewStep::Waived && !state.review.has_work() {
        return Err(Error::input(format!(
            "task {id} has handed off no work, so there is nothing to accept"
        ))
        .hint(
            "Answer it with `autobots team reply`, or go on without it with `autobots team skip`.",
        ));
    }
    Ok(JournalEntry::stepped(
        &state.task.id,
        state.review.turn,
        None,
        step,
    ))
}

fn settling(history: &History, id: &str, settlement: Settlement) -> Result<JournalEntry> {
    let Some(ask) = history.open_ask(id) else {
        let hint = match blocked(history, id) {
            Some(_) => "It is a blocked task: use `autobots team reply`, `waive` or `skip`.".into(),
            None => format!(
                "These do: {}. `autobots team inbox` shows them.",
                listed(history.open_asks().map(|ask| ask.id))
            ),
        };
        return Err(Error::input(format!("`{id}` does not wait for an approval")).hint(hint));
    };
    Ok(JournalEntry::Settled {
        task: ask.task.clone(),
        ask: ask.id,
        settlement,
    })
}

/// The entry for `team say`. It is put down to an open task, so that the words reach a trail that has yet to be
/// committed, even if the role is never asked again.
fn steering(history: &History, role: Role, text: String) -> Result<JournalEntry> {
    let open = history
        .run
        .everything()
        .iter()
        .filter(|state| match state.status() {
            TaskStatus::Active => state.review.outcome().is_none(),
            status => matches!(status, TaskStatus::Pending | TaskStatus::Blocked),
        });
    let next = history.run.next().map(|(task, _)| task);
    let state = open.min_by_key(|state| {
        (
            Some(&state.task.id) != next.as_ref(),
            state.status() == TaskStatus::Blocked,
        )
    });
    let state = state.ok_or_else(|| {
        Error::input("every task is decided, so nobody is left to tell")
            .hint("For more work, run `autobots team replan \"what you want\"`.")
    })?;
    Ok(JournalEntry::Steered {
        task: state.task.id.clone(),
        role,
        text: words(text, "message")?,
    })
}
