//! Runs commands where they cannot reach the user's files, keys or network.
//!
//! Start at [`SandboxLauncher`]. It turns a [`SandboxPolicy`] into a view of the host's files, and starts this
//! same program inside a [`SandboxBackend`] that enforces the view. That first process (`inside`) runs each
//! [`SandboxCommand`] that the open [`Sandbox`] is given. A launcher that was moved into an image starts a
//! `container` instead.
//!
//! A policy may let commands read package registries, through the [`crate::proxy`]. A thread outside holds each
//! sandbox to its `limits`. The [`browser`] and the [`mail`] server are here too, because they only ever run
//! inside a sandbox.
//!
//! This crate knows nothing of git, projects or models: the caller's policy says what a command may touch.

mod backend;
pub mod browser;
mod bubblewrap;
mod capture;
mod command;
mod container;
mod environment;
mod host;
mod inside;
#[cfg(target_os = "linux")]
mod landlock;
mod launcher;
mod limits;
pub mod mail;
mod overflow;
mod port_forward;
mod port_turn;
mod private_files;
mod proxied;
pub mod proxy;
mod running;
mod scratch;
mod seatbelt;
mod served;
mod system;
mod toolchains;
mod users_ports;
mod view;
mod wire;

pub use backend::SandboxBackend;
pub use command::{CommandExit, CommandOutput, SandboxCommand};
pub use launcher::{SandboxLauncher, SandboxPolicy};
pub use limits::Limit;
pub use overflow::LONGEST_KEPT;
pub use port_forward::{PortForward, ServerEvent};
pub use port_turn::PortTurn;
pub use running::{PORT_BLAME, Sandbox};
pub use users_ports::named_in as ports_named_in;

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

/// Does the work of a hidden subcommand, if this process was started as one.
///
/// A sandbox starts the running program again, inside itself. So any program that opens
/// sandboxes must call this before anything else, and exit with the code that it gives.
pub fn run_inner_command() -> Option<std::process::ExitCode> {
    Some(match std::env::args_os().nth(1)?.to_str()? {
        "__sandbox" => inside::serve(),
        "__attend" => inside::serve_port_forward(),
        "__forward" => inside::forward(),
        "__browser" => crate::browser::run(),
        "__browser-call" => crate::browser::call(),
        "__browser-keep" => crate::browser::keep(),
        "__mail" => mail::run(),
        _ => return None,
    })
}

#[cfg(test)]
mod stand_in {
    #[ctor::ctor]
    fn serve_inner_command() {
        autobots_testkit::inner_command::serve(super::run_inner_command);
    }
}
