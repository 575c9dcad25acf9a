//! Runs one assignment to its hand-off.

mod asking;
mod briefing;
mod budget;
mod calling;
mod conversation;
mod desk;
mod engine;
mod keeping;
mod prompts;
mod prose;
mod rail;
mod subagents;
pub mod system;

pub use briefing::Briefing;
pub use budget::Budget;
pub use calling::Caller;
pub use conversation::Conversation;
pub use desk::{Desk, Ending, InProse, Refusal};
pub use engine::Assignment;
pub use prompts::Prompts;
pub use rail::{REPEATS, Rail};
