//! The Planner's questions for the user. Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentContext, ToolDenial};
use autobots_core::handoff::{InterviewQuestion, said};
use autobots_journal::{Ask, JournalEntry};

const MOST: usize = 5;

/// Ask the user, once you have explored the repo. Ask only what neither their words nor the repo settle, and only where the answer would change what is built. At most five questions in all; none is fine.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interview {
    #[schemars(length(min = 1, max = 5))]
    questions: Vec<InterviewQuestion>,
}

pub fn ask(agent: &AgentContext, Interview { questions }: Interview) -> Result<String, ToolDenial> {
    let mut asked: Vec<String> = agent.journal.read(|history| {
        history
            .interview(&agent.task)
            .map(|state| state.ask.to_string())
            .collect()
    });
    let left = MOST.saturating_sub(asked.len());
    let mut new = Vec::new();
    for mut question in questions {
        said("question", &question.question)?;
        said("recommendation", &question.recommendation)?;
        question.options.retain(|option| {
            !option.trim().is_empty() && !option.trim().eq_ignore_ascii_case("you decide")
        });
        if !(2..=5).contains(&question.options.len()) {
            return Err(
                "Nothing was asked. Each question needs two to five options."
                    .to_owned()
                    .into(),
            );
        }
        // A turn that is done again after a crash asks nothing twice.
        if !asked.contains(&question.question) {
            asked.push(question.question.clone());
            new.push(question);
        }
    }
    if new.len() > left {
        return Err(format!("Nothing was asked. You may ask {left} more at most. Decide the rest, and list them as assumptions.").into());
    }
    for question in new {
        agent.journal.record(JournalEntry::Asked {
            task: agent.task.clone(),
            role: agent.role,
            ask: Ask::Question(question),
        })?;
    }
    Ok("Asked. The answers are in the human's words to you.".into())
}
