//! The demonstration that brings an errand on screen, for when no Evaluator will write one.

use serde_json::{Value, json};

use crate::result::try_out::usual_start;
use crate::team::context::RunContext;
use autobots_agent::CallRefusal;
use autobots_agent::tools::AgentContext;
use autobots_core::handoff::{CommitId, Demo, object_from};
use autobots_core::plan::{Example, ExampleKind};
use autobots_model::{ToolCall, ToolSpec};

const FIELD: &str = "show";

/// `complete_task` as an errand has it.
pub fn with_show(mut spec: ToolSpec) -> ToolSpec {
    spec.schema["properties"][FIELD] = json!({
        "type": "string",
        "description": "If the change is not on the first page: a command that starts the app and shows it, like `npm start & autobots-browser open localhost:3000 click Prices`.",
    });
    spec
}

/// `call` without the command that shows the work, and that command.
pub fn take_show(call: &ToolCall) -> Result<(ToolCall, Option<String>), CallRefusal> {
    let mut fields = object_from(&call.arguments)?;
    let show = fields.remove(FIELD);
    let show = show
        .as_ref()
        .and_then(Value::as_str)
        .map(str::trim)
        .filter(|it| !it.is_empty());
    let arguments = Value::from(fields).to_string();
    Ok((
        ToolCall {
            arguments,
            ..call.clone()
        },
        show.map(Into::into),
    ))
}

/// The Generator's command, or else one that opens the first page of the app as it is usually started.
pub fn demo(
    context: &RunContext,
    agent: &AgentContext,
    commit: &CommitId,
    show: Option<String>,
) -> Option<Demo> {
    let first_page = || {
        let start = usual_start(&context.repo, commit)?;
        Some(
            include_str!("first_page.sh")
                .replace("\"$@\"", &start)
                .lines()
                .skip(2)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    };
    let text =
        agent.view(|_, state| state.task.errand.as_ref().map(|_| state.task.title.clone()))?;
    Some(Demo {
        example: Example {
            text,
            kind: ExampleKind::Look,
        },
        command: show.or_else(first_page)?,
    })
}
