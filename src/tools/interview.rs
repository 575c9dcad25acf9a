//! The Planner's questions for the user. Doc comments on the argument types are written for the model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Denial, Seat};
use crate::handoff::{Question, said};
use crate::journal::{Ask, Entry};

const MOST: usize = 5;

/// Ask the user, once you have explored the repo. Ask only what neither their words nor the repo settle, and only where the answer would change what is built. At most five questions in all; none is fine.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Interview {
    #[schemars(length(min = 1, max = 5))]
    questions: Vec<Question>,
}

pub fn ask(seat: &Seat, Interview { questions }: Interview) -> Result<String, Denial> {
    let mut asked: Vec<String> = seat.journal.read(|history| {
        history
            .interview(&seat.task)
            .map(|state| state.ask.to_string())
            .collect()
    });
    let (left, mut new) = (MOST.saturating_sub(asked.len()), Vec::new());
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
        seat.journal.record(Entry::Asked {
            task: seat.task.clone(),
            role: seat.role,
            ask: Ask::Question(question),
        })?;
    }
    Ok("Asked. The answers are in the human's words to you.".into())
}
