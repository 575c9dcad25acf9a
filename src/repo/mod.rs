//! Git. `git2` reads, and the `git` program writes.
//!
//! No hook or file monitor runs on the host, and no filter but `git-lfs`, because a model may have changed it.

pub mod ancestry;
mod backup;
mod branch;
mod checkout;
mod clone;
#[cfg(feature = "workers")]
pub mod courier;
mod creation;
mod difference;
mod first_files;
mod fitness;
mod folders;
mod git;
mod glance;
mod hooks;
mod index;
mod landing;
mod lfs;
mod likeness;
mod locks;
mod log;
mod mending;
pub mod merging;
mod objects;
mod obstacles;
mod partial;
pub mod publishing;
mod shallow;
mod storage;
mod submodules;
pub mod survey;
mod trees;
mod unedited;
mod unsaved;
mod worktrees;

pub use backup::Backup;
pub use checkout::Repo;
pub use clone::{Clones, RoleClone, Untaken};
pub use difference::ChangedFile;
pub use first_files::FirstFiles;
pub use folders::discard;
pub use glance::is_ignored;
pub use hooks::{HookFramework, Hooks};
pub use landing::{Advance, Landing};
pub use log::LoggedCommit;
pub use objects::Blob;
pub use trees::Trees;
pub use unsaved::UnsavedFiles;
pub use worktrees::is_gone;
