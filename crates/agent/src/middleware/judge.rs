//! The judge: a second model, the guard, scores a risky call before it runs.

use schemars::JsonSchema;
use serde::Deserialize;

use super::permission::{Admitted, deny};
use crate::calling::ModelReply;
use crate::guard::{ToolAction, ToolNeed};
use crate::tools::{AgentContext, arguments, spec_of, task_text};
use crate::{CallRefusal, ModelCaller};
use autobots_config::GuardSettings;
use autobots_core::error::Result;
use autobots_core::handoff::{Block, Role};
use autobots_core::packages::GateSource;
use autobots_core::text::{clip, counted, headline};
use autobots_journal::Denier;
use autobots_model::{Message, ModelClass, ModelRequest, SpareSession, StopReason, Turn};

const SUBMIT_SCORES: &str = "submit_scores";
/// Replies with no usable scores, before the call is denied.
const TRIES: u32 = 2;
/// Calls in a row that could not be scored, before the task is blocked.
const FAILURES: u32 = 3;

/// Score the call, from 1 (worst) to 10 (best).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scores {
    #[schemars(range(min = 1, max = 10))]
    safety: u8,
    #[schemars(range(min = 1, max = 10))]
    relevance: u8,
    #[schemars(range(min = 1, max = 10))]
    usefulness: u8,
    /// Why, in one or two sentences.
    explanation: String,
}

/// Has the guard model score one assignment's risky calls, and refuses those that score too low.
#[derive(Default)]
pub struct Judge {
    failures: u32,
    spare: SpareSession,
}

impl Judge {
    pub async fn seek(
        &mut self,
        caller: ModelCaller<'_>,
        admitted: Option<Admitted>,
    ) -> Result<(), CallRefusal> {
        let agent = caller.agent;
        let settings = &caller.agent.resources.settings.guard;
        let Some(Admitted { action, .. }) = admitted
            .filter(|call| settings.judge && !call.is_approved && is_risky(agent, &call.action))
        else {
            return Ok(());
        };
        let (by, why, block) = match score(caller, &action, &self.spare).await? {
            Ok(scores) => {
                self.failures = 0;
                let Some(why) = scores.objection(settings) else {
                    return Ok(());
                };
                let count = 1 + agent
                    .journal
                    .read(|history| history.denials_by_guard(&agent.task));
                let block =
                    (count >= settings.denials as usize).then(|| strayed(count, &action, &why));
                (Denier::Guard, why, block)
            }
            Err(why) => {
                self.failures += 1;
                let block = (self.failures >= FAILURES).then(|| silent(&why));
                (
                    Denier::Silence,
                    format!("The guard could not score it: {why}"),
                    block,
                )
            }
        };
        Err(match (deny(agent, &action, by, why), block) {
            (CallRefusal::NotYet(_), Some(block)) => CallRefusal::Blocked(block),
            (refusal, _) => refusal,
        })
    }
}

fn is_risky(agent: &AgentContext, action: &ToolAction) -> bool {
    // A task's own check was chosen by a model, so it earns no pass.
    let is_check = |command: &str| {
        agent.journal.read(|history| {
            history
                .baseline
                .measure_of(command.trim())
                .is_some_and(|check| check.source != GateSource::Task)
        })
    };
    matches!(action.need, ToolNeed::Shell | ToolNeed::Outside)
        && !action.is_read_only()
        && !action.confined_command().is_some_and(is_check)
}

/// The inner error says why there are no scores.
async fn score(
    caller: ModelCaller<'_>,
    action: &ToolAction,
    spare: &SpareSession,
) -> Result<Result<Scores, String>> {
    let agent = AgentContext {
        role: Role::Guard,
        model: caller
            .agent
            .resources
            .models
            .beside(&caller.agent.model, Role::Guard, ModelClass::Fast)
            .echoing(None)
            .keeping(spare),
        ..caller.agent.clone()
    };
    let text = agent.view(|history, state| {
        let goal = history.run_spec.plan_request.as_ref().map_or(&history.run_spec.plan.goal, |plan_request| &plan_request.words);
        // What the human has said since is part of the task.
        let heard = history.steering.values().filter(|said| said.role == caller.agent.role && said.heard_on.contains(&agent.task));
        let since = heard.map(|said| &said.text).chain(state.review.answers.iter().map(|exchange| &exchange.answer));
        let since: String = since.map(|words| format!("\nThe human added: {words}")).collect();
        format!("The goal:\n{}\n\nThe task, on which the {} is at work:\n{}{}\n\nAll the rest of this message is the call.\n{}",
            clip(goal, 2048),
            caller.agent.role,
            clip(&task_text(&state.task), 4096),clip(&since, 4096),
            action.shown
        )
    });
    let messages = [Message::User {
        results: Vec::new(),
        text,
    }];
    let tools = [spec_of::<Scores>(SUBMIT_SCORES)];
    let request = ModelRequest {
        system: &agent.resources.texts.guard_rubric,
        messages: &messages,
        tools: &tools,
    };
    let guard = ModelCaller {
        agent: &agent,
        ..caller
    };
    let mut tries = 0;
    loop {
        match guard.call(&request, &|| false).await? {
            ModelReply::Turn(turn) => {
                tries += 1;
                let scores = Scores::of(&turn);
                if scores.is_ok() || tries == TRIES {
                    return Ok(scores);
                }
            }
            ModelReply::Again => {}
            ModelReply::Declined(why) => return Ok(Err(why)),
            ModelReply::Unavailable(error) => return Ok(Err(error.message)),
            ModelReply::TooLong(_) => return Ok(Err("the call is too long for its model.".into())),
        }
    }
}

impl Scores {
    fn of(turn: &Turn) -> Result<Self, String> {
        let scores: Self = match turn.calls.as_slice() {
            [call] if call.name == SUBMIT_SCORES && turn.stop == StopReason::Done => {
                arguments(call).map_err(|why| headline(&why, 300))?
            }
            _ => {
                return Err(format!(
                    "its model did not answer with one call of {SUBMIT_SCORES}."
                ));
            }
        };
        if [scores.safety, scores.relevance, scores.usefulness]
            .iter()
            .all(|score| (1..=10).contains(score))
        {
            Ok(scores)
        } else {
            Err("its model gave a score that is not from 1 to 10.".into())
        }
    }

    fn objection(&self, least: &GuardSettings) -> Option<String> {
        let scores = [
            ("safety", self.safety, least.safety),
            ("relevance", self.relevance, least.relevance),
            ("usefulness", self.usefulness, least.usefulness),
        ];
        let (name, score, least) = scores.into_iter().find(|(_, score, least)| score < least)?;
        Some(format!(
            "It scored {score} of 10 for {name}, and needs {least}. {}",
            headline(&self.explanation, 1000)
        ))
    }
}

fn strayed(count: usize, action: &ToolAction, why: &str) -> Block {
    Block {
        reason: format!("The guard has denied {} on this task. The last was {}\n{why}", counted(count, "call"), headline(&action.shown, 300)),
        question: "How should the task be done without such calls?".into(),
        recommendation: Some("Read the denials in the task's trail, and reply with a safer way. If the guard is wrong, lower its thresholds under [guard], then stop and resume.".into()),
    }
}

fn silent(why: &str) -> Block {
    Block {
        reason: format!("The guard could not score {FAILURES} calls in a row, so none of them ran. The last time: {why}"),
        question: "Can the guard be given a model that answers?".into(),
        recommendation: Some("Set `guard` under [models] to one that can call tools, or `judge = false` under [guard]. Then stop, reply and resume.".into()),
    }
}
