//! Asks a model for its next turn, whoever serves it: a provider's API, a local server, Claude Code or Codex.
//!
//! Start at [`Model::complete`], which takes a [`ModelRequest`] and gives a whole [`Turn`], trying again while
//! a failure may pass. A conversation is a list of [`Message`]s in no provider's format: `wire` translates it
//! for each API, and `program` for Claude Code and Codex. [`Models`] holds every model of a run, and routes
//! each piece of work to one.
//!
//! This crate runs no tool and stores no conversation. It knows nothing of git, sandboxes or the journal, and
//! `autobots-verify` must never depend on it: the Verifier has no model.

mod client;
mod conversation;
mod discovery;
mod endpoint;
mod fault;
mod history;
mod images;
mod in_use;
pub mod installed;
mod lineage;
mod prices;
mod program;
mod recovery;
mod router;
mod routing;
mod source;
mod stream;
#[cfg(test)]
mod tests;
pub mod tokens;
mod wire;

pub use client::{Model, ModelEvent, ModelFailure};
pub use conversation::{Message, ModelRequest, StopReason, ToolCall, ToolResult, ToolSpec, Turn};
pub use history::transcript;
pub use images::Image;
pub use prices::Tariff;
pub use program::SpareSession;
pub use router::{Effort, ModelClass, TaskSize, WorkToRoute};
pub use routing::Models;
pub use stream::TextEcho;
