//! Git. `git2` reads, and the `git` program writes.
//!
//! No hook, filter or file monitor runs on the host, because a model may have changed it.

mod branch;
mod checkout;
mod clone;
mod fitness;
mod git;
mod hooks;
mod log;
mod objects;
mod trees;

pub use branch::Landing;
pub use checkout::Repo;
pub use clone::{Clones, RoleClone};
pub use hooks::Hooks;
pub use log::LoggedCommit;
pub use objects::{Blob, ChangedFile};
pub use trees::Trees;
