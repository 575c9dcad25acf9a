//! What the human reads of a planning cycle: its questions, the page to approve, and the walk-through.

use super::{InboxItem, InboxItemKind, commands, indented};
use crate::trail::{plan_path, spec_path};
use crate::{AskId, History};
use autobots_core::handoff::{InterviewQuestion, PlanProposal, RequestOutcome, WalkThrough};
use autobots_core::plan::TaskKind;
use autobots_core::plan::{Task, TaskId};
use autobots_core::review::{FindingStanding, TaskOutcome, TaskState};
use autobots_core::text::{clip, counted, headline, plain, shell_word};

/// Above this many examples, each task shows only its share, so that the page stays a page.
const EXAMPLES: usize = 24;
const LONGEST_LINE: usize = 600;

pub(super) fn question(id: AskId, task: &TaskId, asked: &InterviewQuestion) -> InboxItem {
    let options = asked
        .options
        .iter()
        .map(String::as_str)
        .chain(["You decide"]);
    let mut lines = vec![format!("The Planner asks: {}", indented(&asked.question))];
    lines.extend(
        options
            .zip(1..)
            .map(|(option, number)| format!("  {number}. {}", line(option))),
    );
    lines.push(format!(
        "It recommends: {}",
        indented(&asked.recommendation)
    ));
    lines.extend(commands(vec![
        (
            "To choose, or use your own words".into(),
            format!("reply {id} 1"),
        ),
        (
            "To let the Planner decide".into(),
            format!("reply {id} \"you decide\""),
        ),
    ]));
    InboxItem {
        id: id.to_string(),
        kind: InboxItemKind::Question,
        task: Some(task.clone()),
        title: headline(&asked.question, 120),
        text: lines.join("\n"),
    }
}

pub(super) fn for_approval(history: &History, cycle: &TaskState) -> Option<String> {
    let id = &cycle.task.id;
    let run_spec = &history.run_spec;
    let version = &cycle.review.proposal.as_ref()?.version;
    let mut lines = vec![
        page(cycle)?,
        String::new(),
        "Nothing of it is built until you approve. A review cannot tell whether this is what you meant; only you can.".into(),
        format!("The whole spec: {}", run_spec.worktree.join(spec_path(&run_spec.run, version)).display()),
        format!("The plan, which you may edit before you approve: {}", run_spec.worktree.join(plan_path(&run_spec.run, version)).display()),
    ];
    let has_mockup = cycle
        .review
        .proposal
        .iter()
        .any(|it| it.submission.mockup.is_some());
    lines.extend(
        has_mockup.then(|| "The Planner drew a mock-up, which `autobots web` shows.".into()),
    );
    lines.extend(commands(vec![
        ("To build it".into(), format!("approve {id}")),
        (
            "To get a revision".into(),
            format!("reply {id} \"what is wrong\""),
        ),
        ("To turn it down".into(), format!("deny {id}")),
    ]));
    Some(lines.join("\n"))
}

/// The plan with no code in it.
pub fn page(cycle: &TaskState) -> Option<String> {
    let PlanProposal {
        submission,
        version,
        changes,
        cost,
        ..
    } = cycle.review.proposal.as_ref()?;
    let tasks: Vec<Task> = submission.tasks.iter().map(Task::from).collect();
    let bullets = |items: Vec<String>| -> Vec<String> {
        items
            .iter()
            .map(|item| format!("  - {}", line(item)))
            .collect()
    };
    let assumed = submission.assumed().into_iter().map(|(risk, text)| {
        risk.map_or(text.clone(), |risk| {
            format!("{text} ({} risk)", risk.word())
        })
    });
    let unprovable = tasks.iter().filter_map(|task| {
        let why = match (&task.unprovable, task.kind) {
            (Some(why), _) => why,
            (None, Some(TaskKind::Look)) => "It changes only looks or wording.",
            (None, Some(TaskKind::Upkeep)) => "It is upkeep, which you should not notice.",
            _ => return None,
        };
        Some(format!("Task {}: {why}", task.id))
    });
    let is_waived = cycle.review.outcome() == Some(&TaskOutcome::Proposed { waived: true });
    let findings = cycle.review.findings.all().iter();
    let objections = findings.filter(|finding| {
        finding.standing == FindingStanding::Overruled || (is_waived && finding.is_live())
    });
    let sections = [
        ("What changes", bullets(changes.clone()), None),
        (
            "What you will be able to do",
            examples(&tasks),
            Some("Nothing new."),
        ),
        (
            "What was assumed, the riskiest first",
            bullets(assumed.collect()),
            Some("The Planner declared nothing."),
        ),
        (
            "What is left out",
            bullets(submission.non_goals()),
            Some("The Planner named nothing."),
        ),
        (
            "What no test can prove",
            bullets(unprovable.collect()),
            Some("The Planner marked no task."),
        ),
        (
            "What the Plan-Critic objected to, and was not changed",
            bullets(
                objections
                    .map(|finding| finding.objection.text.clone())
                    .collect(),
            ),
            None,
        ),
        ("Likely cost", vec![format!("  {cost}")], None),
    ];
    let review = if is_waived {
        "The Plan-Critic did not accept it."
    } else {
        "The Plan-Critic accepted it."
    };
    let mut page = format!(
        "Plan {version}, of {}. {review}",
        counted(tasks.len(), "task")
    );
    for (heading, lines, otherwise) in sections {
        match otherwise {
            _ if !lines.is_empty() => page += &format!("\n\n{heading}\n{}", lines.join("\n")),
            Some(nothing) => page += &format!("\n\n{heading}\n  {nothing}"),
            None => {}
        }
    }
    Some(page)
}

fn examples(tasks: &[Task]) -> Vec<String> {
    let all: usize = tasks.iter().map(|task| task.examples.len()).sum();
    let share = if all <= EXAMPLES {
        all
    } else {
        (EXAMPLES / tasks.len()).max(1)
    };
    let mut lines = Vec::new();
    for task in tasks {
        let checkpoint = if task.checkpoint.is_some() {
            " (you will be invited to try this)"
        } else {
            ""
        };
        lines.push(format!(
            "  Task {}: {}{checkpoint}",
            task.id,
            line(&task.title)
        ));
        lines.extend(
            task.examples
                .iter()
                .take(share)
                .map(|example| laid_out(example)),
        );
        let more = task.examples.len().saturating_sub(share);
        lines.extend(
            (more > 0)
                .then(|| format!("    ({} in the plan's file)", counted(more, "more example"))),
        );
    }
    lines
}

/// An example of several lines is set off, so that none can pass for a command of ours.
fn laid_out(example: &str) -> String {
    let text = clip(
        plain(example).trim_matches('\n').trim_end(),
        4 * LONGEST_LINE,
    );
    if text.contains('\n') {
        format!("    - | {}", text.replace('\n', "\n      | "))
    } else {
        format!("    - {}", line(example))
    }
}

/// For an accepted task, if it or one that it covered is the checkpoint.
pub(super) fn checkpoint(history: &History, state: &TaskState) -> Option<String> {
    let covered = state
        .review
        .work
        .iter()
        .flat_map(|work| work.covers())
        .filter_map(|id| history.run.get(id));
    let how = [state]
        .into_iter()
        .chain(covered)
        .find_map(|state| state.task.checkpoint.as_ref())?;
    Some(format!(
        "Task {} gives you something to try. The team does not wait for you.\nTo start it: autobots team try\nHow, in the plan's words: {}\n\
         If it is not what you meant: autobots team replan \"what is wrong\"",
        state.task.id,
        indented(how)
    ))
}

pub fn walked(walk: &WalkThrough) -> String {
    let that_are = |result| {
        walk.requests
            .iter()
            .filter(move |request| request.result == result)
    };
    let mut lines = vec![format!(
        "The Evaluator used the whole product: {} shown, {} not shown, {} missing.",
        that_are(RequestOutcome::Shown).count(),
        that_are(RequestOutcome::NotShown).count(),
        that_are(RequestOutcome::Missing).count()
    )];
    for request in [
        RequestOutcome::Missing,
        RequestOutcome::NotShown,
        RequestOutcome::Shown,
    ]
    .into_iter()
    .flat_map(that_are)
    {
        lines.push(format!(
            "  {:9}  {}",
            request.result,
            headline(&request.words, 200)
        ));
        lines.extend(
            (request.result != RequestOutcome::Shown)
                .then(|| format!("  {:9}  {}", "", headline(&request.evidence, 300))),
        );
    }
    let missing: Vec<_> = that_are(RequestOutcome::Missing)
        .map(|request| headline(&request.words, 120))
        .collect();
    if !missing.is_empty() {
        let feedback = format!(
            "Add what the walk-through found missing: {}",
            missing.join("; ")
        );
        lines.push(format!(
            "To plan what is missing: autobots team replan {}",
            shell_word(&feedback)
        ));
    }
    lines.join("\n")
}

fn line(text: &str) -> String {
    headline(text, LONGEST_LINE)
}
