//! Runs one assignment to its hand-off.

mod briefing;
mod conversation;
mod engine;
mod prompts;
mod standing;

pub use briefing::Briefing;
pub use engine::{Assignment, Desk, Ending, Refusal};
pub use prompts::Prompts;
