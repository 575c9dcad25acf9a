//! Lets the tests make an actor panic, or the process die or hang. A release build has no such switch.

use std::sync::atomic::{AtomicU32, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// What happens at the point of this name depends on `AUTOBOTS_FAILPOINT`. With `NAME:N` the first
/// N passes panic, with `NAME#N` only the Nth,
/// with `kill:NAME` the process gets SIGKILL, and with `hang:NAME` the thread stops.
pub fn pass(name: &str) {
    static PASSES: AtomicU32 = AtomicU32::new(0);
    if !cfg!(debug_assertions) {
        return;
    }
    let Ok(setting) = std::env::var("AUTOBOTS_FAILPOINT") else {
        return;
    };
    if let Some((point, nth)) = setting.split_once('#')
        && point == name
    {
        let pass = PASSES.fetch_add(1, Ordering::Relaxed) + 1;
        assert!(nth != pass.to_string(), "planted fault at {name}");
    }
    match setting.split_once(':') {
        Some((how @ ("kill" | "hang"), point)) if point == name => {
            if how == "kill" {
                let _ = kill(Pid::this(), Signal::SIGKILL);
            }
            loop {
                std::thread::park();
            }
        }
        Some((point, times)) if point == name => assert!(
            times
                .parse()
                .ok()
                .is_none_or(|times: u32| PASSES.fetch_add(1, Ordering::Relaxed) >= times),
            "planted fault at {name}"
        ),
        _ => {}
    }
}
