//! Shows things to a person, or as JSON to a script. Nothing else touches the terminal.

mod console;
mod inbox;
mod progress;
mod status;

pub use console::Console;
pub use inbox::{Item, items};
pub use status::Snapshot;
