//! Shows things to a person, or as JSON to a script. Nothing else touches the terminal.

mod console;
mod evidence;
mod inbox;
mod progress;
mod status;

pub use console::Console;
pub use evidence::evidence;
pub use inbox::{Item, items};
pub use status::Snapshot;
