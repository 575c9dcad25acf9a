//! The standing state that ends every request, computed from the live run.

use crate::progress::Progress;
use crate::tools::{AgentContext, ToolRights};
use autobots_core::handoff::Role;
use autobots_core::review::FindingStanding;
use autobots_core::text::{headline, listed};

/// With more replies left than this, their number is not worth its bytes.
const FEW_REPLIES: usize = 20;

pub fn block(
    agent: &AgentContext,
    progress: &Progress,
    (hand_off, replies_left): (&str, usize),
) -> String {
    agent.view(|history, state| {
        let review = &state.review;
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
        let mut lines = vec![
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
        ];
        let hand_off = if hand_off == "prose" {
            "answer in prose"
        } else {
            hand_off
        };
        let is_building = agent.role == Role::Generator && agent.rights == ToolRights::All;
        lines.extend(progress.lines());
        lines.push(match () {
            () if replies_left <= FEW_REPLIES => {
                format!("next: {hand_off} within {replies_left} replies")
            }
            () if is_building => format!("next: {}", progress.next_step(hand_off)),
            () => format!("next: {hand_off} when you are done"),
        });
        lines.join("\n") + "\n</standing-state>"
    })
}
