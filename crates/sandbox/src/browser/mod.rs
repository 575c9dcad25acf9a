//! Drives a headless Chrome, Chromium or Edge.
//!
//! Only hidden subcommands start one, inside a sandbox, so no page that a model wrote runs on the host.

mod chromium;
mod command;
mod devtools;
mod events;
mod keys;
mod masking;
mod page;
mod session;
mod step;

pub use command::run;
pub use session::{BrowserAnswer, call, keep};
pub use step::BrowserStep;

/// The command that checks and probes call.
pub const PROGRAM: &str = "autobots-browser";
