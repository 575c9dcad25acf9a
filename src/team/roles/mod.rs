//! What each role does with a request, and the briefings and prompts that its model reads.

pub mod briefing;
pub mod critic;
pub mod evaluator;
pub mod generator;
pub mod planner;
pub mod prompts;
pub mod responses;
pub mod routing;
pub mod ruling;
pub mod verifier;
