//! Reads a change through tree-sitter: how its code can be broken, and what it does to its tests.
//!
//! Nothing here does I/O.

pub mod audit;
mod kind;
mod language;
pub mod mutants;
pub mod outline;
mod source;
mod usage;

pub use kind::Kind;
pub use language::{DEEPEST, Language};
pub use usage::{Texts, Usage};

/// One changed text file. A side is `None` where the file does not exist.
#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub kind: Kind,
    pub old: Option<String>,
    pub new: Option<String>,
}
