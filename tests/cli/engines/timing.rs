//! The benchmark of the guard on a program.

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{isolated, world};
use crate::cast::*;

/// `benches/engines/run` runs it. Each delay runs from the reply that makes a call to the guard's request.
#[test]
#[ignore = "a benchmark"]
fn what_the_guard_waits_for() {
    isolated(|| {
        for kind in ["anthropic", "claude-code", "codex"] {
            let (mut world, times) = (world(kind), Arc::new(Mutex::new(Vec::new())));
            world.settings = "[guard]".into();
            let (noted, calls) = (
                times.clone(),
                (0..11).map(|n| bash(&format!("touch a{n}; rm a{n}"))),
            );
            let cast = Cast::default().part(GENERATOR, "1", 0, after(calls.collect(), "1"));
            world.cast(Cast::default().rule(move |seen| {
                if seen.offers(GENERATOR) {
                    std::thread::sleep(Duration::from_secs(2));
                }
                if seen.offers(GENERATOR) || seen.offers(GUARD) {
                    noted.lock().unwrap().push(Instant::now());
                }
                Some(cast.play(seen))
            }));
            world.start().exits(0);
            let mut delays: Vec<_> = times
                .lock()
                .unwrap()
                .chunks(2)
                .take(11)
                .map(|pair| pair[1] - pair[0])
                .collect();
            let first = delays.remove(0);
            delays.sort();
            let (later, ratio) = (delays[5], delays[5].div_duration_f64(first));
            writeln!(std::io::stderr(), "{kind}: first call {first:.0?}, median of the next ten {later:.0?}, ratio {ratio:.2}").unwrap();
        }
    });
}
