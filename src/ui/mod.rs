//! Shows things to a person, or as JSON to a script. Nothing else touches the terminal.

mod activity;
mod console;
pub mod dashboard;
mod event_kind;
mod evidence;

mod keyboard;
mod output;
mod progress;
mod status;

pub use activity::describe as describe_activity;
pub use console::Console;
pub use event_kind::EventKind;
pub use evidence::{checks, evidence};

pub use keyboard::{Keyboard, read_unseen};
pub use status::{RunStatus, State as RunState};
