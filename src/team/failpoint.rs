//! Lets the tests make an actor panic. A release build has no such switch.

use std::sync::atomic::{AtomicU32, Ordering};

/// With `AUTOBOTS_FAILPOINT=NAME:N`, the first N passes through the point of that name panic.
pub fn pass(name: &str) {
    static PASSES: AtomicU32 = AtomicU32::new(0);
    if !cfg!(debug_assertions) {
        return;
    }
    let Ok(setting) = std::env::var("AUTOBOTS_FAILPOINT") else {
        return;
    };
    let times = setting
        .strip_prefix(name)
        .and_then(|rest| rest.strip_prefix(':')?.parse::<u32>().ok());
    assert!(
        times.is_none_or(|times| PASSES.fetch_add(1, Ordering::Relaxed) >= times),
        "planted fault at {name}"
    );
}
