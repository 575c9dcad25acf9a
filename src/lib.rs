//! Autobots: a supervised team of coding agents whose work is verified outside the agent.
//!
//! The command line is the product. `docs/architecture.md` is the code map.

mod config;
mod error;
mod handoff;
mod model;
mod plan;
mod project;
mod sandbox;
mod scripted;
mod text;
mod tools;
mod verify;

/// Runs the command line.
pub fn main() -> std::process::ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some("__sandbox") => sandbox::serve(),
        Some("__files") => tools::files::serve(),
        _ => std::process::ExitCode::SUCCESS,
    }
}
