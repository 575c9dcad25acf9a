//! The Generator's view of the plan, which stays the same size however long the plan is.

use autobots_core::plan::TaskKind;
use autobots_core::plan::{Example, ExampleKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::AgentContext;
use autobots_core::plan::{Task, TaskId};
use autobots_core::review::{FindingStanding, ReviewKind, Run};
use autobots_core::text::{clip, headline, listed};

/// Read the plan around your task, and in full that task or the one with `id`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetItems {
    #[serde(default)]
    #[schemars(with = "String")]
    id: Option<String>,
}

pub fn get(agent: &AgentContext, arguments: &GetItems) -> Result<String, String> {
    agent.view(|history, own| {
        let state = match arguments.id.as_deref().filter(|id| !id.trim().is_empty()) {
            Some(id) => history.find(id).filter(|state| state.review.kind == ReviewKind::Build).ok_or("The plan has no task with that id. Call get_items with no id to see them.")?,
            None => own,
        };
        let open = listed(own.review.findings.that_are(FindingStanding::Open).map(|finding| &finding.id));
        Ok(format!(
            "{}\n\n{}\n\nNext: work only on task {}. Write a test that fails, make it pass, then call complete_task. \
             Findings to answer there: {open}.",
            task_text(&state.task),
            outline(&history.run, &state.task.id, 20),
            own.task.id,
        ))
    })
}

pub fn task_text(task: &Task) -> String {
    let text = format!(
        "Task {}: {}\n\n{}",
        task.id,
        clip(&task.title, 4096),
        clip(&task.description, 24 * 1024)
    );
    let mut text = text.trim_end().to_owned();
    if !task.examples.is_empty() {
        text += "\n\nAcceptance examples, each of which must hold:";
    }
    for Example {
        text: example,
        kind,
    } in task.marked_examples()
    {
        let label = match kind {
            ExampleKind::New => String::new(),
            kind => format!("{} ", kind.label()),
        };
        text += &if example.trim().contains('\n') {
            format!("\n- {label}This one, as it is laid out:\n<example>\n{example}\n</example>")
        } else {
            format!("\n- {label}{example}")
        };
    }
    if !task.paths.is_empty() {
        text += &format!(
            "\nThe user is asked about any change outside: {}",
            task.paths.join(", ")
        );
    }
    text += match task.kind {
        Some(TaskKind::Look) => "\nKind: look. Appearance and wording need no new test.",
        Some(TaskKind::Upkeep) => {
            "\nKind: upkeep. It needs no new test, and must change no behaviour."
        }
        Some(TaskKind::Behaviour) | None => "",
    };
    text.extend(
        task.unprovable
            .iter()
            .map(|why| format!("\nThe plan says that no test can prove it: {why}")),
    );
    text
}

/// One line for each task within `reach` of `around`.
pub fn outline(run: &Run, around: &TaskId, reach: usize) -> String {
    let tasks = run.tasks();
    let at = tasks
        .iter()
        .position(|state| state.task.id == *around)
        .unwrap_or(0);
    let from = at.saturating_sub(reach);
    let to = tasks.len().min(at + reach + 1);
    let mut lines = Vec::new();
    lines.extend((from > 0).then(|| format!("({from} earlier tasks are not shown)")));
    for state in &tasks[from..to] {
        lines.push(format!(
            "- {} [{}] {}",
            state.task.id,
            state.status(),
            headline(&state.task.title, 120)
        ));
    }
    lines.extend(
        (to < tasks.len()).then(|| format!("({} later tasks are not shown)", tasks.len() - to)),
    );
    lines.join("\n")
}
