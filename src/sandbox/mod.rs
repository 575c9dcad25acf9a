//! Runs commands where they cannot reach the user's files, keys or network.
//!
//! A [`Launcher`] turns a [`Policy`] into a view of the host's files, and starts this same
//! program inside a backend that enforces the view. That process (`inside`) runs each command.
//! A policy may let commands read package registries, through the [`crate::proxy`].
//! A thread outside holds each sandbox to its `limits`.
//! A launcher that was moved into an image starts a `container` instead.

mod backend;
mod bubblewrap;
mod capture;
mod command;
mod container;
mod environment;
mod hatch;
mod host;
mod inside;
#[cfg(target_os = "linux")]
mod landlock;
mod launcher;
mod limits;
mod overflow;
mod private_files;
mod proxied;
mod running;
mod scratch;
mod seatbelt;
mod served;
mod system;
mod toolchains;
mod view;
mod wire;

pub use backend::Backend;
pub use command::{Command, Exit, Output};
pub use hatch::{Hatch, Sight};
pub use inside::{attend, forward, serve};
pub use launcher::{Launcher, Policy};
pub use limits::Limit;
pub use overflow::LONGEST_KEPT;
pub use running::Sandbox;

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;
#[cfg(test)]
#[cfg(target_os = "linux")]
pub use tests::podman::Podman;
