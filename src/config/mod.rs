//! Reads and merges settings, and keeps what the user has consented to.

mod folders;
mod settings;

pub use folders::Folders;
pub use settings::*;
