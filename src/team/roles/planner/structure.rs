//! What code can check of a plan, before the Plan-Critic is paid to read it.

use std::collections::BTreeSet;

use autobots_core::handoff::{PlanSubmission, PlannedTask};
use autobots_core::plan;
use autobots_core::plan::{Task, TaskId};
use autobots_core::review::{Run, TaskState};
use autobots_core::text::{clip, counted, headline, listed, pattern};
use autobots_journal::History;

const MOST_TASKS: usize = 200;
const LONGEST_SPEC: usize = 32 * 1024;
const LONGEST_MOCKUP: usize = 16 * 1024;
const LONGEST_TITLE: usize = 200;

/// Gives the plan's file, or every fault at once. Finished tasks that the submission only repeats are taken out of it.
pub fn check(
    submission: &mut PlanSubmission,
    version: &str,
    history: &History,
    cycle: &TaskState,
) -> Result<String, String> {
    let finished: Vec<_> = history
        .run
        .tasks()
        .iter()
        .filter(|state| state.is_finished())
        .map(|state| &state.task)
        .collect();
    submission
        .tasks
        .retain(|task| !finished.iter().any(|done| is_repeat(task, done)));
    submission.mockup.take_if(|html| html.trim().is_empty());
    let mut faults = Vec::new();
    let mut require = |holds: bool, fault: String| faults.extend((!holds).then_some(fault));
    require(
        (1..=LONGEST_SPEC).contains(&submission.spec.trim().len()),
        "`spec` must say something, in at most 32 KB.".into(),
    );
    require(
        submission
            .mockup
            .as_ref()
            .is_none_or(|html| html.len() <= LONGEST_MOCKUP),
        "`mockup` is over 16 KB. Draw only the main page.".into(),
    );
    require(
        submission.tasks.len() <= MOST_TASKS,
        format!("There may be at most {MOST_TASKS} tasks. Leave the rest for a later plan."),
    );
    require(
        !submission.tasks.is_empty() || !finished.is_empty(),
        "The plan has no tasks.".into(),
    );
    let checkpoints = submission
        .tasks
        .iter()
        .filter(|task| Task::from(*task).checkpoint.is_some())
        .count();
    require(
        checkpoints <= 1,
        format!(
            "The plan has {}. Mark only the first task that shows something.",
            counted(checkpoints, "checkpoint")
        ),
    );

    let mut ids: BTreeSet<_> = finished
        .iter()
        .map(|task| task.id.as_str().to_lowercase())
        .collect();
    for task in &submission.tasks {
        let is_new = ids.insert(task.id.as_str().to_lowercase());
        faults.extend(faults_of(task, is_new, &history.run));
    }
    let is_known = |id: &TaskId| {
        submission.tasks.iter().any(|task| task.id == *id)
            || finished.iter().any(|task| task.id == *id)
    };
    faults.extend(unmapped(submission, &is_known));
    for task in &submission.tasks {
        let unknown = task.depends_on.iter().filter(|id| !is_known(id));
        faults.extend(
            unknown.map(|id| format!("Task {} depends on {id}, which is not a task.", task.id)),
        );
    }
    if !faults.is_empty() {
        return Err(format!(
            "The plan's structure is faulty:\n- {}\n",
            clip(&faults.join("\n- "), 8 * 1024)
        ));
    }

    let stands = finished.iter().map(|task| Task {
        done: true,
        ..Task::titled(task.id.clone(), task.title.clone())
    });
    let tasks: Vec<_> = stands
        .chain(submission.tasks.iter().map(Task::from))
        .collect();
    let file = plan::render(version, &clip(&cycle.task.description, 2048), &tasks);
    // Parsing the file finds dependency cycles, and shows that `--plan` will take it.
    plan::parse(file.as_bytes(), "The plan")
        .map_err(|error| format!("{}.", pattern!(r", line \d+").replace(&error.message, "")))?;
    Ok(file)
}

/// Whether `task` only repeats the finished task `done`. One from the user's own plan has no examples to differ from.
fn is_repeat(task: &PlannedTask, done: &Task) -> bool {
    let same = |one: &String, other: &String| one.split_whitespace().eq(other.split_whitespace());
    let keeps_examples = done.examples.is_empty()
        || task
            .acceptance
            .iter()
            .all(|example| done.examples.iter().any(|old| same(example, old)));
    task.id == done.id && same(&task.title, &done.title) && keeps_examples
}

fn faults_of(task: &PlannedTask, is_new: bool, run: &Run) -> impl Iterator<Item = String> {
    let id = task.id.as_str();
    let is_fit = pattern!(r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?$").is_match(id);
    let is_reserved = pattern!(r"(?i)^((plan|walk)-v\d+|none|and|tasks?)$").is_match(id);
    let is_finished = run
        .tasks()
        .iter()
        .any(|state| state.task.id == task.id && state.is_finished());
    let examples = &task.acceptance;
    let rules = [
        (
            is_fit && !is_reserved,
            "needs another id: up to 64 letters, digits, dots, - and _",
        ),
        (
            !is_finished,
            "is finished, and stands as it was built. To change or undo its work, add a task with a new id",
        ),
        (is_new || is_finished, "has the same id as another task"),
        (
            (1..=LONGEST_TITLE).contains(&task.title.trim().chars().count()),
            "needs a title of up to 200 characters",
        ),
        (
            !examples.is_empty() && examples.iter().all(|example| !example.trim().is_empty()),
            "needs an acceptance example, and none may be empty",
        ),
        (
            [
                &task.look_examples,
                &task.kept_examples,
                &task.forbidden_examples,
            ]
            .into_iter()
            .flatten()
            .all(|number| (1..=examples.len()).contains(number)),
            "marks an example that it does not have. They are numbered from 1",
        ),
    ];
    let name = headline(id, 80);
    rules
        .into_iter()
        .filter(|(holds, _)| !holds)
        .map(move |(_, fault)| format!("Task `{name}` {fault}."))
}

/// The faults in how the requests map to tasks. With no list of requests no task is a stray, and the Plan-Critic is
/// told to check that itself.
fn unmapped(submission: &PlanSubmission, is_known: &dyn Fn(&TaskId) -> bool) -> Vec<String> {
    let mut faults = Vec::new();
    let mut named = BTreeSet::new();
    for request in &submission.requests {
        named.extend(&request.tasks);
        if request.tasks.is_empty() {
            faults.push(format!(
                "No task gives the request \"{}\". Add one, or move it to `left_out` and say why.",
                headline(&request.words, 200)
            ));
        }
    }
    named.extend(
        submission
            .assumptions
            .iter()
            .flat_map(|assumption| &assumption.tasks),
    );
    let unknown: Vec<_> = named.iter().filter(|id| !is_known(id)).collect();
    if !unknown.is_empty() {
        faults.push(format!(
            "`requests` or `assumptions` name tasks that do not exist: {}.",
            listed(unknown)
        ));
    }
    let strays = submission
        .tasks
        .iter()
        .filter(|task| !submission.requests.is_empty() && !named.contains(&task.id));
    faults.extend(strays.map(|task| {
        format!(
            "Task {} serves no request and no assumption. Name it in one, or drop it.",
            task.id
        )
    }));
    faults
}
