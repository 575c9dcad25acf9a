//! Reads a change through tree-sitter: how its code can be broken, and what it does to its tests.
//!
//! A change is a list of [`FileChange`]s, each with the [`FileKind`] that says what part the file
//! plays. [`mutants::Survey`] finds what changed in the product, and writes the mutants that its tests
//! ought to notice. [`tampering`] says what became of each test, and looks for ways in which a check
//! could pass without the work being done. [`wiring`] finds new code that an application never uses, and
//! [`migrations`] and [`stored_keys`] the data that one would lose. [`unasked`] finds what a change does
//! beside its task. [`outline`] lists what a file defines.
//!
//! This crate is pure: text comes in, and edits and suspicions go out. It reads no file and runs nothing, and knows
//! nothing of git, sandboxes or models. The `verify` crate runs the mutants and decides what they prove.

mod kind;
mod language;
mod markup;
pub mod migrations;
pub mod mutants;
pub mod outline;
mod source;
pub mod stored_keys;
pub mod tampering;
pub mod unasked;
mod usage;
pub mod wiring;

pub use kind::FileKind;
pub use language::{DEEPEST, Language};
pub use usage::{FileTexts, FileUsage};

/// One changed text file. A side is `None` where the file does not exist.
#[derive(Debug, Clone, PartialEq)]
pub struct FileChange {
    pub path: String,
    pub kind: FileKind,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl FileChange {
    /// Whether a tool wrote it. A file that only now says so is not believed.
    pub fn is_generated(&self) -> bool {
        let mut sides = self.old.iter().chain(&self.new);
        sides.all(|text| kind::is_generated(&self.path, text)) && !migrations::is_migration(self)
    }
}
