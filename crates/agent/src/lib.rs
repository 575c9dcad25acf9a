//! Runs one assignment to its hand-off: asks a model, runs the tools that it calls, and repeats.
//!
//! Start at [`Assignment`], in `turn_loop.rs`. It keeps a [`Conversation`], runs calls through a
//! [`tools::Toolbox`], and ends when its [`HandOffHandler`] accepts a hand-off. All that watches the loop is
//! [`Middleware`]: the permission check ([`guard`]), the user's [`hooks`], the judge, steering and compaction.
//! [`Budget`] holds a run to its caps, and [`mcp`] and [`skills`] add the user's own tools and instructions.
//!
//! This crate holds no role's briefing or hand-off: the caller gives the prompt and the handler. It cannot
//! reach `autobots-verify`, so an author cannot make its own evidence.

mod asking;
mod budget;
mod calling;
mod conversation;
pub mod guard;
mod hand_off;
pub mod hooks;
mod keeping;
pub mod mcp;
mod middleware;
mod progress;
mod prose;
pub mod skills;
mod subagents;
pub mod system;
pub mod tools;
mod turn_loop;

pub use budget::{Budget, cap_in_settings};
pub use calling::ModelCaller;
pub use conversation::Conversation;
pub use hand_off::{AssignmentEnd, CallRefusal, HandOffHandler, InProse};
pub use middleware::{Middleware, REPEATS};
pub use turn_loop::Assignment;

/// Does the work of a hidden subcommand, if this process was started as one: that of the file tools,
/// or any of [`autobots_sandbox::run_inner_command`].
pub fn run_inner_command() -> Option<std::process::ExitCode> {
    autobots_sandbox::run_inner_command()
        .or_else(|| (std::env::args_os().nth(1)? == "__files").then(tools::files::serve))
}

#[cfg(test)]
mod stand_in {
    #[ctor::ctor]
    fn serve_inner_command() {
        autobots_testkit::inner_command::serve(super::run_inner_command);
    }
}
