//! Lets a test program stand in for `autobots` inside a sandbox.
//!
//! A sandbox starts the running program again with a hidden subcommand. A crate whose unit tests
//! open sandboxes calls [`serve`] from a `ctor` function, which runs before the test harness does.
//! So those tests need no build of the whole product.

use std::process::ExitCode;

use nix::sys::signal::{SigHandler, Signal, signal};

/// Exits with the code of `command`, if that finds this process to be a hidden subcommand.
pub fn serve(command: impl FnOnce() -> Option<ExitCode>) {
    // SAFETY: no handler is installed. Rust's own start does the same, but has not run yet.
    let _ = unsafe { signal(Signal::SIGPIPE, SigHandler::SigIgn) };
    if let Some(exit) = command() {
        let code = (0..=u8::MAX).find(|code| ExitCode::from(*code) == exit);
        std::process::exit(code.map_or(1, i32::from));
    }
}
