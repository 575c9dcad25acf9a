//! Everything that Autobots does with git: `git2` reads, and the `git` program writes.
//!
//! Start at [`Repo`], a checkout of the user's. Most modules add the methods for one subject to it, such as
//! [`Repo::advance_branch`], which puts a commit on the team's branch and is safe to repeat after a crash.
//! [`Trees`] builds trees and commits without touching a checkout. [`Clones`] gives each role a private
//! [`RoleClone`], and takes the role's files back as a tree.
//!
//! No git hook or file monitor runs on the host, and no filter but `git-lfs`, because a model may have changed
//! it. [`GitHooks`] only finds the repo's git hooks, for the Verifier to run in a sandbox.
//!
//! This crate knows nothing of sandboxes, models or the journal, and does not decide what gets committed.

mod advancing;
pub mod ancestry;
mod backup;
mod branch;
mod checkout;
mod clone;
pub mod courier;
mod creation;
mod difference;
mod first_files;
mod folders;
mod git;
mod glance;
mod hooks;
mod index;
mod lfs;
mod likeness;
mod locks;
mod log;
pub mod merging;
mod objects;
mod obstacles;
mod packing;
mod partial;
mod preconditions;
pub mod publishing;
mod recovery;
mod searching;
mod shallow;
mod storage;
mod submodules;
mod trees;
mod unedited;
mod unsaved;
mod worktrees;

pub use advancing::{AdvanceOutcome, BranchAdvance};
pub use backup::Backup;
pub use checkout::Repo;
pub use clone::{Clones, RoleClone, UntakenFiles};
pub use difference::ChangedFile;
pub use first_files::FirstFiles;
pub use folders::{discard, store_dir};
pub use glance::is_ignored;
pub use hooks::{GitHooks, HookFramework};
pub use objects::Blob;
pub use trees::Trees;
pub use unsaved::UnsavedFiles;
pub use worktrees::is_gone;
