//! Chooses the request that a role gets, from where the task's review stands.

use std::sync::Arc;

use super::addresses::ActorAddresses;
use super::assignment::AssignmentId;
use super::context::RunContext;
use super::messages::{Build, CriticRequest, EvaluatorRequest, RoleMessage, Verify, WritePlan};
use super::roles::critic::Critic;
use super::roles::evaluator::Evaluator;
use super::roles::generator::Generator;
use super::roles::planner::Planner;
use super::roles::verifier::VerifierRole;
use autobots_core::handoff::Role;
use autobots_core::review::{Review, ReviewPhase};

/// Sends the assignment's role its request.
pub fn send(addresses: &ActorAddresses, context: &Arc<RunContext>, id: AssignmentId) {
    let own = context.clone();
    context.journal.read(|history| {
        let state = history.run.get(&id.task);
        let review = &state.expect("the rules named this task").review;
        match id.role {
            Role::Planner => addresses.tell::<Planner>(RoleMessage::Assign(own, id, WritePlan)),
            Role::Critic => {
                addresses.tell::<Critic>(RoleMessage::Assign(own, id, for_critic(review)))
            }
            Role::Generator => addresses.tell::<Generator>(RoleMessage::Assign(own, id, Build)),
            Role::Verifier => addresses.tell::<VerifierRole>(RoleMessage::Assign(own, id, Verify)),
            Role::Evaluator => {
                addresses.tell::<Evaluator>(RoleMessage::Assign(own, id, for_evaluator(review)));
            }
            Role::Lead | Role::Guard => unreachable!("the Lead sends only a role a request"),
        }
    });
}

fn for_critic(review: &Review) -> CriticRequest {
    match (&review.phase, &review.proposal) {
        (ReviewPhase::ReadingBack, Some(proposal)) => CriticRequest::ReadBack {
            spec: proposal.submission.whole_spec(),
        },
        _ => CriticRequest::Review,
    }
}

fn for_evaluator(review: &Review) -> EvaluatorRequest {
    match &review.phase {
        ReviewPhase::Probing => EvaluatorRequest::WriteProbes,
        ReviewPhase::Walking => EvaluatorRequest::WalkThrough,
        ReviewPhase::ReviewingSkip { reason } => EvaluatorRequest::ReviewSkip {
            reason: reason.clone(),
        },
        _ => EvaluatorRequest::Review,
    }
}
