//! Talks to model providers.

mod client;
mod conversation;
mod discovery;
mod endpoint;
mod fault;
mod history;
mod images;
pub mod installed;
mod lineage;
mod prices;
mod program;
mod recovery;
mod roster;
mod router;
mod routing;
mod source;
mod stream;
#[cfg(test)]
mod tests;
pub mod tokens;
mod wire;

pub use client::{Event, Failure, Model};
pub use conversation::{Message, Request, Stop, ToolCall, ToolResult, ToolSpec, Turn, Usage};
pub use history::transcript;
pub use images::Image;
pub use prices::Tariff;
pub use program::Spare;
pub use router::{Class, Size, Work};
pub use routing::Models;
pub use stream::Echo;
