//! Autobots: a supervised team of coding agents whose work is verified outside the agent.
//!
//! This is the root crate. It has the commands, the actors and what a person sees. The command line is the product,
//! so [`main`] is its only public item.
//!
//! `cli` parses the arguments, with one file for each command, and `ui` shows lines, JSON and the dashboard. `run`
//! takes a run from its lock to its clean-up. `team` is the supervision tree: the Lead, and the roles that it hands
//! work to. `watch` has the watchers that keep the human informed. `result` is what a person does with a run
//! afterwards: read its report, audit its trail, try it, land it, or open a pull request. `web` is the local page.
//! `solo` is one role with no team, `demo` is `autobots demo`, and `failpoint` lets a test plant a fault.
//!
//! Start with `run/mod.rs`, which is a run from top to bottom. Then read `team/messages.rs`, which shows who says
//! what to whom, and `team/lead.rs`.
//!
//! The machinery is in the crates under `crates/`: the rules, the journal, git, the sandbox, the models, the agent's
//! loop and verification. `docs/architecture.md` maps them, and follows one task through the files.

mod cli;
mod demo;
mod failpoint;
mod result;
mod run;
mod solo;
mod team;
mod ui;
mod watch;
mod web;

/// Runs the command line.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
