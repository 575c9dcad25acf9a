//! Drives a headless Chrome, Chromium or Edge, through Playwright.
//!
//! Only hidden subcommands start one, inside a sandbox, so no page that a model wrote runs on the host.

mod chromium;
mod command;
mod driver;
mod session;
mod step;

pub use chromium::find;
pub use command::run;
pub use session::{BrowserAnswer, call, keep};
pub use step::BrowserStep;

/// The command that checks, probes and demonstrations call.
pub const PROGRAM: &str = "autobots-browser";
/// The variables that say where Playwright is and which Node runs it, or else why they could not be fetched.
pub const PLAYWRIGHT: &str = "AUTOBOTS_PLAYWRIGHT";
pub const NODE: &str = "AUTOBOTS_NODE";
pub const FETCH_ERROR: &str = "AUTOBOTS_FETCH_ERROR";
