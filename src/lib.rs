//! Autobots: a supervised team of coding agents whose work is verified outside the agent.
//!
//! The command line is the product. `docs/architecture.md` is the code map.

mod activity;
mod agent;
mod audit;
mod bounded;
mod browser;
mod cli;
mod config;
mod demo;
mod error;
mod follow;
mod forge;
#[cfg(test)]
mod fuzzing;
mod guard;
mod handoff;
mod hooks;
mod http;
mod inbox;
mod journal;
mod keeper;
mod mcp;
mod model;
mod notice;
mod plan;
mod power;
mod project;
mod proxy;
mod repo;
mod report;
mod review;
mod room;
mod sandbox;
mod scripted;
mod skills;
mod syntax;
mod team;
mod text;
mod tools;
mod trail;
mod ui;
mod verify;
mod watch;
mod workspace;

/// Runs the command line.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
