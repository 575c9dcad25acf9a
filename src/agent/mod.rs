//! Runs one assignment to its hand-off.

mod asking;
mod briefing;
mod budget;
mod calling;
mod conversation;
mod engine;
mod prompts;
mod rail;
mod repeats;
mod standing;
mod steering;

pub use briefing::Briefing;
pub use budget::Budget;
pub use calling::Caller;
pub use conversation::Conversation;
pub use engine::{Assignment, Desk, Ending, Refusal};
pub use prompts::Prompts;
pub use rail::Rail;
pub use repeats::BLOCK_AT as REPEATS;
