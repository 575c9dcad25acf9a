//! Takes the demonstrations that come with the Evaluator's verdict.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use autobots_agent::CallRefusal;
use autobots_agent::tools::Toolbox;
use autobots_core::handoff::{Demo, DemoSubmission, ToolSchema, from_value, said};
use autobots_core::text::listed;
use autobots_journal::History;

const FIELD: &str = "demos";
const LONGEST_COMMAND: usize = 16 * 1024;

/// The part of `submit_verdict` that only a review of code has.
#[derive(Deserialize)]
struct Given {
    demos: Option<Vec<DemoSubmission>>,
}

pub fn with_demos(mut verdict: ToolSchema) -> ToolSchema {
    verdict.parameters["properties"][FIELD] = json!({
        "type": "array",
        "description": "With an accept: one for each numbered example that has none yet.",
        "items": ToolSchema::of::<DemoSubmission>().parameters,
    });
    verdict
}

/// Takes the demonstrations out of the verdict's `fields`.
pub fn take(
    fields: &mut Map<String, Value>,
    toolbox: &Toolbox<'_>,
) -> Result<Vec<Demo>, CallRefusal> {
    let given: Given = from_value(Map::from_iter(fields.remove_entry(FIELD)))?;
    let agent = toolbox.agent;
    let examples = agent.view(|history, state| {
        Vec::from_iter(history.run.showings(state).into_iter().map(|it| it.example))
    });
    let passwords = agent.journal.read(History::typed_passwords);
    let mut demos = Vec::<Demo>::new();
    for DemoSubmission {
        example: number,
        command,
    } in given.demos.unwrap_or_default()
    {
        let Some(example) = examples.get(number.wrapping_sub(1)) else {
            return Err(format!(
                "There is no example {number}: this task has {}. Leave that demonstration out.",
                examples.len()
            )
            .into());
        };
        said("command", &command)?;
        agent.resources.policy.admit_check(&command)?;
        let holds_a_secret = !agent
            .journal
            .redactor()
            .known_in_file(command.as_bytes())
            .is_empty()
            || passwords.iter().any(|password| command.contains(password));
        let fault = match () {
            () if holds_a_secret => {
                "holds a real secret of the user's, and would be committed. Use its variable, or a made-up value"
            }
            () if command.len() > LONGEST_COMMAND => "is over 16 KB. Show only that example",
            () if demos.iter().any(|demo| demo.example == *example) => {
                "is given twice. Join the two in one command"
            }
            () => "",
        };
        if !fault.is_empty() {
            return Err(format!("The demonstration of example {number} {fault}.").into());
        }
        demos.push(Demo {
            example: example.clone(),
            command: command.replace("\r\n", "\n").trim().to_owned(),
        });
    }
    Ok(demos)
}

/// Why an accept with these `demos` is sent back, if it leaves an example with none.
pub fn objection(demos: &[Demo], toolbox: &Toolbox<'_>) -> Option<String> {
    let lacking = toolbox.agent.view(|history, state| {
        let numbered = history.run.showings(state).into_iter().zip(1..);
        let lacking = numbered.filter(|(it, _)| {
            it.is_owed && it.demo.is_none() && demos.iter().all(|demo| demo.example != it.example)
        });
        Vec::<usize>::from_iter(
            lacking
                .map(|(_, number)| number)
                .filter(|_| !state.review.were_demos_sent_back),
        )
    });
    (!lacking.is_empty()).then(|| {
        format!(
            "Not handed off: these examples have no demonstration: {}. Write one for each, run it, and give it in `demos`. \
             If one cannot be shown here, say why in your summary, and hand off again without it. The user is then told that it was not shown.",
            listed(lacking)
        )
    })
}
