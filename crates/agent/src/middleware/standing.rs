//! The standing state that ends every request, computed from the live run.

use chrono::{SecondsFormat, Utc};

use crate::tools::AgentContext;
use autobots_core::review::{FindingStanding, TaskStatus};
use autobots_core::text::{headline, listed};

pub fn block(agent: &AgentContext, hand_off: &str, calls_left: usize) -> String {
    agent.view(|history, state| {
        let review = &state.review;
        let tasks = history.run.tasks();
        let awaited = review.findings.all().iter().filter(|finding| {
            matches!(
                finding.standing,
                FindingStanding::Open | FindingStanding::Disputed
            )
        });
        let goal = history
            .run_spec
            .plan_request
            .as_ref()
            .map_or(&history.run_spec.plan.goal, |plan_request| {
                &plan_request.words
            });
        let goal = match goal.trim_start_matches('#').trim() {
            "" => "carry out the plan",
            goal => goal,
        };
        let round = review.rounds
            + u32::from(review.phase == autobots_core::review::ReviewPhase::Authoring);
        let later = tasks
            .iter()
            .skip_while(|other| other.task.id != state.task.id)
            .find(|other| other.status() == TaskStatus::Pending);
        let then = later.map_or(String::new(), |later| {
            format!(
                "; after this task comes {} {}",
                later.task.id,
                headline(&later.task.title, 80)
            )
        });
        [
            "<standing-state>".to_owned(),
            format!("goal: {}", headline(goal, 160)),
            format!(
                "task: {} {}",
                state.task.id,
                headline(&state.task.title, 200)
            ),
            format!("round: {round} of {}", review.last_round),
            format!(
                "open findings: {}",
                listed(awaited.map(|finding| &finding.id))
            ),
            format!(
                "done: {} of {} tasks",
                tasks.iter().filter(|other| other.is_finished()).count(),
                tasks.len()
            ),
            match hand_off {
                "prose" => {
                    format!("next: answer in prose when you are done, within {calls_left} replies")
                }
                _ => format!("next: hand off with {hand_off} within {calls_left} replies{then}"),
            },
            format!(
                "time: {}",
                Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true)
            ),
            "</standing-state>".to_owned(),
        ]
        .join("\n")
    })
}
